"""The native vector environment: one kernel call steps all games."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from typing_extensions import Unpack

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.core import batch
from solitaire_env.envs.base import BaseEnv
from solitaire_env.envs.batch import MAX_GAMES, Games, Step, reset_options, step_limit
from solitaire_env.envs.settings import KEYWORDS, RENDER_MODES, EnvKeywords, Settings
from solitaire_env.game.encoding import array_of
from solitaire_env.game.position import Position
from solitaire_env.game.variants import RULE_KEYWORDS, STEP_LIMIT, Variant
from solitaire_env.rendering import Renderer

AutoresetName = Literal["NextStep", "SameStep", "Disabled"]

_CONFIGURED = ("deals", "head_start", "weights")
CHANGEABLE = (*_CONFIGURED, "max_episode_steps", "render_mode", "threads")
_OWN_KEYWORDS = ("num_envs", "max_episode_steps", "autoreset_mode", "threads")
_SAME_STEP, _DISABLED = AutoresetMode.SAME_STEP, AutoresetMode.DISABLED  # Enums are slow to read.


class SolitaireVectorEnv(BaseEnv, VectorEnv[Any, Any, Any]):
    """Many games at once. It returns what `SyncVectorEnv` would, from the same seed.

    Each game has the spaces, rewards, endings and info that `SolitaireEnv` describes.

    Args:
        game: A name such as "EightOff", an id, or a `Variant`. `gym.make_vec` fills it in.
        num_envs: How many games, up to 1,048,576.
        max_episode_steps: The step at which an episode is truncated, or -1 for no limit.
        autoreset_mode: Any of Gymnasium's three. The next-step mode's reset ignores its action.
        threads: Splits the batch, at 512 games or more for each thread, with identical results.
        **keywords: Those of `SolitaireEnv`.

    Raises:
        TypeError: A keyword is unknown.
        ValueError: The game is unknown, or an argument's value is not allowed.

    Example:
        >>> import gymnasium as gym
        >>> envs = gym.make_vec("solitaire_env:EightOff-v0", 64, observation="board")
        >>> boards, infos = envs.reset(seed=0)
        >>> actions = envs.action_masks().argmax(axis=1)
        >>> boards, rewards, terminated, truncated, infos = envs.step(actions)
        >>> boards.shape
        (64, 156)
    """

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
        self._settings = settings = Settings.of(game, keywords, _OWN_KEYWORDS)
        self.num_envs = checks.whole_number("num_envs", num_envs, 1, MAX_GAMES)
        if not isinstance(autoreset_mode, AutoresetMode):
            checks.one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        threads = checks.whole_number("threads", threads, 1)
        self._games = Games(settings, self.num_envs, step_limit(max_episode_steps), threads)
        self._renderer = Renderer(settings.render_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = settings.render_mode
        self.single_observation_space = settings.observation_space()
        self.single_action_space = settings.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def positions(self) -> list[Position]:
        """Each game as it stands.

        Raises:
            ResetNeeded: There are no games yet.
        """
        self._require_reset("positions")
        with self._games.lock:
            return list(self._games.positions(self._games.everyone))

    def action_masks(self) -> Array:
        """Which actions each game allows, as bools with a row for each game.

        Raises:
            ResetNeeded: There are no games yet.
        """
        self._require_reset("action_masks()")
        with self._games.lock:
            return self._games.masks()

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Start all games, or some.

        Args:
            seed: One for each game, or an integer, which gives game i the seed `seed + i`.
                Assigning to `np_random` before a reset fixes the deals too.
            options: "deal" or "position", as one value for all games or one for each, and
                "reset_mask", a bool for each game that says whether to reset it.

        Returns:
            The observations and the infos.

        Raises:
            ValueError: A seed or an option is not allowed. The games then stay as they were.
        """
        options = reset_options(options, ("deal", "position", "reset_mask"))
        chosen = self._chosen_games(options.get("reset_mask"))
        games: Array = np.flatnonzero(chosen)
        starts = None
        if "deal" in options or "position" in options:
            deals = self._for_each("deal", options.get("deal"))
            positions = self._for_each("position", options.get("position"))
            starts = [self._games.checked_start(deals[game], positions[game]) for game in games]
        seeds = self._seeds(seed)

        with self._games.lock:
            self._follow_assigned_generator(games)
            super().reset(seed=seeds[0])
            self._games.seed({n: own for n in games.tolist() if (own := seeds[n]) is not None})
            self._games.start(games, starts)
            step = self._games.show(self._games.everyone)
            notes: dict[str, Array] = {}
            self._ask_referees(games, notes)
            return self._observations(step), self._infos(step, notes, chosen)

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        """Play an action in each game.

        Args:
            actions: An integer for each game.

        Returns:
            The observations, rewards, `terminated`, `truncated` and infos, in fresh arrays.

        Raises:
            ResetNeeded: There are no games yet, or one has ended and autoreset is disabled.
            ValueError: An action is outside the space, or illegal under `on_illegal="raise"`, or
                `no_repeat` can remember no more. All games then stay as they were.
        """
        self._require_reset("step()")
        games, mode = self._games, self.autoreset_mode
        with games.lock:
            if mode is _DISABLED and (is_over := games.episodes["is_over"]).any():
                raise ResetNeeded(
                    f"game {is_over.argmax()} has ended; "
                    "call reset(options={'reset_mask': ...}) first"
                )
            step = games.step(games.everyone, games.checked_actions(games.everyone, actions))
            terminated, truncated = step.flags[batch.TERMINATED], step.flags[batch.TRUNCATED]
            notes: dict[str, Array] = {}
            if games.referees:
                # A game that this step has only dealt gets its first move.
                ends = self._ask_referees(games.everyone, notes) & (games.episodes["steps"] > 0)
                terminated |= ends
                games.episodes["is_over"] |= ends
            if mode is _SAME_STEP and (is_over := terminated | truncated).any():
                finals = self._restart_at_once(step, notes, is_over)
                infos = self._infos(step, notes) | finals
            else:
                infos = self._infos(step, notes)
            return self._observations(step), step.rewards, terminated, truncated, infos

    def render(self) -> Any:
        """A tuple with a frame or text for each game. The "human" window shows the first.

        With more than 16 games the frames shrink, so that together they are no larger than 16.

        Raises:
            ResetNeeded: There are no games yet.
        """
        if self.render_mode is None:
            return None
        return frames_of(self, range(1 if self.render_mode == "human" else self.num_envs))

    def close_extras(self, **_: Any) -> None:
        """Close the "human" window, if one is open."""
        self._renderer.close()

    def _observations(self, step: Step) -> Any:
        if self.render_mode == "human":
            self.render()
        return self._settings.with_mask(step.observations, step.masks)

    def _infos(
        self, step: Step, notes: dict[str, Array], chosen: Array | None = None
    ) -> dict[str, Any]:
        """Gymnasium's layout: `_key` says which games have `key`, and the others hold zeros."""
        flags, counts = step.flags, step.counts
        present = np.empty((5, self.num_envs), np.bool_)
        present.fill(True)
        infos = {
            "action_mask": step.masks,
            "_action_mask": present[0],
            "deal": counts[batch.DEAL],
            "_deal": present[1],
            "cards_home": counts[batch.CARDS_HOME],
            "_cards_home": present[2],
            "is_success": flags[batch.IS_SUCCESS],
            "_is_success": present[3],
            "illegal_action": flags[batch.ILLEGAL_ACTION],
            "_illegal_action": present[4],
        }
        for key, rows in notes.items():
            infos[key], infos[f"_{key}"] = rows, present[0].copy()
        is_listed = flags[batch.IS_LISTED]
        if np.count_nonzero(is_listed if chosen is None else is_listed & chosen):
            infos["start_index"], infos["_start_index"] = counts[batch.START_INDEX], is_listed
        if chosen is None:
            return infos
        return {key: _only(rows, chosen) for key, rows in infos.items()}

    def _ask_referees(self, games: Array, notes: dict[str, Array]) -> Array:
        """Write the referees' infos to these games' rows of `notes`, and say which should end."""
        should_end = np.zeros(len(games), np.bool_)
        for referee in self._games.referees:
            found, ends = referee(games)
            should_end |= ends
            for key, rows in found.items():
                if key not in notes:
                    notes[key] = np.zeros((self.num_envs, *rows.shape[1:]), rows.dtype)
                notes[key][games] = rows
        return should_end

    def _restart_at_once(
        self, step: Step, notes: dict[str, Array], is_over: Array
    ) -> dict[str, Any]:
        """Overwrite the ended games' rows with new games, and return how they ended."""
        ended, final_obs = np.flatnonzero(is_over), np.full(self.num_envs, None, object)
        for game in ended:
            final_obs[game] = self._settings.with_mask(
                step.observations[game].copy(), step.masks[game]
            )
        finals = {
            "final_obs": final_obs,
            "_final_obs": is_over,
            "final_info": self._infos(step, notes, is_over),
            "_final_info": is_over.copy(),
        }
        self._games.start(ended)
        fresh = self._games.show(ended)
        step.observations[ended], step.masks[ended] = fresh.observations, fresh.masks
        step.counts[:, ended] = fresh.counts
        step.flags[batch.IS_SUCCESS :, ended] = fresh.flags[batch.IS_SUCCESS :]
        self._ask_referees(ended, notes)
        return finals

    def _chosen_games(self, reset_mask: Any) -> Array:
        if reset_mask is None:
            return np.ones(self.num_envs, np.bool_)
        chosen = array_of("reset_mask", reset_mask)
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


