"""Moves as other programs, people and models write them."""

import shutil
import subprocess
from functools import reduce

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from support import DATA, OUTSIDE_NAMES, board, positions, wins

from solitaire_env import Position, SolitaireEnv, format_moves, parse_moves

DEAL = Position.deal("FreeCell", 100)
RUNS = board("FreeCell", ["JC QC JD TS", "QD KD", "JS QS KS KC"])


def sample(name):
    return (DATA / "inputs" / name).read_text()


MOVES = sample("label.moves").split()[1:]
SPELLINGS = {
    "a label": sample("label.moves"),
    "run together": sample("run-together.moves"),
    "a label with a number": "Game #100: " + " ".join(MOVES),
    "a label with no colon": "Solution " + " ".join(MOVES),
    "a label on the first of a move to a line": "Solution: " + "\n".join(MOVES),
    "figures above": "Deal: 100\nMoves: 86\nDate: 12/11/2024 at 12:34\n" + " ".join(MOVES),
    "numbered": " ".join(f"{n}. {move}" for n, move in enumerate(MOVES, 1)),
    "numbered lines": "\n".join(f"Move {n}: {move}" for n, move in enumerate(MOVES, 1)),
    "arrows": ", ".join(f"{move[0]} -> {move[1:]}" for move in MOVES) + ".",
    "arrows between": " -> ".join(MOVES),
    "numbers in brackets": " ".join(f"({n}) {move}" for n, move in enumerate(MOVES, 1)),
    "a count below": " ".join(MOVES) + "\nTotal moves: 86",
    "a count above": "86 moves\n" + " ".join(MOVES),
    "bullets": "\n".join(f"- {move}" for move in MOVES),
    "numbered from nought": "\n".join(f"{n}: {move}" for n, move in enumerate(MOVES)),
    "a sheet": "step,move\n" + "\n".join(f"{n},{move}" for n, move in enumerate(MOVES, 1)),
    "a fence": "```text\n" + " ".join(MOVES) + "\n```",
    "a list": repr(MOVES),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_solution_in_any_spelling(name):
    plain = parse_moves(DEAL, " ".join(MOVES))
    assert parse_moves(DEAL, SPELLINGS[name]) == plain
    assert wins(DEAL, plain)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Solution: 72 6x 7a\n7b", r"move 2 \(6x\)"),
        ("Answer 72 63 7a\n7b", r"move 1 \(answer\)"),
        ("72 63 7a\nTotal moves: 18", r"move 4 \(total moves: 18\)"),
        ("72637a7x7h", r"move 1 \(72637a7x7h\)"),
        ("72 " + "x" * 99, r"'x+\.\.\.x+' is not a move"),
    ],
)
def test_no_move_is_dropped_with_a_slip(text, message):
    with pytest.raises(ValueError, match=message):
        parse_moves(DEAL, text)


@pytest.mark.parametrize(
    "line",
    [
        "First play 1a then",
        "First play 1 to a then",
        "Start with (1a)!",
        "First play 1a2b then",
        "First play 1a, and then:",
        "Having played 1a, continue: 4d",
        "First play ah then",
        "First play 72 then",
        "Start: 72",
        "Moves: 72",
        "First 72, and then: 4d",
    ],
)
def test_a_line_with_a_move_is_no_title(line):
    with pytest.raises(ValueError, match="move 1 "):
        parse_moves(DEAL, f"{line}\n2b 3c")


@pytest.mark.parametrize(
    "title",
    ["Game 72", "Solved in 72 moves", "Began at 72:00", "Puzzle 99", "This may be the best"],
)
def test_a_figure_in_a_title_is_no_move(title):
    assert parse_moves(DEAL, f"{title}\n2b 3c") == parse_moves(DEAL, "2b 3c")


@pytest.mark.parametrize("name", ["ten-in-cell", "with-boards"])
def test_fc_solves_moves_win_its_board(name):
    start = Position.parse("FreeCell", sample(f"{name}.txt"))
    assert wins(start, parse_moves(start, sample(f"{name}.moves")))


