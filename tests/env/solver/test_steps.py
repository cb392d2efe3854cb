"""The moves that the solver leaves out, checked by brute force on small games."""

import json
from collections import defaultdict
from functools import reduce
from itertools import islice

import numpy as np
import pytest
from support import DATA, wins

from solitaire_env import Position, Variant, solve
from solitaire_env.compiler.decorators import kernel
from solitaire_env.core.board import load
from solitaire_env.core.rules import MAX_MOVES, NO_MOVE, action_of, list_moves
from solitaire_env.game import encoding
from solitaire_env.game.position import stack_codes
from solitaire_env.solver.best_first import Search
from solitaire_env.solver.kernels import steps
from solitaire_env.solver.kernels.search import FOUND, FULL


@kernel
def mark_needed(boards, codes, moves, has_forced, is_needed):
    board = boards[0]
    load(board, codes)
    forced = steps.forced_move(board, True) if has_forced else NO_MOVE
    opened = steps.open_columns(board)
    for move in moves[: list_moves(board, moves, False)]:
        is_kept = steps.is_needed(board, move, opened) if forced == NO_MOVE else move == forced
        is_needed[action_of(board, move)] = is_kept


def needed_actions(position, has_forced=True):
    rules = position.variant
    moves, is_needed = np.empty(MAX_MOVES, np.int16), np.zeros(rules.num_actions, bool)
    mark_needed(
        encoding.new_boards(rules), stack_codes([position])[0], moves, has_forced, is_needed
    )
    return np.flatnonzero(is_needed).tolist()


def settled(position):
    return reduce(Position.play, position.safe_actions(), position).canonical()


def whole_game(rules, deals, head_start):
    """Where each action leads under `auto_play`, from every position within reach."""
    starts = [Position.deal(rules, deal, head_start=head_start) for deal in deals]
    graph, waiting = {}, list(map(settled, starts))
    while waiting:
        if (position := waiting.pop()) not in graph:
            graph[position] = {a: settled(position.play(a)) for a in position.legal_actions()}
            waiting += graph[position].values()
    return graph


def winnable_in(graph):
    parents = defaultdict(list)
    for position, children in graph.items():
        for child in children.values():
            parents[child].append(position)
    found, waiting = set(), [position for position in graph if position.is_won]
    while waiting:
        if (position := waiting.pop()) not in found:
            found.add(position)
            waiting += parents[position]
    return found


@pytest.mark.parametrize(
    ("rules", "deals", "head_start"),
    [
        (Variant(4, 0, "alternate", "any"), range(1, 41), 8),
        (Variant(4, 1, "alternate", "kings"), range(1, 9), 9),
        (Variant(4, 2, "suit", "kings"), range(1, 7), 8),
    ],
    ids=str,
)
def test_the_moves_left_keep_every_win_of_a_whole_game(rules, deals, head_start):
    graph = whole_game(rules, deals, head_start)
    kept = {start: {a: graph[start][a] for a in needed_actions(start)} for start in graph}
    assert winnable_in(kept) == winnable_in(graph)
    assert sum(kept[position] != graph[position] for position in winnable_in(graph)) > 10
    assert len(winnable_in(graph)) < len(graph)


def within_reach(start, actions_of):
    found, waiting = {start.canonical()}, [start]
    while waiting:
        position = waiting.pop()
        children = {position.play(action).canonical() for action in actions_of(position)} - found
        found |= children
        waiting += children
    return found


def is_tidy(position):
    rules = position.variant
    return not any(
        source >= rules.columns > destination and position.columns[destination]
        for source, destination in map(rules.pair, position.legal_actions())
    )


@pytest.mark.parametrize(
    "rules",
    [
        Variant(6, 3, "alternate", "any"),
        Variant(5, 4, "alternate", "any"),
        Variant(6, 4, "alternate", "kings"),
        Variant(6, 4, "suit", "any"),
        Variant(7, 4, "suit", "kings"),
    ],
    ids=str,
)
def test_the_needed_moves_reach_every_tidy_position_of_a_lost_deal(rules):
    starts = (Position.deal(rules, deal) for deal in range(1, 1000))
    left_out = 0
    for start in islice((start for start in starts if solve(start, 700).verdict == "lost"), 10):
        everything = within_reach(start, Position.legal_actions)
        reached = within_reach(start, lambda position: needed_actions(position, has_forced=False))
        assert not any(map(is_tidy, everything - reached))
        left_out += len(everything - reached)
    assert left_out > 20


def is_won_without_shortcuts(position):
    """A beam of unlimited width leaves out only the alternatives to the moves of `auto_play`."""
    outcome = Search(position, 10**6, beam_width=10**6).run()
    assert outcome != FULL
    return outcome == FOUND


@pytest.mark.parametrize(
    ("rules", "deals", "head_start"),
    [
        (Variant(4, 0, "alternate", "any"), 1500, 8),
        (Variant(4, 1, "alternate", "any", supermoves=False), 300, 7),
        (Variant(4, 1, "alternate", "kings"), 1000, 7),
        (Variant(5, 2, "alternate", "kings"), 100, 5),
        (Variant(5, 5, "suit", "kings"), 100, 3),
    ],
    ids=str,
)
def test_verdicts_equal_those_of_a_search_without_shortcuts(rules, deals, head_start):
    starts = [Position.deal(rules, deal, head_start=head_start) for deal in range(1, deals + 1)]
    expected = [is_won_without_shortcuts(start) for start in starts]
    assert [solve(start).verdict == "winnable" for start in starts] == expected
    assert 0.05 < sum(expected) / deals < 0.95


def test_a_win_that_must_lift_a_card_to_let_its_twin_in_is_found():
    """Random endgames almost never need that clause of `_is_worth_lifting`."""
    rows = list(map(json.loads, (DATA / "needs_a_twin.jsonl").read_text().splitlines()))
    assert len(rows) == 20
    for row in rows:
        board = row.pop("board")
        position = Position.parse(Variant.of("FreeCell", **row), board)
        assert wins(position, solve(position).actions), board
