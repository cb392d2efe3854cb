"""A board in any mixture of the forms that we accept gives that board or a refusal."""

import random
from functools import cache
from itertools import accumulate, zip_longest
from typing import NamedTuple

import pytest
from support import DATA, GAMES

from solitaire_env import Position, Variant, solve
from solitaire_env.game.cards import DECK, card_name
from solitaire_env.game.text.move_text import can_build

HOUSE_RULES = [Variant.of("EightOff", columns=7), Variant.of("HalfCell", columns=5, cells=8)]
ROW_FORMS = {
    "set left": lambda row: "".join(map("{:<4}".format, row)).rstrip(),
    "set right": lambda row: "".join(map("{:>5}".format, row)).rstrip(),
    "dashes": lambda row: " ".join(card or "-" for card in row),
    "tabs": "\t".join,
    "commas": ",".join,
    "bars": lambda row: " | ".join(map("{:2}".format, row)),
    "a table": lambda row: f"| {' | '.join(row)} |",
}


class Dress(NamedTuple):
    rows: str | None  # one of ROW_FORMS, or None for columns
    separator: str
    prefix: str
    empty_column: str
    numbers: str | None
    cells: str
    has_headers: bool
    blank_lines: int
    ten: str


def any_dress(rng):
    rows = rng.choice([None, rng.choice(list(ROW_FORMS))])
    prefixes = (
        ["", "", "", "{}: ", "Row {}: ", ": "] if rows else ["", "", "{}. ", ": ", "Col {}: "]
    )
    return Dress(
        rows,
        separator=rng.choice([" ", "  ", ", ", "\t", ";"]),
        prefix=rng.choice(prefixes if rows else [*prefixes, "pile: "]),
        empty_column=rng.choice(["", "-", ":"]),
        numbers=rng.choice([None, None, "above", "below"]) if rows else None,
        cells=rng.choice(["above", "below"]),
        has_headers=rng.random() < 0.5,
        blank_lines=rng.choice([0, 1, 1, 2, 3, 5]),
        ten=rng.choice(["T", "10"]),
    )


def dressed(position, dress, rng):
    def names(cards):
        return [card_name(card).replace("T", dress.ten) if card else "" for card in cards]

    if dress.rows:
        lines = [ROW_FORMS[dress.rows](names(row)) for row in zip_longest(*position.columns)]
    else:
        empty = "" if dress.prefix else dress.empty_column
        lines = [dress.separator.join(names(cards)) or empty for cards in position.columns]
    lines = [dress.prefix.format(number) + line for number, line in enumerate(lines, 1)]
    if dress.numbers:
        numbers = ROW_FORMS[dress.rows]([str(n + 1) for n in range(len(position.columns))])
        lines.insert(0 if dress.numbers == "above" else len(lines), numbers)
    has_blank_column = "" in lines or "-" in lines

    foundations, cells = str(position).splitlines()[:2]
    if dress.has_headers or position not in deals():
        others = [foundations] * (dress.has_headers or position.cards_home > 0)
        others += [cells] * (dress.has_headers or any(position.cells))
    else:
        others = [dress.separator.join(names(filter(None, position.cells)))] * any(position.cells)
    lines = others + lines if dress.cells == "above" else lines + others
    for _ in range(dress.blank_lines):  # Among columns, one more blank line is one more column.
        lines.insert(len(lines) if has_blank_column else rng.randrange(len(lines) + 1), "")
    return "\n".join(lines) + "\n"


@cache
def deals():
    return {
        Position.deal(game, number): None
        for game in [*GAMES, *HOUSE_RULES]
        for number in range(1_000_001, 1_000_009)
    }


@cache
def games_in_play():
    rng, found = random.Random(0), []
    for deal in deals():
        actions = solve(deal, 5_000).actions
        way = list(accumulate(actions, Position.play, initial=deal))[1:-1]
        found += way[:2] + way[-8::3] + rng.sample(way, min(len(way), 5))
        position = deal
        for _ in range(4):
            position = position.play(rng.choice(position.legal_actions()))
            found.append(position)
            if not position.legal_actions():
                break
    return found


