import contextlib
import re
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GAMES, ROOT, board, positions, wins

from solitaire_env import Position, Variant, format_moves, parse_moves, solve
from solitaire_env.files import read_text
from solitaire_env.game.cards import card_name

CARD = re.compile(r"\b([2-9ATJQK])([CDHS])\b")
START = Position.deal("EightOff", 1)
MIDWAY = reduce(Position.play, solve(START).actions[:45], START)
SPELLINGS = {
    "lower case": str.lower,
    "tens as 10": lambda text: re.sub(r"\bT(?=[CDHS]\b)", "10", text),
    "tens as 0": lambda text: re.sub(r"\bT(?=[CDHS]\b)", "0", text),
    "aces as 1": lambda text: re.sub(r"\bA(?=[CDHS]\b)", "1", text),
    "suit first": lambda text: CARD.sub(r"\2\1", text),
    "symbols": lambda text: CARD.sub(lambda m: m[1] + "♣♦♥♠"["CDHS".index(m[2])], text),
    "emoji": lambda text: CARD.sub(lambda m: m[1] + "♣♦♥♠"["CDHS".index(m[2])] + "\ufe0f", text),
    "no colons": lambda text: re.sub(r"(?m)^: ", "", text),
    "short headers": lambda text: text.replace("Freecells", "FC").replace("Foundations", "Founds"),
    "decks and stars": lambda text: text.replace("Foundations", "Decks").replace(" -", " *"),
    "no trailing cells": lambda text: re.sub(r"( -)+\n", "\n", text),
    "commas": lambda text: text.replace(" ", ", "),
    "tabs": lambda text: text.replace(" ", "\t"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "crlf and blank lines": lambda text: text.replace("\n", "\r\n\r\n"),
    "terminal colours": lambda text: CARD.sub("\x1b[31m\\1\\2\x1b[0m", text),
    "byte-order mark": lambda text: "\ufeff" + text,
    "a fence": lambda text: f"```text\n{text}```\n",
    "bold headers": lambda text: re.sub(r"(?m)^\w+:", r"**\g<0>**", text),
    "a quotation": lambda text: re.sub(r"(?m)^(?=.)", "> ", text),
    "quoted cards": lambda text: CARD.sub("“\\1\\2”", text),
    "title": lambda text: "Eight Off, deal 1 (as dealt)\n# KS is buried\n" + text,
    "title like the cells": lambda text: "FreeCell: #1\n" + text,
    "title like the foundations": lambda text: "Deck: Microsoft deal 1\n" + text,
    "title with a colon": lambda text: "FreeCell: game 1\n" + text,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("position", [START, MIDWAY])
def test_boards_as_people_write_them(position, spelling):
    assert Position.parse("EightOff", SPELLINGS[spelling](str(position))) == position


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_files_in_any_ordinary_encoding(tmp_path, encoding):
    (tmp_path / "board").write_text(f"Partie numéro 1\n{START}", encoding)
    assert Position.parse("EightOff", read_text(tmp_path / "board")) == START


def test_utf_16_without_its_mark_is_refused_with_the_cause(tmp_path):
    (tmp_path / "board").write_text(str(START), "utf-16-le")
    with pytest.raises(ValueError, match="save it as UTF-8"):
        Position.parse("EightOff", read_text(tmp_path / "board"))


def test_a_file_over_1_mb_is_refused(tmp_path):
    (tmp_path / "board").write_text(str(START) + " " * 2**20)
    with pytest.raises(ValueError, match="larger than 1 MB"):
        read_text(tmp_path / "board")


@pytest.mark.parametrize("game", GAMES)
def test_a_fresh_deal_in_rows(game):
    position = Position.deal(game, 617)
    rows = [
        " ".join(card_name(column[row]) for column in position.columns if row < len(column))
        for row in range(len(position.columns[0]))
    ]
    cells = " ".join(card_name(card) for card in position.cells if card)
    header = str(position).splitlines()[1]
    assert Position.parse(game, "\n".join([*rows, cells])) == position
    assert Position.parse(game, "\n".join([header, *rows])) == position


@given(positions())
@settings(max_examples=300)
def test_every_position_survives_writing_and_reading(position):
    assert Position.parse(position.variant, str(position)) == position


@given(st.text(), st.integers(0, 250), st.integers(0, 9), st.text("AKQT0129CDHS:-* \n#v♠"))
@settings(max_examples=500)
def test_any_text_gives_a_position_or_our_error(noise, start, length, typo):
    good = str(MIDWAY)
    for text in (noise, typo, good[:start] + typo + good[start + length :]):
        with contextlib.suppress(ValueError):
            position = Position.parse("EightOff", text)
            assert Position.parse("EightOff", str(position)) == position
        try:
            actions = parse_moves(START, text)
        except ValueError as error:
            assert re.match(r"move \d+ |fc-solve|the text holds NULs", str(error))  # noqa: PT017
        else:
            reduce(Position.play, actions, START)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2S", "2X", "line 3: 2X is not a card"),
        ("KC", "JD", "line 4: JD is there twice, first on line 3"),
        (" 6D", "", "missing from the board: 6D"),
        ("\n: 2D", " 2D", "lines 3 to 9 .* 8 columns, not 7"),
        ("6H -", "6H - -", "line 2: there are 9 cells"),
        ("C-0", "C-2", "line 7: |line 8: AC is there twice, first on line 1"),
        ("C-0", "X-2", "line 1: X-2 is not a foundation"),
        ("C-0", "D-0", "line 1: the foundation D is listed twice"),
        ("6D\n: 2D KC KS 5C TD 8S", "6D 2D KC KS 5C TD 8S\n:", "column 1 is taller .* KC has 7"),
    ],
)
def test_a_faulty_board_names_the_line_and_the_card(old, new, message):
    with pytest.raises(ValueError, match=message):
        Position.parse("EightOff", str(START).replace(old, new, 1))


