from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from sb3_contrib import MaskablePPO, RecurrentPPO
from solitaire_agents import CardPolicy, PilePolicy, SolitaireVecEnv, card_network, load_agent
from solitaire_agents.networks.card_network import CardNetwork
from solitaire_agents.networks.pile_network import PileNetwork
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv
from support import positions, random_actions

from solitaire_env import Position, Variant, evaluate, observe
from solitaire_env.rendering.text import draw_text

SHORT = {"deals": range(32_001, 32_011), "max_episode_steps": 20}


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        (MaskablePPO, {"n_steps": 64, "n_epochs": 1}),
        (PPO, {"n_steps": 64, "n_epochs": 1}),
        (A2C, {}),
        (DQN, {"buffer_size": 100, "learning_starts": 32, "exploration_final_eps": 0.5}),
    ],
)
def test_the_stock_route(algorithm, options, tmp_path):
    model = algorithm("MlpPolicy", gym.make("EightOff-v0"), seed=0, **options).learn(64)
    model.save(tmp_path / "model")
    report = evaluate(model, "EightOff-v0", **SHORT)
    assert (report.totals["illegal_actions"] == 0) == (algorithm is MaskablePPO)
    assert evaluate(model, "EightOff-v0", seed=1, **SHORT).episodes != report.episodes
    argmax = [evaluate(model, "EightOff-v0", seed=n, deterministic=True, **SHORT) for n in (0, 1)]
    assert argmax[0].episodes == argmax[1].episodes
    assert (
        evaluate(load_agent(tmp_path / "model"), "EightOff-v0", **SHORT).episodes == report.episodes
    )
    with pytest.raises(ValueError, match="other rules or another observation"):
        evaluate(model, "HalfCell-v0", **SHORT)
    with pytest.raises(ValueError, match="needs observation='features'"):
        evaluate(model, "EightOff-v0", observation="board", **SHORT)


def test_sb3s_own_subprocess_environments():
    keywords = {"on_illegal": "raise"}
    envs = make_vec_env(
        "solitaire_env:HalfCell-v0", 2, env_kwargs=keywords, vec_env_cls=SubprocVecEnv
    )
    envs.env_method("configure", deals=[617])
    MaskablePPO("MlpPolicy", envs, n_steps=32, n_epochs=1).learn(64)
    envs.reset()
    assert envs.get_attr("position") == [Position.deal("HalfCell", 617)] * 2
    envs.close()


def test_a_model_of_dict_observations_works_as_it_is():
    env = gym.make("HalfCell-v0", observation="board", mask_keys=("obs", "mask"))
    report = evaluate(MaskablePPO("MultiInputPolicy", env), "HalfCell-v0", **SHORT)
    assert report.summary["keywords"]["mask_keys"] == ["obs", "mask"]


def test_recurrent_state_is_carried_for_each_game():
    env = gym.make("HalfCell-v0", max_episode_steps=10, on_illegal="terminate")
    model = RecurrentPPO("MlpLstmPolicy", env, seed=0, policy_kwargs={"lstm_hidden_size": 16})
    with torch.no_grad():
        for weights in model.policy.parameters():
            weights.normal_()
        # Moves to cells are legal until a cell is chosen twice, so games differ in length.
        model.policy.action_net.bias.view(12, 13)[:8, 8:12] += 100
    job = {"max_episode_steps": 10, "on_illegal": "terminate", "deterministic": True}
    report = evaluate(model, "HalfCell-v0", range(1, 41), **job)
    for episode in report.episodes:
        observation, _ = env.reset(options={"deal": episode.deal})
        state, played, is_over = None, [], False
        while not is_over:
            action, state = model.predict(observation, state, deterministic=True)
            observation, _, is_over, _, info = env.step(action)
            played += [] if info["illegal_action"] else [int(action)]
        assert played == episode.actions
    assert len({episode.steps for episode in report.episodes}) > 2


