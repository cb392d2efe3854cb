"""The native vector environment: one kernel call steps all games."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from typing_extensions import Unpack

from solitaire_env import checks
from solitaire_env.core import batch
from solitaire_env.core.board import Array
from solitaire_env.envs.batch import Games, OwnsArrays, Step, reset_options, step_limit
from solitaire_env.envs.settings import KEYWORDS, RENDER_MODES, EnvKeywords, Settings
from solitaire_env.game.deals import Deals
from solitaire_env.game.position import Position
from solitaire_env.game.variants import STEP_LIMIT, Variant
from solitaire_env.rendering import RENDER_FPS, Renderer

AutoresetName = Literal["NextStep", "SameStep", "Disabled"]

_OWN_KEYWORDS = ("num_envs", "max_episode_steps", "autoreset_mode", "threads")


class SolitaireVectorEnv(OwnsArrays, VectorEnv[Any, Any, Any]):
    """Many games at once. It returns what `SyncVectorEnv` would, from the same seed."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        game: str | Variant,
        num_envs: int = 1,
        *,
        max_episode_steps: int | None = STEP_LIMIT,
        autoreset_mode: AutoresetMode | AutoresetName = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        **keywords: Unpack[EnvKeywords],
    ) -> None:
        checks.known_names("keyword", keywords, KEYWORDS + _OWN_KEYWORDS, TypeError)
        self._settings = settings = Settings.of(game, keywords)
        self.num_envs = checks.whole_number("num_envs", num_envs, 1)
        if not isinstance(autoreset_mode, AutoresetMode):
            checks.one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        threads = checks.whole_number("threads", threads, 1)
        self._games = Games(settings, self.num_envs, step_limit(max_episode_steps), threads)
        self._renderer = Renderer(settings.render_mode)
        self._ended: Array | None = None  # the games that wait for a reset; None before the first
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = settings.render_mode
        self.single_observation_space = settings.observation_space()
        self.single_action_space = spaces.Discrete(settings.variant.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def variant(self) -> Variant:
        return self._settings.variant

    @property
    def positions(self) -> list[Position]:
        self._require_reset("positions")
        return list(self._games.positions(self._games.everyone))

    def action_masks(self) -> Array:
        """Which actions each game allows, as bools."""
        self._require_reset("action_masks()")
        return self._games.masks()

    def configure(self, *, deals: Deals | None = None, head_start: int | None = None) -> None:
        """Change the deals or the head start, from each game's next reset on."""
        self._games.configure(deals, head_start)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Options "deal" and "position" take one value for all games, or one for each."""
        options = reset_options(options, ("deal", "position", "reset_mask"))
        chosen = self._chosen_games(options.get("reset_mask"))
        games: Array = np.flatnonzero(chosen)
        starts = None
        if "deal" in options or "position" in options:
            deals = self._for_each("deal", options.get("deal"))
            positions = self._for_each("position", options.get("position"))
            starts = [self._games.checked_start(deals[game], positions[game]) for game in games]
        seeds = self._seeds(seed)

        super().reset(seed=seeds[0])
        self._games.seed({game: own for game in games.tolist() if (own := seeds[game]) is not None})
        self._games.start(games, starts)
        self._ended = np.flatnonzero(self._games.episodes["is_over"])
        step = self._games.show(self._games.everyone)
        return self._observations(step), _infos(step, chosen)

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        games, ended = self._games, self._require_reset("step()")
        if len(ended) and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(
                f"game {ended[0]} has ended; call reset(options={{'reset_mask': ...}}) first"
            )
        actions = games.checked_actions(games.everyone, actions, ignored=ended)
        step = games.step(games.everyone, actions, restarted=ended)
        terminated, truncated = step.flags[batch.TERMINATED], step.flags[batch.TRUNCATED]
        is_over = terminated | truncated
        self._ended = is_over.nonzero()[0]
        finals = {}
        if len(self._ended) and self.autoreset_mode is AutoresetMode.SAME_STEP:
            finals = self._restart_at_once(step, self._ended, is_over)
            self._ended = self._ended[:0]
        return self._observations(step), step.rewards, terminated, truncated, _infos(step) | finals

    def render(self) -> Any:
        """A frame for each game. The "human" window shows the first."""
        if self.render_mode is None:
            return None
        self._require_reset("render()")
        shown = 1 if self.render_mode == "human" else self.num_envs
        return tuple(
            self._renderer.render(self._games.position(game), self._games.last_actions(game))
            for game in range(shown)
        )

    def close_extras(self, **_: Any) -> None:
        self._renderer.close()

    def _observations(self, step: Step) -> Any:
        if self.render_mode == "human":
            self.render()
        return self._settings.with_mask(step.observations, step.masks)

    def _restart_at_once(self, step: Step, ended: Array, is_over: Array) -> dict[str, Any]:
        """Overwrite the ended games' rows with new games, and return how they ended."""
        final_obs = np.full(self.num_envs, None, object)
        for game in ended:
            final_obs[game] = self._settings.with_mask(
                step.observations[game].copy(), step.masks[game]
            )
        finals = {
            "final_obs": final_obs,
            "_final_obs": is_over,
            "final_info": _infos(step, is_over),
            "_final_info": is_over.copy(),
        }
        self._games.start(ended)
        fresh = self._games.show(ended)
        step.observations[ended], step.masks[ended] = fresh.observations, fresh.masks
        step.counts[:, ended] = fresh.counts
        step.flags[batch.IS_SUCCESS :, ended] = fresh.flags[batch.IS_SUCCESS :]
        return finals

    def _chosen_games(self, reset_mask: Any) -> Array:
        if reset_mask is None:
            return np.ones(self.num_envs, np.bool_)
        chosen = np.asarray(reset_mask)
        if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,) or not chosen.any():
            raise ValueError(
                f"reset_mask must be {self.num_envs} bools, at least one of them true, "
                f"not {reset_mask!r:.80}"
            )
        if not chosen.all():
            self._require_reset("a reset of only some games")
        return chosen

    def _for_each(self, name: str, value: Any) -> Sequence[Any]:
        if not _is_sequence(value):
            return [value] * self.num_envs
        if len(value) != self.num_envs:
            raise ValueError(
                f"{name} must be one value, or one for each of {self.num_envs} games, "
                f"not {len(value)} values"
            )
        return list(value)

    def _seeds(self, seed: Any) -> list[int | None]:
        if seed is not None and not _is_sequence(seed):
            first = checks.whole_number("seed", seed, 0)
            return list(range(first, first + self.num_envs))
        return [
            None if own is None else checks.whole_number("seed", own, 0)
            for own in self._for_each("seed", seed)
        ]

    def _require_reset(self, what: str) -> Array:
        if self._ended is None:
            raise ResetNeeded(f"there are no games yet; call reset() before {what}")
        return self._ended


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _infos(step: Step, chosen: Array | None = None) -> dict[str, Any]:
    """Gymnasium's layout: `_key` says which games have `key`, and the others hold zeros."""
    values = {
        "action_mask": step.masks,
        "deal": step.counts[batch.DEAL],
        "cards_home": step.counts[batch.CARDS_HOME],
        "is_success": step.flags[batch.IS_SUCCESS],
        "illegal_action": step.flags[batch.ILLEGAL_ACTION],
    }
    present = np.empty((len(values), len(step.rewards)), np.bool_)
    present[:] = True if chosen is None else chosen
    infos = {}
    for (key, value), has_key in zip(values.items(), present, strict=True):
        infos[key] = value if chosen is None else _only(value, chosen)
        infos["_" + key] = has_key
    return infos


def _only(values: Array, chosen: Array) -> Array:
    kept = np.zeros(values.shape, values.dtype)
    kept[chosen] = values[chosen]
    return kept
