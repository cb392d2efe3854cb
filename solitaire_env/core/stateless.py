"""Kernels on "board" observations, for positions outside any episode.

`boards` is scratch space for one board, with the game's rules already set.
"""

from collections.abc import Callable
from functools import cache

from solitaire_env.aliases import Array
from solitaire_env.compiler.decorators import kernel
from solitaire_env.core.board import Board, load, store
from solitaire_env.core.card_view import card_action_of
from solitaire_env.core.deal import deal
from solitaire_env.core.rules import (
    NO_MOVE,
    action_of,
    count_of,
    find_move,
    list_moves,
    longest_run,
    play,
    play_safe_moves,
)


@kernel
def deal_codes(
    boards: Array, number: int, head_start: int, dealt_cells: Array, deck: Array, out: Array
) -> None:
    deal(boards[0], number, head_start, dealt_cells, deck)
    store(boards[0], out)


@kernel
def legal_moves(boards: Array, codes: Array, moves: Array, counts: Array) -> int:
    """Write the legal actions into `moves`, and the cards that each carries into `counts`."""
    board = boards[0]
    load(board, codes)
    listed = list_moves(board, moves, False)
    for number in range(listed):
        moves[number], counts[number] = action_of(board, moves[number]), count_of(moves[number])
    return listed


@kernel
def play_action(boards: Array, codes: Array, action: int, moves: Array, out: Array) -> bool:
    """Write the position after `action`, or return False if it is illegal."""
    board = boards[0]
    load(board, codes)
    move = find_move(board, moves, list_moves(board, moves, False), action)
    if move != NO_MOVE:
        play(board, move)
        store(board, out)
    return move != NO_MOVE


@kernel
def safe_actions(boards: Array, codes: Array, actions: Array) -> int:
    load(boards[0], codes)
    return play_safe_moves(boards[0], actions, 0)


@kernel
def run_limit(boards: Array, codes: Array, onto_empty: bool) -> int:
    load(boards[0], codes)
    return longest_run(boards[0], onto_empty)


@kernel
def write_pairs(boards: Array, codes: Array, moves: Array, pairs: Array) -> None:
    """Enter the pair action at each legal card action."""
    board = boards[0]
    for row in range(len(codes)):
        load(board, codes[row])
        for move in moves[: list_moves(board, moves, False)][::-1]:  # The first empty pile wins.
            pairs[row, card_action_of(board, move)] = action_of(board, move)


@cache
def observer(
    write_observation: Callable[[Board, Array], None],
    write_mask: Callable[[Board, Array, int, Array], None],
) -> Callable[[Array, Array, Array, Array, Array], None]:
    @kernel
    def observe_codes(
        boards: Array, codes: Array, moves: Array, observations: Array, masks: Array
    ) -> None:
        board = boards[0]
        for row in range(len(codes)):
            load(board, codes[row])
            write_mask(board, moves, list_moves(board, moves, False), masks[row])
            write_observation(board, observations[row])

    return observe_codes
