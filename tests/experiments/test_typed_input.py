"""Deals and moves as they are given to the command."""

import pytest
from solitaire_experiments.deal_text import parse_deals
from support import DATA


@pytest.mark.parametrize(
    ("text", "number", "listed"),
    [
        ("1-2,500", "1-2500", "1-2, 500"),
        ("1-100,617", "1-100617", "1-100, 617"),
        ("11,982", "11982", "11, 982"),
        ("1,200-300,400", "1200-300400", "1, 200-300, 400"),
        ("1-5,7-9,100", "1-5, 7-9100", "1-5, 7-9, 100"),
    ],
)
def test_a_comma_that_could_mark_thousands_is_refused_with_both_spellings(text, number, listed):
    with pytest.raises(ValueError, match=f'"{number}".*"{listed}"'):
        parse_deals(text)
    assert parse_deals(number) != parse_deals(listed)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("1-100, 500", 101),
        ("1-1000,500", 1001),
        ("1,2,30", 3),
        ("5,1000", 2),
        ("1\u20131_500", 1500),
        ("1-100,201-368", 268),
    ],
)
def test_other_commas_separate(text, count):
    assert len(parse_deals(text)) == count


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1-32,000", 'write "1-32000"'),
        ("1,000-2,000,000", 'write "1000-2000000"'),
        ("1-32, 000", "deals must be"),
        ("1-2.500", "deals must be"),
        ("1-2 500", "deals must be"),
        ("1-100,", "in quotes"),
        ("5-1, 500", "is empty"),
        ("1-8000000000, 9", "may hold 10,000,000"),
        ("1-9000000000", "from 1 to 8589934591"),
        ("x" * 100, r"not 'x+\.\.\.x+'$"),
    ],
)
def test_refused_deals(text, message):
    with pytest.raises(ValueError, match=message):
        parse_deals(text)


def test_replay_notes_moves_after_the_win(solitaire):
    board, moves = (DATA / "inputs" / f"after-win.{kind}" for kind in ("txt", "moves"))
    status, output, _ = solitaire(
        "replay FreeCell-v0 --dialect catalogue --board", board, "--moves", moves
    )
    assert status == 0
    assert "won at move 1, with 1 more left over" in output
