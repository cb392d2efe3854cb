"""Boards as text: written in fc-solve's format, and read as people have them."""

import re

from solitaire_env.core.board import rank_of, suit_of
from solitaire_env.game.cards import DECK, RANKS, SUIT_LETTERS, card_code, card_name
from solitaire_env.game.encoding import Piles
from solitaire_env.game.text.board_forms import board_lines
from solitaire_env.game.text.board_layout import Layout
from solitaire_env.game.text.board_rows import DELIMITER, Line
from solitaire_env.game.text.plain_text import split_words
from solitaire_env.game.variants import Variant

_RANKS = {name: rank for rank, name in enumerate(RANKS, 1)} | {"1": 1, "10": 10}
_WORDS = {  # each spelling of a card, and of a place without one
    word: card_code(rank, suit)
    for name, rank in (_RANKS | {"0": 10}).items()
    for suit, letter in enumerate(SUIT_LETTERS)
    for word in (name + letter, letter + name)
} | dict.fromkeys(["EMPTY", "NONE", "NULL", *(mark * n for mark in "-*._" for n in (1, 2, 3))], 0)
_CELLS, _HOME = r"(?:FREE ?)?CELLS?|FC|RESERVES?", r"FOUND(?:ATION)?S?|DECKS?|HOME"
_HEADER = re.compile(rf"\W*(?P<name>(?P<cells>{_CELLS})|{_HOME})\b(?P<colon>[\s\"']*:)?")
_TITLES = ("FREECELL", "FREE CELL", "DECK", "HOME")  # if nothing follows
_REACHED = re.compile(r"\b([CDHS]) ?[-:=] ?(1[0-3]|[0-9ATJQK])\b")
_COLUMN = r"(?:COL(?:UMN)?|PILE|STACK|CASCADE|TABLEAU(?!:\W*$))"
_LABEL = re.compile(rf"[^\w:]*({_COLUMN}|ROW)? ?(\d\d?\b)?( ?:|[.)](?!\S))?[\"']?[ \t,;|]?")


def write_board(piles: Piles) -> str:
    ranks = (
        f"{s}-{('0' + RANKS)[rank]}"
        for s, rank in zip(SUIT_LETTERS, piles.foundations, strict=True)
    )
    lines = [
        ["Foundations:", *ranks],
        ["Freecells:", *(card_name(card) if card else "-" for card in piles.cells)],
        *([":", *map(card_name, column)] for column in piles.columns),
    ]
    return "\n".join(map(" ".join, lines)) + "\n"


def read_board(variant: Variant, text: str) -> Piles:
    reader = _Reader(variant)
    for number, line in enumerate(board_lines(text), 1):
        line, comment, _ = line.partition("#")
        try:
            if split_words(line) or not comment:
                reader.layout.lines.append(reader.read_line(number, line.rstrip(" ")))
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    return reader.piles()


