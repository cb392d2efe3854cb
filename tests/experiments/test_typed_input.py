"""Deals and moves as they are given to the command."""

import pytest
from solitaire_experiments.deal_text import parse_deals
from support import DATA


@pytest.mark.parametrize(
    ("text", "deals", "said"),
    [
        ("1-1,500", (1, 500), "2 deals: 1 to 1 and 500. A comma separates deals; if 1,500 is"),
        ("1-100,500", (*range(1, 101), 500), "101 deals: 1 to 100 and 500"),
        ("11,982", (11, 982), "write 11982"),
    ],
)
def test_a_comma_that_could_mark_thousands_is_explained(text, deals, said, capsys):
    assert parse_deals(text) == deals
    assert said in capsys.readouterr().err


@pytest.mark.parametrize("text", ["1-100, 500", "1-1000,500", "1,2,30", "5,1000", "1\u20131_500"])
def test_other_lists_need_no_note(text, capsys):
    assert parse_deals(text)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1-32,000", "write 32000"),
        ("5-1,500", "is empty.*write 1500"),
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
