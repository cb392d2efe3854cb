"""The solver's guess at how many moves are left: a small network over counts of the position.

It only orders the search, so no verdict depends on it. experiments/fitting/fit_solver.py fits it.

Most counts of a card depend only on what lies beneath it. So each card has a tally of its column
up to itself, and a move needs new tallies only for the cards that it carries.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.compiler.bits import lowest_bit
from solitaire_env.compiler.decorators import helper
from solitaire_env.compiler.lanes import LANES, lane_bits, read_lanes
from solitaire_env.compiler.memory import fill
from solitaire_env.core.board import (
    ANY_CARD,
    ANY_PILE,
    CARD_END,
    DECK_SIZE,
    KING,
    SUITS,
    Board,
    card_at,
    depth,
    nearest,
    next_home,
    of_building_suits,
    rank_of,
    suit_of,
)
from solitaire_env.solver.kernels.steps import full_cells, full_columns

Network: TypeAlias = Any  # one record of dtype `search.NETWORK`
Tally: TypeAlias = Any  # one record of dtype TALLY

# A break is a card that lies on one that it does not build on. A card's gap is how far its rank is
# above its foundation, and a suit's next card has a gap of 1.
(
    BREAKS,
    OVER_LOWER,  # cards with a lower rank somewhere beneath them
    BREAKS_OVER_LOWER,
    OVER_SUIT,  # cards with a lower one of their suit somewhere beneath them
    BREAKS_OVER_SUIT,
    BREAKS_OVER_PARENT,  # those with a card beneath that they would build on
    BREAKING_KINGS,
    FLOOR_KINGS,
    BREAK_RISE,  # over the breaks: by how much each outranks the lowest card beneath it
    BURIAL,  # over the breaks: how far all the cards beneath each are from being kings
    FLOOR_RANKS,
    SQUARED_HEIGHTS,
    SORTED_COLUMNS,  # those with cards, and none of them over a lower rank
    LOOSE_RUNS,  # columns that are one run, from below a king
    ONE_BREAK_COLUMNS,
    BUILT_ON_BREAKS,  # the cards built on each column's last break
    CARDS_LEFT,
    EMPTY_CELLS,
    NO_EMPTY_CELL,
    ONE_EMPTY_CELL,
    EMPTY_COLUMNS,
    FULL_CELLS,
    OVER_NEXT,  # the cards that cover each suit's next card
    OVER_NEAREST_NEXT,  # the least of those four
    OVER_SECOND,
    OVER_THIRD,
    HOME_SPREAD,  # from the lowest foundation to the highest
    CELL_GAPS,
    CELL_KINGS,
    PLACEABLE_CELLS,  # cards in cells with a parent in the open
    OVER_CELL_PARENTS,  # the cards that cover their nearest parents
    PLACEABLE_RUNS,  # columns whose last break has a parent in the open
    COUNTS,
) = range(33)
_DEEPEST_NEXT, _DEEPEST_PARENT = 8, 6  # Deeper ones count as this deep.

HIDDEN = 32
UNIT = 1024  # one move, in the integers that the search ranks by

# Several counts share a word, each in a lane of its own, so that one addition sums them all.
TALLY = np.dtype(
    [
        ("disorder", np.int64),  # a byte for each count from BREAKS
        ("weight", np.int64),  # two bytes for each from BREAK_RISE
        ("shape", np.int64),  # a byte for each from SORTED_COLUMNS, if the column ended here
        ("held", np.int64),  # a bit for this card and each beneath it
        ("head", np.int32),  # the last break at or beneath this card, or 0
        ("lowest", np.int32),  # the lowest rank held
        ("lowness", np.int64),  # how far all the cards held are from being kings
    ]
)
_CARRIED = CARD_END  # the row for a run that has just moved
TALLIES = CARD_END + 1  # by card; row 0 is the empty column's

CLUBS = sum(1 << card for card in range(0, CARD_END, SUITS))  # a bit for each


@helper
def _in_byte(value: int, place: int) -> int:
    return value << (8 * (place % 8))


@helper
def _byte(word: int, place: int) -> int:
    return (word >> (8 * (place % 8))) & 0xFF


@helper
def _in_quarter(value: int, place: int) -> int:
    return value << (16 * (place % 4))


@helper
def breaks_in(tally: Tally) -> int:
    return _byte(tally.disorder, BREAKS)


@helper
def _tally_card(board: Board, card: int, beneath: Tally, tally: Tally) -> None:
    rank, level, run, held = rank_of(card), board.level[card], board.run[card], beneath.held
    lowest = beneath.lowest if level else KING
    parent, other_parent = of_building_suits(board, card + SUITS)
    lower_in_suit = (CLUBS << suit_of(card)) & ((1 << card) - 1)
    on_floor = level == 0
    is_break = (run == 1) & (not on_floor)
    over_lower, over_suit = rank > lowest, (held & lower_in_suit) != 0
    over_parent = ((held >> parent) | (held >> other_parent)) & 1
    if_break = (
        _in_byte(1, BREAKS)
        | _in_byte(over_lower, BREAKS_OVER_LOWER)
        | _in_byte(over_suit, BREAKS_OVER_SUIT)
        | _in_byte(over_parent, BREAKS_OVER_PARENT)
        | _in_byte(rank == KING, BREAKING_KINGS)
    )
    disorder = beneath.disorder + (
        (is_break * if_break)
        | _in_byte(over_lower, OVER_LOWER)
        | _in_byte(over_suit, OVER_SUIT)
        | _in_byte(on_floor & (rank == KING), FLOOR_KINGS)
    )
    tally.weight = beneath.weight + (
        _in_quarter(is_break * max(rank - lowest, 0), BREAK_RISE)
        | _in_quarter(is_break * beneath.lowness, BURIAL)
        | _in_quarter(on_floor * rank, FLOOR_RANKS)
        | _in_quarter(2 * level + 1, SQUARED_HEIGHTS)
    )
    breaks = _byte(disorder, BREAKS)
    tally.shape = (
        _in_byte(_byte(disorder, OVER_LOWER) == 0, SORTED_COLUMNS)
        | _in_byte((breaks == 0) & (_byte(disorder, FLOOR_KINGS) == 0), LOOSE_RUNS)
        | _in_byte(breaks == 1, ONE_BREAK_COLUMNS)
        | _in_byte((breaks > 0) * (run - 1), BUILT_ON_BREAKS)
    )
    tally.disorder = disorder
    tally.held = held | (1 << card)
    tally.head = card if is_break else beneath.head
    tally.lowest = min(lowest, rank)
    tally.lowness = beneath.lowness + KING - rank


@helper
def update_tallies(board: Board, tallies: Array, tallied: Array) -> None:
    """Bring the tallies from the position whose `under` is `tallied`, or zeros, to this board."""
    moved = 0  # a bit for each card that lies on something else now
    for start in range(0, CARD_END, LANES):
        first = min(start, CARD_END - LANES)
        moved |= lane_bits(read_lanes(board.under, first) ^ read_lanes(tallied, first)) << first
    fill(tallied, board.under, CARD_END)
    while moved:
        card = lowest_bit(moved)
        moved &= moved - 1
        column, level = board.pile[card], board.level[card]
        if column < board.columns:
            # If a card beneath has moved too, its turn comes, and tallies these again.
            beneath = board.under[card] & ANY_CARD if level else 0
            for place in range(level, board.height[column]):
                card = card_at(board, column, place)
                _tally_card(board, card, tallies[beneath], tallies[card])
                moved &= ~(1 << card)
                beneath = card


@helper
def count(board: Board, parent: Board, destination: int, tallies: Array, counts: Array) -> None:
    """Count a board that differs from the tallied `parent` by a move, and by cards gone home."""
    grown = -1
    if destination < board.columns and board.height[destination] > parent.height[destination]:
        grown, beneath = destination, parent.top[destination] & ANY_CARD
        for level in range(parent.height[grown], board.height[grown]):
            _tally_card(board, card_at(board, grown, level), tallies[beneath], tallies[_CARRIED])
            beneath = _CARRIED

    disorder = weight = shape = placeable = 0
    columns = full_columns(board)
    while columns:
        column, columns = lowest_bit(columns) & ANY_PILE, columns & (columns - 1)
        tally = tallies[_CARRIED if column == grown else board.top[column] & ANY_CARD]
        disorder += tally.disorder
        weight += tally.weight
        shape += tally.shape
        placeable += (tally.head != 0) & (nearest(board, tally.head + SUITS) == 0)
    for place in range(BREAKS, BREAK_RISE):
        counts[place] = _byte(disorder, place)
    for place in range(BREAK_RISE, SORTED_COLUMNS):
        counts[place] = (weight >> (16 * (place % 4))) & 0xFFFF
    for place in range(SORTED_COLUMNS, CARDS_LEFT):
        counts[place] = _byte(shape, place)
    counts[PLACEABLE_RUNS] = placeable
    _count_foundations(board, counts)
    _count_cells(board, counts)


@helper
def _count_foundations(board: Board, counts: Array) -> None:
    first = second = third = 0
    nearest_next, least_home, most_home = _DEEPEST_NEXT, KING, 0
    for suit in range(SUITS):
        rank = board.home[suit]
        card = next_home(board, suit)
        nearest_next = min(nearest_next, depth(board, card))
        first += depth(board, card) * (rank < KING)
        second += depth(board, card + SUITS) * (rank < KING - 1)
        third += depth(board, card + 2 * SUITS) * (rank < KING - 2)
        least_home, most_home = min(least_home, rank), max(most_home, rank)
    counts[CARDS_LEFT] = DECK_SIZE - board.cards_home
    counts[OVER_NEXT] = first
    counts[OVER_NEAREST_NEXT] = nearest_next
    counts[OVER_SECOND] = second
    counts[OVER_THIRD] = third
    counts[HOME_SPREAD] = most_home - least_home


@helper
def _count_cells(board: Board, counts: Array) -> None:
    gaps = kings = placeable = over_parents = 0
    cells = full_cells(board)
    while cells:
        card, cells = board.top[lowest_bit(cells) & ANY_PILE] & ANY_CARD, cells & (cells - 1)
        over_parent = min(nearest(board, card + SUITS), _DEEPEST_PARENT)
        gaps += rank_of(card) - board.home[suit_of(card)]
        kings += rank_of(card) == KING
        placeable += over_parent == 0
        over_parents += over_parent
    counts[EMPTY_CELLS] = board.empty_cells
    counts[NO_EMPTY_CELL] = board.empty_cells == 0
    counts[ONE_EMPTY_CELL] = board.empty_cells == 1
    counts[EMPTY_COLUMNS] = board.empty_columns
    counts[FULL_CELLS] = board.piles - board.columns - board.empty_cells
    counts[CELL_GAPS] = gaps
    counts[CELL_KINGS] = kings
    counts[PLACEABLE_CELLS] = placeable
    counts[OVER_CELL_PARENTS] = over_parents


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
