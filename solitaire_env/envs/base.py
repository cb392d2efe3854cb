"""What the single and the vector environment share."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from solitaire_env.aliases import Array
from solitaire_env.envs.batch import Games
from solitaire_env.envs.settings import RENDER_MODES, SPACE_KEYWORDS, Settings
from solitaire_env.envs.specs import storable
from solitaire_env.game.starts import Starts
from solitaire_env.game.variants import Variant
from solitaire_env.rendering import RENDER_FPS, Renderer


class BaseEnv:
    """The settings of an environment, and its games."""

    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012
    _settings: Settings
    _games: Games
    _renderer = Renderer(None)  # Gymnasium 1.2 closes even a batch that was never fully made.

    @property
    def spec(self) -> EnvSpec | None:
        """How Gymnasium made this environment. Its `to_json` takes any value of a keyword."""
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        # From a spec with no limit, `gym.make_vec` passes nothing, and our default would apply.
        if spec and spec.max_episode_steps is None and "max_episode_steps" not in spec.kwargs:
            self._games.limit_steps(None)
        if spec and not isinstance(spec.kwargs.get("deals", ()), Collection):  # It is used up.
            spec = replace(spec, kwargs=spec.kwargs | {"deals": self._settings.deals})
        vars(self)["spec"] = spec and storable(spec)

    @property
    def variant(self) -> Variant:
        """The rules."""
        return self._settings.variant

    def configure(
        self,
        *,
        deals: Starts | None = None,
        head_start: int | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        """Change how games start, from each one's next reset on. None changes nothing.

        Args:
            deals: A named set, a range, or deal numbers or `Position`s. It clears any weights.
                An episode under way keeps its `start_index` in the list that it was drawn from.
            head_start: Ranks up to this one, from 0 to 12, start home.
            weights: Where `deals` lists positions, a number of 0 or more for each. They are then
                drawn in these proportions.

        Raises:
            ValueError: A value is not allowed. Then none takes effect.
        """
        with self._games.lock:
            self._games.configure(deals, head_start, weights)

    def _follow_assigned_generator(self: Any, games: Array) -> None:
        """Restart these games' streams of deals from any generator that `np_random` was given."""
        if self._np_random_seed == -1:  # Gymnasium's mark of an assignment
            streams = self.np_random.integers(2**64, size=len(games), dtype=np.uint64)
            self._games.episodes["stream"][games] = streams

    def _require_reset(self, what: str) -> None:
        if not self._games.is_dealt:
            raise ResetNeeded(f"there is no game yet; call reset() before {what}")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Before format version 4, the action space of a pickle has no keywords."""
        vars(self).update(state)
        space = state.get("single_action_space", state["action_space"])
        vars(space).setdefault(SPACE_KEYWORDS, self._settings.agent_keywords())
