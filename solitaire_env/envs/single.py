"""The single Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from typing_extensions import Unpack

from solitaire_env import checks
from solitaire_env.core import batch
from solitaire_env.core.board import Array
from solitaire_env.envs.batch import Games, reset_options
from solitaire_env.envs.settings import RENDER_MODES, EnvKeywords, Settings
from solitaire_env.game.deals import Deals
from solitaire_env.game.position import Position
from solitaire_env.game.variants import Variant
from solitaire_env.rendering import RENDER_FPS, Renderer

_NO_CODES, _NO_FEATURES = np.empty(0, np.int8), np.empty(0, np.float32)


class SolitaireEnv(gym.Env[Any, Any]):
    """One game of solitaire. docs/environments.md lists the keywords."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(self, game: str | Variant, **keywords: Unpack[EnvKeywords]) -> None:
        self._settings = settings = Settings.of(game, keywords)
        self._games = Games(settings, 1)
        self._renderer = Renderer(settings.render_mode)
        self._num_actions = settings.variant.num_actions
        self._deal: int | None = None
        self._is_running = False
        self.render_mode = settings.render_mode
        self.observation_space = settings.observation_space()
        self.action_space = gym.spaces.Discrete(self._num_actions)

    @property
    def variant(self) -> Variant:
        return self._settings.variant

    @property
    def position(self) -> Position:
        self._require_reset("position")
        return self._games.position(0)

    def action_masks(self) -> Array:
        """Which actions are allowed, as bools. All false once the game has ended."""
        self._require_reset("action_masks()")
        return np.asarray(self._games.masks()[0])

    def configure(self, *, deals: Deals | None = None, head_start: int | None = None) -> None:
        """Change the deals or the head start, from the next reset on."""
        self._games.configure(deals, head_start)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        games = self._games
        options = reset_options(options, ("deal", "position"))
        start = games.checked_start(options.get("deal"), options.get("position"))
        if seed is not None:
            seed = checks.whole_number("seed", seed, 0)
            games.seed({0: seed})
        super().reset(seed=seed)
        games.start(games.everyone, [start])
        self._deal = int(games.episodes["deal"][0])
        observation, _, _, _, info = self._advance(batch.KEEP)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._is_running:
            self._require_reset("step()")
            raise ResetNeeded("the game has ended; call reset() before the next step()")
        if type(action) is not int or not 0 <= action < self._num_actions:
            action = checks.whole_number("action", action, 0, self._num_actions - 1)
        if self._settings.on_illegal == "raise":
            self._games.refuse_illegal(self._games.everyone, np.array([action], np.int64))
        return self._advance(action)

    def _advance(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        games, mask = self._games, np.empty(self._num_actions, np.int8)
        codes, features = _NO_CODES, _NO_FEATURES
        observation: Array
        if games.codes_width:
            observation = codes = np.empty(games.codes_width, np.int8)
        else:
            observation = features = np.empty(games.features_width, np.float32)
        reward, terminated, cards_home, illegal, remembered = batch.step_game(
            games.tasks,
            games.boards,
            games.episodes,
            games.keys,
            games.index,
            action,
            codes,
            features,
            mask,
        )
        if remembered:
            games.make_room(remembered)
        self._is_running = not terminated
        if self.render_mode == "human":
            self.render()
        info = {
            "action_mask": mask,
            "deal": self._deal,
            "cards_home": cards_home,
            "is_success": cards_home == 52,
            "illegal_action": illegal,
        }
        return self._settings.with_mask(observation, mask), reward, terminated, False, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return self._renderer.render(self.position, self._games.last_actions(0))

    def close(self) -> None:
        self._renderer.close()

    def _require_reset(self, what: str) -> None:
        if self._deal is None:
            raise ResetNeeded(f"there is no game yet; call reset() before {what}")
