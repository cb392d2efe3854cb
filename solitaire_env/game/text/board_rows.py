"""Which column each card of a row stands in, by the way in which the rows line up."""

import re
from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple, TypeAlias

from solitaire_env.game.text.plain_text import WORD, split_words

Columns: TypeAlias = tuple[tuple[int, ...], ...]
_Places: TypeAlias = list[list[int]]  # for each row, the column of each of its words

DELIMITER = re.compile(r"[\t,;|]")
_PITCHES = range(3, 13)  # the characters that a column may take up


class Line(NamedTuple):
    number: int
    text: str  # without its label
    entries: list[int]  # a card for each word, or 0 for a word such as "-"
    label: str = ""  # "column", "row", or "number", which could be either

    @property
    def cards(self) -> tuple[int, ...]:
        return tuple(filter(None, self.entries))


def gaps(rows: Sequence[Line]) -> list[bool]:
    """For each row, whether it has room for a card before one of its own, by the other rows."""
    room, widths = _PITCHES[0], []
    for row in rows:
        text = row.text
        if DELIMITER.search(text):
            text = DELIMITER.sub(" " * room, re.sub(" +", " ", text))
        spaces = [0]
        for between, card in zip(WORD.split(text), row.entries, strict=False):
            spaces[-1] += len(between) + room * (not card)
            spaces += [0] * bool(card)
        widths.append(spaces[:-1])
    indent = min(own[0] for own in widths)
    step = min((each for own in widths for each in own[1:]), default=0)
    return [max([own[0] - indent, *(each - step for each in own[1:])]) >= room for own in widths]


def stack(rows: list[Line], numbers: Line | None, margin: str, width: int) -> Columns | None:
    """The columns, if the rows line up in exactly one way, and cannot have lost their gaps."""
    ways = _ways([numbers, *rows], margin, width) if numbers else []
    found = {_stacked(rows, way, width) for top, *way in ways if top == [*range(width)]} - {None}
    delimiters = {len(DELIMITER.findall(row.text)) for row in rows}
    is_padded = min(delimiters) >= width - 1 or min(len(row.entries) for row in rows) == width
    if not found and (is_padded or any(gaps(rows)) or any(0 in row.entries[1:] for row in rows)):
        found = {_stacked(rows, places, width) for places in _ways(rows, margin, width)} - {None}
    return found.pop() if len(found) == 1 else None


def _ways(rows: list[Line], margin: str, width: int) -> list[_Places]:
    """Each way to place the words: by their order, their fields, or their characters."""
    counts = [len(row.entries) for row in rows]
    in_order = [list(range(count)) for count in counts]
    if max(counts) > width or min(counts) == width:
        return [in_order] * (max(counts) == width)
    if any(DELIMITER.search(row.text) for row in rows):
        fields = [enumerate(DELIMITER.split(row.text)) for row in rows]
        offsets = [[n for n, field in own for _ in split_words(field)] for own in fields]
        # Without a frame, a bar at the start follows a gap in the first column.
        is_framed = rows[0].text.count("|") >= width and rows[0].text.lstrip().startswith("|")
        return _spaced(offsets, 1, max(is_framed, len(DELIMITER.findall(margin))), width)
    if any(0 in row.entries for row in rows if row.cards) and not any(
        "  " in row.text[len(margin) :] for row in rows
    ):
        return [in_order]
    ways = []
    for pitch, side in product(_PITCHES, (0, 1)):  # by their first characters, or by their last
        offsets = [[word.span()[side] - side for word in WORD.finditer(row.text)] for row in rows]
        ways += _spaced(offsets, pitch, len(margin), width)
    # Only neighbours show how wide a column is. Words further apart may line up by chance.
    steps = {right - left for top, *_ in ways for left, right in pairwise(top)}
    return ways if 1 in steps or not steps else []


def _spaced(offsets: _Places, pitch: int, margin: int, width: int) -> list[_Places]:
    everywhere = {offset for row in offsets for offset in row}
    left = min(everywhere)
    if any((offset - left) % pitch for offset in everywhere):
        return []
    # Rows of the full width may be indented at will.
    origin = left if max(everywhere) - left == pitch * (width - 1) else margin
    return [[[(offset - origin) // pitch for offset in row] for row in offsets]]


def _stacked(rows: list[Line], places: _Places, width: int) -> Columns | None:
    """None unless each card is in a column, and directly under the card before it."""
    columns: list[list[int]] = [[] for _ in range(width)]
    for depth, (row, own) in enumerate(zip(rows, places, strict=True)):
        for card, place in zip(row.entries, own, strict=True):
            if card:
                if place not in range(width) or len(columns[place]) != depth:
                    return None
                columns[place].append(card)
    return tuple(map(tuple, columns))
