"""A fast test of "board" observations that come from outside. `encoding` words the faults."""

from solitaire_env.core.board import CARD_END, FIRST_CARD, Array, Board, first_slot
from solitaire_env.core.compiler import helper, kernel

_WHOLE_DECK = (1 << CARD_END) - (1 << FIRST_CARD)


@helper
def _is_valid(board: Board, codes: Array) -> bool:
    present = count = 0
    for pile in range(board.piles):
        start = first_slot(board, pile)
        for slot in range(start, first_slot(board, pile + 1)):
            card = codes[slot]
            if card == 0:
                continue
            floats = slot > start and codes[slot - 1] == 0
            could_overflow = slot - start + (card >> 2) > board.tallest
            if floats or could_overflow or not FIRST_CARD <= card < CARD_END:
                return False
            present |= 1 << card
            count += 1
    for suit in range(4):
        top = codes[len(codes) - 4 + suit]
        if top != 0 and (top & 3 != suit or not FIRST_CARD <= top < CARD_END):
            return False
        for card in range(FIRST_CARD + suit, top + 1, 4):
            present |= 1 << card
            count += 1
    return present == _WHOLE_DECK and count == 52


@kernel
def first_invalid(boards: Array, codes: Array) -> int:
    """The first row of `codes` that is not a position, or -1."""
    for row in range(len(codes)):
        if not _is_valid(boards[0], codes[row]):
            return row
    return -1
