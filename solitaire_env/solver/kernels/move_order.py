"""The order in which the solver tries a position's moves, from a few cheap traits of each.

Each value of a trait has a penalty, which experiments/fitting/fit_solver.py fits. Their sum says
how seldom a short win makes such a move. No verdict depends on it.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.compiler.bits import has_bit, highest_bit, lowest_bit
from solitaire_env.compiler.decorators import helper
from solitaire_env.core.board import (
    ANY_CARD,
    ANY_PILE,
    FIRST_CARD,
    FLOOR,
    NOWHERE,
    SUITS,
    Board,
    next_home,
    occupied_piles,
    rank_of,
    suit_of,
)
from solitaire_env.core.rules import head_of, unpack
from solitaire_env.solver.kernels.estimate import CLUBS, breaks_in

Survey: TypeAlias = Any  # one record of dtype SURVEY

TRAITS, TRAIT_VALUES = 7, 256
PENALTIES = (np.int16, (TRAITS, TRAIT_VALUES))
NAT = 16  # A penalty of this much makes a move e times less likely.

# What the traits of all a position's moves share. The sets of cards have a bit for each.
SURVEY = np.dtype(
    [
        ("placeable", np.int64),  # the cards with a parent at the top of a column
        ("nearly_placeable", np.int64),  # those with a parent under one card
        ("supporting", np.int64),  # those that a top card, or the head of a run, builds on
        ("laid_pile", np.int64),  # where the last move put its card
        ("bared_pile", np.int64),  # where it uncovered one
        ("next_levels", np.int32, NOWHERE + 1),  # by pile: a bit where a suit's next card lies
        ("second_levels", np.int32, NOWHERE + 1),  # and where the card after that lies
    ]
)

_DEEP = 7


@helper
def _in_building_suits(board: Board, cards: int) -> int:
    """`of_building_suits` for a set of cards. Suits are C D H S."""
    black, red = (cards | (cards >> 3)) & CLUBS, ((cards >> 1) | (cards >> 2)) & CLUBS
    return cards if board.in_suit else (black * 0b0110) | (red * 0b1001)


@helper
def take_survey(board: Board, tallies: Array, laid: int, bared: int, survey: Survey) -> None:
    """Survey a tallied board, whose last move laid one card and bared another."""
    tops = seconds = movable = 0
    piles = occupied_piles(board)
    while piles:
        pile, piles = lowest_bit(piles) & ANY_PILE, piles & (piles - 1)
        top, is_column = board.top[pile] & ANY_CARD, pile < board.columns
        tops |= is_column << top
        seconds |= 1 << board.under[top]
        movable |= (1 << top) | (is_column << tallies[top].head)
    cards = -1 << FIRST_CARD
    survey.placeable = (_in_building_suits(board, tops) >> SUITS) & cards
    survey.nearly_placeable = (_in_building_suits(board, seconds) >> SUITS) & cards
    survey.supporting = _in_building_suits(board, movable & cards) << SUITS
    survey.laid_pile, survey.bared_pile = board.pile[laid], board.pile[bared]
    for pile in range(NOWHERE + 1):
        survey.next_levels[pile] = survey.second_levels[pile] = 0
    for suit in range(SUITS):
        card = next_home(board, suit) & ANY_CARD
        second = (card + SUITS) & ANY_CARD
        survey.next_levels[board.pile[card] & ANY_PILE] |= 1 << board.level[card]
        survey.second_levels[board.pile[second] & ANY_PILE] |= 1 << board.level[second]


@helper
def _dig(levels: int, height: int) -> int:
    """How many cards of a column of this height cover the highest of these levels, up to _DEEP."""
    beneath = levels & ((1 << height) - 1)
    return min(height - 1 - highest_bit(beneath) + _DEEP * (beneath == 0), _DEEP)


@helper
def traits_of(board: Board, tallies: Array, survey: Survey, move: int) -> tuple[int, ...]:
    """Each trait packs a few small facts into a number below TRAIT_VALUES."""
    source, destination, _ = unpack(move)
    card = head_of(board, move) & ANY_CARD
    rank, left, bared = rank_of(card), board.level[card], board.under[card] & ANY_CARD
    target = board.top[destination] & ANY_CARD
    # From the floor, a cell, a card that it does not build on, or one that it does.
    lift = min(bared - FLOOR, 2) + (board.run[card] > 1)
    # To a card, an empty column, a cell, or home.
    lay = (target == 0) + (destination >= board.columns) + (destination == board.piles)
    kind = 4 * lift + lay
    spaces = 3 * min(board.empty_cells, 4) + min(board.empty_columns, 2)
    room = min(board.empty_cells + board.empty_columns, 7)
    dig = _dig(survey.next_levels[source], left)
    second_dig = _dig(survey.second_levels[source], left)
    openings = (
        8 * has_bit(survey.placeable, bared)
        + 4 * has_bit(survey.supporting, bared)
        + 2 * has_bit(survey.placeable, card)
        + has_bit(survey.nearly_placeable, card)
    )
    follows_up = (
        8 * (survey.bared_pile == source)
        + 4 * (survey.bared_pile == destination)
        + 2 * (survey.laid_pile == source)
        + (survey.laid_pile == destination)
    )
    covers = (
        4 * (rank > tallies[bared].lowest)
        + 2 * (rank > tallies[target].lowest)
        + ((survey.next_levels[destination] | survey.second_levels[destination]) != 0)
    )
    return (
        16 * kind + spaces,
        16 * kind + rank,
        16 * kind + follows_up,
        64 * lay + 8 * dig + room,
        64 * lay + 8 * dig + second_dig,
        64 * lay + 4 * openings + min(breaks_in(tallies[bared]), 3),
        64 * lay + 8 * covers + min(rank - board.home[suit_of(card)], 7),
    )


@helper
def penalty_of(penalties: Array, traits: tuple[int, ...]) -> int:
    total = 0
    for number in range(TRAITS):
        total += penalties[number, traits[number] % TRAIT_VALUES]
    return total
