"""Steps and children of "board" observations that belong to no episode."""

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.compiler.decorators import kernel
from solitaire_env.compiler.memory import fill
from solitaire_env.core.board import DECK_SIZE, KEY_WORDS, copy, load, store
from solitaire_env.core.card_view import card_action_of
from solitaire_env.core.episode import reward_for
from solitaire_env.core.rules import (
    MAX_MOVES,
    NO_MOVE,
    action_of,
    find_move,
    list_moves,
    play,
    play_safe_moves,
    write_mask,
)
from solitaire_env.core.validity import is_valid

BLOCK = 16  # boards go through each stage together, as in `step_games`
MOVE_LIST = np.dtype([("listed", np.int16), ("moves", np.int16, MAX_MOVES)], align=True)


@kernel
def step_codes(
    boards: Array,
    lists: Array,
    codes: Array,
    actions: Array,
    auto_play: bool,
    masks: Array,
    rewards: Array,
    terminated: Array,
) -> int:
    """Step each row of `codes` in place, and return -1.

    It stops at a row that is no position, or whose action is outside the space, and returns that.
    `boards` and `lists` are scratch space for a BLOCK.
    """
    for first in range(0, len(codes), BLOCK):
        size = min(BLOCK, len(codes) - first)
        for place in range(size):
            load(boards[place], codes[first + place])
        for place in range(size):
            board, legal = boards[place], lists[place]
            if not (is_valid(board) and 0 <= actions[first + place] < masks.shape[1]):
                return first + place
            legal.listed = list_moves(board, legal.moves, False)
        for place in range(size):
            board, legal, row = boards[place], lists[place], first + place
            move, rewards[row] = find_move(board, legal.moves, legal.listed, actions[row]), 0
            if move != NO_MOVE:
                were_home = board.cards_home
                play(board, move)
                if auto_play:
                    play_safe_moves(board, legal.moves, 0)
                rewards[row] = reward_for(board, were_home, True)
        for place in range(size):
            lists[place].listed = list_moves(boards[place], lists[place].moves, False)
        for place in range(size):
            board, legal, row = boards[place], lists[place], first + place
            store(board, codes[row])
            write_mask(board, legal.moves, legal.listed, masks[row])
            terminated[row] = legal.listed == 0
    return -1


@kernel
def count_children(boards: Array, codes: Array, moves: Array, counts: Array, keys: Array) -> int:
    """Write each row's key and number of children. Returns the first invalid row, or -1."""
    board = boards[0]
    for row in range(len(codes)):
        load(board, codes[row])
        if not is_valid(board):
            return row
        counts[row] = list_moves(board, moves, True)
        fill(keys[row], board.words, KEY_WORDS)
    return -1


@kernel
def write_children(
    boards: Array,
    codes: Array,
    scratch: Array,
    auto_play: bool,
    by_card: bool,
    actions: Array,
    children: Array,
    keys: Array,
    won: Array,
) -> None:
    """The outputs have the rows that `count_children` asked for."""
    board, child, moves, written = boards[0], boards[1], scratch[0], 0
    for row in range(len(codes)):
        load(board, codes[row])
        for move in moves[: list_moves(board, moves, True)]:
            actions[written] = card_action_of(board, move) if by_card else action_of(board, move)
            copy(board, child)
            play(child, move)
            if auto_play:
                play_safe_moves(child, scratch[1], 0)
            store(child, children[written])
            fill(keys[written], child.words, KEY_WORDS)
            won[written] = child.cards_home == DECK_SIZE
            written += 1
