import copy
import pickle
import signal
import tracemalloc
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from support import HELPS, random_actions

from solitaire_env import (
    OracleWrapper,
    Position,
    Variant,
    VectorOracleWrapper,
    action_labels,
    solve,
)
from solitaire_env.solver import oracle as labelling

LABELS = {"winnable": 1, "lost": -1, "unknown": 0}
CARDS = {"observation": "cards", "actions": "cards"}


@pytest.mark.parametrize("keywords", [{}, HELPS, {"supermoves": False}], ids=str)
@pytest.mark.parametrize("game", ["EightOff-v0", "HalfCell-v0"])
def test_each_step_has_the_solvers_verdict(game, keywords):
    env = OracleWrapper(gym.make(game, 30, deals="validation", **keywords))
    rng, found = np.random.default_rng(0), []
    _, info = env.reset(seed=0)
    for step in range(400):
        assert info["winnable"] == LABELS[solve(env.unwrapped.position).verdict]
        found.append(info["winnable"])
        action = random_actions(info["action_mask"], rng) if step % 9 else 0  # 0 is illegal.
        *_, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            _, info = env.reset()
    assert set(found) == {1, -1}
    assert type(found[0]) is np.int8
    assert "action_labels" not in info


def test_labels_speak_of_the_game_and_not_of_the_helps():
    env = OracleWrapper(gym.make("HalfCell-v0", **HELPS), label_actions=True)
    _, info = env.reset(seed=0)
    rng, masked_wins = np.random.default_rng(0), 0
    while info["action_mask"].any():
        expected = action_labels([env.unwrapped.position])[0]
        np.testing.assert_array_equal(info["action_labels"], expected)
        masked_wins += (expected > info["action_mask"]).sum()
        *_, info = env.step(random_actions(info["action_mask"], rng))
    assert masked_wins


def test_labels_follow_the_card_actions():
    start = Position.deal(Variant.of("HalfCell", cells=2), 2)
    env = OracleWrapper(gym.make("HalfCell-v0", cells=2, deals=[start], **CARDS), True)
    rng, found = np.random.default_rng(0), set()
    _, info = env.reset(seed=0)
    for _ in range(12):
        expected = np.zeros(260)
        for action in np.flatnonzero(info["action_mask"]):
            twin = copy.deepcopy(env.unwrapped)
            twin.step(action)
            expected[action] = LABELS[solve(twin.position).verdict]
        np.testing.assert_array_equal(info["action_labels"], expected)
        found |= set(expected)
        *_, info = env.step(random_actions(expected == 1, rng))
    assert found == {-1, 0, 1}


def test_end_when_lost_ends_at_the_move_that_loses():
    env = OracleWrapper(gym.make("HalfCell-v0"), label_actions=True, end_when_lost=True)
    _, info = env.reset(options={"deal": 32_001})
    rng = np.random.default_rng(0)
    while not (losing := info["action_labels"] == -1).any():
        *_, terminated, _, info = env.step(random_actions(info["action_labels"], rng))
        assert not terminated
    *_, terminated, truncated, info = env.step(losing.argmax())
    assert (terminated, truncated, info["winnable"]) == (True, False, -1)
    assert terminated is True
    with pytest.raises(ResetNeeded):
        env.step(0)
    assert env.reset(options={"deal": 11982})[1]["winnable"] == -1
    assert env.step(0)[2]


def test_an_undecided_game_goes_on():
    env = OracleWrapper(gym.make("HalfCell-v0"), end_when_lost=True, max_states=10)
    _, info = env.reset(options={"deal": 11982})
    *_, terminated, _, after = env.step(info["action_mask"].argmax())
    assert (info["winnable"], after["winnable"], terminated) == (0, 0, False)


