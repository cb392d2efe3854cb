"""Single moves in words and in standard notation.

The kernels decide what is legal. This module only finds the words for what they decided.
"""

import re
from types import SimpleNamespace
from typing import NamedTuple

from solitaire_env.core.board import builds_on
from solitaire_env.game.cards import (
    CELL_LABELS,
    card_code,
    card_name,
    pile_label,
    pile_name,
    rank_of,
    suit_of,
)
from solitaire_env.game.encoding import Piles
from solitaire_env.game.variants import Variant

_PAIR = re.compile(r"(10|[1-9a-z])(10|[1-9a-z])")


class Table(NamedTuple):
    """All that the words for a move depend on."""

    variant: Variant
    piles: Piles
    run_limits: tuple[int, int]  # onto a card, and onto an empty column


def read_pair(variant: Variant, text: str) -> tuple[int, int]:
    """The source and destination of a move such as "3a"."""
    match = _PAIR.fullmatch(text.strip().lower()) if isinstance(text, str) else None
    if match is None:
        raise ValueError(f"{text!r:.40} is not a move; write a source and a destination, as in 3a")
    labels = [pile_label(variant, pile) for pile in range(variant.piles + 1)]
    piles = []
    for label in match.groups():
        ours = CELL_LABELS[7] if label == "k" else label  # fc-solve's name for the eighth cell
        if ours not in labels:
            raise ValueError(f"this game has no pile {label}; its piles are {' '.join(labels)}")
        piles.append(labels.index(ours))
    if piles[0] == variant.piles:
        raise ValueError("no card comes back from a foundation")
    return piles[0], piles[1]


def write_pair(variant: Variant, action: int) -> str:
    return "".join(pile_label(variant, pile) for pile in variant.pair(action))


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
        if _builds_on(variant, card, beneath[-1]) if beneath else rank_of(card) == 13:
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
    while start > 0 and _builds_on(variant, cards[start], cards[start - 1]):
        start -= 1
    return cards[start:]


def _builds_on(variant: Variant, card: int, parent: int) -> bool:
    # Outside a kernel, the rule runs as plain Python on anything that has the field it reads.
    return builds_on(SimpleNamespace(in_suit=variant.build == "suit"), card, parent)
