"""Single moves in words and in standard notation.

The kernels decide what is legal. This module only finds the words for what they decided.
"""

import re
import reprlib
from typing import NamedTuple

from solitaire_env.core.board import fits_on, rank_of, suit_of
from solitaire_env.game.cards import (
    EIGHTH_CELL,
    FC_SOLVES_EIGHTH_CELL,
    card_code,
    card_name,
    pile_label,
    pile_name,
)
from solitaire_env.game.encoding import Piles
from solitaire_env.game.variants import Variant

PILE = "10|[1-9a-ik]"
_MOVE = re.compile(r"(10|[1-9a-z]) ?(10|[1-9a-z])(?:v([0-9a-f]{1,2}))?")
_JOINED = re.compile(rf"\b({PILE}) ?(?:-+>|[-→>]| to ) ?({PILE})(?=\b|v)")
_WRAPPING = " \t\r\n\xa0.,;\"'`*()[]"


class Table(NamedTuple):
    """All that the words for a move depend on."""

    variant: Variant
    piles: Piles
    run_limits: tuple[int, int]  # onto a card, and onto an empty column


class Move(NamedTuple):
    """A move as it is written."""

    source: int
    destination: int
    cards: int | None  # if the text gives a count


def join_pairs(text: str) -> str:
    """Lower-case text with "3-a", "3->a" and "3 to a" as "3a"."""
    return _JOINED.sub(r"\1\2", text)


def read_move(variant: Variant, text: str) -> Move:
    """A move such as "3a" or "25v2"."""
    match = isinstance(text, str) and _MOVE.fullmatch(join_pairs(text.lower()).strip(_WRAPPING))
    if not match:
        raise ValueError(
            f"{reprlib.repr(text)} is not a move; write a source and a destination, as in 3a"
        )
    labels = [pile_label(variant, pile) for pile in range(variant.piles + 1)]
    piles = []
    for label in match.group(1, 2):
        ours = EIGHTH_CELL if label == FC_SOLVES_EIGHTH_CELL else label
        if ours not in labels:
            raise ValueError(f"this game has no pile {label}; its piles are {' '.join(labels)}")
        piles.append(labels.index(ours))
    if piles[0] == variant.piles:
        raise ValueError("no card comes back from a foundation")
    return Move(piles[0], piles[1], int(match[3], 16) if match[3] else None)


def write_pair(variant: Variant, action: int) -> str:
    return "".join(pile_label(variant, pile) for pile in variant.pair(action))


def twins(variant: Variant, piles: Piles, action: int) -> list[int]:
    """The same move to each empty cell, or each empty column, if that is where it goes."""
    source, destination = variant.pair(action)
    if destination == variant.piles or piles.cards_in(destination):
        return []
    is_column = destination < variant.columns
    alike = range(variant.columns) if is_column else range(variant.columns, variant.piles)
    return [variant.action(source, pile) for pile in alike if not piles.cards_in(pile)]


def describe(table: Table, action: int, carried: dict[int, int]) -> str:
    variant, piles, _ = table
    source, destination = variant.pair(action)
    action = variant.action(source, destination)
    origin, target = pile_name(variant, source), pile_name(variant, destination)
    if action not in carried:
        return f"{origin} to {target} (not possible: {refusal(table, action)})"
    moved = " ".join(map(card_name, piles.cards_in(source)[-carried[action] :]))
    if destination >= variant.columns:
        return f"{moved} from {origin} to {target}"
    if beneath := piles.cards_in(destination):
        return f"{moved} from {origin} onto {card_name(beneath[-1])} in {target}"
    return f"{moved} from {origin} to empty {target}"


def refusal(table: Table, action: int) -> str:
    """Why an illegal action is illegal."""
    variant, piles, _ = table
    source, destination = variant.pair(action)
    cards = piles.cards_in(source)
    if not cards:
        return f"{pile_name(variant, source)} is empty"
    if source == destination:
        return "a pile cannot move onto itself"
    top = cards[-1]
    if destination == variant.piles:
        wanted = card_code(piles.foundations[suit_of(top)] + 1, suit_of(top))
        return f"{card_name(top)} cannot go home before {card_name(wanted)}"
    beneath = piles.cards_in(destination)
    if destination >= variant.columns:
        if source >= variant.columns:
            return "a card cannot move from one cell to another"
        return f"{pile_name(variant, destination)} already holds {card_name(beneath[0])}"

    run = top_run(variant, cards)
    for count, card in enumerate(reversed(run), 1):
        if can_build(variant, card, beneath[-1]) if beneath else rank_of(card) == 13:
            if not variant.supermoves:
                return f"that is a run of {count} cards, and cards move one at a time"
            return too_long(count, table.run_limits[not beneath])
    if not beneath:
        return f"only a king may go on an empty column, not {card_name(run[0])}"
    rule = "in suit" if variant.build == "suit" else "in alternating colours"
    names = " ".join(map(card_name, run))
    return f"{names} does not go on {card_name(beneath[-1])}: columns build down {rule}"


def too_long(count: int, limit: int) -> str:
    return f"that is a run of {count} cards, and the empty cells and columns allow only {limit}"


def top_run(variant: Variant, cards: tuple[int, ...]) -> tuple[int, ...]:
    start = len(cards) - 1
    while start > 0 and can_build(variant, cards[start], cards[start - 1]):
        start -= 1
    return cards[start:]


def can_build(variant: Variant, card: int, parent: int) -> bool:
    return fits_on(variant.build == "suit", card, parent)  # A helper also runs as plain Python.
