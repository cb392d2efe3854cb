import copy
import hashlib
import json
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
import reference
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, HELPS, IDS, board, house_rules

from solitaire_env import DEALS, Position, Variant, solve

INFO_KEYS = {"action_mask", "deal", "cards_home", "is_success", "illegal_action"}
TASKS = st.fixed_dictionaries(
    {
        **{name: st.booleans() for name in HELPS},
        "reward": st.sampled_from(["cards", "win"]),
        "on_illegal": st.sampled_from(["ignore", "terminate"]),
        "illegal_reward": st.sampled_from([0.0, -0.25]),
    }
)


def play_beside_the_reference(game, rules, task, deal, head_start, follows_solver, steps=120):
    env = gym.make(game, **rules, **task, head_start=head_start, max_episode_steps=-1).unwrapped
    twin = reference.Game(env.variant, reference.deal(env.variant, deal, head_start), **task)
    observation, info = env.reset(options={"deal": deal})
    rng, terminated = np.random.default_rng(deal), False
    plan, position = {}, env.position
    for action in solve(position, 20_000).actions if follows_solver else ():
        plan[position], position = action, position.play(action)
    for _ in range(max(steps, len(plan) + 1)):
        assert reference.from_position(env.position) == twin.state
        assert np.flatnonzero(info["action_mask"]).tolist() == sorted(twin.allowed)
        np.testing.assert_array_equal(env.action_masks(), info["action_mask"])
        assert Position.from_observation(env.variant, observation) == env.position
        assert info.keys() == INFO_KEYS
        assert (info["deal"], info["cards_home"]) == (deal, sum(twin.state.home))
        assert info["is_success"] == (info["cards_home"] == 52)
        if terminated:
            break
        action = plan.get(env.position)
        if action is None:
            is_wild = not twin.allowed or rng.random() < 0.03
            action = rng.integers(env.action_space.n) if is_wild else rng.choice(list(twin.allowed))
        observation, reward, terminated, truncated, info = env.step(action)
        assert (reward, terminated, info["illegal_action"]) == twin.step(action)
        assert truncated is False
    return info["is_success"]


@pytest.mark.parametrize("game", IDS)
@pytest.mark.parametrize("helps", [{}, HELPS])
def test_every_id_equals_the_reference(game, helps):
    play_beside_the_reference(game, {}, helps, 7, 0, follows_solver=False)
    assert any(play_beside_the_reference(game, {}, helps, deal, 0, True) for deal in range(1, 6))


@given(house_rules(), TASKS, st.integers(1, 2**33 - 1), st.integers(0, 12), st.booleans())
@settings(max_examples=150)
def test_house_rules_helps_and_tasks_equal_the_reference(
    game_rules, task, deal, head_start, solves
):
    game, rules = game_rules
    play_beside_the_reference(f"{game}-v0", rules, task, deal, head_start, solves, steps=60)


def test_no_repeat_stays_exact_in_a_long_episode():
    env = gym.make("HalfCell-v0", cells=8, columns=10, no_repeat=True, max_episode_steps=-1)
    env.reset(options={"deal": 3})
    game, rng = env.unwrapped, np.random.default_rng(0)
    seen = {game.position.canonical()}
    for _ in range(2500):
        after = {a: game.position.play(a).canonical() for a in game.position.legal_actions()}
        allowed = [action for action, position in after.items() if position not in seen]
        assert np.flatnonzero(game.action_masks()).tolist() == allowed
        away = [a for a in allowed if game.variant.pair(a)[1] != game.variant.piles]
        roomy = sorted(away, key=lambda a: (after[a].cells.count(0) < 3, rng.random()))
        env.step(roomy[0])
        seen.add(game.position.canonical())
    assert game.position.cards_home == 0


def test_a_move_that_only_reorders_is_no_repeat_if_cards_then_go_home():
    env = gym.make("HalfCell-v0", auto_play=True, no_repeat=True)
    _, info = env.reset(options={"position": board("HalfCell", ["KC", "KD"])})
    assert info["action_mask"][env.unwrapped.variant.action(0, 5)]


@pytest.mark.parametrize("game", IDS)
@pytest.mark.parametrize("observation", ["features", "board"])
@pytest.mark.parametrize("mask_keys", [None, ("observations", "action_mask")])
def test_both_checkers_pass_with_no_warning(game, observation, mask_keys):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    env = gym.make(game, observation=observation, mask_keys=mask_keys)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped, skip_render_check=observation != "board" or bool(mask_keys))
        check_for_sb3(env)


def playthrough(game, keywords):
    env = gym.make(game, max_episode_steps=150, **keywords)
    observation, info = env.reset(seed=2**63 + 5)
    digest, deals = hashlib.sha256(), [info["deal"]]
    for step in range(600):
        digest.update(observation.astype(observation.dtype.newbyteorder("<")).tobytes())
        digest.update(info["action_mask"].tobytes())
        allowed = np.flatnonzero(info["action_mask"])
        action = allowed[step * 7919 % len(allowed)] if len(allowed) and step % 50 else 0
        observation, reward, terminated, truncated, info = env.step(action)
        digest.update(repr((reward, terminated, truncated, info["cards_home"])).encode())
        if terminated or truncated:
            observation, info = env.reset()
            deals.append(info["deal"])
    return {"deals": deals[:3], "sha256": digest.hexdigest()}


PLAYTHROUGHS = {"defaults": {}, "helps": {**HELPS, "observation": "board", "head_start": 5}}


@pytest.mark.parametrize("game", IDS)
@pytest.mark.parametrize("kind", PLAYTHROUGHS)
def test_v0_plays_as_recorded(game, kind):
    """Never record these again: a change in behaviour needs a new id."""
    recorded = json.loads((DATA / "playthroughs.json").read_text())
    assert playthrough(game, PLAYTHROUGHS[kind]) == recorded[game][kind]