class _Reader:
    """A line that is no header, pile or row is a remark. That loses no card, as all must appear."""

    def __init__(self, variant: Variant) -> None:
        self.variant, self.layout = variant, Layout(variant)
        self.foundations: dict[int, int] | None = None  # by suit
        self.places: dict[int, int] = {}  # by card: the line where it was read
        self.remarks: dict[int, str] = {}  # by card: why a line that names it is a remark
        self.last_ordinal: int | None = None

    def read_line(self, number: int, text: str) -> Line | None:
        if text.lstrip().startswith("```") or self._read_header(number, text):
            return None
        numbers = [str(column + 1) for column in range(self.variant.columns)]
        if split_words(bare := re.sub(_COLUMN, "", text)) == numbers:
            self.layout.numbers = Line(number, bare, [0] * len(numbers))
            return None
        label, ordinal, text = _split_label(text)
        words = split_words(text)
        cards = [card for word in words if (card := _WORDS.get(word))]
        others = [word for word in words if word not in _WORDS]
        if others and not (label == "column" and cards):
            self.remarks |= dict.fromkeys(cards, f"line {number}: {_no_card(others[0])}")
            return None
        if ordinal is not None:
            if self.last_ordinal not in (None, ordinal - 1):
                raise ValueError(f"{ordinal} follows {self.last_ordinal}; list them all, in order")
            self.last_ordinal, self.layout.is_numbered = ordinal, True
        if not cards and (label == "number" or words in (["-"], ["EMPTY"], ["NONE"])):
            label = "column"  # No row is empty.
        return Line(number, text, self._entries(number, words), label)

    def _read_header(self, number: int, text: str) -> bool:
        if not (header := _HEADER.match(text)):
            return False
        rest = text[header.end() :]
        entries = [_WORDS.get(word) for word in split_words(_REACHED.sub(" AS ", rest))]
        is_list = None not in entries and (entries or header["name"] not in _TITLES)
        if not ((is_list or any(entries)) if header["colon"] else (is_list and entries)):
            return False  # such as "FreeCell: deal 617", or "Cells: 4"
        if (self.layout.cells if header["cells"] else self.foundations) is not None:
            name = "cells" if header["cells"] else "foundations"
            raise ValueError(f"the {name} are listed twice; give one board only")
        self.layout.margin = text[: len(text) - len(text.lstrip(" \t,;|"))]
        if not header["cells"]:
            self._read_foundations(number, rest)
            return True
        self.layout.cells = self._entries(number, _cell_words(rest))
        self.layout.bare_header = None if self.layout.cells else number
        if (count := len(self.layout.cells)) > self.variant.cells:
            raise ValueError(f"there are {count} cells, and this game has {self.variant.cells}")
        return True

    def _read_foundations(self, number: int, text: str) -> None:
        reached = [
            (SUIT_LETTERS.index(suit), _RANKS.get(rank) or int(rank))
            for suit, rank in _REACHED.findall(text)
        ]
        for word in split_words(_REACHED.sub(" ", text)):
            if word not in _WORDS or re.fullmatch("0.|.0", word):  # That could be a ten, or none.
                raise ValueError(f"{word[:20]} is not a foundation; write one as H-5, or H-0")
            reached += [(suit_of(card), rank_of(card)) for card in [_WORDS[word]] if card]
        self.foundations = {}
        for suit, rank in reached:
            if suit in self.foundations:
                raise ValueError(f"the foundation {SUIT_LETTERS[suit]} is listed twice")
            self.foundations[suit] = rank
            self._entries(number, [name + SUIT_LETTERS[suit] for name in RANKS[:rank]])

    def _entries(self, number: int, words: list[str]) -> list[int]:
        for word in words:
            if (card := _WORDS.get(word)) is None:
                raise ValueError(_no_card(word))
            if card in self.places:
                raise ValueError(
                    f"{card_name(card)} is there twice, first on line {self.places[card]}"
                )
            if card:
                self.places[card] = number
        return [_WORDS[word] for word in words]

    def piles(self) -> Piles:
        missing = [card for card in DECK if card not in self.places]
        if slip := next(filter(None, map(self.remarks.get, missing)), None):
            raise ValueError(slip)
        if not self.places:
            raise ValueError("the text holds no cards; write them apart, as in JD KD 2S")
        if missing:
            raise ValueError(f"missing from the board: {' '.join(map(card_name, missing))}")
        (columns, cells), home = self.layout.board(), self.foundations or {}
        empty_cells = [0] * (self.variant.cells - len(cells))
        return Piles(columns, (*cells, *empty_cells), tuple(home.get(suit, 0) for suit in range(4)))


def _split_label(text: str) -> tuple[str, int | None, str]:
    """What a line's label marks it as, the number in the label, and the rest of the line."""
    _, name, number, mark, rest = _LABEL.split(text, maxsplit=1)
    if ":" not in (mark or "") and not (number and (name or mark)):
        return "", None, text
    label = "row" if name == "ROW" else "number" if number and not name else "column"
    return label, int(number) if number else None, rest


def _no_card(word: str) -> str:
    return f"{word[:20]} is not a card; write a rank and a suit, as in TD or 10♦"


def _cell_words(text: str) -> list[str]:
    """The cells, with "-" for an empty one that only its place shows."""
    text = re.sub(r"\[ +\]", " - ", text)
    words = split_words(text)
    if not words or 0 in map(_WORDS.get, words):
        return words
    if re.fullmatch(r"(  \S\S| 10\S|    )+", text):  # as fc-solve prints them
        fields = re.findall("....", text)
    else:
        fields = DELIMITER.split(re.sub(r'^[ "]*[,;\t|]', "", text).rstrip(',;\t| "'))
    return [word for each in fields for word in split_words(each) or ["-"]]
