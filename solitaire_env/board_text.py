"""Boards as text, in fc-solve's format."""

from solitaire_env.cards import RANKS, SUITS, card_name
from solitaire_env.encoding import Piles
from solitaire_env.variants import Variant


def write_board(piles: Piles) -> str:
    ranks = (f"{s}-{('0' + RANKS)[rank]}" for s, rank in zip(SUITS, piles.foundations, strict=True))
    lines = [
        ["Foundations:", *ranks],
        ["Freecells:", *(card_name(card) if card else "-" for card in piles.cells)],
        *([":", *map(card_name, column)] for column in piles.columns),
    ]
    return "\n".join(map(" ".join, lines)) + "\n"


def read_board(variant: Variant, text: str) -> Piles:
    raise NotImplementedError
