"""Cards and piles by name. A card's code is 4 * rank + suit, and 0 is no card."""

from solitaire_env.core.board import rank_of, suit_of
from solitaire_env.game.variants import Variant

RANKS = "A23456789TJQK"
SUIT_LETTERS = "CDHS"
SUIT_SYMBOLS = "♣♦♥♠"
CELL_LABELS = "abcdefgi"  # "h" is home
EIGHTH_CELL, FC_SOLVES_EIGHTH_CELL = CELL_LABELS[-1], "k"
DECK = range(4, 56)


def card_code(rank: int, suit: int) -> int:
    return 4 * rank + suit


def is_red(card: int) -> bool:
    return SUIT_LETTERS[suit_of(card)] in "DH"


def card_name(card: int) -> str:
    return RANKS[rank_of(card) - 1] + SUIT_LETTERS[suit_of(card)]


def pile_label(variant: Variant, pile: int) -> str:
    """A pile in standard notation."""
    if pile < variant.columns:
        return str(pile + 1)
    return "h" if pile == variant.piles else CELL_LABELS[pile - variant.columns]


def pile_name(variant: Variant, pile: int) -> str:
    if pile == variant.piles:
        return "the foundation"
    return f"{'column' if pile < variant.columns else 'cell'} {pile_label(variant, pile)}"
