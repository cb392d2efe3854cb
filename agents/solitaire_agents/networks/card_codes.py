"""Arithmetic on card codes, for the agents' kernels."""

from solitaire_env.core.board import SUITS, Board
from solitaire_env.core.compiler import helper

NEXT_RANK = SUITS  # what adding one rank adds to a code


@helper
def rank_of(card: int) -> int:
    return card >> 2


@helper
def suit_of(card: int) -> int:
    return card & 3


@helper
def next_home(board: Board, suit: int) -> int:
    """The card that this suit's foundation takes next."""
    return int(NEXT_RANK * (board.home[suit] + 1) + suit)
