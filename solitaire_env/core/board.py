"""A position as kernels hold it: the cards, and the tables that make every look-up one read.

A card's code is 4 * rank + suit, with ranks 1 to 13 and suits C D H S. Code 0 is no card.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.compiler.bits import count_bits, highest_bit, lowest_bit
from solitaire_env.compiler.decorators import helper, inlined_helper
from solitaire_env.compiler.lanes import LANES, Lanes, lane_bits, lane_numbers, look_up, read_lanes
from solitaire_env.compiler.memory import fill

Board: TypeAlias = Any  # one record of dtype BOARD

FIRST_CARD, CARD_END = 4, 56
SUITS, DECK_SIZE = 4, 52
KING = 13
NEXT_RANK = SUITS  # what adding one rank adds to a code
NOWHERE = 19  # the pile of a card that is home or does not exist
FAR = 100  # that pile's height, so that no such card seems within reach
HOME, FLOOR, CELL = 0, 1, 2  # what `under` holds for a card that lies on no other card
KEY_WORDS = 7
_USUAL_HEIGHT = 8  # A loop of fixed length over so many slots beats one that stops at the top.

# `index & ANY_CARD` changes no index, and spares Numba its test for a negative one.
ANY_CARD, ANY_PILE, ANY_SLOT = 63, 31, 255

_FIELDS = np.dtype(
    [
        ("under", np.int8, CARD_END),  # by card: what it lies on
        ("pile", np.int8, 64),  # by card
        ("level", np.int8, 64),  # by card: how many cards lie beneath it
        ("run", np.int8, CARD_END),  # by card: the length of the built run that ends with it
        ("top", np.int8, NOWHERE + 1),  # by pile
        ("height", np.int8, NOWHERE + 1),  # by pile
        ("home", np.int8, 4),  # by suit: the rank that its foundation has reached
        ("empty", np.int32),  # a bit for each empty column and cell
        ("cards_home", np.int8),
        ("empty_columns", np.int8),
        ("empty_cells", np.int8),
        ("columns", np.int8),
        ("piles", np.int8),
        ("tallest", np.int8),  # the slots of one column
        ("in_suit", np.bool_),
        ("kings_only", np.bool_),
        ("supermoves", np.bool_),
        ("padding", np.int8, 7),
        ("slots", np.int8, 192),  # the "board" observation: columns, cells, foundations
    ]
)
_WORDS = _FIELDS.itemsize // 8

# `words` overlays all the fields. Its first KEY_WORDS cover `under`, which names no pile, and so
# are the position's exact key up to the order of columns and cells.
BOARD = np.dtype(
    {
        "names": [*(_FIELDS.names or ()), "words"],
        "formats": [field[0] for field in (_FIELDS.fields or {}).values()] + [(np.int64, _WORDS)],
        "offsets": [field[1] for field in (_FIELDS.fields or {}).values()] + [0],
    },
    align=True,
)


@helper
def rank_of(card: int) -> int:
    return card >> 2


@helper
def suit_of(card: int) -> int:
    return card & 3


@helper
def next_home(board: Board, suit: int) -> int:
    """The card that this suit's foundation takes next."""
    return int(NEXT_RANK * (board.home[suit] + 1) + suit)


@helper
def first_slot(board: Board, pile: int) -> int:
    """Where a pile starts in `slots`. The foundations follow the last cell."""
    columns_before = pile if pile < board.columns else board.columns
    return int(pile + columns_before * (board.tallest - 1))


@helper
def card_at(board: Board, pile: int, level: int) -> int:
    """The card of a column or cell that has `level` cards beneath it."""
    return int(board.slots[(first_slot(board, pile) + level) & ANY_SLOT] & ANY_CARD)


@helper
def occupied_piles(board: Board) -> int:
    """A bit for each column and cell that holds a card."""
    return int(((1 << board.piles) - 1) & ~board.empty)


@helper
def depth(board: Board, card: int) -> int:
    """How many cards cover `card`; more than any column holds if it is in no pile."""
    card &= ANY_CARD
    return int(board.height[board.pile[card] & ANY_PILE] - board.level[card] - 1)


@inlined_helper
def cards_from(board: Board, cards: Lanes) -> Lanes:
    """For each card, one more than its `depth`: itself, and those that cover it."""
    return look_up(board.height, look_up(board.pile, cards)) - look_up(board.level, cards)


@helper
def fits_on(in_suit: bool, card: int, parent: int) -> bool:
    # Suits C D H S: flipping one of the two suit bits changes the colour.
    difference, alternates = (card + NEXT_RANK) ^ parent, 1 - in_suit
    return bool(((difference - alternates) & 255) <= alternates)  # 0, or else 1 or 2


@helper
def builds_on(board: Board, card: int, parent: int) -> bool:
    return fits_on(board.in_suit, card, parent)


@helper
def of_building_suits(board: Board, card: int) -> tuple[int, int]:
    """The cards of this rank whose suit builds with `card`'s: one card twice when in suit."""
    return (card, card) if board.in_suit else (card ^ 1, card ^ 2)


