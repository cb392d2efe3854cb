"""The text tasks, and what replies to them earn."""

import hashlib
import json
import random
import re
from collections import Counter
from functools import cache

import gymnasium as gym
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from solitaire_env import DEALS, Position, TextWrapper, score_reply, solve, text_tasks
from solitaire_env.tasks import puzzles
from solitaire_env.tasks.scoring import start_of

frozen = cache(text_tasks)
DIGESTS = {
    ("win", "test"): "c241405913db36da",
    ("win", "validation"): "6a9232331e46fd06",
    ("fork", "test"): "a495ec4020073897",
    ("fork", "validation"): "ccd15276a56d4478",
}


def moves_of(task):
    return task["solution"].removeprefix("<answer>").removesuffix("</answer>").split()


def outcome(task, moves):
    return tuple(vars(score_reply(task, f"<answer>{' '.join(moves)}</answer>")).values())


def named_moves(task):
    return re.search(r"Of the moves (\w+) \(.*\) and (\w+) \(", task["prompt"]).groups()


@pytest.mark.parametrize(("kind", "split"), DIGESTS)
def test_the_frozen_tasks_change_only_with_their_version(kind, split):
    tasks = frozen(kind, split)
    text = json.dumps(tasks)
    assert json.loads(text) == tasks
    sizes = dict.fromkeys(range(1, 7), 100) if kind == "win" else {1: 200, 2: 200}
    assert Counter(task["rung"] for task in tasks) == sizes
    assert len({task["id"] for task in tasks}) == len(tasks)
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == DIGESTS[kind, split]


@pytest.mark.parametrize("kind", ["win", "fork"])
def test_no_frozen_position_comes_twice(kind):
    both = [*puzzles.frozen(kind, "test"), *puzzles.frozen(kind, "validation")]
    assert len({puzzle.start.canonical() for puzzle in both}) == len(both)


@pytest.mark.parametrize(("kind", "split"), DIGESTS)
def test_the_solution_earns_one_and_an_echo_nothing(kind, split):
    for task in frozen(kind, split)[::35]:
        assert outcome(task, moves_of(task)) == (True, 1, "played", len(moves_of(task)))
        for reply in (task["prompt"], "", None):
            assert tuple(vars(score_reply(task, reply)).values()) == (False, 0, "unreadable", 0)


def test_each_rung_is_its_game_as_the_wrapper_shows_it():
    small = [(4, 1, 9), (4, 1, 8), (5, 1, 7), (5, 2, 5)]
    games = [gym.make("HalfCell-v0", columns=a, cells=b, head_start=c) for a, b, c in small]
    games += [gym.make("EightOff-v0"), gym.make("HalfCell-v0")]
    for game, task in zip(games, frozen("win", "validation")[:6], strict=True):
        assert task["deal"] in DEALS["validation"]
        assert TextWrapper(game, 1).reset(options={"deal": task["deal"]})[0] == task["prompt"]


def planless_play_wins(position, rng):
    home = position.variant.piles
    for _ in range(200):
        if actions := position.legal_actions():
            homeward = [action for action in actions if action % (home + 1) == home]
            position = position.play(rng.choice(homeward or actions))
    return position.is_won


def test_the_smallest_tasks_need_a_plan_though_most_such_deals_do_not():
    rng, starts = random.Random(0), list(map(start_of, frozen("win", "validation")[:300:6]))
    deals = [Position.deal(starts[0].variant, n, head_start=9) for n in DEALS["validation"][:50]]
    assert sum(planless_play_wins(start, rng) for start in starts) <= 2
    assert sum(planless_play_wins(start, rng) for start in deals) >= 20


def test_a_reward_follows_the_length_of_a_win_or_the_cards_sent_home():
    task = frozen("win", "validation")[0]
    win = moves_of(task)
    n = len(win)
    longer = [*win[:-1], win[-1][0] + "a", "ah"]  # The last card goes by way of the cell.
    assert outcome(task, longer) == (True, 0.5 + 0.5 * (n / (n + 1)), "played", n + 1)
    assert outcome(task, win + win) == (True, 0.75, "played", n)
    assert outcome(task, win[:-1]) == (False, 0.25 * 15 / 16, "played", n - 1)
    assert outcome(task, [*win[:-1], "11", win[-1]]) == (False, 0.25 * 15 / 16, "illegal", n - 1)
    known = task | {"solution": " ".join(longer)}
    assert outcome(known, win)[:2] == (True, 1)


