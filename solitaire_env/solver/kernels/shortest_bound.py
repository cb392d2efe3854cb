"""A lower bound on the moves that a win needs, other than moves home.

Cards go home in some order. A card needs a move of its own if one that it *covers* goes home
before it. It covers all the cards beneath it or, if it is built on a card and runs can move, only
that card. The bound is the fewest such cards in any order. One move lowers it by at most one, and
a move home never does.

A card that covers a lower one of its own suit moves in every order. For the others, the order is
searched: send home all that nothing covers, then try each suit's next card, paying for the cards
that cover it. All that matters then is which covering cards are left, so answers are kept by that
set, and serve other positions too.

A set of cards is an integer with a bit for each card's code.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.compiler.bits import count_bits, has_bit
from solitaire_env.compiler.decorators import helper
from solitaire_env.core.board import CARD_END, FIRST_CARD, SUITS, Board, builds_on, card_at, suit_of
from solitaire_env.solver.kernels.estimate import CLUBS

Bound: TypeAlias = Any  # one record of dtype BOUND
Answer: TypeAlias = Any  # one record of dtype ANSWER

_DEEPEST = 64  # Each level of the search but one pays for a card.
_NO, _YES, _OPEN = range(3)

BOUND = np.dtype(
    [
        ("beneath_at_start", np.int64, CARD_END),  # by card. One that is not built has not moved.
        ("covered", np.int64, CARD_END),  # by card: those of other suits that it covers
        ("built", np.int64),  # the cards that are built on another
        ("on_first_suit", np.int64),  # those on a card of suit ^ 1, not suit ^ 2
        ("stamp", np.int64),  # new for each position if runs cannot move, and otherwise 0
        ("steps", np.int64),  # a measure of the work done
        # The stack of the search over orders:
        ("cards", np.int64, _DEEPEST),
        ("budget", np.int64, _DEEPEST),
        ("untried", np.int64, _DEEPEST),  # of each suit's next card
        ("is_probing", np.int64, _DEEPEST),
    ]
)

# What is known of one set of covering cards. The first three fields are its exact key.
ANSWER = np.dtype(
    [
        ("cards", np.int64),
        ("built", np.int64),
        ("supports", np.int64),
        ("at_least", np.int32),
        ("at_most", np.int32),
    ]
)
_MOST_ANSWER_BITS = 19


def new_answers(positions: int) -> Array:
    """A table for a search of this size. A newer answer replaces an older, so it never fills."""
    return np.zeros(2 ** min(max(positions.bit_length() - 3, 14), _MOST_ANSWER_BITS), ANSWER)


@helper
def note_start(bound: Bound, board: Board) -> None:
    """Call this once, with the position from which all later ones were reached."""
    for column in range(board.columns):
        beneath = 0
        for level in range(board.height[column]):
            card = card_at(board, column, level)
            bound.beneath_at_start[card] = beneath
            beneath |= 1 << card


@helper
def _and_higher_ranks(cards: int) -> int:
    cards |= cards << SUITS
    cards |= cards << (2 * SUITS)
    cards |= cards << (4 * SUITS)
    return cards | (cards << (8 * SUITS))


@helper
def _read(bound: Bound, rules: Board, under: Array) -> tuple[int, int]:
    """How many cards move in every order, and which cards move in some."""
    built = on_first_suit = 0
    for card in range(FIRST_CARD, CARD_END):
        support = int(under[card])
        is_built = builds_on(rules, card, support)
        beneath = bound.beneath_at_start[card] if support >= FIRST_CARD else 0
        bound.covered[card] = 1 << support if is_built else beneath
        built |= is_built << card
        on_first_suit |= (((card + SUITS) ^ support) == 1) << card
    bound.built, bound.on_first_suit = built, on_first_suit
    if not rules.supermoves:
        bound.stamp += 1
        for card in range(CARD_END - 1, FIRST_CARD - 1, -1):  # A support has the higher rank.
            if has_bit(built, card):
                bound.covered[card] |= bound.covered[under[card]]

    certain = doubtful = 0
    for card in range(FIRST_CARD, CARD_END):
        own_suit, lower = CLUBS << suit_of(card), (1 << card) - 1
        is_certain = (bound.covered[card] & own_suit & lower) != 0
        bound.covered[card] &= ~own_suit
        certain += is_certain
        doubtful |= ((bound.covered[card] != 0) & (not is_certain)) << card
    return certain, doubtful


# The next two loops visit every card and have no branch, so that they compile to vector code.
@helper
def _covered_by(bound: Bound, cards: int) -> int:
    covered = 0
    for card in range(CARD_END):
        covered |= bound.covered[card] & -has_bit(cards, card)
    return covered


@helper
def _covering(bound: Bound, targets: int) -> int:
    cards = 0
    for card in range(CARD_END):
        cards |= ((bound.covered[card] & targets) != 0) << card
    return cards


@helper
def _send_free_cards_home(bound: Bound, cards: int) -> tuple[int, int]:
    """Those of the covering `cards` that are left, and each unfinished suit's next card."""
    while True:
        stuck = _and_higher_ranks(_covered_by(bound, cards))
        if (cards & stuck) == cards:
            return cards, stuck & ~(stuck << SUITS)
        cards &= stuck


