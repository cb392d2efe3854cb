"""An environment's keywords in JSON, as `EnvSpec.to_json` and so Minari need them.

The ids are registered with this module, so it imports nothing heavy. `settings.py` reads the JSON.
"""

import json
from collections.abc import Collection
from dataclasses import asdict, fields
from enum import Enum
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from solitaire_env.game.variants import Variant

RANGE_PARTS = ("start", "stop", "step")


class _Spec(EnvSpec):
    """Keeps the keywords as they were given, and converts them only for JSON."""

    def to_json(self) -> str:
        keywords = json.loads(json.dumps(self.kwargs, default=_for_json))
        return EnvSpec(**_arguments(self) | {"kwargs": keywords}).to_json()

    def __eq__(self, other: object) -> bool:
        return EnvSpec(**_arguments(self)) == other

    def __repr__(self) -> str:
        return repr(EnvSpec(**_arguments(self)))


def storable(spec: EnvSpec) -> EnvSpec:
    """An equal spec whose `to_json` takes any value of a keyword, as does that of its copies."""
    return _Spec(**_arguments(spec))


def _arguments(spec: EnvSpec) -> dict[str, Any]:
    return {field.name: getattr(spec, field.name) for field in fields(spec) if field.init}


def _for_json(value: Any) -> Any:
    from solitaire_env.game.position import Position

    if isinstance(value, range):
        return {part: getattr(value, part) for part in RANGE_PARTS}
    if isinstance(value, Position):
        return {"position": str(value)}
    if isinstance(value, Variant):
        return asdict(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Collection):
        return list(value)
    raise TypeError(f"the keyword value {value!r:.60} cannot be stored in JSON")