@helper
def nearest(board: Board, card: int) -> int:
    """The least depth of `of_building_suits`. Pass `card + 4` for parents, `- 4` for children."""
    first, second = of_building_suits(board, card)
    return min(depth(board, first), depth(board, second))


@helper
def copy(source: Board, target: Board) -> None:
    for word in range(_WORDS):
        target.words[word] = source.words[word]


@helper
def clear(board: Board) -> None:
    """Take every card off the table. The rules stay."""
    for slot in range(len(board.slots)):
        board.slots[slot] = 0
    for card in range(len(board.pile)):
        board.pile[card] = NOWHERE
        board.level[card] = 0
    for card in range(CARD_END):
        board.under[card] = HOME
    for pile in range(NOWHERE + 1):
        board.top[pile] = 0
        board.height[pile] = 0
    board.height[NOWHERE] = FAR
    for suit in range(4):
        board.home[suit] = 0
    board.cards_home = 0
    board.empty = (1 << board.piles) - 1
    board.empty_columns = board.columns
    board.empty_cells = board.piles - board.columns


@helper
def put(board: Board, pile: int, card: int) -> None:
    """Lay `card` on a column or in a cell."""
    height, beneath = board.height[pile], board.top[pile] & ANY_CARD
    is_cell = pile >= board.columns
    board.slots[(first_slot(board, pile) + height) & ANY_SLOT] = card
    board.under[card] = beneath if height else FLOOR + is_cell
    board.pile[card] = pile
    board.level[card] = height
    board.run[card] = 1 + builds_on(board, card, beneath) * board.run[beneath]
    board.top[pile] = card
    board.height[pile] = height + 1
    board.empty &= ~(1 << pile)
    board.empty_cells -= is_cell
    board.empty_columns -= (height == 0) & (not is_cell)


@helper
def put_home(board: Board, card: int) -> None:
    """Make `card` the top of its foundation."""
    rank, suit = rank_of(card), suit_of(card)
    board.cards_home += rank - board.home[suit]
    board.home[suit] = rank
    board.slots[first_slot(board, board.piles) + suit] = card
    board.under[card] = HOME
    board.pile[card] = NOWHERE


@helper
def load(board: Board, codes: Array) -> None:
    """Set the board from a "board" observation: what `put` would do for each card, but faster.

    Whatever the codes are, it stays within the board, which `validity` can then judge.
    """
    clear(board)
    fill(board.slots, codes, len(codes))
    columns, piles, tallest = board.columns, board.piles, board.tallest
    start = empty = 0
    for pile in range(columns):
        low = lane_bits(read_lanes(board.slots, start))
        high = lane_bits(read_lanes(board.slots, start + tallest - LANES))
        height = lowest_bit(~(low | (high << (tallest - LANES))))
        beneath = FLOOR
        for level in range(_USUAL_HEIGHT):
            beneath = _enter(board, start, pile, level, beneath)
        for level in range(_USUAL_HEIGHT, height):
            beneath = _enter(board, start, pile, level, beneath)
        board.top[pile] = board.slots[(start + max(height - 1, 0)) & ANY_SLOT]
        board.height[pile] = height
        empty |= (height == 0) << pile
        start += tallest
    for pile in range(columns, piles):
        card = _enter(board, start, pile, 0, CELL)
        board.top[pile & ANY_PILE], board.height[pile & ANY_PILE] = card, card != 0
        empty |= (card == 0) << pile
        start += 1
    board.under[0], board.pile[0], board.level[0] = HOME, NOWHERE, 0  # Empty slots wrote there.
    board.empty = empty
    board.empty_cells = count_bits(empty >> columns)
    board.empty_columns = count_bits(empty) - board.empty_cells
    for suit in range(SUITS):
        board.home[suit] = board.slots[(start + suit) & ANY_SLOT] >> 2
        board.cards_home += board.home[suit]
    _count_runs(board)


@helper
def _enter(board: Board, start: int, pile: int, level: int, beneath: int) -> int:
    card = board.slots[(start + level) & ANY_SLOT] & ANY_CARD
    board.under[card], board.pile[card], board.level[card] = beneath, pile, level
    return int(card)


@helper
def _count_runs(board: Board) -> None:
    built = 0  # a bit for each card that lies on a parent
    for start in range(FIRST_CARD, 4 * KING, LANES):
        unders = read_lanes(board.under, start)
        first, second = of_building_suits(board, lane_numbers() + start + 4)
        built |= lane_bits((unders == first) | (unders == second)) << start
    for card in range(FIRST_CARD, CARD_END):
        board.run[card] = 1
    while built:
        card = highest_bit(built) & ANY_CARD  # so that its parent has been counted
        board.run[card] = board.run[board.under[card] & ANY_CARD] + 1
        built ^= 1 << card


@helper
def store(board: Board, codes: Array) -> None:
    """Write the "board" observation."""
    fill(codes, board.slots, len(codes))
