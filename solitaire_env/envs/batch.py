"""A batch of games in play: the state behind both environments and `evaluate`."""

import os
import reprlib
import secrets
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.core import batch, history
from solitaire_env.core.episode import (
    DRAW,
    EPISODE,
    HANDED_IN,
    ILLEGAL,
    TASK,
    UNLISTED,
    WEIGHT_TOTAL,
)
from solitaire_env.envs import pickles
from solitaire_env.envs.observations import describe_card_action
from solitaire_env.envs.settings import Settings
from solitaire_env.game import encoding
from solitaire_env.game.deals import deal_number, head_start_rank
from solitaire_env.game.layouts import ACTIONS, OBSERVATIONS
from solitaire_env.game.position import Position, require_position, stack_codes, trusted_position
from solitaire_env.game.starts import (
    Starts,
    StartSet,
    are_positions,
    refuse_head_start,
    start_set,
    start_weights,
)
from solitaire_env.game.variants import STEP_LIMIT, Variant

Start = int | Position | None  # a deal number, a position, or a draw from the game's stream
Result = TypeVar("Result")

MAX_GAMES = 2**20
MAX_REMEMBERED = 2**26  # by all the games of a batch under `no_repeat`, at 10 bytes each

_NO_LIMIT = 2**62
_FIRST_HISTORY = 64
_GAMES_PER_THREAD = 512  # With fewer, waking a thread costs more than it saves.
_EMPTY = np.empty(0, np.int64)


class Step(NamedTuple):
    """Fresh arrays, with a row for each game that was stepped."""

    observations: Array
    masks: Array
    rewards: Array
    flags: Array
    counts: Array


