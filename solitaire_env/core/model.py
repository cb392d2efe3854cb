"""The step of an episode, on "board" observations that belong to none."""

from solitaire_env.core.board import Array, store
from solitaire_env.core.compiler import kernel
from solitaire_env.core.episode import reward_for
from solitaire_env.core.rules import (
    NO_MOVE,
    find_move,
    list_moves,
    play,
    play_safe_moves,
    write_mask,
)
from solitaire_env.core.validity import load_if_valid


@kernel
def step_codes(
    boards: Array,
    moves: Array,
    codes: Array,
    actions: Array,
    auto_play: bool,
    masks: Array,
    rewards: Array,
    terminated: Array,
) -> int:
    """Step each row of `codes` in place, up to the first that is not a position.

    Returns that row, or -1. `boards` and `moves` are scratch space.
    """
    board = boards[0]
    for row in range(len(codes)):
        if not load_if_valid(board, codes[row]):
            return row
        listed, rewards[row] = list_moves(board, moves, False), 0
        move = find_move(board, moves, listed, actions[row])
        if move != NO_MOVE:
            were_home = board.cards_home
            play(board, move)
            if auto_play:
                play_safe_moves(board, moves, 0)
            rewards[row] = reward_for(board, were_home, True)
            listed = list_moves(board, moves, False)
            store(board, codes[row])
        write_mask(board, moves, listed, masks[row])
        terminated[row] = listed == 0
    return -1