def read_or_none(position, text):
    try:
        return Position.parse(position.variant, text)
    except ValueError:
        return None


def test_a_dressed_board_is_never_read_as_another():
    rng, read = random.Random(0), 0
    positions = [*deals()] * 20 + games_in_play() * 5
    for position in positions:
        dress = any_dress(rng)
        text = dressed(position, dress, rng)
        found = read_or_none(position, text)
        # As many colons as columns are how we write any position, so they must mean columns.
        is_square = max(map(len, position.columns)) == len(position.columns)
        if not (dress.rows and dress.prefix == ": " and is_square):
            assert found in (position, None), text
        read += found == position
    assert read > 0.8 * len(positions)


def test_cells_without_their_header_are_never_read_as_another_pile():
    rng, refused = random.Random(2), 0
    for position in [each for each in games_in_play() if any(each.cells)] * 3:
        dress = any_dress(rng)._replace(has_headers=True, numbers=None)
        header = str(position).splitlines()[1]
        bare = " ".join(card_name(card) for card in position.cells if card)
        text = dressed(position, dress, rng).replace(header, bare)
        found = read_or_none(position, text)
        refused += found is None
        # Some such texts are a fresh deal letter for letter, or have a colon for each column.
        if found and not (dress.rows and dress.prefix == ": "):
            assert not found.cards_home, text
            assert sorted(map(len, found.columns)) == heights_as_dealt(position.variant), text
    assert refused > 1000


def heights_as_dealt(variant):
    return sorted(map(len, Position.deal(variant, 1).columns))


def test_what_a_refusal_advises_is_always_read():
    rng = random.Random(3)
    for position in games_in_play():
        dress = any_dress(rng)._replace(has_headers=True)
        columns = dress._replace(rows=None, prefix=": ", numbers=None)
        rows = dress._replace(rows="dashes", prefix="", numbers="above")
        for text in (dressed(position, columns, rng), dressed(position, rows, rng)):
            assert read_or_none(position, text) == position, text


def test_a_deal_is_read_whatever_its_dress():
    rng = random.Random(1)
    for deal in [deal for deal in deals() if deal.variant not in HOUSE_RULES] * 30:
        dress = any_dress(rng)
        pairs = zip(filter(None, deal.cells), deal.columns, strict=False)
        cells_fit_below = [can_build(deal.variant, card, column[-1]) for card, column in pairs]
        is_bare_below = dress.cells == "below" and not dress.has_headers
        could_be_row = is_bare_below and set(cells_fit_below) == {True}
        if not (dress.rows and (dress.prefix == ": " or could_be_row)):
            text = dressed(deal, dress, rng)
            assert read_or_none(deal, text) == deal, text


@pytest.mark.parametrize("game", GAMES)
def test_a_blank_line_may_stand_anywhere_among_a_deals_rows(game):
    deal = Position.deal(game, 455_889)
    rows = [filter(None, row) for row in zip_longest(*deal.columns)]
    rows = [" ".join(map(card_name, row)) for row in rows]
    cells = [" ".join(map(card_name, filter(None, deal.cells)))] * any(deal.cells)
    for lines in (rows + cells, cells + rows):
        for place in range(len(lines) + 1):
            for blanks in range(1, 5):
                text = "\n".join([*lines[:place], *[""] * blanks, *lines[place:]]) + "\n"
                assert read_or_none(deal, text) == deal, text


@pytest.mark.parametrize("game", ["EightOff", "HalfCell"])
def test_columns_with_the_shape_of_a_deals_rows_are_read_with_a_colon_each(game):
    columns = [*(tuple(DECK[::-1][start::6][:8]) for start in range(6)), tuple(DECK[:4]), ()]
    bare = "".join(f": {' '.join(map(card_name, column))}\n" for column in columns)
    position = Position.parse(game, bare)
    assert list(position.columns) == columns
    assert eval(repr(position)) == Position.parse(game, str(position)) == position