@given(positions())
def test_every_solution_survives_writing_and_reading(position):
    actions = solve(position, 3_000).actions
    assert tuple(parse_moves(position, format_moves(position, actions), "fc-solve")) == actions
    if actions:
        assert wins(position, parse_moves(position, format_moves(position, actions)))


def test_the_dialects_differ_on_a_bare_move_to_an_empty_column():
    position = board("FreeCell", ["JC QC JD TS", "QD KD", "JS QS KS KC"])

    def after(text, dialect=None):
        return reduce(Position.play, parse_moves(position, text, dialect), position)

    assert len(after("14", "fc-solve").columns[3]) == 1
    assert len(after("14v2").columns[3]) == 2
    assert len(parse_moves(position, "14v2")) > 1
    assert parse_moves(position, "14", "catalogue")[0] == position.parse_move("14")
    assert after("14", "catalogue").cards_home > position.cards_home


def test_a_catalogue_solution_leaves_out_the_safe_moves():
    start = position = Position.deal("EightOff", 2)
    words = []
    while not position.is_won:
        action = solve(position, shorten=10).actions[0]
        words.append(format_moves(position, [action])[:2].replace("k", "i"))
        position = position.play(action)
        position = reduce(Position.play, position.safe_actions(), position)
    assert len(words) < 52
    assert wins(start, parse_moves(start, "#2 A heading\r\n" + " ".join(words).upper()))


def test_a_move_that_cannot_be_played_has_its_number_text_and_reason():
    with pytest.raises(
        ValueError, match=r"move 2 \(2b\) cannot be played: cell b already holds 6D"
    ):
        parse_moves(START, "1b 2b")
    with pytest.raises(ValueError, match=r"move 2 \(oops\)"):
        parse_moves(START, "1b oops 2d")


def test_what_is_not_a_solution_is_not_read_as_an_empty_one(tmp_path):
    (tmp_path / "moves").write_bytes((ROOT / "docs" / "images" / "speed.png").read_bytes())
    with pytest.raises(ValueError, match="not a text file"):
        read_text(tmp_path / "moves")
    with pytest.raises(ValueError, match="'shopping' is not a move"):
        parse_moves(START, "Shopping list")
    assert parse_moves(START, "# lost") == []


@pytest.mark.parametrize("text", ["1b (first move)\n2d", "1b2x 3f\n4i", "1b2\n3f\n4i"])
def test_a_faulty_first_line_of_moves_is_not_taken_for_a_title(text):
    with pytest.raises(ValueError, match=r"move [12] "):
        parse_moves(START, text)


def test_titles_above_moves_and_fc_solves_long_form():
    for title in ("Game 12", "11982 is lost, but not this one", "Deal 1 by A. Player"):
        assert parse_moves(START, f"{title}\n1b 2d") == parse_moves(START, "1b 2d")
    long_form = "-=-=-\nMove a card from stack 0 to freecell 1\nThis game is solveable."
    assert parse_moves(START, long_form) == parse_moves(START, "1b")


@pytest.mark.parametrize(
    "cells", ["  6S      9C      2H      6H    ", ",6S,,9C,,2H,,6H,", "\t6S\t\t9C\t\t2H\t\t6H"]
)
def test_empty_cells_marked_only_by_their_place(cells):
    text = str(START).replace(" 6S - 9C - 2H - 6H -", cells)
    assert Position.parse("EightOff", text) == START


@pytest.mark.parametrize("game", ["SeahavenTowers", Variant.of("FreeCell", columns=10)])
def test_a_solution_may_start_at_any_move_of_ten_columns(game):
    position = Position.deal(game, 173)
    actions = solve(position).actions
    assert actions
    for done, action in enumerate(actions):
        text = format_moves(position, actions[done:])
        assert tuple(parse_moves(position, text, "fc-solve")) == actions[done:]
        position = position.play(action)
