"""The solver's guess at how many moves are left: a small network over counts of the position.

It only orders the search, so no verdict depends on it. experiments/fit_solver.py fits it.
"""

import numpy as np

from solitaire_env.core.board import FLOOR, KING, Array, Board, depth, first_slot, nearest, of_building_suits
from solitaire_env.core.compiler import helper

COLUMN_COUNTS = 16  # summed over the columns
COUNTS = 32  # those, then counts of the whole table
HIDDEN = 32
UNIT = 1024  # one move, in the integers that the search ranks by

NETWORK = np.dtype(
    [("weights", np.float32, (COUNTS, HIDDEN)), ("bias", np.float32, HIDDEN), ("out", np.float32, HIDDEN)]
)  # fmt: skip

_ONE_SUIT = sum(1 << card for card in range(0, 56, 4))


@helper
def count_column(board: Board, column: int, counts: Array) -> None:
    start, height = first_slot(board, column), board.height[column]
    held = breaks = lowness = burial = excess = kings = 0
    over_lower = heads_over_lower = over_suit = heads_over_suit = over_parent = 0
    lowest = KING
    for slot in range(start, start + height):
        card = board.slots[slot & 255] & 63
        rank, suit = card >> 2, card & 3
        is_head = (board.run[card] == 1) & (slot > start)
        covers_suit = held & _ONE_SUIT << suit & (1 << card) - 1 != 0
        breaks += is_head
        over_lower += rank > lowest
        heads_over_lower += is_head & (rank > lowest)
        over_suit += covers_suit
        heads_over_suit += is_head & covers_suit
        parent, other_parent = of_building_suits(board, card + 4)
        over_parent += is_head & (held >> parent | held >> other_parent) & 1
        kings += is_head & (rank == KING)
        excess += is_head * max(rank - lowest, 0)
        burial += is_head * lowness
        lowness += KING - rank
        lowest = min(lowest, rank)
        held |= 1 << card
    floor_rank = board.slots[start] >> 2
    counts[0] = breaks
    counts[1] = over_lower
    counts[2] = heads_over_lower
    counts[3] = over_suit
    counts[4] = heads_over_suit
    counts[5] = over_parent
    counts[6] = kings
    counts[7] = excess
    counts[8] = burial
    counts[9] = floor_rank == KING
    counts[10] = floor_rank
    counts[11] = (height > 0) & (over_lower == 0)
    counts[12] = (height > 0) & (breaks == 0) & (floor_rank != KING)
    counts[13] = breaks == 1
    counts[14] = (breaks > 0) * (board.run[board.top[column]] - 1)
    counts[15] = height * height


@helper
def count_table(board: Board, counts: Array) -> None:
    """Fill the counts that follow the columns' sums."""
    first = second = third = 0
    shallowest, least_home, most_home = 8, KING, 0
    for suit in range(4):
        rank = board.home[suit]
        card = 4 * rank + 4 + suit
        covered = depth(board, card & 63)
        shallowest = min(shallowest, covered)
        first += covered * (rank < KING)
        second += depth(board, min(card + 4, 56)) * (rank < KING - 1)
        third += depth(board, min(card + 8, 56)) * (rank < KING - 2)
        least_home, most_home = min(least_home, rank), max(most_home, rank)

    gaps = kings = placeable = parent_depths = movable = 0
    for cell in range(board.columns, board.piles):
        card = board.top[cell]
        parent_depth = min(nearest(board, card + 4), 6)
        gaps += (card != 0) * ((card >> 2) - board.home[card & 3])
        kings += card >> 2 == KING
        placeable += (card != 0) & (parent_depth == 0)
        parent_depths += (card != 0) * parent_depth
    for column in range(board.columns):
        top = board.top[column]
        head = board.slots[first_slot(board, column) + board.height[column] - board.run[top]]
        movable += (top != 0) & (board.under[head] != FLOOR) & (nearest(board, head + 4) == 0)

    counts[16] = 52 - board.cards_home
    counts[17] = board.empty_cells
    counts[18] = board.empty_cells == 0
    counts[19] = board.empty_cells == 1
    counts[20] = board.empty_columns
    counts[21] = board.piles - board.columns - board.empty_cells
    counts[22] = first
    counts[23] = shallowest
    counts[24] = second
    counts[25] = third
    counts[26] = most_home - least_home
    counts[27] = gaps
    counts[28] = kings
    counts[29] = placeable
    counts[30] = parent_depths
    counts[31] = movable


@helper
def count_all(board: Board, parent: Board, by_column: Array, counts: Array) -> None:
    """Count `board`, reusing `parent`'s row of `by_column` for each column that is the same."""
    for place in range(COLUMN_COUNTS):
        counts[place] = 0
    for column in range(board.columns):
        row = column
        if board.top[column] != parent.top[column]:
            row = len(by_column) - 1
            count_column(board, column, by_column[row])
        for place in range(COLUMN_COUNTS):
            counts[place] += by_column[row, place]
    count_table(board, counts)


@helper
def moves_left(network: Board, counts: Array) -> int:
    """In UNITs. The sums keep their order, so every platform gets the same number."""
    total = np.int32(0)
    for unit in range(HIDDEN):
        activation = network.bias[unit]
        for place in range(COUNTS):
            activation += network.weights[place, unit] * counts[place]
        total = np.int32(total + np.int32(max(activation, np.float32(0)) * network.out[unit]))
    return int(total)