@pytest.mark.parametrize(
    ("name", "game", "number"),
    [
        ("rows-blank-line.txt", "FreeCell", 455_889),
        ("eightoff-cells-above.txt", "EightOff", 4),
        ("label-without-number.txt", "FreeCell", 2),
        ("numbers-below.txt", "FreeCell", 2),
        ("comment.json", "FreeCell", 2),
    ],
)
def test_deals_as_people_save_them(name, game, number):
    text = (DATA / "inputs" / name).read_text()
    assert Position.parse(game, text) == Position.deal(game, number)


@pytest.mark.parametrize("name", ["rows-with-colons.txt", "rows-with-colons-blank-end.txt"])
def test_rows_with_colons_are_refused_with_the_cause(name):
    with pytest.raises(ValueError, match=r"lines 1 to 7 .*8 columns, not 7.*take away each ':'"):
        Position.parse("FreeCell", (DATA / "inputs" / name).read_text())


def test_one_label_without_a_number_is_a_heading():
    deal = Position.deal("FreeCell", 2)
    assert Position.parse("FreeCell", "Tableau:\n" + str(deal).split("\n", 2)[2]) == deal


def test_a_cells_card_above_rows_in_play_is_no_column():
    *rows, last = (DATA / "inputs" / "numbers-below.txt").read_text().splitlines()[:-1]
    with pytest.raises(ValueError, match="begin the cells with 'Freecells:'"):
        Position.parse("FreeCell", "\n".join([last[-2:], *rows, last[:-3]]))


def test_a_dash_is_an_empty_column_and_a_blank_line_beside_it_is_none():
    text = "Foundations: C-7 D-6 H-6 S-6/Freecells: KC/QH JC TH 9C/8H 7S//KS QD JS TD 9S 8D/"
    text += "KH 8S 7H/QS JH TC 9H/-/KD QC JD TS 9D 8C 7D/-/"
    position = Position.parse("FreeCell", text.replace("/", "\n"))
    assert list(map(len, position.columns)) == [4, 2, 6, 3, 4, 0, 7, 0]


@pytest.mark.parametrize("last", ["\nKS", "Row 2: KS"])
def test_a_last_line_unlike_the_numbered_rows_could_be_the_cells(last):
    text = f"Founds: C-K D-K H-Q S-Q\n1  2  3  4  5  6  7  8\nKH\n{last}"
    with pytest.raises(ValueError, match="begin the cells with 'Freecells:'"):
        Position.parse("FreeCell", text)
    assert len(Position.parse("FreeCell", f"FC:\n{text}").columns[0]) == 2


def test_a_short_marked_column_is_not_taken_for_a_deals_cells():
    _, cells, *columns, last = str(Position.deal("EightOff", 1_000_001)).splitlines()
    short = ": " + " ".join(word for word in cells.split()[1:] if word != "-")
    with pytest.raises(ValueError, match="begin the cells with 'Freecells:'"):
        Position.parse("EightOff", "\n".join([short, *columns, last[2:]]))


def test_a_dash_before_a_card_marks_rows_whatever_their_colons():
    rows = "3S TS 9D QH AC 4D AH -/9C 7S 6H JH JS KS 6S -/8S 2H KC 6C TC QD 8H -"
    rows += "/TD TH KH AS 5C 4S 4H -"
    rows += "/9H 6D QS JC 8C QC 9S -/5H KD 7D 7C 7H 3C 8D -/5S JD 3H 5D - - - -/- - 2S 4C - - - -"
    text = "Foundations: D-3\nFreecells: 2C\n: " + rows.replace("/", "\n: ")
    with pytest.raises(ValueError, match="take away each"):
        Position.parse("FreeCell", text)
