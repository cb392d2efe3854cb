"""Positions as `deals`."""

import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from solitaire_env import Position, action_labels, observe

DEALT = [Position.deal("HalfCell", deal, head_start=deal) for deal in (1, 5, 9)]
STARTS = [position.play(position.legal_actions()[0]) for position in DEALT]
RECORDED = [1, 0, 1, 1, 1, 0, 2, 2, 2, 2, 1, 1]  # the starts that seed 0 draws


def starts_of(env):
    env.reset(seed=0)
    return [env.reset() and env.unwrapped.position for _ in range(30)]


@pytest.mark.parametrize("kind", [list, tuple, set, np.array])
def test_they_outlast_a_pickle_and_a_spec(kind):
    env = gym.make("HalfCell-v0", deals=kind(STARTS))
    drawn = starts_of(env)
    assert set(drawn) == set(STARTS)
    assert env.reset()[1]["deal"] == 0
    assert starts_of(pickle.loads(pickle.dumps(env))) == drawn
    assert set(starts_of(gym.make(EnvSpec.from_json(env.spec.to_json())))) == set(STARTS)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_they_outlast_an_autoreset(mode):
    envs = gym.make_vec("HalfCell-v0", 30, autoreset_mode=mode, max_episode_steps=1)
    envs.reset(seed=0)
    envs.configure(deals=iter(STARTS))
    envs = pickle.loads(pickle.dumps(envs))
    for _ in range(4):
        infos = envs.step(envs.action_masks().argmax(axis=1))[4]
    assert set(envs.positions) == set(STARTS)
    assert not infos["deal"].any()
    envs.configure(deals=[7], head_start=2)
    envs.reset()
    assert set(envs.positions) == {Position.deal("HalfCell", 7, head_start=2)}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"deals": [*STARTS, Position.deal("EightOff", 1)]}, "under other rules"),
        ({"deals": [*STARTS, 4]}, "expected a Position, not int"),
        ({"deals": [4, *STARTS]}, "a deal number must be an integer"),
        ({"deals": STARTS[0]}, "a range or a sequence"),
        ({"deals": []}, "deals is empty"),
        ({"deals": STARTS, "head_start": 3}, "set head_start to 0"),
    ],
)
def test_bad_starts_change_nothing(keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make("HalfCell-v0", **keywords)
    env = gym.make("HalfCell-v0", deals=[617]).unwrapped
    with pytest.raises(ValueError, match=message):
        env.configure(**keywords)
    assert set(starts_of(env)) == {Position.deal("HalfCell", 617)}


def test_a_head_start_is_refused_later_too():
    with pytest.raises(ValueError, match="set head_start to 0"):
        gym.make("HalfCell-v0", deals=STARTS).unwrapped.configure(head_start=1)


def test_action_labels_takes_boards():
    positions = [Position.deal("EightOff", deal) for deal in (464, 465)]
    boards, expected = observe(positions, "board")[0], action_labels(positions)
    assert {*np.unique(expected)} == {-1, 0, 1}
    assert np.array_equal(action_labels(boards[None], game="EightOff"), expected[None])
    assert np.array_equal(action_labels(boards[0].tolist(), game="EightOff"), expected[0])
    with pytest.raises(ValueError, match="axis of 160 numbers"):
        action_labels(boards, game="HalfCell")


def indices_of(env, count):
    return [env.reset(seed=None if turn else 0)[1]["start_index"] for turn in range(count)]


def test_the_index_names_the_start_for_the_whole_episode():
    env = gym.make("HalfCell-v0", deals=STARTS).unwrapped
    for seed in range(9):
        index = env.reset(seed=seed)[1]["start_index"]
        assert (env.position, type(index)) == (STARTS[index], int)
        assert env.step(env.action_masks().argmax())[4]["start_index"] == index
    env.configure(deals=[617])
    assert pickle.loads(pickle.dumps(env)).step(0)[4]["start_index"] == index
    assert "start_index" not in env.reset()[1]
    env.configure(deals=STARTS)
    assert "start_index" not in env.reset(options={"position": DEALT[0]})[1]


def test_without_weights_a_seed_draws_what_it_always_has():
    assert indices_of(gym.make("HalfCell-v0", deals=STARTS), 12) == RECORDED


@pytest.mark.parametrize("scale", [1, 1e-320, 5e307])
def test_weights_set_how_often_each_is_drawn(scale):
    envs = gym.make_vec("HalfCell-v0", 20_000, deals=STARTS * 2, observation="board")
    weights = np.array([0, 1, 0, 3, 2, 0.0])
    envs.configure(weights=weights * scale)
    counts = np.bincount(envs.reset(seed=0)[1]["start_index"], minlength=6)
    assert counts == pytest.approx(20_000 * weights / 6, rel=0.05)


def test_weights_last_until_a_new_list():
    env, weights = gym.make("HalfCell-v0").unwrapped, np.array([0.0, 0, 1])
    env.configure(deals=STARTS, weights=weights)
    weights[:] = 1, 0, 0  # The environment has its own copy.
    env.configure(head_start=0)
    assert set(indices_of(pickle.loads(pickle.dumps(env)), 20)) == {2}
    env.configure(deals=STARTS)
    assert indices_of(env, 12) == RECORDED


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weights": [1, 1]}, "must be 3 numbers"),
        ({"weights": np.ones((3, 1))}, "must be 3 numbers"),
        ({"weights": ["1", "2", "3"]}, "must be 3 numbers"),
        ({"weights": {0: 1, 1: 1, 2: 1}}, "a list or an array"),
        ({"weights": 1}, "must be a list"),
        ({"weights": itertools.count()}, "the limit"),
        ({"weights": [1, -1, 1]}, r"weights\[1\] is -1"),
        ({"weights": [1, 1, np.nan]}, r"weights\[2\] is nan"),
        ({"weights": [np.inf, 1, 1]}, r"weights\[0\] is inf"),
        ({"weights": [0, 0, 0]}, "all 0"),
        ({"weights": [1, 1, 1], "deals": STARTS[:2]}, "must be 2 numbers"),
        ({"weights": [1, 1, 1], "deals": [1, 2, 3]}, "need deals to list positions"),
    ],
)
def test_bad_weights_change_nothing(changes, message):
    env = gym.make("HalfCell-v0", deals=STARTS).unwrapped
    env.configure(weights=[False, False, True])
    with pytest.raises(ValueError, match=message):
        env.configure(**changes)
    assert set(indices_of(env, 9)) == {2}


def index_fields(infos):
    own = {key: infos[key].tolist() for key in ("start_index", "_start_index") if key in infos}
    return own | {"final": index_fields(infos["final_info"])} if "final_info" in infos else own


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_batch_gives_the_indices_of_single_games_side_by_side(mode):
    keywords = {"num_envs": 4, "on_illegal": "terminate", "max_episode_steps": 3}
    native = gym.make_vec("HalfCell-v0", autoreset_mode=mode, **keywords)
    sync = {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}}
    singles, rng, seen = (
        gym.make_vec("HalfCell-v0", **sync, **keywords),
        np.random.default_rng(0),
        [],
    )
    native.reset(seed=0), singles.reset(seed=0)
    for changes in ({"deals": STARTS}, {"weights": [1, 0, 5]}, {"deals": [617]}):
        native.configure(**changes), singles.call("configure", **changes)
        for _ in range(12):
            actions = native.action_masks().argmax(axis=1) * (rng.random(4) < 0.7)
            native = pickle.loads(pickle.dumps(native))
            seen.append(index_fields(native.step(actions)[4]))
            assert seen[-1] == index_fields(singles.step(actions)[4])
    assert {sum(fields.get("_start_index", [])) for fields in seen} > {0, 4}
