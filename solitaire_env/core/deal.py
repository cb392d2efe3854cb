"""Deal numbers to boards, as in Microsoft FreeCell and FreeCell Pro."""

import numpy as np

from solitaire_env.core.board import FIRST_CARD, Array, Board, clear, put, put_home
from solitaire_env.core.compiler import helper


@helper
def deal(board: Board, number: int, head_start: int, dealt_cells: Array, deck: Array) -> None:
    """Lay out deal `number`. `deck` is scratch space for 52 cards."""
    clear(board)
    for index in range(52):
        deck[index] = FIRST_CARD + index
    to_columns = 52 - 4 * head_start - len(dealt_cells)
    state = number & 0xFFFFFFFF
    dealt = column = 0
    for left in range(52, 0, -1):
        state = (214013 * state + 2531011) & 0xFFFFFFFF
        if number < 2**31:
            draw = (state >> 16) & 0x7FFF
        elif number < 2**32:
            draw = (state >> 16) | 0x8000
        else:
            draw = (state >> 16) + 1
        pick = np.uint32(draw) % np.uint32(left)  # Unsigned division is the quickest.
        card = deck[pick] & 63
        deck[pick] = deck[left - 1]
        if card >> 2 <= head_start:
            if card >> 2 == head_start:
                put_home(board, card)
            continue
        in_cell = dealt >= to_columns
        put(board, board.columns + dealt_cells[dealt - to_columns] if in_cell else column, card)
        dealt += 1
        column = column + 1 if column + 1 < board.columns else 0
