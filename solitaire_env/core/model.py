"""The step of an episode, on "board" observations that belong to none."""

from solitaire_env.core.board import Array, load, store
from solitaire_env.core.compiler import kernel
from solitaire_env.core.rules import action_of, list_moves, play, play_safe_moves, write_mask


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
) -> None:
    """Step each row of `codes` in place. `boards` and `moves` are scratch space."""
    board = boards[0]
    for row in range(len(codes)):
        load(board, codes[row])
        listed, rewards[row] = list_moves(board, moves, False), 0
        for number in range(listed):
            if action_of(board, moves[number]) == actions[row]:
                were_home = board.cards_home
                play(board, moves[number])
                if auto_play:
                    play_safe_moves(board, moves, 0)
                rewards[row] = (board.cards_home - were_home) / 52 + (board.cards_home == 52)
                listed = list_moves(board, moves, False)
                store(board, codes[row])
                break
        write_mask(board, moves, listed, masks[row])
        terminated[row] = listed == 0
