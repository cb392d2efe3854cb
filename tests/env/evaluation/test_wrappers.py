"""A policy must see in `evaluate` just what its training environment would show it."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from sb3_contrib import MaskablePPO
from solitaire_agents import SolitaireVecEnv, load_agent
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from solitaire_env import Agent, evaluate

JOB = {"game": "HalfCell-v0", "deals": range(1, 7), "max_episode_steps": 25, "deterministic": True}
SMALL = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
STACK = [partial(wrappers.FrameStackObservation, stack_size=3), wrappers.FlattenObservation]


def first_allowed(observations, masks):
    return masks.argmax(axis=1)


def assert_plays_as_in(env, model, report):
    """Replay each episode in the model's own kind of environment."""
    assert len({episode.steps for episode in report.episodes}) > 1  # so that the rows shift
    for episode in report.episodes:
        env.set_options({"deal": episode.deal})
        observations = env.reset()
        for action in episode.actions:
            masks = np.stack(env.env_method("action_masks"))
            chosen = model.predict(observations, action_masks=masks, deterministic=True)[0]
            assert chosen[0] == action
            observations = env.step(chosen)[0]


def test_a_model_with_gymnasiums_wrappers():
    env = STACK[1](STACK[0](gym.make("HalfCell-v0", observation="board")))
    model = MaskablePPO("MlpPolicy", env, seed=0, device="cpu", n_steps=64)
    with pytest.raises(ValueError, match="give them as wrappers"):
        evaluate(model, **JOB)
    report = evaluate(model, **JOB, wrappers=STACK, observation="board")
    assert_plays_as_in(model.env, model, report)
    assert "FrameStackObservation, FlattenObservation" in str(report)


@pytest.mark.parametrize(
    ("wrap", "keywords"),
    [
        (lambda env: VecFrameStack(VecNormalize(env), 3), {}),
        (lambda env: VecNormalize(VecFrameStack(env, 2)), {"mask_keys": ("obs", "mask")}),
    ],
)
def test_a_model_brings_its_vector_wrappers(wrap, keywords):
    env = wrap(SolitaireVecEnv("HalfCell-v0", 2, **keywords))
    policy = "MultiInputPolicy" if keywords else "MlpPolicy"
    model = MaskablePPO(policy, env, seed=0, **SMALL).learn(32)
    report = evaluate(model, **JOB)
    model.get_vec_normalize_env().training = False
    assert_plays_as_in(env, model, report)


def test_a_saved_model_needs_its_statistics(solitaire, refused):
    env = VecNormalize(SolitaireVecEnv("HalfCell-v0", 2))
    model = MaskablePPO("MlpPolicy", env, seed=0, **SMALL).learn(32)
    model.save("model")
    env.save("statistics.pkl")
    live = evaluate(model, **JOB, out="live")
    assert live.episodes != evaluate(model.policy, **JOB).episodes
    assert evaluate(load_agent("model"), **JOB, vec_normalize=env).episodes == live.episodes

    command = "evaluate HalfCell-v0 --agent model --deals 1-6 --set max_episode_steps=25"
    command += " --deterministic --jobs 1"
    assert "trained under VecNormalize" in refused(command)
    assert solitaire(f"{command} --vec-normalize statistics.pkl --out live --resume")[0] == 0
    assert "not a saved VecNormalize" in refused(f"{command} --vec-normalize model.zip")
    env.obs_rms.mean += 1
    with pytest.raises(ValueError, match="other settings: wrappers"):
        evaluate(model, **JOB, out="live", resume=True)
    with pytest.raises(ValueError, match="was made for observations of shape"):
        evaluate(first_allowed, "EightOff-v0", [1], vec_normalize=env)


def test_a_model_that_normalised_only_rewards_needs_no_statistics(tmp_path):
    env = VecNormalize(SolitaireVecEnv("HalfCell-v0", 2), norm_obs=False)
    MaskablePPO("MlpPolicy", env, seed=0, **SMALL).learn(32).save(tmp_path / "model")
    assert evaluate(load_agent(tmp_path / "model"), **JOB).summary["wrappers"] == []


def test_whether_a_model_samples():
    def sampled(policy, **more):
        return evaluate(policy, "HalfCell-v0", [1, 2], max_episode_steps=9, **more)

    model = MaskablePPO("MlpPolicy", SolitaireVecEnv("HalfCell-v0", 2), seed=0, **SMALL)
    drawn, argmax = sampled(model), sampled(model, deterministic=True)
    declared = sampled(Agent("argmax", lambda _: model, samples=False))
    assert [report.summary["sampled"] for report in (drawn, argmax, declared)] == [
        True,
        False,
        False,
    ]
    assert declared.episodes == argmax.episodes != drawn.episodes
    never_explores = DQN("MlpPolicy", gym.make("HalfCell-v0"), buffer_size=1)
    assert sampled(never_explores).summary["sampled"] is False


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"wrappers": wrappers.FlattenObservation}, "must be a list"),
        ({"wrappers": [lambda env: None]}, "must return a Gymnasium environment"),
        ({"wrappers": [wrappers.NormalizeObservation]}, "would learn new statistics"),
        ({"wrappers": [partial(wrappers.TimeLimit, max_episode_steps=1)]}, "only what the policy"),
        (
            {"wrappers": [lambda env: wrappers.TransformAction(env, lambda _: 0, None)]},
            "only what the policy",
        ),
        ({"vec_normalize": True}, "must be a VecNormalize"),
    ],
)
def test_wrappers_that_would_give_a_wrong_score_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        evaluate(first_allowed, **JOB, **keywords)
