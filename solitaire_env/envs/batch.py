"""A batch of games in play: the state behind both environments and `evaluate`."""

import os
import reprlib
import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from solitaire_env import checks
from solitaire_env.core import batch, seen
from solitaire_env.core.board import KEY_WORDS, Array
from solitaire_env.core.episode import EPISODE, TASK
from solitaire_env.envs.settings import HELPS, Settings
from solitaire_env.game import encoding
from solitaire_env.game.deals import Deals, deal_number, deal_set, head_start_rank
from solitaire_env.game.position import Position, require_position, stack_codes, trusted_position
from solitaire_env.game.variants import STEP_LIMIT, Variant

Start = int | Position | None  # a deal number, a position, or a draw from the game's stream

_NO_LIMIT = 2**62
_FIRST_HISTORY = 64
_GAMES_PER_THREAD = 512  # With fewer, waking a thread costs more than it saves.


class Step(NamedTuple):
    """Fresh arrays, with a row for each game that was stepped."""

    observations: Array
    masks: Array
    rewards: Array
    flags: Array
    counts: Array


class OwnsArrays:
    """Ray unpickles arrays as read-only views of shared memory, which kernels cannot take."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            self.__dict__[name] = value.copy() if isinstance(value, np.ndarray) else value


class Games(OwnsArrays):
    def __init__(
        self, settings: Settings, count: int, step_limit: int | None = None, threads: int = 1
    ) -> None:
        self.settings = settings
        self.variant = variant = settings.variant
        self.threads = threads
        self.everyone = np.arange(count, dtype=np.int64)
        self.boards = encoding.new_boards(variant, count)
        self.episodes = np.zeros(count, EPISODE)
        self.episodes["stream"] = np.frombuffer(secrets.token_bytes(8 * count), np.uint64)
        self.keys = np.zeros((count, 0, KEY_WORDS), np.int64)
        self.index = np.zeros((count, 0), np.int32)
        if settings.no_repeat:
            self._resize_history(_FIRST_HISTORY)

        self.tasks = np.zeros(1, TASK)
        self.tasks["step_limit"] = min(step_limit or _NO_LIMIT, _NO_LIMIT)
        self.tasks["illegal_reward"] = settings.illegal_reward
        self.tasks["rewards_cards"] = settings.reward == "cards"
        self.tasks["illegal_ends"] = settings.on_illegal == "terminate"
        for name in HELPS:
            self.tasks[name] = getattr(settings, name)
        self.configure(settings.deals, settings.head_start)

        self._board_size = encoding.board_size(variant)
        self._dealt_cells = encoding.dealt_cells(variant)
        self._no_positions = np.empty((0, 0), np.int8)
        shows_board = settings.observation == "board"
        self.codes_width = self._board_size if shows_board else 0
        self.features_width = 0 if shows_board else encoding.features_size(variant)

    def configure(self, deals: Deals | None, head_start: int | None) -> None:
        """Change what later resets deal. Nothing changes unless both values are good."""
        numbers = None if deals is None else deal_set(deals, self.variant)
        if head_start is not None:
            self.tasks["head_start"] = head_start_rank(head_start)
        if numbers is None:
            return
        self.tasks["deal_count"] = len(numbers)
        self._listed_deals = np.array(() if isinstance(numbers, range) else numbers, np.int64)
        if isinstance(numbers, range):
            self.tasks["first_deal"], self.tasks["deal_stride"] = numbers.start, numbers.step

    def seed(self, seeds: dict[int, int]) -> None:
        """Restart the streams of deals, from a seed for each of some games."""
        streams = [seed if seed < 2**64 else _folded(seed) for seed in seeds.values()]
        self.episodes["stream"][list(seeds)] = np.array(streams, np.uint64)

    def checked_start(self, deal: Any, position: Any) -> Start:
        """One game's reset options."""
        if deal is not None and position is not None:
            raise ValueError("reset takes the option 'deal' or 'position', not both")
        if position is not None:
            return require_position(position, self.variant)
        return None if deal is None else deal_number(deal)

    def start(self, games: Array, starts: Sequence[Start] | None = None) -> None:
        """Begin new episodes, from checked `starts` or else from the games' streams."""
        deals, positions = np.full(len(games), batch.DRAW, np.int64), self._no_positions
        for row, start in enumerate(starts or ()):
            if isinstance(start, Position):
                if not len(positions):
                    positions = np.zeros((len(games), self._board_size), np.int8)
                deals[row], positions[row] = batch.HANDED_IN, stack_codes([start])[0]
            elif start is not None:
                deals[row] = start
        batch.start_games(
            *self._state(), games, deals, positions, self._listed_deals, self._dealt_cells
        )

    def checked_actions(self, games: Array, actions: Any, ignored: Array | None = None) -> Array:
        """An action for each of `games` that `step` can trust. Rows in `ignored` become KEEP."""
        try:
            given = np.asarray(actions)
        except (ValueError, TypeError, RuntimeError) as error:
            raise ValueError(f"actions {reprlib.repr(actions)} are not an array: {error}") from None
        if given.shape != games.shape:
            raise ValueError(f"actions must have shape {games.shape}, not {given.shape}")
        last = self.variant.num_actions - 1
        if given.dtype.kind not in "iu":
            raise ValueError(
                f"actions must be integers from 0 to {last}, "
                f"not {given.dtype}: {reprlib.repr(given.tolist())}"
            )
        checked = given.astype(np.int64, order="C")
        row = batch.first_outside(checked, games[:0] if ignored is None else ignored, last + 1)
        if row >= 0:
            checks.whole_number(f"the action of game {games[row]}", int(given[row]), 0, last)
        if self.settings.on_illegal == "raise":
            self.refuse_illegal(games, checked)
        return checked

    def refuse_illegal(self, games: Array, actions: Array) -> None:
        row = batch.first_illegal(self.boards, self.episodes, games, actions)
        if row < 0:
            return
        action, position = int(actions[row]), self.position(games[row])
        where = f" of game {games[row]}" if len(self.boards) > 1 else ""
        by_helps = " is masked by the helps" if action in position.legal_actions() else ""
        allowed = np.flatnonzero(self.masks()[games[row]]).tolist()
        raise ValueError(
            f"action {action}{where} is illegal: {position.describe(action)}{by_helps}; "
            f"the mask allows {allowed}"
        )

    def step(self, games: Array, actions: Array, restarted: Array | None = None) -> Step:
        """The rows in `restarted`, which ascend, first draw a new deal."""
        count = len(games)
        codes = np.empty((count, self.codes_width), np.int8)
        features = np.empty((count, self.features_width), np.float32)
        masks = np.empty((count, self.variant.num_actions), np.int8)
        results = np.empty(count), np.empty((4, count), np.bool_), np.empty((2, count), np.int64)
        outputs = (codes, features, masks, *results)

        def step_rows(start: int, stop: int) -> int:
            if restarted is not None and len(restarted):
                first, last = restarted.searchsorted((start, stop))
                self.start(games[restarted[first:last]])
            return batch.step_games(*self._state(), games, actions, start, stop, *outputs)

        threads = min(self.threads, count // _GAMES_PER_THREAD)
        if threads > 1:
            pool = _thread_pool(os.getpid(), self.threads - 1)
            cuts = [count * thread // threads for thread in range(threads + 1)]
            others = [pool.submit(step_rows, *rows) for rows in pairwise(cuts[1:])]
            self.make_room(max(step_rows(0, cuts[1]), *(other.result() for other in others)))
        else:
            self.make_room(step_rows(0, count))
        return Step(codes if self.codes_width else features, masks, *results)

    def show(self, games: Array) -> Step:
        return self.step(games, np.full(len(games), batch.KEEP, np.int64))

    def masks(self) -> Array:
        masks = np.empty((len(self.boards), self.variant.num_actions), np.int8)
        batch.write_masks(self.boards, self.episodes, masks)
        return masks.view(np.bool_)

    def position(self, game: int) -> Position:
        return self.positions(self.everyone[game : game + 1])[0]

    def positions(self, games: Array) -> Sequence[Position]:
        """These games as they are now. Few policies ask, so each is wrapped only when read."""
        return _Positions(self.variant, self.boards["slots"][games, : self._board_size])

    def last_actions(self, game: int) -> list[int]:
        """What the last step played: its own action, then the automatic ones."""
        return list(self.episodes["actions"][game, : self.episodes["played"][game]].tolist())

    def make_room(self, remembered: int) -> None:
        """Keep a free row in every `no_repeat` set, since kernels cannot allocate."""
        if remembered and remembered == self.keys.shape[1]:
            self._resize_history(2 * remembered)

    def _resize_history(self, rows: int) -> None:
        keys = np.zeros((len(self.boards), rows, KEY_WORDS), np.int64)
        index = np.zeros((len(self.boards), seen.index_size(rows)), np.int32)
        for game, remembered in enumerate(self.episodes["remembered"].tolist()):
            if remembered:
                keys[game, :remembered] = self.keys[game, :remembered]
                seen.reindex(keys[game], index[game], 0, remembered)
        self.keys, self.index = keys, index

    def _state(self) -> tuple[Array, Array, Array, Array, Array]:
        return self.tasks, self.boards, self.episodes, self.keys, self.index


@dataclass(frozen=True, eq=False)
class _Positions(Sequence[Position]):
    variant: Variant
    codes: Array

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return list(_Positions(self.variant, self.codes[row]))
        return trusted_position(self.variant, self.codes[row].tobytes())


def _folded(seed: int) -> int:
    stream = 0
    for shift in range(0, seed.bit_length(), 64):
        stream ^= (seed >> shift) * (shift + 1) % 2**64
    return stream


@cache
def _thread_pool(process: int, workers: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(workers, thread_name_prefix="solitaire-env")


def reset_options(options: Any, allowed: tuple[str, ...]) -> dict[str, Any]:
    if options is None:
        return {}
    if not isinstance(options, dict):
        raise ValueError(f"options must be a dict with {' or '.join(allowed)}, not {options!r:.60}")
    checks.known_names("reset option", options, allowed)
    return options


def step_limit(max_episode_steps: Any) -> int | None:
    """Gymnasium's `max_episode_steps`, where None means the registered limit, and -1 none."""
    if max_episode_steps is None:
        return STEP_LIMIT
    if max_episode_steps == -1:
        return None
    return checks.whole_number("max_episode_steps", max_episode_steps, 1)