def test_deals_come_from_splitmix64():
    env = gym.make("EightOff-v0", deals=range(1, 2**32 + 1))
    published = [6457827717110365317, 3203168211198807973]  # its first outputs for seed 1234567
    deals = [env.reset(seed=np.int64(1234567))[1]["deal"], env.reset()[1]["deal"]]
    assert deals == [1 + output % 2**32 for output in published]


@pytest.mark.parametrize("deals", [[5, 9, 2**33 - 1], range(30, 0, -10), np.array([4, 6])])
def test_reset_draws_from_all_the_deals(deals):
    env = gym.make("EightOff-v0", deals=deals)
    env.reset(seed=0)
    assert {env.reset()[1]["deal"] for _ in range(60)} == set(deals)


def test_configure_takes_effect_at_the_next_reset():
    env = gym.make("EightOff-v0").unwrapped
    _, info = env.reset(seed=0)
    assert info["deal"] in DEALS["train"]
    env.configure(deals=[617], head_start=3)
    with pytest.raises(ValueError, match="head_start"):
        env.configure(deals=[1], head_start=13)
    assert env.position == Position.deal("EightOff", info["deal"])
    env.reset()
    assert env.position == Position.deal("EightOff", 617, head_start=3)
    _, info = env.reset(options={"position": Position.deal("EightOff", 1)})
    assert (info["deal"], info["cards_home"]) == (0, 0)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_twin_plays_on_identically_and_independently(clone):
    def play(env, steps):
        results = []
        for _ in range(steps):
            results.append(env.step(int(env.unwrapped.action_masks().argmax())))
            if results[-1][2] or results[-1][3]:
                results.append(env.reset())
        return results

    env = gym.make("HalfCell-v0", **HELPS)
    env.reset(seed=1)
    play(env, 5)
    twin = clone(env)
    assert data_equivalence(play(env, 200), play(twin, 200), exact=True)


def test_a_deal_with_no_move_ends_at_its_first_step():
    env = gym.make("ForeCell-v0", on_illegal="raise", illegal_reward=-1)
    env.reset(options={"deal": 1})
    _, reward, terminated, _, info = env.step(5)
    assert (reward, terminated, info["illegal_action"]) == (0, True, False)
    with pytest.raises(ResetNeeded, match="has ended"):
        env.step(5)


def test_the_step_limit_is_1000_and_no_reward_can_be_farmed():
    env = gym.make("HalfCell-v0")
    env.reset(options={"position": board("HalfCell", ["KC QC"])})
    there, back = (env.unwrapped.variant.action(*pair) for pair in ((0, 1), (1, 0)))
    steps = [env.step(action) for action in [there, back] * 500]
    assert [step[3] for step in steps].index(True) == 999
    assert sum(step[1] for step in steps) == 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"auto_paly": True}, "'auto_paly'.*did you mean 'auto_play'.*allowed: columns"),
        ({"columns": 11}, "columns must be an integer from 4 to 10, not 11"),
        ({"cells": 2.0}, "cells must be an integer from 0 to 8, not 2.0"),
        ({"build": "colour"}, "'suit', 'alternate', not 'colour'"),
        ({"supermoves": "no"}, "True or False, not 'no'"),
        ({"deals": []}, "deals is empty"),
        ({"deals": range(5, 5)}, "deals is empty"),
        ({"deals": range(3)}, "not 0"),
        ({"deals": 617}, "a range or a sequence.*not 617"),
        ({"deals": "tests"}, "'test', 'validation', 'train', .*not 'tests'"),
        ({"observation": "pixels"}, "not 'pixels'"),
        ({"mask_keys": ("a", "a")}, "two different names"),
        ({"illegal_reward": float("nan")}, "finite number, not nan"),
    ],
)
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_bad_keywords(make, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make("HalfCell-v0", **keywords)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        *(
            (lambda env, action=action: env.step(action), "integer from 0 to 271, not")
            for action in (272, -1, 1.0, "3", None, True, 2**70, np.array([1, 2]))
        ),
        (lambda env: env.step(0), "illegal.*onto itself.*the mask allows"),
        (lambda env: env.reset(seed=1, options={"dael": 1}), "did you mean 'deal'"),
        (lambda env: env.reset(seed=1, options={"deal": 0}), "from 1 to"),
        (lambda env: env.reset(seed=-1), "seed"),
        (lambda env: env.reset(options={"position": "text"}), "expected a Position"),
        (lambda env: env.reset(options={"position": Position.deal("HalfCell", 1)}), "other rules"),
        (lambda env: env.reset(options={"deal": 1, "position": env.position}), "not both"),
    ],
)
def test_a_refused_call_changes_nothing(call, message):
    env = gym.make("EightOff-v0", on_illegal="raise", **HELPS).unwrapped
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(ValueError, match=message):
        call(env)
    action = int(env.action_masks().argmax())
    assert data_equivalence((env.step(action), env.reset()), (twin.step(action), twin.reset()))


def test_nothing_works_before_reset():
    env = gym.make("EightOff-v0", render_mode="ansi").unwrapped
    for call in (lambda: env.step(0), env.action_masks, env.render, lambda: env.position):
        with pytest.raises(ResetNeeded, match="call reset"):
            call()
    assert env.variant == Variant.of("EightOn")


def test_a_refused_first_reset_does_no_harm():
    env = gym.make("EightOff-v0")
    with pytest.raises(ValueError, match="not 0"):
        env.reset(options={"deal": 0})
    env.reset(seed=0)
    assert [env.step(0)[4]["illegal_action"] for _ in range(2)] == [True, True]