def test_the_vector_wrapper_ends_only_proven_losses_and_only_after_a_step():
    def endings(**limit):
        envs = gym.make_vec("HalfCell-v0", 1, deals=[11982])
        envs = VectorOracleWrapper(envs, end_when_lost=True, **limit)
        envs.reset(seed=0)
        return [envs.step([0])[2][0] for _ in range(3)]

    assert endings() == [True, False, True]  # The second step deals anew.
    assert endings(max_states=10) == [False] * 3


def test_a_reset_behind_the_wrappers_back_misleads_no_label():
    env = OracleWrapper(gym.make("EightOff-v0"))
    assert env.reset(options={"deal": 465})[1]["winnable"] == -1
    env.unwrapped.reset(options={"deal": 464})
    assert env.step(0)[-1]["winnable"] == 1


def test_the_spec_rebuilds_it_and_the_checkers_pass():
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    env = OracleWrapper(gym.make("EightOff-v0"), True, np.True_, max_states=np.int64(5000))
    again = gym.make(type(env.spec).from_json(env.spec.to_json()))
    assert isinstance(again, OracleWrapper)
    assert again.spec == env.spec
    assert again.spec.additional_wrappers[0].kwargs == {
        "label_actions": True,
        "end_when_lost": True,
        "max_states": 5000,
    }
    with pytest.warns(UserWarning, match="unwrapped"):
        check_env(env, skip_render_check=True)
    check_for_sb3(env)


def test_masked_ppo_trains_under_it():
    from sb3_contrib import MaskablePPO

    labels = []

    def note(names, _):
        labels.append((names["infos"][0]["winnable"], names["dones"][0]))
        return True

    env = OracleWrapper(gym.make("HalfCell-v0"), end_when_lost=True)
    MaskablePPO("MlpPolicy", env, n_steps=128, n_epochs=1, seed=0).learn(128, note)
    assert set(labels) == {(1, False), (-1, True)}


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("is_vector", [False, True])
def test_a_copy_plays_on_alone(duplicate, is_vector):
    if is_vector:
        env = VectorOracleWrapper(gym.make_vec("HalfCell-v0", 3), True, True)
    else:
        env = OracleWrapper(gym.make("HalfCell-v0"), True)
    _, info = env.reset(seed=0)
    twin, rng = duplicate(env), np.random.default_rng(0)
    for _ in range(30 if is_vector else 4):
        actions = random_actions(info["action_mask"], rng)
        expected = twin.step(actions)
        *_, info = step = env.step(actions)
        assert data_equivalence(step, expected)


def same(found, expected):
    """Equal, in values and in which games have them, whatever the types of the arrays."""
    if isinstance(expected, dict):
        return found.keys() == expected.keys() and all(same(found[k], expected[k]) for k in found)
    if isinstance(expected, tuple | list) or getattr(expected, "dtype", None) == np.dtype(object):
        return all(same(*pair) for pair in zip(found, expected, strict=True))
    return np.array_equal(found, expected)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ({"end_when_lost": True}, {"on_illegal": "raise"}),
        ({"label_actions": True}, {"mask_keys": ("obs", "mask"), **HELPS}),
        ({"label_actions": True, "end_when_lost": True}, CARDS),
    ],
    ids=["ending", "labelling", "cards"],
)
def test_the_vector_wrapper_equals_single_ones_side_by_side(mode, options, keywords):
    keywords = {"max_episode_steps": 9, "head_start": 5, "cells": 1, **keywords}
    native = gym.make_vec("HalfCell-v0", 6, autoreset_mode=mode, **keywords)
    envs = VectorOracleWrapper(native, **options)
    singles = SyncVectorEnv(
        [lambda: OracleWrapper(gym.make("HalfCell-v0", **keywords), **options)] * 6,
        autoreset_mode=mode,
    )
    rng, endings = np.random.default_rng(0), set()
    *_, infos = found = envs.reset(seed=0)
    assert same(found, singles.reset(seed=0))
    masks = infos["action_mask"]
    for _ in range(120):
        actions = random_actions(masks, rng)
        _, _, terminated, truncated, infos = found = envs.step(actions)
        assert same(found, singles.step(actions))
        ended = terminated | truncated
        labels = infos.get("final_info", infos)["winnable"]
        endings |= set(zip(terminated[ended], labels[ended], strict=True))
        if mode is AutoresetMode.DISABLED and ended.any():
            with pytest.raises(ResetNeeded):
                envs.step(actions)
            found = envs.reset(options={"reset_mask": ended})
            assert same(found, singles.reset(options={"reset_mask": ended}))
        masks = native.action_masks()
    assert {(True, -1), (False, 1)} <= endings
    assert ((False, -1) in endings) != ("end_when_lost" in options)
    assert envs.metadata["autoreset_mode"] is native.autoreset_mode is mode


