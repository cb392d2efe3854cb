"""Boards as text: written in fc-solve's format, and read as people have them."""

import re
import unicodedata
from dataclasses import dataclass, field

from solitaire_env.files import MAX_TEXT_BYTES
from solitaire_env.game.cards import RANKS, SUIT_SYMBOLS, SUITS, card_code, card_name
from solitaire_env.game.encoding import Piles, height_fault
from solitaire_env.game.variants import Variant

_RANK, _SUIT = r"10|[0-9ATJQK]", r"[CDHS]"
_CARD = re.compile(rf"({_RANK})({_SUIT})|({_SUIT})({_RANK})")
_HEADER = re.compile(r"\W*?(FREE ?CELLS?|FC|FOUNDATIONS?|FOUNDS?|DECKS?)\s*:(.*)")
_REACHED = re.compile(rf"({_SUIT})\s*[-:=]\s*(1[0-3]|{_RANK})(?!\w)")
_SEPARATORS = re.compile(r"""[\s,;|/"'`\[\](){}]+""")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_INVISIBLE = ("Cc", "Cf", "Mn")  # byte-order marks, and the selectors that follow emoji suits
_PLAIN = str.maketrans(
    {
        **dict(zip(SUIT_SYMBOLS + "♧♢♡♤", SUITS * 2, strict=True)),
        **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"),
        **dict.fromkeys("\u2018\u2019\u201c\u201d", " "),
    }
)


def write_board(piles: Piles) -> str:
    ranks = (f"{s}-{('0' + RANKS)[rank]}" for s, rank in zip(SUITS, piles.foundations, strict=True))
    lines = [
        ["Foundations:", *ranks],
        ["Freecells:", *(card_name(card) if card else "-" for card in piles.cells)],
        *([":", *map(card_name, column)] for column in piles.columns),
    ]
    return "\n".join(map(" ".join, lines)) + "\n"


def plain_lines(text: str) -> list[tuple[int, str]]:
    """The numbered lines that say something, in capitals, without comments or invisible marks."""
    if not isinstance(text, str):
        raise ValueError(f"expected text, not {type(text).__name__}")
    if len(text) > MAX_TEXT_BYTES:
        raise ValueError("the text is larger than 1 MB, too large to be a board or moves")
    lines = []
    for number, line in enumerate(_COLOUR_CODE.sub("", text).splitlines(), 1):
        line = unicodedata.normalize("NFKC", line).translate(_PLAIN).partition("#")[0]
        line = "".join(c for c in line if c.isspace() or unicodedata.category(c) not in _INVISIBLE)
        if line.strip():
            lines.append((number, line.strip().upper()))
    return lines


def split_words(line: str) -> list[str]:
    return [word for word in _SEPARATORS.split(line) if word]


def read_board(variant: Variant, text: str) -> Piles:
    """The piles in `text`. A missing card is the one fault left for `encode` to find."""
    reader = _Reader(variant)
    for number, line in plain_lines(text):
        try:
            reader.read_line(number, line)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    return reader.piles()


