"""Boards as other programs lay them out: the right one or an error, and never another."""

import json
import random
import re
from functools import cache
from itertools import accumulate, zip_longest

import pytest
from support import DATA, GAMES

from solitaire_env import Position, Variant, solve
from solitaire_env.game.cards import card_name
from solitaire_env.rendering.text import draw_text

SEED, SAMPLES = 0, 12


def sample(name):
    return (DATA / "inputs" / name).read_text()


def names(cards, ten="T"):
    return [card_name(card).replace("T", ten) if card else "" for card in cards]


def headers(position):
    return str(position).splitlines()[:2]


def in_columns(line, headers=headers):
    def layout(position):
        lines = [line(n, names(cards)) for n, cards in enumerate(position.columns, 1)]
        return "\n".join([*headers(position), *lines]) + "\n"

    return layout


def in_rows(line, ten="T", headers=headers, labels=False):
    def layout(position):
        rows = [names(row, ten) for row in zip_longest(*position.columns)]
        numbers = [list(map(str, range(1, len(position.columns) + 1)))] * labels
        return "\n".join([*headers(position), *map(line, numbers + rows)]) + "\n"

    return layout


def aligned(form):
    return lambda row: "".join(map(form.format, row)).rstrip()


def needed_headers(position):
    return headers(position) if position.cards_home or any(position.cells) else []


def as_json(position):
    tops = [4 * rank + suit for suit, rank in enumerate(position.foundations) if rank]
    columns = list(map(names, position.columns))
    content = {"tableau piles": columns, "cells": names(position.cells), "foundations": names(tops)}
    return json.dumps(content, indent=1)


# Each layout, with the share of positions that must be read. It leaves the others in doubt.
LAYOUTS = {
    "bare columns": (in_columns(lambda _, cards: " ".join(cards)), 0.9),
    "bare columns, no headers": (in_columns(lambda _, c: " ".join(c), needed_headers), 0.85),
    "columns with commas": (in_columns(lambda _, cards: ",".join(cards)), 0.9),
    "dashes for empty columns": (in_columns(lambda _, cards: " ".join(cards) or "-"), 0.9),
    "bulleted columns": (in_columns(lambda _, cards: " ".join(["-", *cards])), 0.9),
    "numbered columns": (in_columns(lambda n, cards: " ".join([f"{n}:", *cards])), 0.9),
    "named columns": (in_columns(lambda n, cards: " ".join([f"Column {n}:", *cards])), 1),
    "json": (as_json, 1),
    "the ansi view": (draw_text, 1),
    "the terminal": (lambda position: draw_text(position, colour=True), 1),
    "rows": (in_rows(aligned("{:<3}")), 0.75),
    "rows, no headers": (in_rows(aligned("{:<3}"), headers=needed_headers), 0.75),
    "wide rows": (in_rows(aligned("{:<6}"), "10"), 0.7),
    "rows set right": (in_rows(aligned("{:>4}"), "10"), 0.7),
    "labelled rows": (in_rows(aligned("{:<3}"), labels=True), 1),
    "rows with dashes": (in_rows(lambda row: " ".join(c or "-" for c in row), "10"), 0.85),
    "rows as advised": (in_rows(lambda r: " ".join(c or "-" for c in r), "10", labels=True), 1),
    "rows with tabs": (in_rows("\t".join), 0.85),
    "rows with commas": (in_rows(",".join), 0.85),
    "rows in a table": (in_rows(lambda row: f"| {' | '.join(row)} |", labels=True), 1),
    "rows that tens shift": (in_rows(lambda row: " ".join(c or "  " for c in row), "10"), 0),
}