@given(st.text() | st.lists(st.text("12345abh", min_size=2, max_size=2)).map(" ".join))
@settings(max_examples=30)
def test_any_text_is_scored(reply):
    for kind in ("win", "fork"):
        score = score_reply(task := frozen(kind, "validation")[0], reply)
        assert 0 <= score.reward <= (1 if score.solved else 0.25)
        assert score_reply(task, reply) == score


def test_a_forks_answer_is_one_of_its_two_moves():
    for task in frozen("fork", "validation")[:8]:
        start, right, wrong = start_of(task), *moves_of(task), task["losing_move"]
        assert set(named_moves(task)) == {right, wrong}
        after = [start.play(start.parse_move(move)) for move in (right, wrong)]
        assert [solve(position).verdict for position in after] == ["winnable", "lost"]
        assert outcome(task, [start.describe(start.parse_move(right))]) == (True, 1, "played", 1)
        assert outcome(task, [wrong]) == (False, 0, "played", 1)
        for hedge in ([right, wrong], [wrong, right], ["11"]):
            assert outcome(task, hedge) == (False, 0, "illegal", 0)


@pytest.mark.parametrize("split", ["test", "validation"])
def test_a_forks_answer_is_first_as_often_as_second(split):
    places = Counter(
        (task["rung"], task["game"], named_moves(task).index(task["losing_move"]))
        for task in frozen("fork", split)
    )
    assert list(places.values()) == [50] * 8


@pytest.mark.parametrize(("kind", "rungs"), [("win", [1, 2, 3, 4, 5, 6]), ("fork", [1, 2])])
def test_train_makes_as_many_as_are_asked_for(kind, rungs):
    tasks = text_tasks(kind, "train", count=len(rungs), seed=1)
    assert [task["rung"] for task in tasks] == rungs
    assert all(task["deal"] in DEALS["train"] for task in tasks)
    assert all(score_reply(task, task["solution"]).reward == 1 for task in tasks)
    assert text_tasks(kind, "train", count=1, seed=1) == tasks[:1]
    assert text_tasks(kind, "train", count=1, seed=2) != tasks[:1]


def test_train_passes_over_a_frozen_position_in_any_order_of_its_piles(monkeypatch):
    (first,) = text_tasks("win", "train", count=1)
    twin = puzzles.Puzzle(puzzles.RUNGS["win"][0], 1, start_of(first).canonical(), [])
    assert twin.start != start_of(first)
    monkeypatch.setattr(puzzles, "frozen", lambda kind, split: [twin] * (split == "validation"))
    assert text_tasks("win", "train", count=1)[0]["deal"] != first["deal"]


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (("wins", "test"), {}, "kind must be one of 'win', 'fork'"),
        (("win", "dev"), {}, "split must be one of"),
        (("win", "train"), {}, "count must be an integer"),
        (("win", "train"), {"count": 10**7}, "to 1000000"),
        (("win", "test"), {"count": 5}, "frozen"),
        (("fork", "validation"), {"seed": 1}, "frozen"),
    ],
)
def test_bad_arguments_are_refused(arguments, keywords, message):
    with pytest.raises(ValueError, match=message):
        text_tasks(*arguments, **keywords)


def test_what_is_no_task_or_no_reply_is_refused():
    task = frozen("win", "validation")[0]
    with pytest.raises(ValueError, match="upgrade"):
        score_reply(task | {"format_version": 2}, "")
    with pytest.raises(ValueError, match="no format_version"):
        score_reply(task["prompt"], "")
    with pytest.raises(ValueError, match="not list: pass its content"):
        score_reply(task, [{"role": "assistant", "content": task["solution"]}])


def test_a_task_that_lost_a_key_is_refused_and_an_empty_one_may_come_back_as_nan():
    task = text_tasks("win", "validation")[0]
    assert score_reply(task | {"losing_move": float("nan")}, task["solution"]).reward == 1
    with pytest.raises(ValueError, match="lacks 'board'"):
        score_reply({key: task[key] for key in task if key != "board"}, "")
