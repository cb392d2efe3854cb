"""Between piles of cards and the arrays that kernels take."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.core.board import BOARD, SUITS, rank_of
from solitaire_env.game.cards import DECK, card_code, card_name
from solitaire_env.game.variants import Variant

# The two parts of a "board" observation's last axis. Kernels may index with them too.
PILE_SLOTS = slice(0, -SUITS)  # the columns, then the cells
FOUNDATION_SLOTS = slice(-SUITS, None)  # each suit's top card


@dataclass(frozen=True)
class Piles:
    """A position's cards, as codes."""

    columns: tuple[tuple[int, ...], ...]  # each from its buried card to its top card
    cells: tuple[int, ...]  # 0 for an empty one
    foundations: tuple[int, ...]  # the rank that each suit has reached

    def cards_in(self, pile: int) -> tuple[int, ...]:
        """A column's cards, or the card in a cell."""
        if pile < len(self.columns):
            return self.columns[pile]
        card = self.cells[pile - len(self.columns)]
        return (card,) if card else ()


def array_of(name: str, values: ArrayLike) -> Array:
    """An argument as an array. NumPy would fill the memory with a long range."""
    return np.asarray(checks.listed(name, values) if isinstance(values, range) else values)


def board_size(variant: Variant) -> int:
    """The length of a "board" observation."""
    return variant.columns * variant.tallest_column + variant.cells + SUITS


def new_boards(variant: Variant, count: int = 1) -> Array:
    """Empty kernel boards under these rules."""
    return np.frombuffer(bytearray(_blank_board(variant)) * count, BOARD)


@cache
def _blank_board(variant: Variant) -> bytes:
    board = np.zeros(1, BOARD)
    board["columns"] = variant.columns
    board["piles"] = variant.piles
    board["tallest"] = variant.tallest_column
    board["in_suit"] = variant.build == "suit"
    board["kings_only"] = variant.empty_column == "kings"
    board["supermoves"] = variant.supermoves
    return board["words"].tobytes()


def dealt_cells(variant: Variant) -> Array:
    """The cells that are dealt a card, as kernels take them."""
    return np.array(variant.dealt_cells, np.int64)


def decode(variant: Variant, codes: bytes) -> Piles:
    """The piles of a "board" observation."""
    tallest = variant.tallest_column
    end = variant.columns * tallest
    columns = (codes[start : start + tallest].rstrip(b"\0") for start in range(0, end, tallest))
    cells, tops = codes[PILE_SLOTS][end:], codes[FOUNDATION_SLOTS]
    return Piles(tuple(map(tuple, columns)), tuple(cells), tuple(map(rank_of, tops)))


def encode(variant: Variant, piles: Piles) -> bytes:
    """The "board" observation of these piles, after checking that kernels can trust it."""
    if not all(0 <= rank <= 13 for rank in piles.foundations):
        raise ValueError(f"foundations must be ranks from 0 to 13, not {piles.foundations}")
    cards = [card for column in piles.columns for card in column]
    cards += [card for card in piles.cells if card]
    for suit, reached in enumerate(piles.foundations):
        cards += [card_code(rank, suit) for rank in range(1, reached + 1)]
    if sorted(cards) != list(DECK):
        raise ValueError(_deck_fault(cards))
    for number, column in enumerate(piles.columns, 1):
        for beneath, card in enumerate(column):
            room = variant.tallest_column - rank_of(card)  # which building down from it leaves
            if beneath > room:
                raise ValueError(
                    f"column {number} is taller than play could make it: {card_name(card)} has "
                    f"{beneath} cards beneath it, and at most {room} are possible"
                )
    return encode_unchecked(variant, piles)


def encode_unchecked(variant: Variant, piles: Piles) -> bytes:
    """The "board" observation of piles that are known to be a position."""
    columns = b"".join(bytes(c).ljust(variant.tallest_column, b"\0") for c in piles.columns)
    tops = [card_code(rank, suit) if rank else 0 for suit, rank in enumerate(piles.foundations)]
    return columns + bytes(piles.cells) + bytes(tops)


def _deck_fault(cards: list[int]) -> str:
    for card in cards:
        if card not in DECK:
            return f"{card} is not a card's code (4 to 55)"
        if cards.count(card) > 1:
            return f"{card_name(card)} is there twice"
    return "missing from the board: " + " ".join(card_name(c) for c in DECK if c not in cards)


def codes_of(variant: Variant, boards: Array) -> Array:
    """The "board" observations of kernel boards, as a view."""
    return boards["slots"][:, : board_size(variant)]


def cards_left(codes: Array) -> Array:
    """For each "board" observation, the cards that are not home."""
    return np.asarray(np.count_nonzero(codes[..., PILE_SLOTS], axis=-1))
