"""Whether a board's lines are its columns or its rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise

from solitaire_env.core.board import DECK_SIZE
from solitaire_env.game.text.board_rows import DELIMITER, Columns, Line, gaps, stack
from solitaire_env.game.text.move_text import can_build
from solitaire_env.game.variants import Variant

_MARK_COLUMNS = "begin each column with ':', and write an empty one as a bare ':'"
_MARK_ROWS = "number the columns in a line above them, and write '-' in each gap"
_MARK_CELLS = "begin the cells with 'Freecells:', even if they are empty"
_Board = tuple[Columns, tuple[int, ...]]  # with the cells


@dataclass
class Layout:
    """What the lines of a board say, apart from the foundations."""

    variant: Variant
    lines: list[Line | None] = field(default_factory=list)  # None for a header or a remark
    numbers: Line | None = None  # "1 2 3 ...", above or below rows
    cells: list[int] | None = None  # None if they have no header
    bare_header: int | None = None  # the line of the cells' header, if nothing follows it
    is_numbered: bool = False  # whether its labels count the lines
    margin: str = ""  # what stands before the headers

    def board(self) -> _Board:
        columns, cells = self._board()
        for line in self._piles:
            if line.number - 1 == self.bare_header and self._may_be_cells(line, columns):
                raise ValueError(
                    f"line {line.number} could be the cells; write them on the line of "
                    "'Freecells:', or a '-' there if they are empty"
                )
        return columns, cells

    def _board(self) -> _Board:
        """As the lines are marked, or a fresh deal, or the only board that play can produce."""
        width, dealt = self.variant.columns, self.variant.dealt_cells
        cells, piles = tuple(self.cells or ()), self._piles
        if not (filled := [line for line in piles if line.cards]):
            return ((),) * width, cells
        labels, lengths = {line.label for line in filled}, [len(line.cards) for line in filled]
        may_be_rows = piles == filled and [width, *lengths] == sorted([width, *lengths])[::-1]
        rows = None
        if may_be_rows and "column" not in labels:
            rows = stack(filled, self.numbers, self.margin, width)
        as_columns = [] if self.numbers or "row" in labels else self._as_columns(piles, rows)
        is_labelled = len(piles) == width and "" not in labels
        if is_labelled and as_columns and (labels == {"column"} or not may_be_rows):
            return tuple(line.cards for line in piles), cells

        as_rows = [rows] if may_be_rows and self._rows_are_built(filled, rows) else []
        as_columns = as_columns if self._are_built([line.cards for line in filled]) else []
        deals = set(self._deals(filled))
        if may_be_rows and gaps(filled)[-1]:  # In a deal, only the line of its cells has gaps.
            last = tuple(n for n, own in enumerate(rows or ()) if len(own) == len(filled))
            deals = set() if as_rows or last not in ((), dealt) else deals
        if rows and self._are_under_numbers(filled, bool(as_rows)) and (as_rows or not deals):
            return rows, cells

        if not deals and self.cells is None and self.variant.cells and not is_labelled:
            raise self._refusal(piles, "are neither marked nor a fresh deal", _MARK_CELLS)
        # Under an empty header, a deal's cells could also be cards of the columns.
        others = as_rows + as_columns if not deals or (self.cells == [] and dealt) else []
        boards = deals | {(columns, cells) for columns in others if columns}
        if len(boards) == 1 and None not in others:
            return boards.pop()
        if others == [None]:
            cause = "lack some empty columns" if as_columns else "are rows that hide their gaps"
            raise self._refusal(piles, cause)
        cause = "could be several boards" if deals or others else "fit no board that play can make"
        raise self._refusal(piles, cause)

    def _may_be_cells(self, line: Line, columns: Columns) -> bool:
        """Whether the line under an empty header could hold the cells, and not these columns."""
        width, piles = self.variant.columns, self._piles
        is_short = 0 < len(line.cards) <= self.variant.cells
        if line.label or not is_short or len(DELIMITER.split(line.text)) >= width:
            return False
        if line.cards in columns and (len(piles) < width or any(a.label for a in piles if a.cards)):
            return True
        others = [each for each in self.lines if each is not line]
        with suppress(ValueError):
            return replace(self, lines=others, cells=list(line.cards))._board()[0] != columns
        return False

    @property
    def _piles(self) -> list[Line]:
        return [line for line in self.lines if line and (line.cards or line.label == "column")]

    def _refusal(self, piles: list[Line], cause: str, *advice: str) -> ValueError:
        width, has_colons = self.variant.columns, any(a.label == "column" for a in piles if a.cards)
        if len(piles) != width and (has_colons or len(piles[0].cards) > width):
            cause += f" (this game has {width} columns, not {len(piles)})"
        rows = "for rows, " + "take away each ':', " * has_colons + _MARK_ROWS
        ways = "; or ".join([*advice, _MARK_COLUMNS, rows])
        span = " to ".join(dict.fromkeys(str(line.number) for line in (piles[0], piles[-1])))
        return ValueError(f"the cards of line{'s' * (len(piles) > 1)} {span} {cause}; {ways}")

    def _as_columns(self, piles: list[Line], rows: Columns | None) -> list[Columns | None]:
        """Each way to have the lines as columns. None is for one that lacks some empty ones."""
        width, filled = self.variant.columns, [line for line in piles if line.cards]
        is_bulleted = not any(line.entries[0] for line in filled)
        if len(piles) > width or any(0 in a.entries[is_bulleted : len(a.cards)] for a in filled):
            return []
        # One wide space could be a slip of the hand. An empty field or several gaps cannot.
        gap_count = sum(gaps(filled)) if rows else 0
        heights, fields = [*map(len, rows or ())], len(DELIMITER.split(filled[0].text))
        is_table = fields >= width and heights != sorted(heights, reverse=True)
        if gap_count > 1 or (gap_count and fields > 1) or is_table:
            return []
        if len(piles) == width:
            return [tuple(line.cards for line in piles)]
        # Blank lines are the empty columns, wherever they make the count exact.
        first, last = self.lines.index(piles[0]), self.lines.index(piles[-1])
        spans = (self.lines[n : n + width] for n in range(max(last + 1 - width, 0), first + 1))
        ways = [tuple(line.cards for line in span if line) for span in spans]
        ways = [] if self.is_numbered else ways
        shows_gaps = gap_count or (rows and any(0 in line.entries[1:] for line in filled))
        return [way for way in ways if len(way) == width] or ([] if shows_gaps else [None])

    def _deals(self, lines: list[Line]) -> Iterator[_Board]:
        """Each fresh deal that the lines could be. Its cells may be a bare first or last line."""
        width, dealt = self.variant.columns, self.variant.dealt_cells
        piles, labels = [line.cards for line in lines], {line.label for line in lines}
        splits, cards = [(tuple(self.cells or ()), piles)], sum(piles, ())
        if dealt and not self.cells:
            for line, others in ((lines[0], lines[1:]), (lines[-1], lines[:-1])):
                places = tuple(place for place, card in enumerate(line.entries) if card)
                forms = {(each.label, 0 in each.entries[1 : len(each.cards)]) for each in others}
                if places in (dealt, tuple(range(len(dealt)))) and len(forms) == 1:
                    splits.append((_in_cells(dealt, line.cards), [each.cards for each in others]))
            if piles == _rows_of(cards, width) and not gaps(lines)[-1]:  # They share the last row.
                end = len(cards) - len(dealt)
                splits.append((_in_cells(dealt, cards[end:]), _rows_of(cards[:end], width)))
        for cells, rest in splits:
            cards = sum(rest, ())
            if sum(map(bool, cells)) == len(dealt) == DECK_SIZE - len(cards):
                columns = tuple(cards[column::width] for column in range(width))
                if rest == _rows_of(cards, width) and "column" not in labels:
                    yield columns, cells
                has_shape = list(map(len, rest)) == list(map(len, columns))
                if has_shape and not self.numbers and "row" not in labels:
                    yield tuple(rest), cells

    def _are_under_numbers(self, rows: list[Line], are_built: bool) -> bool:
        """Cells without their header must not pass for a last row that is unlike the others."""
        steps = [below.number - above.number for above, below in pairwise(rows)]
        is_apart = bool(steps) and steps[-1] > max(steps[:-1], default=1)
        is_unlike = is_apart or not are_built or rows[0].label != rows[-1].label
        if self.cells is None and is_unlike and len(rows[-1].cards) <= self.variant.cells:
            return False
        return self.numbers is not None and self.numbers.number < rows[0].number

    @property
    def _depth(self) -> int:
        """In play, each card past the deal's depth was built on the one before it."""
        return self.variant.tallest_column - 12

    def _are_built(self, columns: Sequence[Sequence[int]]) -> bool:
        pairs = (pair for cards in columns for pair in pairwise(cards[self._depth - 1 :]))
        return all(can_build(self.variant, card, on) for on, card in pairs)

    def _rows_are_built(self, rows: list[Line], columns: Columns | None) -> bool:
        return self._are_built(columns or ()) and all(
            any(can_build(self.variant, card, on) for on in above.cards)
            for above, row in pairwise(rows[self._depth - 1 :])
            for card in row.cards
        )


def _in_cells(dealt: tuple[int, ...], cards: tuple[int, ...]) -> tuple[int, ...]:
    held = dict(zip(dealt, cards, strict=False))
    return tuple(held.get(cell, 0) for cell in range(max(dealt) + 1))


def _rows_of(cards: tuple[int, ...], width: int) -> list[tuple[int, ...]]:
    return [cards[start : start + width] for start in range(0, len(cards), width)]
