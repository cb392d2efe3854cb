"""The "features" observation: a row for each pile, the totals, then each column's cards."""

import numpy as np

from solitaire_env.core.board import FAR, Array, Board, depth, first_slot, nearest
from solitaire_env.core.compiler import helper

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
TOTALS = 7  # empty cells, empty columns, cards home, four foundations

# Tables, not divisions: faster, and the same bits on every platform.
_THIRTEENTHS = (np.arange(14) / 13).astype(np.float32)
_SUITS = (np.arange(1, 5) / 4).astype(np.float32)
_NEARNESS = np.where(np.arange(FAR) < 32, 1 / np.arange(1, FAR + 1), 0).astype(np.float32)
_LOWER_IN_SUIT = np.array([sum(1 << low for low in range(c % 4, c, 4)) for c in range(56)])


@helper
def write_features(board: Board, out: Array) -> None:
    for place in range(len(out)):
        out[place] = 0
    totals = ROW * board.piles
    out[totals] = board.empty_cells / 8
    out[totals + 1] = board.empty_columns / 10
    out[totals + 2] = board.cards_home / 52

    for pile in range(board.piles):
        top, height = board.top[pile], board.height[pile]
        if height == 0:
            continue
        held = 0
        if pile < board.columns:
            top_slot = first_slot(board, pile) + height - 1
            cards = out[totals + TOTALS + 2 * board.tallest * pile :]
            for covering in range(height):
                card = board.slots[top_slot - covering & 255]
                held |= 1 << card
                cards[2 * covering] = _THIRTEENTHS[(card >> 2) - board.home[card & 3] & 15]
                cards[2 * covering + 1] = _SUITS[card & 3]
        gap = (top >> 2) - board.home[top & 3]
        row = out[ROW * pile :]
        row[0] = 1
        row[1] = _THIRTEENTHS[top >> 2]
        row[2] = _SUITS[top & 3]
        row[3] = _THIRTEENTHS[gap]
        row[4] = gap == 1
        row[5] = board.run[top] > 1
        row[6] = held & _LOWER_IN_SUIT[top] != 0
        row[7] = _NEARNESS[nearest(board, top + 4)]
        row[8] = _NEARNESS[nearest(board, top - 4)]
        row[9] = height / 25
        row[10] = _THIRTEENTHS[board.run[top]]

    for suit in range(4):
        out[totals + 3 + suit] = _THIRTEENTHS[board.home[suit]]
        card = 4 * board.home[suit] + 4 + suit
        if board.home[suit] < 13:
            place = ROW * board.pile[card] + 11
            out[place] = max(out[place], _NEARNESS[depth(board, card)])
