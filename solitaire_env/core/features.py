"""The "features" observation: a row for each pile, the totals, then each column's cards."""

import numpy as np

from solitaire_env.core.board import (
    DECK_SIZE,
    FAR,
    KING,
    SUITS,
    Array,
    Board,
    depth,
    first_slot,
    nearest,
)
from solitaire_env.core.compiler import helper
from solitaire_env.core.lanes import (
    LANES,
    lane_bits,
    lane_numbers,
    read_lanes,
    reversed_lanes,
    write_ratios,
)
from solitaire_env.core.rules import lowest_bit

PILE_FIELDS = (
    "occupied",
    "rank",
    "suit",
    "gap",
    "can_go_home",
    "on_parent",
    "blocks_suit",
    "parent_nearness",
    "child_nearness",
    "height",
    "run",
    "home_nearness",
)
ROW = len(PILE_FIELDS)
_OCCUPIED, _RANK, _SUIT, _GAP, _CAN_GO_HOME, _ON_PARENT, _BLOCKS_SUIT = range(7)
_PARENT_NEARNESS, _CHILD_NEARNESS, _HEIGHT, _RUN, _HOME_NEARNESS = range(7, ROW)

_EMPTY_CELLS, _EMPTY_COLUMNS, _CARDS_HOME, _FOUNDATIONS = range(4)
TOTALS = _FOUNDATIONS + SUITS

_MOST_CELLS, _MOST_COLUMNS, _TALLEST = 8, 10, 25  # under any rules

# Tables are faster than single divisions.
_THIRTEENTHS = (np.arange(16) / KING).astype(np.float32)
_SUITS = (np.arange(1, SUITS + 1) / SUITS).astype(np.float32)
_HEIGHTS = (np.arange(32) / _TALLEST).astype(np.float32)
_NEARNESS = np.where(np.arange(FAR) < 32, 1 / np.arange(1, FAR + 1), 0).astype(np.float32)
_FLAGS = np.float32([0, 1])


@helper
def _write_cards(board: Board, column: int, homes: int, out: Array, start: int) -> bool:
    """Write each card's gap and suit, top card first. Returns whether that blocks its own suit."""
    top, height = board.top[column], board.height[column]
    end = first_slot(board, column) + height
    blocked = covering = 0
    while True:
        # What lies before a column's slots is still within the board, and is masked off.
        cards = reversed_lanes(read_lanes(board.slots, end - covering - LANES))
        is_card = lane_numbers() < height - covering
        suits = cards & 3
        gaps = (cards >> 2) - ((homes >> 4 * suits) & 15)
        write_ratios(
            out, start + 2 * covering, (gaps & is_card, KING), (suits + 1 & is_card, SUITS)
        )
        blocked |= lane_bits(is_card & (suits == top & 3) & (cards < top))
        if covering + LANES >= height:
            return blocked != 0
        covering = height - LANES


@helper
def write_features(board: Board, out: Array) -> None:
    for place in range(len(out)):
        out[place] = 0
    totals = ROW * board.piles
    out[totals + _EMPTY_CELLS] = board.empty_cells / _MOST_CELLS
    out[totals + _EMPTY_COLUMNS] = board.empty_columns / _MOST_COLUMNS
    out[totals + _CARDS_HOME] = board.cards_home / DECK_SIZE
    homes = 0  # four bits for each foundation's rank
    for suit in range(SUITS):
        out[totals + _FOUNDATIONS + suit] = _THIRTEENTHS[board.home[suit] & 15]
        homes |= board.home[suit] << 4 * suit

    for column in range(board.columns):
        start = totals + TOTALS + 2 * board.tallest * column
        out[ROW * column + _BLOCKS_SUIT] = _write_cards(board, column, homes, out, start)

    occupied = ((1 << board.piles) - 1) & ~board.empty
    while occupied:
        pile = lowest_bit(occupied) & 31
        occupied &= occupied - 1
        top, row = board.top[pile] & 63, ROW * pile
        gap, run = ((top >> 2) - board.home[top & 3]) & 15, board.run[top] & 15
        parent, child = nearest(board, top + 4), nearest(board, top - 4)
        height = board.height[pile] & 31
        out[row + _OCCUPIED] = 1
        out[row + _RANK] = _THIRTEENTHS[top >> 2]
        out[row + _SUIT] = _SUITS[top & 3]
        out[row + _GAP] = _THIRTEENTHS[gap]
        out[row + _CAN_GO_HOME] = _FLAGS[int(gap == 1)]
        out[row + _ON_PARENT] = _FLAGS[int(run > 1)]
        out[row + _PARENT_NEARNESS] = _NEARNESS[parent & 127]
        out[row + _CHILD_NEARNESS] = _NEARNESS[child & 127]
        out[row + _HEIGHT] = _HEIGHTS[height]
        out[row + _RUN] = _THIRTEENTHS[run]

    for suit in range(SUITS):
        if board.home[suit] < KING:
            card = (4 * board.home[suit] + 4 + suit) & 63
            place, nearness = (
                ROW * (board.pile[card] & 31) + _HOME_NEARNESS,
                _NEARNESS[depth(board, card) & 127],
            )
            out[place] = nearness if nearness > out[place] else out[place]
