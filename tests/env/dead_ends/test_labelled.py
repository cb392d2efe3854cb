import tracemalloc
from dataclasses import astuple
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import positions

from solitaire_env import (
    Position,
    Variant,
    action_labels,
    card_actions,
    deal_numbers,
    expand,
    labelled_positions,
    observe,
    solve,
)
from solitaire_env.dead_ends.labelled import as_card_actions

SMALL = Variant.of("HalfCell", columns=4, cells=1)
LABELS = {"winnable": 1, "lost": -1}


def positions_of(rules, rows):
    return [Position.from_observation(rules, board) for board in rows.boards]


@pytest.mark.parametrize("game", ["EightOff", "HalfCell"])
def test_rows_follow_the_win_and_agree_with_the_solver(game):
    deals = deal_numbers("hard-train", game)[:2]
    rows = labelled_positions(game, deals, strays=2, shorten=10)
    met, line = positions_of(game, rows), []
    for deal in deals:
        start = Position.deal(game, deal)
        win = solve(start, shorten=10).actions
        passed = accumulate(win, Position.play, initial=start)
        line += zip([deal] * len(win), passed, win, range(len(win), 0, -1), strict=False)
    assert list(zip(rows.deals, met, rows.actions, rows.distances, strict=True))[::3] == line

    solutions = [solve(position, shorten=10) for position in met]
    assert rows.winnable.tolist() == [LABELS[solution.verdict] for solution in solutions]
    assert set(rows.winnable) == {1, -1}
    np.testing.assert_array_equal(rows.action_labels, action_labels(met))
    for row in np.flatnonzero(np.arange(len(rows)) % 3):
        win = solutions[row].actions
        assert (rows.actions[row], rows.distances[row]) == ((win[0], len(win)) if win else (-1, -1))


def test_strays_are_one_to_three_moves_away():
    rows, found = labelled_positions("HalfCell", [32_001], strays=4), set()
    for parent, *strays in rows.boards.reshape(-1, 5, rows.boards.shape[1])[:10]:
        levels = [parent[None]]
        for _ in range(3):
            levels.append(expand("HalfCell", levels[-1]).boards)
        for stray in strays:
            found.add(min(moves for moves in (1, 2, 3) if (levels[moves] == stray).all(1).any()))
    assert found == {1, 2, 3}


@settings(max_examples=25)
@given(positions(), st.booleans())
def test_any_start_under_any_rules_gives_sound_rows(start, is_cramped):
    rules, limit = start.variant, 30 if is_cramped else 500
    rows = labelled_positions(rules, [start], max_states=limit)
    cards = labelled_positions(rules, [start], max_states=limit, actions="cards")
    assert positions_of(rules, rows)[0] == start
    assert not rows.deals.any()
    assert (rows.winnable[rows.distances >= 0] == 1).all()
    known = np.flatnonzero(rows.actions >= 0)
    assert known.tolist() == np.flatnonzero(rows.distances > 0).tolist()
    for each in (rows, cards):
        assert (each.action_labels[known, each.actions[known]] == 1).all()
    met, pairs = positions_of(rules, rows), card_actions(rules, rows.boards)
    for row in known[::5]:
        by_card, by_pair = (
            met[row].play(a) for a in (pairs[row, cards.actions[row]], rows.actions[row])
        )
        assert by_card.canonical() == by_pair.canonical()


def test_a_move_to_a_later_empty_cell_has_its_card_action():
    start = Position.deal("HalfCell", 32_001)
    chosen = np.array([start.parse_move("3a"), start.parse_move("3c"), -1])
    to_a_cell = 5 * (start.columns[2][-1] - 4) + 1
    found = as_card_actions(start.variant, observe([start] * 3, "board")[0], chosen)
    assert found.tolist() == [to_a_cell, to_a_cell, -1]


@pytest.mark.parametrize("max_states", [200, 100_000])
def test_optimal_distances_are_the_shortest_wherever_that_can_be_proven(max_states):
    starts = [Position.deal(SMALL, deal, head_start=7) for deal in range(32_001, 32_013)]
    rows = labelled_positions(SMALL, starts, optimal=True, max_states=max_states)
    proven = 0
    for position, distance in zip(positions_of(SMALL, rows), rows.distances, strict=True):
        shortest = solve(position, max_states, optimal=True)
        if distance > 0 and shortest.lower_bound == len(shortest.actions):
            assert distance == shortest.lower_bound
            proven += 1
    assert proven > 100


def test_a_lost_deal_gives_its_start():
    rows = labelled_positions("EightOff", [465], strays=3)
    assert rows.deals.tolist() == [465] * 4
    assert rows.winnable.tolist() == rows.actions.tolist() == rows.distances.tolist() == [-1] * 4


def test_the_seed_alone_decides_a_deals_rows():
    first, other = (labelled_positions("EightOff", [32_002], seed=seed) for seed in (1, 2))
    both = labelled_positions("EightOff", iter([32_001, 32_002]), seed=1)
    for alone, together in zip(astuple(first), astuple(both), strict=True):
        np.testing.assert_array_equal(alone, together[both.deals == 32_002])
    assert (first.boards != other.boards).any()


def test_progress_shows_where_it_is_asked_for(capsys):
    labelled_positions("EightOff", [465])
    assert not capsys.readouterr().err
    labelled_positions("EightOff", [465], progress=True)
    assert "0/1" in capsys.readouterr().err


def test_a_won_start_is_at_no_distance():
    won = Position.parse("HalfCell", "Foundations: C-K D-K H-K S-K\nFreecells:" + "\n:" * 8)
    rows = labelled_positions("HalfCell", [won], strays=0, actions="cards")
    assert (rows.winnable[0], rows.actions[0], rows.distances.tolist()) == (1, -1, [0])


def test_memory_grows_only_with_the_result():
    starts = [Position.deal("EightOff", deal, head_start=9) for deal in range(32_001, 32_101)]
    labelled_positions("EightOff", starts[:1], actions="cards")
    tracemalloc.start()
    rows = labelled_positions("EightOff", starts, actions="cards")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * sum(array.nbytes for array in vars(rows).values())
    assert rows.boards.flags.writeable  # or PyTorch would warn


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"deals": "train"}, "too many"),
        ({"deals": []}, "empty"),
        ({"strays": -1}, "strays must be"),
        ({"strays": 101}, "strays must be"),
        ({"actions": "card"}, "actions must be"),
        ({"seed": None}, "seed must be"),
        ({"optimal": 1}, "optimal must be"),
        ({"shorten": True}, "shorten must be"),
    ],
)
def test_bad_input(keywords, message):
    with pytest.raises(ValueError, match=message):
        labelled_positions("EightOff", **{"deals": [32_001]} | keywords)
