"""The solver's guess at how many moves are left: a small network over counts of the position.

It only orders the search, so no verdict depends on it. experiments/fitting/fit_solver.py fits it.

Most counts of a card depend only on what lies beneath it. So each card has a tally of its column
up to itself, and a move needs new tallies only for the cards that it carries.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.core.board import (
    CARD_END,
    KING,
    Array,
    Board,
    depth,
    first_slot,
    nearest,
    of_building_suits,
)
from solitaire_env.core.compiler import helper

Network: TypeAlias = Any  # one record of dtype NETWORK
Tally: TypeAlias = Any  # one record of dtype TALLY

COUNTS = 32
BURIAL, CARDS_LEFT = 9, 16  # the places of two counts that the search reads too
HIDDEN = 32
UNIT = 1024  # one move, in the integers that the search ranks by

NETWORK = np.dtype(
    [
        ("weights", np.float32, (COUNTS, HIDDEN)),
        ("bias", np.float32, HIDDEN),
        ("out", np.float32, HIDDEN),
    ]
)

# Several counts share a word, so that one addition sums them all.
TALLY = np.dtype(
    [
        ("disorder", np.int64),  # eight 8-bit counts
        ("weight", np.int64),  # four 16-bit counts
        ("shape", np.int64),  # four 8-bit counts, of the column if it ended here
        ("held", np.int64),  # a bit for each card
        ("head", np.int32),  # the card that starts this card's run; 0 on the floor
        ("lowest", np.int32),
        ("lowness", np.int64),
    ]
)
TALLIES = CARD_END + 1  # by card; row 0 is the empty column's, and the last is for a moved run

_ONE_SUIT = sum(1 << card for card in range(0, CARD_END, 4))


@helper
def _tally_card(board: Board, card: int, beneath: Tally, tally: Tally) -> None:
    rank, level, run, held = card >> 2, board.level[card], board.run[card], beneath.held
    lowest = beneath.lowest if level else KING
    parent, other_parent = of_building_suits(board, card + 4)
    on_floor = level == 0
    is_break = (run == 1) & (not on_floor)
    over_lower = rank > lowest
    over_suit = held & _ONE_SUIT << (card & 3) & (1 << card) - 1 != 0
    over_parent = (held >> parent | held >> other_parent) & 1
    if_break = 1 | over_lower << 16 | over_suit << 32 | over_parent << 40 | (rank == KING) << 48
    disorder = beneath.disorder + is_break * if_break + (over_lower << 8 | over_suit << 24)
    disorder += (on_floor & (rank == KING)) << 56
    weight = is_break * (max(rank - lowest, 0) | beneath.lowness << 16)
    weight |= on_floor * rank << 32 | 2 * level + 1 << 48

    breaks, is_sorted, has_floor_king = disorder & 255, disorder >> 8 & 255 == 0, disorder >> 56
    is_loose_run = (breaks == 0) & (has_floor_king == 0)
    tally.shape = is_sorted | is_loose_run << 8 | (breaks == 1) << 16
    tally.shape |= (breaks > 0) * (run - 1) << 24
    tally.disorder = disorder
    tally.weight = beneath.weight + weight
    tally.held = held | 1 << card
    tally.head = card if is_break else beneath.head
    tally.lowest = min(lowest, rank)
    tally.lowness = beneath.lowness + KING - rank


@helper
def tally_columns(board: Board, tallies: Array, moved: int) -> None:
    """Tally every card; or, given the head of the one run that has moved since, only that run."""
    first, stop, level = 0, board.columns, 0
    if moved:
        first, level = board.pile[moved], board.level[moved]
        stop = min(first + 1, stop)
    for column in range(first, stop):
        start = first_slot(board, column)
        beneath = board.under[moved] & 63 if level else 0
        for slot in range(start + level, start + board.height[column]):
            card = board.slots[slot & 255] & 63
            _tally_card(board, card, tallies[beneath], tallies[card])
            beneath = card


@helper
def count(board: Board, parent: Board, destination: int, tallies: Array, counts: Array) -> None:
    """Count a board that differs from the tallied `parent` by a move, and by cards gone home."""
    grown = -1
    if destination < board.columns and board.height[destination] > parent.height[destination]:
        grown, beneath = destination, parent.top[destination] & 63
        for level in range(parent.height[grown], board.height[grown]):
            card = board.slots[first_slot(board, grown) + level] & 63
            _tally_card(board, card, tallies[beneath], tallies[CARD_END])
            beneath = CARD_END

    disorder = weight = shape = movable = 0
    for column in range(board.columns):
        tally = tallies[CARD_END if column == grown else board.top[column] & 63]
        disorder += tally.disorder
        weight += tally.weight
        shape += tally.shape
        movable += (tally.head != 0) & (nearest(board, tally.head + 4) == 0)
    for lane in range(8):
        counts[lane] = disorder >> 8 * lane & 255
    for lane in range(4):
        counts[8 + lane] = weight >> 16 * lane & 65535
        counts[12 + lane] = shape >> 8 * lane & 255
    counts[31] = movable
    _count_foundations_and_cells(board, counts)


@helper
def _count_foundations_and_cells(board: Board, counts: Array) -> None:
    first = second = third = 0  # the cards that cover each suit's next three
    shallowest, least_home, most_home = 8, KING, 0
    for suit in range(4):
        rank = board.home[suit] & 15
        card = 4 * rank + 4 + suit
        covered = depth(board, card)
        shallowest = min(shallowest, covered)
        first += covered * (rank < KING)
        second += depth(board, card + 4) * (rank < KING - 1)
        third += depth(board, card + 8) * (rank < KING - 2)
        least_home, most_home = min(least_home, rank), max(most_home, rank)

    gaps = kings = placeable = parent_depths = 0
    for cell in range(board.columns, board.piles):
        card = board.top[cell & 31] & 63
        parent_depth = min(nearest(board, card + 4), 6)
        gaps += (card != 0) * ((card >> 2) - board.home[card & 3])
        kings += card >> 2 == KING
        placeable += (card != 0) & (parent_depth == 0)
        parent_depths += (card != 0) * parent_depth

    counts[CARDS_LEFT] = 52 - board.cards_home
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


@helper
def moves_left(network: Network, counts: Array) -> int:
    """In UNITs. The sums keep their order, so every platform gets the same number."""
    total = np.int32(0)
    for unit in range(HIDDEN):
        even, odd = network.bias[unit], np.float32(0)  # two sums, which can overlap in time
        for place in range(0, COUNTS, 2):
            even += network.weights[place, unit] * counts[place]
            odd += network.weights[place + 1, unit] * counts[place + 1]
        activation = even + odd
        total = np.int32(total + np.int32(max(activation, np.float32(0)) * network.out[unit]))
    return int(total)