def test_our_vec_env_equals_sb3s():
    keywords = {"head_start": 10, "max_episode_steps": 15, "deals": [1, 2, 3, 4]}
    ours, theirs = (
        SolitaireVecEnv("HalfCell-v0", 3, **keywords),
        make_vec_env("HalfCell-v0", 3, env_kwargs=keywords),
    )
    theirs._seeds = list(ours.seed(0))
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    rng, endings = np.random.default_rng(0), set()
    for _ in range(150):
        masks = np.stack(ours.env_method("action_masks"))
        np.testing.assert_array_equal(masks, theirs.env_method("action_masks"))
        actions = random_actions(
            masks * (1 + (np.arange(156) % 13 == 12) * (rng.random() < 0.5)), rng
        )
        (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(arrays, expected)
        for info, other in zip(infos, expected_infos, strict=True):
            if episode := other.pop("episode", None):
                our_episode = info.pop("episode")
                assert our_episode.pop("t") >= 0
                assert our_episode == pytest.approx(
                    {key: episode[key] for key in episode if key != "t"}, abs=1e-5
                )
                endings.add(info["TimeLimit.truncated"])
            np.testing.assert_equal(info, other)
        np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)
    assert endings == {True, False}


@pytest.mark.parametrize("how", ["set_attr", "set_wrapper_attr"])
def test_a_setting_takes_effect_or_is_refused(how):
    envs = SolitaireVecEnv("HalfCell-v0", 2)
    change = envs.set_attr if how == "set_attr" else partial(envs.env_method, how)
    changes = {"head_start": 12, "deals": (617,), "max_episode_steps": 1, "render_mode": "ansi"}
    for name, value in (changes | {"threads": 2, "cells": 4, "my_note": "kept"}).items():
        change(name, value)
        assert envs.get_attr(name) == envs.env_method("get_wrapper_attr", name) == [value] * 2
    envs.reset()
    start = Position.deal("HalfCell", 617, head_start=12)
    assert envs.env_method("get_wrapper_attr", "position", indices=1) == [start]
    assert envs.env_method("render")[0] == draw_text(start)
    assert envs.step(np.zeros(2, int))[3][0]["TimeLimit.truncated"]

    assert envs.get_attr("end_when_lost") == [False, False]
    fixed = {"auto_play": True, "cells": 3, "num_envs": 3, "position": None}
    for name, value in (fixed | {"end_when_lost": True, "game": "EightOff-v0"}).items():
        with pytest.raises(ValueError, match=f"{name} cannot change"):
            change(name, value)
    for name in ("head_start", "deals", "max_episode_steps", "render_mode"):
        with pytest.raises(ValueError, match=r"'many'"):
            change(name, "many")
        assert envs.get_attr(name) == [changes[name]] * 2
    envs.native.configure(head_start=3)
    assert envs.get_attr("head_start") == [3, 3]


def test_wrapper_attributes_as_gymnasium_has_them():
    for envs in (SolitaireVecEnv("HalfCell-v0", 2), make_vec_env("HalfCell-v0", 2)):
        assert envs.env_method("set_wrapper_attr", "note", 1, force=False) == [False] * 2
        assert envs.env_method("has_wrapper_attr", "note") == [False] * 2
        with pytest.raises(AttributeError):
            envs.env_method("get_wrapper_attr", "note")
        assert envs.env_method("set_wrapper_attr", "note", 1) == [True] * 2
        assert envs.env_method("has_wrapper_attr", "note", indices=0) == [True]


def test_neighbouring_seeds_share_no_deals():
    def first_deals(seed):
        envs = SolitaireVecEnv("HalfCell-v0", 64)
        envs.seed(seed)
        envs.reset()
        return {info["deal"] for info in envs.reset_infos}

    assert first_deals(0) == first_deals(0)
    assert not first_deals(0) & first_deals(1)


@pytest.mark.parametrize(
    ("policy", "observation"), [(PilePolicy, "features"), (CardPolicy, "board")]
)
def test_our_policies_in_a_users_script(policy, observation, tmp_path):
    envs = SolitaireVecEnv("BakersGame-v0", 8, observation=observation, on_illegal="raise")
    model = MaskablePPO(policy, envs, n_steps=8, n_epochs=1, policy_kwargs={"game": "BakersGame"})
    model.learn(64).save(tmp_path / "model")
    report = evaluate(model, "BakersGame-v0", **SHORT)
    assert (
        evaluate(load_agent(tmp_path / "model.zip"), "BakersGame-v0", **SHORT).episodes
        == report.episodes
    )
    with pytest.raises(ValueError, match="other rules: build='suit', not 'alternate'"):
        evaluate(model, "HalfCell-v0", **SHORT)
    with pytest.raises(ValueError, match="needs an environment with"):
        MaskablePPO(policy, envs, policy_kwargs={"game": "EightOff"})