class Games:
    """Kernels check nothing, so a caller that other threads can reach holds `lock` throughout."""

    deals: StartSet  # This and the next three are as last configured.
    head_start: int
    weights: Array | None
    step_limit: int | None
    _listed: tuple[Array, Any]  # the kernels' `listed_deals` and `starts`

    def __init__(
        self, settings: Settings, count: int, step_limit: int | None = None, threads: int = 1
    ) -> None:
        self.settings = settings
        self.variant = variant = settings.variant
        self.threads = threads
        self.lock = threading.RLock()
        self.is_dealt = False
        self.referees: tuple[Callable[..., Any], ...] = ()
        self.everyone = np.arange(count, dtype=np.int64)
        self.boards = encoding.new_boards(variant, count)
        self.episodes = np.zeros(count, EPISODE)
        self.episodes["stream"] = np.frombuffer(secrets.token_bytes(8 * count), np.uint64)
        self.episodes["start_index"] = UNLISTED
        self.histories = (
            history.new_histories(count, _FIRST_HISTORY) if settings.no_repeat else None
        )
        self._steps_with_room = 0

        self.tasks = np.zeros(1, TASK)
        self.tasks["illegal_reward"] = settings.illegal_reward
        self.tasks["rewards_cards"] = settings.reward == "cards"
        self.tasks["illegal_ends"] = settings.on_illegal == "terminate"
        self.tasks["auto_play"] = settings.auto_play
        self.tasks["prune_symmetric"] = settings.prune_symmetric
        self.limit_steps(step_limit)
        self._draw_from(settings.deals, settings.head_start, None)

        self._dealt_cells = encoding.dealt_cells(variant)
        shown, moves = OBSERVATIONS[settings.observation], ACTIONS[settings.actions]
        self.kernels = batch.kernels_for(shown.write, moves.find_move, moves.write_mask)
        self.observation_shape, self.observation_dtype = shown.shape(variant), np.dtype(shown.dtype)
        self.num_actions = settings.num_actions

    def limit_steps(self, step_limit: int | None) -> None:
        """Truncate episodes at so many steps, or never."""
        self.step_limit = step_limit
        self.tasks["step_limit"] = min(step_limit or _NO_LIMIT, _NO_LIMIT)

    def configure(
        self, deals: Starts | None, head_start: int | None, weights: ArrayLike | None
    ) -> None:
        """Change what later resets deal. Nothing changes unless all values are good."""
        starts = self.deals if deals is None else start_set(deals, self.variant)
        rank = self.head_start if head_start is None else head_start_rank(head_start)
        refuse_head_start(starts, rank)
        checked = None if weights is None else start_weights(weights, starts)
        if deals is not None:
            self._draw_from(starts, rank, checked)
        elif checked is not None:
            self._weigh(self._listed[1][0], checked)
        else:
            self.tasks["head_start"] = self.head_start = rank

    def _draw_from(self, starts: StartSet, head_start: int, weights: Array | None) -> None:
        if are_positions(starts):
            self._weigh(stack_codes(list(starts)), weights)
        elif isinstance(starts, range):
            whole = starts.start, starts.step, len(starts)
            self.tasks[["first_deal", "deal_stride", "deal_count"]] = whole
            self._listed, self.weights = (_EMPTY, None), None
        else:
            self._listed, self.weights = (np.array(starts, np.int64), None), None
        self.tasks["head_start"] = self.head_start = head_start
        self.deals = starts

    def _weigh(self, boards: Array, weights: Array | None) -> None:
        totals = _EMPTY
        if weights is not None:
            sums = np.cumsum(weights / weights.max())  # The division keeps the sum finite.
            totals = (sums / sums[-1] * WEIGHT_TOTAL).astype(np.int64)
        self._listed, self.weights = (_EMPTY, (boards, totals)), weights

    def refereed(
        self, referee: Callable[..., Any], call: Callable[..., Result], *arguments: Any
    ) -> Result:
        """Make a wrapper's call, in which the environment itself asks `referee` about its games.

        So all wrappers between the two see the referee's infos, and the endings that it calls for.
        """
        with self.lock:
            others = self.referees
            try:
                self.referees = referee, *others
                return call(*arguments)
            finally:
                self.referees = others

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
        deals = np.full(len(games), DRAW, np.int64)
        for row, start in enumerate(starts or ()):
            if isinstance(start, Position):
                deals[row] = HANDED_IN
                # Should Ctrl-C come next, no move of the old board may be played on the new.
                self.episodes["listed"][games[row]] = 0
                batch.load_boards(self.boards[games[row] :], stack_codes([start]))
            elif start is not None:
                deals[row] = start
        batch.start_games(*self._state(), games, deals)
        self.is_dealt = True

    def checked_actions(self, games: Array, actions: Any) -> Array:
        """An action for each of `games` that `step` can trust."""
        try:
            given = encoding.array_of("actions", actions)
        except (ValueError, TypeError, RuntimeError) as error:
            raise ValueError(f"actions {reprlib.repr(actions)} are not an array: {error}") from None
        if given.shape != games.shape:
            raise ValueError(f"actions must have shape {games.shape}, not {given.shape}")
        last = self.num_actions - 1
        if given.dtype.kind not in "iu":
            raise ValueError(
                f"actions must be integers from 0 to {last}, "
                f"not {given.dtype}: {reprlib.repr(given.tolist())}"
            )
        checked = given.astype(np.int64, order="C")
        row = batch.first_outside(self.episodes, games, checked, last + 1)
        if row >= 0:
            checks.whole_number(f"the action of game {games[row]}", int(given[row]), 0, last)
        if self.settings.on_illegal == "raise":
            self.refuse_illegal(games, checked)
        return checked

    def refuse_illegal(self, games: Array, actions: Array) -> None:
        """Raise a ValueError that explains the first action outside its game's mask."""
        row = self.kernels.first_illegal(self.boards, self.episodes, games, actions)
        if row < 0:
            return
        action, position = int(actions[row]), self.position(games[row])
        where = f" of game {games[row]}" if len(self.boards) > 1 else ""
        if self.settings.actions == "cards":
            words, is_legal = describe_card_action(position, action)
        else:
            words, is_legal = position.describe(action), action in position.legal_actions()
        allowed = np.flatnonzero(self.masks()[games[row]]).tolist()
        raise ValueError(
            f"action {action}{where} is illegal: {words}{' is masked by the helps' * is_legal}; "
            f"the mask allows {allowed}"
        )

    def step(self, games: Array, actions: Array) -> Step:
        """Take checked actions. A game that is over ignores its action, and draws a new deal."""
        if self.histories is not None and len(actions):
            self.make_room()
        count = len(games)
        step = Step(
            np.empty((count, *self.observation_shape), self.observation_dtype),
            np.empty((count, self.num_actions), np.int8),
            np.empty(count),
            np.empty((batch.FLAGS, count), np.bool_),
            np.empty((batch.COUNTS, count), np.int64),
        )
        inputs, step_games = (*self._state(), games, actions), self.kernels.step_games
        threads = min(self.threads, count // _GAMES_PER_THREAD)
        if threads > 1:
            cuts = [count * thread // threads for thread in range(threads + 1)]
            self._side_by_side(lambda start, stop: step_games(*inputs, start, stop, *step), cuts)
        else:
            step_games(*inputs, 0, count, *step)
        return step

    def _side_by_side(self, step_rows: Callable[[int, int], None], cuts: list[int]) -> None:
        pool = _thread_pool(os.getpid(), self.threads - 1)
        others: list[Future[None]] = []
        try:
            others.extend(pool.submit(step_rows, *rows) for rows in pairwise(cuts[1:]))
            step_rows(0, cuts[1])
            for other in others:
                other.result()
        except BaseException:
            wait(others)  # After Ctrl-C too, no thread may be left at work on the games.
            raise

    def show(self, games: Array) -> Step:
        """These games as they are now, with rewards of 0."""
        return self.step(games, _EMPTY)

    def masks(self) -> Array:
        """Each game's allowed actions, as bools."""
        masks = np.empty((len(self.boards), self.num_actions), np.int8)
        self.kernels.write_masks(self.boards, self.episodes, masks)
        return masks.view(np.bool_)

    def position(self, game: int) -> Position:
        """One game as it is now."""
        return self.positions(self.everyone[game : game + 1])[0]

    def positions(self, games: Array) -> Sequence[Position]:
        """These games as they are now. Few policies ask, so each is wrapped only when read."""
        return _Positions(self.variant, encoding.codes_of(self.variant, self.boards)[games])

    def last_actions(self, game: int) -> list[int]:
        """What the last step played, as pair actions: its own, then the automatic ones."""
        return list(self.episodes["actions"][game, : self.episodes["played"][game]].tolist())

    def make_room(self) -> None:
        """Call before each step under `no_repeat`, since Ctrl-C can skip what follows a kernel."""
        if self._steps_with_room == 0:
            self._steps_with_room = self._grow_histories()
        self._steps_with_room -= 1

    def _grow_histories(self) -> int:
        """Returns how many more steps surely fit."""
        assert self.histories is not None
        longest, room = int(self.episodes["remembered"].max()), history.capacity(self.histories)
        may_grow = room <= STEP_LIMIT or 2 * room * len(self.boards) <= MAX_REMEMBERED
        if 4 * longest > 3 * room and may_grow:
            self.histories = history.doubled(self.histories)
        elif longest == room:
            raise ValueError(
                f"a game has made {longest - 1:,} moves with no card going home, which is all that "
                f"no_repeat can remember in a batch of {len(self.boards):,}; "
                "reset it, or set max_episode_steps"
            )
        return history.capacity(self.histories) - longest

    def _state(self) -> tuple[Array, Array, Array, Array | None, Array, Any, Array]:
        records = self.tasks, self.boards, self.episodes, self.histories
        return *records, *self._listed, self._dealt_cells

    def __getstate__(self) -> pickles.State:
        with self.lock:
            episodes, changes = self.episodes, np.zeros((len(self.boards), 0, 2), np.int8)
            if self.histories is not None:
                changes = history.changes_in(self.histories, episodes["remembered"])
            return pickles.State(
                format_version=pickles.FORMAT_VERSION,
                settings=self.settings,
                threads=self.threads,
                step_limit=self.step_limit,
                deals=self.deals,
                head_start=self.head_start,
                weights=self.weights,
                boards=encoding.codes_of(self.variant, self.boards).copy(),
                counters={name: episodes[name].copy() for name in pickles.COUNTERS},
                ended_illegally=episodes["status"] == ILLEGAL,
                last_actions=episodes["actions"][:, : episodes["played"].max()].copy(),
                changes=changes,
            )

    def __setstate__(self, stored: dict[str, Any]) -> None:
        state = pickles.upgraded(stored)
        # Copies, since Ray unpickles arrays as read-only views, which kernels cannot take.
        codes, changes = state["boards"].copy(), state["changes"].copy()
        Games.__init__(self, state["settings"], len(codes), state["step_limit"], state["threads"])
        self._draw_from(state["deals"], state["head_start"], state["weights"])
        episodes = self.episodes
        for name in pickles.COUNTERS:
            episodes[name] = state["counters"][name]
        episodes["status"][state["ended_illegally"]] = ILLEGAL
        episodes["actions"][:, : state["last_actions"].shape[1]] = state["last_actions"]
        while self.histories is not None and history.capacity(self.histories) <= changes.shape[1]:
            self.histories = history.doubled(self.histories)
        self.is_dealt = bool(codes.any())
        if self.is_dealt:
            batch.restore_games(self.tasks, self.boards, episodes, self.histories, codes, changes)
            episodes["is_over"] = state["counters"]["is_over"]  # The oracle ends games too.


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
    """The `options` of a `reset`, after checking their names."""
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