def frames_of(envs: SolitaireVectorEnv, games: Sequence[int]) -> tuple[Any, ...]:
    """What `render` would give if the batch had only these games."""
    envs._require_reset("render()")
    own, render = envs._games, envs._renderer.render
    with own.lock:
        positions = own.positions(own.everyone)
        return tuple(render(positions[game], own.last_actions(game), len(games)) for game in games)


def keyword_of(envs: SolitaireVectorEnv, name: str) -> Any:
    """The present value of a keyword, or else the attribute of this name."""
    games = envs._games
    if name == "max_episode_steps":
        return games.step_limit or -1
    if name in (*_CONFIGURED, "threads"):
        return getattr(games, name)
    if name in KEYWORDS and name != "render_mode":
        return getattr(games.variant if name in RULE_KEYWORDS else games.settings, name)
    return getattr(envs, "variant" if name == "game" else name)


def change_keyword(envs: SolitaireVectorEnv, name: str, value: Any) -> None:
    """Give a new value to one of `CHANGEABLE`."""
    with envs._games.lock:
        if name in _CONFIGURED:
            envs.configure(**{name: value})
        elif name == "max_episode_steps":
            envs._games.limit_steps(step_limit(value))
        elif name == "threads":
            envs._games.threads = checks.whole_number("threads", value, 1)
        else:
            envs.render_mode = None if value is None else checks.one_of(name, value, RENDER_MODES)
            envs._renderer.close()
            envs._renderer = Renderer(envs.render_mode)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _only(values: Array, chosen: Array) -> Array:
    kept = np.zeros(values.shape, values.dtype)
    kept[chosen] = values[chosen]
    return kept