@helper
def _key(bound: Bound, cards: int) -> tuple[int, int]:
    """With `cards`, this tells what each covers: (built, supports)."""
    built = cards & bound.built
    # Where a built card covers all beneath it, no other position can share the answer.
    return built, (bound.stamp if bound.stamp and built else built & bound.on_first_suit)


@helper
def _place(answers: Array, cards: int, built: int, supports: int) -> int:
    mixed = cards * 0x1E3779B97F4A7C15 + (built + 3 * supports) * 0x3F58476D1CE4E5B9
    return int((mixed >> (64 - _MOST_ANSWER_BITS)) & (len(answers) - 1))


@helper
def _has_key(answer: Answer, cards: int, built: int, supports: int) -> bool:
    return bool((answer.cards == cards) & (answer.built == built) & (answer.supports == supports))


@helper
def _recall(bound: Bound, answers: Array, cards: int, budget: int) -> int:
    if cards == 0:
        return _YES
    if budget == 0:
        return _NO
    built, supports = _key(bound, cards)
    answer = answers[_place(answers, cards, built, supports)]
    if not _has_key(answer, cards, built, supports):
        return _OPEN
    return _NO if budget < answer.at_least else _YES if budget >= answer.at_most else _OPEN


@helper
def _remember(bound: Bound, answers: Array, cards: int, budget: int, reply: int) -> None:
    built, supports = _key(bound, cards)
    answer = answers[_place(answers, cards, built, supports)]
    if not _has_key(answer, cards, built, supports):
        answer.cards, answer.built, answer.supports = cards, built, supports
        answer.at_least, answer.at_most = 0, CARD_END
    if reply == _YES:
        answer.at_most = budget
    else:
        answer.at_least = budget + 1


@helper
def _can_pay(bound: Bound, answers: Array, cards: int, budget: int) -> bool:
    """Whether some order moves at most `budget` of the covering `cards`."""
    depth = 0
    while True:
        bound.steps += 1
        reply = _NO
        if budget >= 0:
            cards, next_cards = _send_free_cards_home(bound, cards)
            reply = _recall(bound, answers, cards, budget)
            if reply == _OPEN:
                bound.cards[depth], bound.budget[depth] = cards, budget
                bound.untried[depth] = next_cards
                bound.is_probing[depth] = (cards & bound.built) != 0
                depth += 1
                if cards & bound.built:
                    # First ask without the built cards. That answer is nearly always at hand.
                    cards &= ~bound.built
                    continue
                reply = _NO

        while depth:
            level = depth - 1
            cards, budget = bound.cards[level], bound.budget[level]
            untried = bound.untried[level]
            if bound.is_probing[level]:
                bound.is_probing[level] = False
                untried, reply = (untried if reply == _YES else 0), _NO
            if reply == _NO and untried:
                lowest = untried & -untried
                bound.untried[level] = untried ^ lowest
                paid = cards & _covering(bound, lowest)
                cards, budget = cards ^ paid, budget - count_bits(paid)
                break
            _remember(bound, answers, cards, budget, reply)
            depth -= 1
        if depth == 0:
            return reply == _YES


@helper
def is_within(bound: Bound, answers: Array, rules: Board, under: Array, budget: int) -> bool:
    """Whether the bound is at most `budget`, for the position whose cards lie on `under`."""
    certain, doubtful = _read(bound, rules, under)
    return _can_pay(bound, answers, doubtful, budget - certain)
