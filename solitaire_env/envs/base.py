"""What the single and the vector environment share."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from gymnasium.envs.registration import EnvSpec
from numpy.typing import ArrayLike

from solitaire_env.envs.batch import Games
from solitaire_env.envs.settings import SPACE_KEYWORDS, Settings
from solitaire_env.envs.specs import storable
from solitaire_env.game.starts import Starts
from solitaire_env.game.variants import Variant
from solitaire_env.rendering import Renderer


class BaseEnv:
    """The settings of an environment, and its games."""

    _settings: Settings
    _games: Games
    _renderer = Renderer(None)  # Gymnasium 1.2 closes even a batch that was never fully made.

    @property
    def spec(self) -> EnvSpec | None:
        """How Gymnasium made this environment. Its `to_json` takes any value of a keyword."""
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._adopt(spec)

    def _adopt(self, spec: EnvSpec | None) -> None:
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
            head_start: Ranks up to this one, from 0 to 12, start home.
            weights: Where `deals` lists positions, a number of 0 or more for each. They are then
                drawn in these proportions.

        Raises:
            ValueError: A value is not allowed. Then none takes effect.
        """
        with self._games.lock:
            self._games.configure(deals, head_start, weights)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Before format version 4, the action space of a pickle has no keywords."""
        vars(self).update(state)
        space = state.get("single_action_space", state["action_space"])
        vars(space).setdefault(SPACE_KEYWORDS, self._settings.agent_keywords())
