"""The environment keywords of the agents that play with all three helps."""

from typing import Any

from solitaire_env.envs.settings import HELPS

WITH_HELPS: dict[str, Any] = {"observation": "board", **dict.fromkeys(HELPS, True)}