@dataclass
class _Reader:
    variant: Variant
    rows: list[tuple[int, list[int]]] = field(default_factory=list)  # with their line numbers
    cells: list[int] | None = None
    foundations: list[int] | None = None
    has_colons: bool = False
    lines: dict[int, int] = field(default_factory=dict)  # by card: where it was read

    def read_line(self, number: int, line: str) -> None:
        if header := _HEADER.match(line):
            name, rest = header.groups()
            has_cards = "-" in rest or any(map(_CARD.fullmatch, split_words(rest)))
            if name in ("FREECELL", "FREE CELL", "DECK") and self._is_above() and not has_cards:
                return  # a title, such as "FreeCell: deal 617"
            if name.startswith(("FREE", "FC")):
                self._read_cells(number, _cell_words(rest))
            else:
                self._read_foundations(number, rest)
            return
        line = line.lstrip("\"' \t")
        words = split_words(line.removeprefix(":"))
        if line.startswith(":") or (words and not self._is_title(line)):
            self.has_colons |= line.startswith(":")
            self.rows.append((number, [self._card(number, word) for word in words]))

    def _is_above(self) -> bool:
        return not self.rows and self.cells is None and self.foundations is None

    def _is_title(self, text: str) -> bool:
        """Above the board, a line is a title if it has no card, or mostly longer words."""
        if not self._is_above():
            return False
        words = split_words(text)
        cards = sum(bool(_CARD.fullmatch(word)) for word in words)
        return cards == 0 or (2 * cards <= len(words) and max(map(len, words)) > 3)

    def _card(self, number: int, word: str) -> int:
        match = _CARD.fullmatch(word)
        if match is None:
            raise ValueError(f"{word[:20]} is not a card; write a rank and a suit, as in TD or 10♦")
        rank = match[1] or match[4]
        card = card_code(10 if rank == "0" else _rank(rank), SUITS.index(match[2] or match[3]))
        self._note(number, card)
        return card

    def _note(self, number: int, card: int) -> None:
        if card in self.lines:
            raise ValueError(f"{card_name(card)} is there twice, first on line {self.lines[card]}")
        self.lines[card] = number

    def _read_cells(self, number: int, words: list[str]) -> None:
        if self.cells is not None:
            raise ValueError("the cells are listed twice")
        self.cells = [0 if word in ("-", "*") else self._card(number, word) for word in words]
        if len(words) > self.variant.cells:
            raise ValueError(
                f"there are {len(words)} cells, up to {words[-1]}, "
                f"and this game has {self.variant.cells}"
            )

    def _read_foundations(self, number: int, text: str) -> None:
        if self.foundations is not None:
            raise ValueError("the foundations are listed twice")
        reached = [(SUITS.index(suit), _rank(rank)) for suit, rank in _REACHED.findall(text)]
        for word in split_words(_REACHED.sub(" ", text)):
            if (match := _CARD.fullmatch(word)) and "0" not in (match[1], match[4]):
                reached.append((SUITS.index(match[2] or match[3]), _rank(match[1] or match[4])))
            elif word not in ("-", "*"):
                raise ValueError(f"{word[:20]} is not a foundation; write one as H-5, or H-0")
        self.foundations = [0] * 4
        for place, (suit, rank) in enumerate(reached):
            if suit in dict(reached[:place]):
                raise ValueError(f"the foundation {SUITS[suit]} is listed twice")
            self.foundations[suit] = rank
            for lower in range(1, rank + 1):
                self._note(number, card_code(lower, suit))

    def piles(self) -> Piles:
        variant, cells = self.variant, self.cells or []
        rows = [cards for _, cards in self.rows]
        if self._is_deal_in_rows():
            dealt = [card for row in rows for card in row]
            to_columns = 52 - len(variant.dealt_cells)
            rows = [dealt[c : to_columns : variant.columns] for c in range(variant.columns)]
            if dealt[to_columns:]:
                placed = dict(zip(variant.dealt_cells, dealt[to_columns:], strict=True))
                cells = [placed.get(cell, 0) for cell in range(variant.cells)]
        else:
            self._check_columns()
        return Piles(
            tuple(map(tuple, rows)),
            tuple(cells + [0] * (variant.cells - len(cells))),
            tuple(self.foundations or [0] * 4),
        )

    def _is_deal_in_rows(self) -> bool:
        """Whether the lines have a fresh deal's shape, its cells' cards last or in a header."""
        if self.has_colons or any(self.foundations or ()):
            return False
        columns, to_cells = self.variant.columns, len(self.variant.dealt_cells)
        full, rest = divmod(52 - to_cells, columns)
        shape = [columns] * full + [rest] * bool(rest)
        lengths = [len(cards) for _, cards in self.rows]
        if len(lengths) == columns and max(lengths) <= len(shape):
            return False  # As columns they are a deal too, and columns are the usual form.
        with_cells = [[*shape, to_cells], [columns] * (52 // columns) + [52 % columns]]
        return lengths == shape or lengths in with_cells

    def _check_columns(self) -> None:
        if len(self.rows) != self.variant.columns:
            where = f"lines {self.rows[0][0]} to {self.rows[-1][0]} hold" if self.rows else "it has"
            raise ValueError(
                f"this game has {self.variant.columns} columns, but {where} {len(self.rows)}; "
                "write an empty column as a bare ':'"
            )
        for number, cards in self.rows:
            if fault := height_fault(self.variant, cards):
                raise ValueError(f"line {number}: the column {fault}")


def _cell_words(text: str) -> list[str]:
    """The cells, with "-" for an empty one that only its place shows."""
    words = split_words(text)
    if "-" in words or "*" in words:
        return words
    if re.fullmatch(r"(  \S\S|    )+", text):  # as fc-solve prints them
        fields = [text[start : start + 4] for start in range(0, len(text), 4)]
    else:
        fields = re.split(r"[,;\t]", re.sub(r'^[ "]*[,;\t]', "", text).rstrip(',;\t "'))
    return [word for each in fields for word in split_words(each) or ["-"]] if words else []


def _rank(text: str) -> int:
    return int(text) if text.isdigit() else RANKS.index(text) + 1
