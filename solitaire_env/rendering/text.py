"""A position for a terminal, with its piles labelled as in standard notation."""

from itertools import zip_longest

from solitaire_env.core.board import rank_of, suit_of
from solitaire_env.game.cards import RANKS, SUIT_SYMBOLS, card_code, card_name, is_red, pile_label
from solitaire_env.game.position import Position

_RED, _BLACK, _DIM, _RESET = "\x1b[31;107m", "\x1b[30;107m", "\x1b[2m", "\x1b[0m"


def draw_text(position: Position, colour: bool = False) -> str:
    variant = position.variant

    def card(code: int | None) -> str:
        if code is None:
            return "    "
        if code == 0:
            return " .. "
        if not colour:
            return f" {card_name(code)} "
        rank = RANKS[rank_of(code) - 1].replace("T", "10")
        return f"{_RED if is_red(code) else _BLACK}{rank:>2}{SUIT_SYMBOLS[suit_of(code)]}{_RESET} "

    def labels(piles: list[int]) -> str:
        row = "".join(f"{pile_label(variant, pile):>3} " for pile in piles)
        return f"{_DIM}{row}{_RESET}" if colour else row

    home = [card_code(rank, suit) if rank else 0 for suit, rank in enumerate(position.foundations)]
    gap = "    " if variant.cells else ""
    lines = [
        labels(list(range(variant.columns, variant.piles))) + gap + labels([variant.piles] * 4),
        "".join(map(card, position.cells)) + gap + "".join(map(card, home)),
        "",
        labels(list(range(variant.columns))),
        *("".join(map(card, row)) for row in zip_longest(*(c or (0,) for c in position.columns))),
    ]
    return "\n".join(line.rstrip() for line in lines) + "\n"