@cache
def positions_in_play():
    """From the deal to the win, and from random play, under the games' rules and house rules."""
    rng, found = random.Random(SEED), []
    house = [Variant.of("EightOff", columns=7), Variant.of("HalfCell", columns=4, cells=8)]
    for game in [*GAMES, *house, Variant.of("HalfCell", columns=10, cells=0)]:
        for _ in range(SAMPLES // 4):
            start = position = Position.deal(game, rng.randrange(1_000_001, 2**31))
            way = list(accumulate(solve(start, 20_000).actions, Position.play, initial=start))
            found += [start, *rng.sample(way, min(len(way), SAMPLES // 2))]
            for step in range(SAMPLES):
                if actions := position.legal_actions():
                    position = position.play(rng.choice(actions))
                    found += [position] * (step % 3 == 0)
    return found


def read_or_none(position, text):
    try:
        return Position.parse(position.variant, text)
    except ValueError:
        return None


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_position_in_play_is_never_read_as_another(name):
    layout, share = LAYOUTS[name]
    read = 0
    for position in positions_in_play():
        found = read_or_none(position, layout(position))
        assert found in (position, None), layout(position)
        read += found is not None
    assert read >= share * len(positions_in_play())


@pytest.mark.parametrize("name", ["bare columns", "named columns", "labelled rows", "rows"])
def test_cells_below_their_header_never_become_cards_of_the_columns(name):
    for position in filter(lambda position: any(position.cells), positions_in_play()):
        home, _, *rest = LAYOUTS[name][0](position).splitlines()
        lines = [home, "Freecells:", " ".join(filter(None, names(position.cells))), *rest]
        text = "".join(f"{line}\n" for line in lines if not re.fullmatch(r"Column \d+:", line))
        assert read_or_none(position, text) in (position, None), text


def test_rows_that_lost_their_gaps_are_read_only_if_they_look_like_a_deal():
    layout = in_rows(lambda row: " ".join(filter(None, row)))
    for position in positions_in_play():
        found = read_or_none(position, layout(position))
        if found not in (position, None):
            dealt = Position.deal(position.variant, 1)
            assert list(map(len, found.columns)) == list(map(len, dealt.columns))


@pytest.mark.parametrize(
    ("name", "game"),
    [
        ("rows-called-lost", "EightOff"),
        ("ten-in-cell", "FreeCell"),
        ("blank-column", "FreeCell"),
    ],
)
def test_boards_from_other_programs(name, game):
    assert str(Position.parse(game, sample(f"{name}.txt"))) == sample(f"{name}.right.txt")


def test_rows_in_play_need_the_line_of_their_cells():
    rows = sample("rows-in-play.txt")
    with pytest.raises(ValueError, match="begin the cells with 'Freecells:'"):
        Position.parse("FreeCell", rows)
    assert str(Position.parse("FreeCell", f"Freecells:\n{rows}")) == sample(
        "rows-in-play.right.txt"
    )


@pytest.mark.parametrize(
    ("name", "game"), [("cells-last.txt", "SeahavenTowers"), ("one-line.json", "FreeCell")]
)
def test_deals_from_other_programs(name, game):
    assert Position.parse(game, sample(name)) == Position.deal(game, 100)


def test_one_row_of_a_sheet_is_placed_by_its_empty_fields():
    position = Position.parse("FreeCell", "Founds: C-K D-K H-Q S-Q\nFreecells:\n,,KS,KH,,,,\n")
    assert list(map(len, position.columns)) == [0, 0, 1, 1, 0, 0, 0, 0]


def test_json_from_markdown_with_foundations_by_suit():
    content = {"foundations": {"C": 13, "D": 13, "H": 13, "S": 12}, "tableau": [["KS"], *[[]] * 7]}
    assert Position.parse("FreeCell", f"```json\n{json.dumps(content)}\n```\n").cards_home == 51


def test_lists_of_columns_on_one_line():
    deal = Position.deal("FreeCell", 100)
    for write in (repr, json.dumps):
        assert Position.parse("FreeCell", write(list(map(names, deal.columns)))) == deal


@pytest.mark.parametrize(
    ("game", "text", "message"),
    [
        ("FreeCell", sample("one-line.txt"), "line 1 are neither marked nor a fresh deal"),
        ("FreeCell", sample("cells-without-header.txt"), "begin the cells with 'Freecells:'"),
        ("FreeCell", "Founds: C-K D-K H-Q S-J\nFC:\nKH QS\n\n\nKS" + "\n" * 5, "several boards"),
        ("FreeCell", "Founds: C-K D-K H-Q S-J\nFC:\nKH\nQS KS", "lack some empty columns"),
        ("FreeCell", "Founds: C-K D-K H-K S-4\nFC:\n5S 6S 7S 8S 9S TS JS QS KS", "no board that"),
        ("FreeCell", "FC:\n" + sample("rows-in-play.txt").replace("    ", " "), "hide their gaps"),
        ("FreeCell", sample("blank-column.txt").replace("\n\n", "\n\n\n"), "as a bare ':'"),
        ("FreeCell", sample("cells-last.txt"), "lines 1 to 11 are neither"),
        (
            "SeahavenTowers",
            "Founds: C-K D-K H-9 S-Q\nFC: KS\nQH             10H       KH\nJH",
            "number the columns",
        ),
        (
            "FreeCell",
            "Founds: C-K D-K H-K S-6\n"
            + "".join(f"Column {n}: {rank}S\n" for n, rank in enumerate("789TJQK", 2))
            + "\nFC: -",
            "8 columns, not 7",
        ),
        (
            "FreeCell",
            "Founds: C-K D-T H-K S-Q\nFC:\nQD\nJD KD\n\n\n\n\nKS\n\n",
            "could be the cells",
        ),
        ("FreeCell", '{"deal": 100}', "tableau piles"),
        ("FreeCell", '{"tableau": [["KS"],]}', "not valid JSON"),
        ("FreeCell", "Shopping list", "no cards"),
        (
            Variant.of("EightOff", columns=7),
            in_rows(" ".join)(Position.deal(Variant.of("EightOff", columns=7), 1)),
            "could be several boards; begin each column with ':'",
        ),
    ],
)
def test_a_board_in_doubt_is_refused_with_the_cause(game, text, message):
    with pytest.raises(ValueError, match=message):
        Position.parse(game, text)