def test_wrappers_inside_the_vector_wrapper_keep_working():
    native = gym.make_vec("HalfCell-v0", 2, max_episode_steps=1, autoreset_mode="SameStep")
    envs = VectorOracleWrapper(gym.wrappers.vector.RecordEpisodeStatistics(native))
    envs.reset(options={"deal": [1, 11982]})
    *_, infos = envs.step([0, 0])
    assert infos["episode"]["l"].tolist() == [1, 1]
    assert infos["final_info"]["winnable"].tolist() == [1, -1]
    with pytest.raises(ValueError, match="actions must have shape"):
        envs.step([0])
    assert "final_obs" in envs.step([0, 0])[-1]


def test_memory_stays_bounded(monkeypatch):
    monkeypatch.setattr(labelling, "_SMALL_TABLES", 4096)
    env = OracleWrapper(gym.make("FreeCell-v0", cells=1), max_states=3000)
    env.reset(seed=0)
    tracemalloc.start()
    lost = sum(env.reset()[1]["winnable"] == -1 for _ in range(500))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lost > 300
    assert peak < 2_000_000


def test_ctrl_c_in_a_search_misleads_no_later_label(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    env = OracleWrapper(gym.make("FreeCell-v0"))
    env.reset(options={"deal": 1})
    with monkeypatch.context() as patch:
        patch.setattr(labelling.Search, "_grow", interrupt)
        with pytest.raises(KeyboardInterrupt):
            env.reset(options={"deal": 11982})
    assert env.step(0)[-1]["winnable"] == -1
    assert env.reset(options={"position": Position.deal("FreeCell", 2)})[1]["winnable"] == 1


@pytest.mark.parametrize(
    ("wrapper", "make", "name"),
    [
        (OracleWrapper, lambda: gym.make("CartPole-v1"), "CartPoleEnv"),
        (OracleWrapper, lambda: gym.make_vec("EightOff-v0"), "SolitaireVectorEnv"),
        (OracleWrapper, lambda: "EightOff-v0", "str"),
        (VectorOracleWrapper, lambda: gym.make("EightOff-v0"), "SolitaireEnv"),
        (VectorOracleWrapper, lambda: gym.make_vec("EightOff-v0", 1, "sync"), "SyncVectorEnv"),
    ],
)
def test_another_kind_of_environment_is_refused(wrapper, make, name):
    with pytest.raises(TypeError, match=f"not {name}: OracleWrapper goes around"):
        wrapper(make())


@pytest.mark.parametrize("bad", [{"label_actions": 1}, {"end_when_lost": "no"}, {"max_states": 0}])
def test_bad_arguments_are_refused(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        OracleWrapper(gym.make("EightOff-v0"), **bad)
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        VectorOracleWrapper(gym.make_vec("EightOff-v0"), **bad)


@pytest.mark.parametrize("end_when_lost", [False, True])
@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
@pytest.mark.parametrize("name", ["NormalizeReward", "DictInfoToList", "RecordEpisodeStatistics"])
def test_a_wrapper_does_the_same_inside_as_outside(monkeypatch, name, mode, end_when_lost):
    monkeypatch.setattr("time.perf_counter", lambda: 0.0)  # Episode statistics hold the time.
    keywords = {"max_episode_steps": 7, "head_start": 6, "cells": 1, "autoreset_mode": mode}
    wrapper = getattr(gym.wrappers.vector, name)
    oracle = partial(VectorOracleWrapper, label_actions=True, end_when_lost=end_when_lost)
    inside = oracle(wrapper(gym.make_vec("HalfCell-v0", 4, **keywords)))
    outside = wrapper(oracle(gym.make_vec("HalfCell-v0", 4, **keywords)))
    assert data_equivalence(inside.reset(seed=0), outside.reset(seed=0))
    rng, rewards = np.random.default_rng(0), 0
    for _ in range(30):
        actions = random_actions(inside.unwrapped.action_masks(), rng)
        step = inside.step(actions)
        assert same(step, outside.step(actions))
        rewards += step[1].sum()
    assert rewards > 0


def test_the_environment_inside_stays_as_it_was():
    games = gym.make_vec("HalfCell-v0", 1, deals=[11982], autoreset_mode="SameStep")
    envs = VectorOracleWrapper(games, end_when_lost=True)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="shape"):
        envs.step([0, 0])
    *_, terminated, _, infos = games.step([0])
    assert (terminated[0], "winnable" in infos) == (False, False)


def test_the_games_go_on_after_ctrl_c_in_the_oracle(monkeypatch):
    games = gym.make_vec("EightOff-v0", 4, autoreset_mode="SameStep", max_episode_steps=1)
    envs, idle = VectorOracleWrapper(games), np.zeros(4, int)
    envs.reset(seed=0)
    with monkeypatch.context() as patch:
        patch.setattr(labelling.Oracle, "label", lambda *_: signal.raise_signal(signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            envs.step(idle)
    assert envs.step(idle)[3].all()


def test_sb3_counts_the_games_that_the_oracle_ends():
    from stable_baselines3.common.env_util import make_vec_env

    envs = make_vec_env(
        partial(gym.make, "HalfCell-v0", deals=[11982]),
        wrapper_class=partial(OracleWrapper, end_when_lost=True),
        monitor_kwargs={"info_keywords": ("winnable",)},
    )
    envs.reset()
    *_, [done], [info] = envs.step([0])
    assert (done, info["episode"]["l"], info["episode"]["winnable"]) == (True, 1, -1)


@pytest.mark.parametrize("name", ["RecordEpisodeStatistics", "Autoreset", "NormalizeReward"])
def test_a_single_wrapper_does_the_same_inside_as_outside(monkeypatch, name):
    monkeypatch.setattr("time.perf_counter", lambda: 0.0)
    make = partial(gym.make, "HalfCell-v0", 7, head_start=4, cells=1)
    wrapper, oracle = getattr(gym.wrappers, name), partial(OracleWrapper, end_when_lost=True)
    inside, outside = oracle(wrapper(make())), wrapper(oracle(make()))
    assert data_equivalence(inside.reset(seed=0), outside.reset(seed=0))
    rng, ended_early = np.random.default_rng(0), 0
    for _ in range(60):
        action = random_actions(inside.unwrapped.action_masks(), rng)
        *_, terminated, truncated, info = step = inside.step(action)
        assert data_equivalence(step, outside.step(action))
        ended_early += terminated and info["action_mask"].any()
        if (terminated or truncated) and name != "Autoreset":
            assert data_equivalence(inside.reset(), outside.reset())
    assert ended_early


def test_an_inner_wrappers_own_info_is_labelled_too():
    class Passing(gym.Wrapper):
        def step(self, _):
            return None, 0.0, False, False, {}

    env = OracleWrapper(Passing(gym.make("HalfCell-v0", deals=[11982])))
    assert env.reset()[1]["winnable"] == env.step(0)[4]["winnable"] == -1
