"""The kernels that environments call, over arrays with a row for each game."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.compiler.decorators import helper, kernel
from solitaire_env.compiler.memory import CACHE_LINE, prefetch
from solitaire_env.core.board import BOARD, DECK_SIZE, Board, load
from solitaire_env.core.episode import DRAW, PLAYING, History, Starts, advance, begin, offer_moves
from solitaire_env.core.history import prefetch_history, remember_changes
from solitaire_env.core.rules import NO_MOVE

KEEP = -1  # in place of `step_game`'s action: only show the game
# The rows of `flags`, and their number
TERMINATED, TRUNCATED, IS_SUCCESS, ILLEGAL_ACTION, IS_LISTED, FLAGS = range(6)
DEAL, CARDS_HOME, START_INDEX, COUNTS = range(4)  # the same for `counts`

_BLOCK = 16
_BOARD_LINES, _EPISODE_LINES = -(-BOARD.itemsize // CACHE_LINE), 2  # Few moves are ever listed.


@helper
def _history_of(histories: History, game: int | np.uint64) -> History:
    if histories is None:
        return None
    return histories[game]


@kernel
def load_boards(boards: Array, codes: Array) -> None:
    for row in range(len(codes)):
        load(boards[row], codes[row])


@kernel
def start_games(
    tasks: Array,
    boards: Array,
    episodes: Array,
    histories: History,
    listed_deals: Array,
    starts: Starts,
    dealt_cells: Array,
    games: Array,
    deals: Array,
) -> None:
    """Start `games[row]` from `deals[row]`, or as it has been loaded where that is HANDED_IN."""
    for row in range(len(games)):
        game = games[row]
        board, episode, history = boards[game], episodes[game], _history_of(histories, game)
        begin(tasks[0], board, episode, history, listed_deals, starts, dealt_cells, deals[row])
        offer_moves(tasks[0], board, episode, history)


@kernel
def restore_games(
    tasks: Array, boards: Array, episodes: Array, histories: History, codes: Array, changes: Array
) -> None:
    """Work out all that a pickle leaves out, once its counters are in `episodes`."""
    for game in range(len(boards)):
        board, episode = boards[game], episodes[game]
        load(board, codes[game])
        if histories is not None:
            remember_changes(episode, histories[game], board, changes[game])
        offer_moves(tasks[0], board, episode, _history_of(histories, game))


@kernel
def first_outside(episodes: Array, games: Array, actions: Array, action_count: int) -> int:
    """The first row of a running game whose action is outside the space, or -1."""
    for row in range(len(actions)):
        if not 0 <= actions[row] < action_count and not episodes[games[row]].is_over:
            return row
    return -1


class Kernels(NamedTuple):
    step_game: Callable[..., tuple[float, bool, int, bool]]
    step_games: Callable[..., None]
    first_illegal: Callable[..., int]
    write_masks: Callable[..., None]


@cache
def kernels_for(
    write_observation: Callable[[Board, Array], None],
    find_move: Callable[[Board, Array, int, int], int],
    write_mask: Callable[[Board, Array, int, Any], None],
) -> Kernels:
    """The kernels of one observation and one action space, so that no other is compiled."""

    @kernel
    def step_game(
        tasks: Array,
        boards: Array,
        episodes: Array,
        histories: History,
        action: int,
        observation: Array,
        mask: Array,
    ) -> tuple[float, bool, int, bool]:
        """Step a batch of one. Scalars come back directly, since arguments are most of the cost."""
        board, episode, history = boards[0], episodes[0], _history_of(histories, 0)
        reward = 0.0
        if action != KEEP:
            move = find_move(board, episode.moves, episode.listed, action)
            reward = advance(tasks[0], board, episode, history, move)
            offer_moves(tasks[0], board, episode, history)
        write_mask(board, episode.moves, episode.listed, mask)
        write_observation(board, observation)
        return reward, episode.is_over, board.cards_home, episode.was_illegal

    @kernel
    def step_games(
        tasks: Array,
        boards: Array,
        episodes: Array,
        histories: History,
        listed_deals: Array,
        starts: Starts,
        dealt_cells: Array,
        games: Array,
        actions: Array,
        start: int,
        stop: int,
        observations: Array,
        masks: Array,
        rewards: Array,
        flags: Array,
        counts: Array,
    ) -> None:
        """Step `games[start:stop]`, or restart those that are over. With no actions, show them.

        Each stage runs over a block of games, so that the processor overlaps one game's waits with
        the next one's work.
        """
        task = tasks[0]
        # Unsigned indices spare Numba its test for a negative one.
        for first in range(start, stop, _BLOCK):
            rows = range(np.uint64(first), np.uint64(min(first + _BLOCK, stop)))
            if histories is not None:
                for row in rows:
                    game = np.uint64(games[row])
                    prefetch_history(episodes[game], histories[game])
            for row in rows:
                game = np.uint64(games[row])
                board, episode, history = boards[game], episodes[game], _history_of(histories, game)
                if len(actions) == 0:
                    rewards[row] = 0
                elif episode.is_over:
                    begin(task, board, episode, history, listed_deals, starts, dealt_cells, DRAW)
                    rewards[row] = 0
                else:
                    move = find_move(board, episode.moves, episode.listed, actions[row])
                    rewards[row] = advance(task, board, episode, history, move)
            if len(actions):
                for row in rows:
                    game = np.uint64(games[row])
                    offer_moves(task, boards[game], episodes[game], _history_of(histories, game))
            for row in rows:
                game = np.uint64(games[row])
                board, episode = boards[game], episodes[game]
                prefetch(boards, games[row] + _BLOCK, _BOARD_LINES)
                prefetch(episodes, games[row] + _BLOCK, _EPISODE_LINES)
                write_mask(board, episode.moves, episode.listed, masks[row])
                write_observation(board, observations[row])
                flags[TERMINATED, row] = episode.status != PLAYING
                flags[TRUNCATED, row] = episode.steps >= task.step_limit
                flags[IS_SUCCESS, row] = board.cards_home == DECK_SIZE
                flags[ILLEGAL_ACTION, row] = episode.was_illegal
                flags[IS_LISTED, row] = episode.start_index >= 0
                counts[DEAL, row] = episode.deal
                counts[CARDS_HOME, row] = board.cards_home
                counts[START_INDEX, row] = max(episode.start_index, 0)

    @kernel
    def first_illegal(boards: Array, episodes: Array, games: Array, actions: Array) -> int:
        """The first row of a running game whose action would count as illegal, or -1."""
        for row in range(len(games)):
            board, episode = boards[games[row]], episodes[games[row]]
            move = find_move(board, episode.moves, episode.listed, actions[row])
            if move == NO_MOVE and episode.listed > 0 and not episode.is_over:
                return row
        return -1

    @kernel
    def write_masks(boards: Array, episodes: Array, masks: Array) -> None:
        for game in range(len(boards)):
            write_mask(boards[game], episodes[game].moves, episodes[game].listed, masks[game])

    return Kernels(step_game, step_games, first_illegal, write_masks)