@pytest.mark.filterwarnings("error")
def test_sb3s_network_keywords_are_refused_unless_a_saved_model_has_them(tmp_path):
    envs, own = SolitaireVecEnv("HalfCell-v0", 1), {"game": "HalfCell", "width": 8}
    ignored = {"net_arch": [8], "activation_fn": torch.nn.Tanh}
    with pytest.raises(ValueError, match="takes no net_arch, activation_fn; size it with width"):
        MaskablePPO(PilePolicy, envs, policy_kwargs=own | ignored)
    model = MaskablePPO(PilePolicy, envs, policy_kwargs=own)
    model.policy_kwargs |= ignored
    model.save(tmp_path / "model")
    MaskablePPO.load(tmp_path / "model", envs).policy.save(tmp_path / "policy")
    assert PilePolicy.load(tmp_path / "policy").network.home.in_features == 8


@given(positions())
@settings(max_examples=25)
def test_the_networks_take_any_rules_and_ignore_the_order_of_piles(position):
    won = Position.deal(position.variant, 1, head_start=12)
    while not won.is_won:
        won = won.play(
            next(a for a in won.legal_actions() if won.play(a).cards_home > won.cards_home)
        )
    batch = [position, position.canonical(), won]
    for network, observation in ((PileNetwork, "features"), (CardNetwork, "board")):
        observations, masks = observe(batch, observation)
        logits, values = network(position.variant, 16, 1)(torch.from_numpy(observations), masks)
        assert logits.isfinite().all()
        torch.testing.assert_close(values[0], values[1])
        scores = [logits[row][masks[row]].sort().values for row in (0, 1)]
        torch.testing.assert_close(*scores, atol=1e-4, rtol=1e-4)


def test_the_card_networks_gradient_equals_pytorchs_own(monkeypatch):
    network = CardNetwork(Variant.of("HalfCell"), 16, 2)
    boards, masks = observe([Position.deal("HalfCell", n, head_start=n) for n in (1, 7)], "board")

    def gradient():
        logits, values = network(boards, masks)
        return torch.autograd.grad(logits[masks].sum() + values.sum(), network.parameters())

    ours = gradient()
    monkeypatch.setattr(
        card_network._Gather,
        "apply",
        lambda m, graph: card_network._sparse_product(graph.forward, m),
    )
    torch.testing.assert_close(ours, gradient(), atol=1e-4, rtol=1e-4)


def test_an_evaluation_does_not_resume_with_other_weights(tmp_path):
    def run(network):
        job = {"observation": "board", "out": tmp_path, "resume": True, **SHORT}
        return evaluate(network.best_actions, "HalfCell-v0", **job)

    first, second = (CardNetwork(Variant.of("HalfCell"), 16, 1) for _ in range(2))
    assert run(first) == run(first)
    with pytest.raises(ValueError, match="agent_fingerprint"):
        run(second)


def test_the_card_policy_refuses_an_environment_with_other_rules():
    envs = SolitaireVecEnv("EightOff-v0", 8, observation="board", empty_column="any", head_start=11)
    model = MaskablePPO(CardPolicy, envs, n_steps=8, policy_kwargs={"game": "EightOff"})
    with pytest.raises(ValueError, match="illegal under"):
        model.learn(64)


def test_the_vec_env_renders_to_a_window_and_times_its_episodes():
    envs = SolitaireVecEnv("EightOff-v0", 2, render_mode="human", max_episode_steps=1)
    envs.reset()
    assert envs.render() is None
    assert set(envs.step(np.zeros(2, int))[3][1]["episode"]) >= {"r", "l", "t"}
    envs.close()


def test_each_episode_names_its_start_and_its_helps():
    starts = [Position.deal("HalfCell", deal) for deal in (32_001, 32_002, 32_003)]
    envs = SolitaireVecEnv("HalfCell-v0", 2, deals=starts, max_episode_steps=1, auto_play=True)
    envs.configure(weights=[0, 1, 0])
    envs.reset()
    envs.env_method("configure", weights=[0, 0, 1])
    info = envs.step(np.zeros(2, int))[3][1]
    assert (info["start_index"], envs.reset_infos[1]["start_index"]) == (1, 2)
    assert (info["episode"]["auto_play"], info["episode"]["no_repeat"]) == (True, False)
    assert envs.action_space.solitaire_keywords["auto_play"]


def test_a_monitors_episodes_name_their_helps():
    envs = make_vec_env(partial(gym.make, "HalfCell-v0", 1, no_repeat=True))
    envs.reset()
    episode = envs.step([0])[3][0]["episode"]
    assert (episode["auto_play"], episode["no_repeat"]) == (False, True)