def test_counts_that_fc_solve_left_out_are_found_only_if_they_win():
    start, text = Position.deal("FreeCell", 103), sample("no-counts.moves")
    assert wins(start, parse_moves(start, text))
    with pytest.raises(ValueError, match=r"move 79 .* use -snx"):
        parse_moves(start, text.replace("6h ch", "6h"))


@pytest.mark.filterwarnings("error")
def test_reading_ends_at_a_win():
    start = Position.parse("FreeCell", sample("after-win.txt"))
    assert wins(start, parse_moves(start, sample("after-win.moves"), "catalogue"))


@pytest.mark.skipif(not shutil.which("fc-solve"), reason="fc-solve is not installed")
@pytest.mark.parametrize(
    ("game", "deal"), [("HalfCell", 103), ("EightOff", 2), ("SeahavenTowers", 3)]
)
def test_fc_solves_output_under_its_flags(game, deal, tmp_path):
    def output(flags):
        command = ["fc-solve", "-g", OUTSIDE_NAMES[game], *flags.split(), tmp_path / "board"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    start = Position.deal(game, deal)
    (tmp_path / "board").write_text(str(start))
    actions = parse_moves(start, output("-m -snx"))
    assert wins(start, actions)
    for flags in ("-m", "-sam", "-sam -snx", "-sam -p -t", "-sam -p -snx", "-m -snx -sel -i"):
        assert parse_moves(start, output(flags)) == actions, flags
    for flags in ("-m -sn", "-sam -sn"):
        assert wins(start, parse_moves(start, output(flags))), flags

    moves = output("-m -snx").partition("This")[0].split()[1:]
    passed = [start]
    for move in moves:
        passed.append(reduce(Position.play, parse_moves(passed[-1], move, "fc-solve"), passed[-1]))
    for flags in ("", "-t", "-p", "-p -t"):
        text = output(flags)
        assert [Position.parse(game, each) for each in text.split("=" * 20)[:-1]] == passed, flags
        with pytest.raises(ValueError, match="-m -snx"):
            parse_moves(start, text)


@given(positions())
def test_parse_move_reads_what_format_moves_writes(position):
    for action in position.legal_actions()[::3]:
        assert position.parse_move(format_moves(position, [action])) == action


def test_a_count_must_be_the_actions_own():
    assert RUNS.parse_move("14v3") == RUNS.parse_move("1 to 4") == RUNS.variant.action(0, 3)
    with pytest.raises(ValueError, match="carries 3 of the cards, not 2"):
        RUNS.parse_move("14v2")


@given(positions())
def test_a_move_that_the_mask_prunes_becomes_its_twin(position):
    if position.is_won:
        return
    env = SolitaireEnv(position.variant, prune_symmetric=True)
    mask = env.reset(options={"position": position})[1]["action_mask"]
    assert not mask[0]
    for action in position.legal_actions()[::3]:
        chosen = position.action_for(format_moves(position, [action]), mask)
        after = position.play(action).canonical()
        if after == position.canonical():  # a whole column to an empty one
            assert chosen == 0
        else:
            assert mask[chosen]
            assert position.play(chosen).canonical() == after
            assert chosen == action or not mask[action]


@pytest.mark.parametrize(
    "answer", ["", "I give up", "1a or 2a", "a1", "1h", "9a", "1av2", "x" * 10**5], ids=len
)
def test_an_answer_that_is_no_legal_move_counts_as_illegal(answer):
    env = gym.make("FreeCell-v0")
    _, info = env.reset(options={"deal": 100})
    *_, info = env.step(DEAL.action_for(answer, info["action_mask"]))
    assert info["illegal_action"]
    assert env.unwrapped.position == DEAL


@pytest.mark.parametrize(
    ("text", "mask", "message"),
    [
        (None, np.ones(156), "expected text"),
        ("1a", np.ones((1, 156)), r"shape \(1, 156\)"),
        ("1a", np.arange(156), "156 zeros and ones"),
    ],
)
def test_action_for_refuses_what_is_no_answer_or_no_mask(text, mask, message):
    with pytest.raises(ValueError, match=message):
        DEAL.action_for(text, mask)
