from itertools import accumulate

import gymnasium as gym
import numpy as np
import pytest
import reference
from hypothesis import given, settings
from solitaire_agents import load_agent
from support import HELPS, positions

from solitaire_env import (
    Position,
    Variant,
    action_labels,
    action_verdicts,
    deal_numbers,
    evaluate,
    expand,
    observe,
    solve,
)
from solitaire_env.solver import oracle as labelling

LABELS = {"winnable": 1, "lost": -1, "unknown": 0}


def plain_labels(position, max_states=1_000_000):
    labels = np.zeros(position.variant.num_actions, np.int8)
    for action, verdict in action_verdicts(position, max_states).items():
        labels[action] = LABELS[verdict]
    return labels


@pytest.mark.parametrize("game", ["EightOff-v0", "HalfCell-v0"])
def test_labels_equal_the_plain_solvers_verdicts(game):
    met = []
    for number, (name, helps) in enumerate(
        [("random", {}), ("random", HELPS), ("greedy", {}), ("greedy", HELPS), ("pretrained", {})]
    ):
        agent = load_agent(name)
        agent = type(agent)(
            name,
            agent.policy_for,
            {**agent.keywords, **dict.fromkeys(HELPS, bool(helps) or name == "pretrained")},
        )
        deals = range(40_001 + 10 * number, 40_006 + 10 * number)
        for episode in evaluate(agent, game, deals, max_episode_steps=45).episodes:
            met += accumulate(
                episode.actions, Position.play, initial=Position.deal(game, episode.deal)
            )
    labels = action_labels(met)
    assert labels.dtype == np.int8
    np.testing.assert_array_equal(labels, [plain_labels(position) for position in met])
    assert len(met) > 1000
    assert ((labels == 1).any(axis=1) & (labels == -1).any(axis=1)).sum() > 20


@pytest.mark.parametrize("supermoves", [True, False])
@pytest.mark.parametrize("build", ["suit", "alternate"])
@pytest.mark.parametrize("empty_column", ["kings", "any"])
def test_labels_equal_brute_force(build, empty_column, supermoves):
    rules, found = Variant(4, 1, build, empty_column, supermoves=supermoves), []
    rng = np.random.default_rng(0)
    for deal in range(1, 7):
        walk = [Position.deal(rules, deal, head_start=9)]
        while len(walk) < 4 and walk[-1].legal_actions():
            walk.append(walk[-1].play(rng.choice(walk[-1].legal_actions())))
        for position, labels in zip(walk, action_labels(walk), strict=True):
            expected = np.zeros(rules.num_actions, np.int8)
            state = reference.from_position(position)
            for action, move in reference.moves(rules, state).items():
                is_won = reference.can_be_won(rules, reference.play(state, *move))
                expected[action] = 1 if is_won else -1
            np.testing.assert_array_equal(labels, expected)
            found += labels.tolist()
    assert {1, -1} <= set(found)


@settings(max_examples=30)
@given(positions())
def test_a_small_limit_gives_no_wrong_label(position):
    labels, plain = action_labels([position], 40)[0], plain_labels(position, 3_000)
    assert (labels * plain >= 0).all()
    assert set(np.flatnonzero(labels)) <= set(position.legal_actions())


@pytest.mark.parametrize(
    ("game", "deal", "limit"), [("SeahavenTowers", 9, 300), ("EightOff", 4, 100)]
)
def test_tables_that_grow_between_searches_give_no_wrong_label(game, deal, limit):
    start = Position.deal(game, deal)
    played = list(accumulate(solve(start).actions[:40], Position.play, initial=start))
    for position, labels in zip(played, action_labels(played, limit), strict=True):
        assert (labels * plain_labels(position, 30_000) >= 0).all()


def test_undecided_is_neither_won_nor_lost():
    lost, hard = Position.deal("FreeCell", 11982), Position.deal("FreeCell", 1941)
    assert not action_labels([lost, hard, lost], max_states=20).any()
    assert set(action_labels([lost])[0, lost.legal_actions()]) == {-1}


def test_a_lost_position_says_nothing_of_an_unrelated_next_one(monkeypatch):
    monkeypatch.setattr(labelling, "_CHUNK", 4)
    starts = [Position.deal("SeahavenTowers", deal) for deal in (21, 22, 68, 21, 23, 23, 68)]
    won = [solve(start).verdict == "winnable" for start in starts]
    assert (action_labels(iter(starts)) == 1).any(axis=1).tolist() == won
    assert won[:3] == [False, True, False]


def test_a_won_position_has_no_labels():
    start = Position.deal("HalfCell", 1, head_start=12)
    labels = action_labels(accumulate(solve(start).actions, Position.play, initial=start))
    assert labels.max(axis=1).tolist() == [1, 1, 1, 1, 0]


START = Position.deal("EightOff", 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((START,), "a list of Position objects, not one Position"),
        ((gym.make("EightOff-v0").reset()[0],), '"board" observations and their game='),
        (([],), "is empty"),
        (([START, str(START)],), "expected a Position, not str"),
        (([START, Position.deal("HalfCell", 1)],), "under other rules"),
        (([START], 0), "max_states must be"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        action_labels(*arguments)


def test_boards_get_labels_of_card_actions(monkeypatch):
    monkeypatch.setattr(labelling, "_CHUNK", 7)
    start = Position.deal("HalfCell", deal_numbers("hard-train", "HalfCell")[0])
    met = list(accumulate(solve(start).actions[:19], Position.play, initial=start))
    boards, masks = observe(met, "board", actions="cards")
    labels = action_labels(boards.reshape(4, 5, -1), game="HalfCell", actions="cards")
    assert labels.shape == (4, 5, 260)
    np.testing.assert_array_equal(labels.reshape(20, -1) != 0, masks)
    children = expand("HalfCell", boards, actions="cards")
    verdicts = [solve(Position.from_observation("HalfCell", b)).verdict for b in children.boards]
    found = labels.reshape(20, -1)[children.parents, children.actions]
    assert found.tolist() == [LABELS[verdict] for verdict in verdicts]
    assert set(found) == {1, -1}
    with pytest.raises(ValueError, match="actions must be one of"):
        action_labels(met, actions="card")
