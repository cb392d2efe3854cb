"""A policy must see in `evaluate` just what its training environment would show it."""

import sys
import warnings
from functools import partial, reduce
from itertools import repeat
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from sb3_contrib import ARS, MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from solitaire_agents import SolitaireVecEnv, load_agent
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecCheckNan,
    VecEnvWrapper,
    VecExtractDictObs,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

from solitaire_env import Agent, OracleWrapper, evaluate

JOB = {"game": "HalfCell-v0", "deals": range(1, 7), "max_episode_steps": 25, "deterministic": True}
SMALL = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
ID, GAME = "solitaire_env:HalfCell-v0", {"game": "HalfCell-v0", "num_envs": 2}
FLIP = partial(wrappers.TransformObservation, func=lambda x: 1 - x, observation_space=None)
STACK = [partial(wrappers.FrameStackObservation, stack_size=3), wrappers.FlattenObservation]


def first_allowed(observations, masks):
    return masks.argmax(axis=1)


def assert_rows_shifted(report):
    assert len({episode.steps for episode in report.episodes}) > 1


def assert_plays_as_in(env, model, report):
    """Replay each episode in the model's own kind of environment."""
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
        evaluate(model.policy, **JOB)
    report = evaluate(model, **JOB, wrappers=STACK)
    assert_rows_shifted(report)
    assert_plays_as_in(model.env, model, report)
    assert "FrameStackObservation, FlattenObservation" in str(report)


@pytest.mark.parametrize(
    ("wrap", "keywords"),
    [
        (lambda env: VecCheckNan(VecFrameStack(VecNormalize(env), 3)), {}),
        (lambda env: VecNormalize(VecFrameStack(env, 2)), {"mask_keys": ("obs", "mask")}),
    ],
)
def test_a_model_brings_its_vector_wrappers(wrap, keywords):
    env = wrap(SolitaireVecEnv("HalfCell-v0", 2, **keywords))
    policy = "MultiInputPolicy" if keywords else "MlpPolicy"
    model = MaskablePPO(policy, env, seed=0, **SMALL).learn(32)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        report = evaluate(model, **JOB)
    model.get_vec_normalize_env().training = False
    assert_rows_shifted(report)
    assert_plays_as_in(env, model, report)


@pytest.mark.parametrize("order", ["first", "last"])
def test_each_batch_stacks_its_frames_as_training_did(order):
    env = SolitaireVecEnv("HalfCell-v0", 1, observation="cards")
    env = VecFrameStack(VecNormalize(env, training=False), 3, order)
    model, seen = MaskablePPO("MlpPolicy", env, seed=0, **SMALL), []
    model.policy.pi_features_extractor.register_forward_pre_hook(lambda _, x: seen.append(x[0]))
    job = {"max_episode_steps": 2, "batch_size": 1}
    for episode in evaluate(model, "HalfCell-v0", [1, 2], **job).episodes:
        env.set_options({"deal": episode.deal})
        np.testing.assert_array_equal(seen.pop(0), env.reset())
        np.testing.assert_array_equal(seen.pop(0), env.step(episode.actions[:1])[0])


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


@pytest.mark.parametrize("observation", ["features", "board"])
def test_a_saved_model_that_stacked_normalised_frames(tmp_path, observation):
    def stacked():
        return VecFrameStack(VecNormalize(SolitaireVecEnv(**GAME, observation=observation)), 3)

    model = MaskablePPO("MlpPolicy", stacked(), seed=0, **SMALL).learn(32)
    model.save(path := tmp_path / "model")
    model.get_vec_normalize_env().save(statistics := tmp_path / "statistics")
    report = evaluate(MaskablePPO.load(path, stacked()), **JOB, vec_normalize=statistics)
    assert report.episodes == evaluate(model, **JOB).episodes
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        evaluate(load_agent(path), **JOB, wrappers=STACK)
    with pytest.raises(ValueError, match="load a model that stacks frames with its environment"):
        evaluate(load_agent(path), **JOB, wrappers=STACK, vec_normalize=statistics)


def test_gymnasiums_frame_stack_can_stand_in_for_sb3s(tmp_path):
    model = model_under(lambda env: VecFrameStack(env, 3))
    model.save(tmp_path / "model")
    stacked = [partial(STACK[0], padding_type="zero"), STACK[1]]
    report = evaluate(load_agent(tmp_path / "model"), **JOB, wrappers=stacked)
    assert report.episodes == evaluate(model, **JOB).episodes


def test_statistics_are_needed_however_a_model_was_loaded(tmp_path):
    model = model_under(VecNormalize).learn(32)
    model.save(path := tmp_path / "model")
    model.env.save(statistics := tmp_path / "statistics")
    right, plain = evaluate(model, **JOB).episodes, SolitaireVecEnv(**GAME)
    MaskablePPO.load(path, plain).save(tmp_path / "again")
    barely_used = VecNormalize(plain)
    barely_used.reset()
    environments = (
        *(plain, barely_used, VecNormalize(plain)),
        *(VecNormalize(plain, training=False), VecNormalize(plain, norm_obs=False)),
    )
    loaded = [MaskablePPO.load(path, env) for env in environments]
    loaded.append(MaskablePPO.load(path, VecNormalize(plain), force_reset=False))
    for each in (*loaded, load_agent(tmp_path / "again")):
        with pytest.raises(ValueError, match=r"VecNormalize.*give the file"):
            evaluate(each, **JOB)
        assert evaluate(each, **JOB, vec_normalize=statistics).episodes == right
    with pytest.raises(ValueError, match="has seen 0 observations"):
        evaluate(load_agent(path), **JOB, vec_normalize=VecNormalize(plain))
    restored = VecNormalize.load(statistics, plain)
    assert evaluate(MaskablePPO.load(path, restored), **JOB).episodes == right

    restored.training = False  # Frozen statistics may have seen less than the model then does.
    assert evaluate(MaskablePPO.load(path, restored).learn(64), **JOB).summary["wrappers"]
    assert not evaluate(MaskablePPO.load(path, plain).learn(32), **JOB).summary["wrappers"]


def test_a_saved_ars_model_needs_its_statistics(tmp_path):
    env = VecNormalize(SolitaireVecEnv("HalfCell-v0", 1, max_episode_steps=5))
    ARS("LinearPolicy", env, n_delta=2, seed=0).learn(20).save(tmp_path / "model")
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        evaluate(load_agent(tmp_path / "model"), **JOB)


class Custom(VecEnvWrapper):
    def __init__(self, venv, see=lambda x: x):
        super().__init__(venv)
        self.see, self.steps = see, 0

    def reset(self):
        return self.see(self.venv.reset())

    def step_async(self, actions):
        self.steps += 1
        self.venv.step_async(actions)

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        return self.see(observations), 10 * rewards, dones, infos


def model_under(wrap):
    return MaskablePPO("MlpPolicy", wrap(SolitaireVecEnv("HalfCell-v0", 2)), seed=0, **SMALL)


class Rescaled(VecNormalize):
    def normalize_obs(self, observations):
        return 2 * super().normalize_obs(observations)


@pytest.mark.parametrize("wrap", [Custom, Rescaled])
def test_a_vector_wrapper_of_ones_own_is_refused(wrap):
    with pytest.raises(ValueError, match=rf"has {wrap.__name__}, which may .* wrappers=\[\]"):
        evaluate(model_under(lambda env: VecCheckNan(wrap(env))), **JOB)


def test_no_wrappers_says_that_none_is_needed(solitaire, refused, monkeypatch):
    model = model_under(Custom)
    assert_plays_as_in(model.env.venv, model, evaluate(model, **JOB, wrappers=[]))
    assert model.env.steps == 0
    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(model=model))
    command = "evaluate HalfCell-v0 --agent mine:model --deals 1 --jobs 1 --set max_episode_steps=2"
    assert "--wrapper none" in refused(command)
    assert "--wrapper none" in refused("benchmark HalfCell-v0 --agent mine:model")
    assert solitaire(f"{command} --wrapper none")[0] == 0


def test_a_model_that_took_its_observation_out_of_a_dict():
    env = VecExtractDictObs(SolitaireVecEnv(**GAME, mask_keys=("obs", "mask")), "obs")
    model = MaskablePPO("MlpPolicy", env, seed=0, **SMALL)
    assert_plays_as_in(env, model, evaluate(model, **JOB, wrappers=[]))


def test_gymnasiums_wrappers_can_stand_in_for_a_vector_wrapper():
    model = model_under(partial(Custom, see=lambda x: 1 - x))
    assert_plays_as_in(model.env, model, evaluate(model, **JOB, wrappers=[FLIP]))


class Handmade(gym.Wrapper):
    def step(self, action):
        return self.env.step(action)


class Shaped(gym.RewardWrapper):
    def reset(self, **keywords):
        return self.env.reset(**keywords)

    def reward(self, reward):
        return 2 * reward


def model_around(wrap, **more):
    env = make_vec_env(ID, wrapper_class=wrap, env_kwargs={"render_mode": "rgb_array"}, **more)
    return MaskablePPO("MlpPolicy", env, seed=0, **SMALL | {"batch_size": 16})


@pytest.mark.parametrize(
    "wrap", [FLIP, Handmade, lambda env: wrappers.TransformAction(env, lambda x: x, None)]
)
def test_a_gymnasium_wrapper_in_a_models_environment_is_not_left_out(wrap):
    model = model_around(lambda env: wrappers.TimeLimit(wrap(env), 99))
    for policy in (model, Agent("mine", lambda _: model)):
        with pytest.raises(ValueError, match=r"<TimeLimit<(Transform|Handmade).* has a wrapper"):
            evaluate(policy, **JOB)
    assert_plays_as_in(model.env, model, evaluate(model, **JOB, wrappers=[wrap]))


def test_wrappers_in_other_processes_are_seen():
    model = model_around(wrappers.FlattenObservation, vec_env_cls=SubprocVecEnv)
    with pytest.raises(ValueError, match=r"<FlattenObservation<Monitor.* has a wrapper"):
        evaluate(model, **JOB)
    model.env.close()
    with pytest.raises(ValueError, match="is closed"):
        evaluate(model, **JOB)
    assert evaluate(model, **JOB, wrappers=[]).totals["deals"] == 6


def test_wrappers_that_leave_play_alone_do_not_count():
    harmless = (
        *(OracleWrapper, Shaped, wrappers.NormalizeReward, wrappers.RenderCollection),
        partial(wrappers.ClipReward, min_reward=0, max_reward=1),
        partial(wrappers.RecordEpisodeStatistics, stats_key="mine"),
        partial(ActionMasker, action_mask_fn=lambda env: env.unwrapped.action_masks()),
    )
    model = model_around(lambda env: reduce(lambda inner, wrap: wrap(inner), harmless, env))
    assert evaluate(model, **JOB).episodes == evaluate(model.policy, **JOB).episodes
    monitored = MaskablePPO("MlpPolicy", VecMonitor(DummyVecEnv([lambda: gym.make(ID)])))
    assert evaluate(monitored, **JOB).summary["wrappers"] == []


def test_statistics_of_no_more_than_a_reset_are_fresh(tmp_path):
    model_under(VecNormalize).learn(32).save(path := tmp_path / "model")
    frozen = VecNormalize(SolitaireVecEnv(**GAME), training=False)
    with pytest.raises(ValueError, match="has seen 0 observations"):
        evaluate(MaskablePPO.load(path, frozen, force_reset=False), **JOB)
    (once := VecNormalize(SolitaireVecEnv(**GAME))).reset()
    with pytest.raises(ValueError, match="has seen 2 observations"):
        evaluate(MaskablePPO.load(path), **JOB, vec_normalize=once)


def test_a_folder_resumes_only_with_wrappers_that_show_the_same(tmp_path):
    model, same = model_around(FLIP), partial(FLIP, func=lambda x: x)
    for resume in (False, True):
        evaluate(model, **JOB, wrappers=[FLIP], out=tmp_path, resume=resume)
    with pytest.raises(ValueError, match="does not play the stored games"):
        evaluate(model, **JOB, wrappers=[same], out=tmp_path, resume=True)


def test_a_model_that_normalised_no_observations_needs_no_statistics(tmp_path):
    model = model_under(partial(VecNormalize, norm_obs=False)).learn(32)
    model.save(path := tmp_path / "model")
    for policy in (model, load_agent(path), MaskablePPO.load(path, model.env)):
        assert evaluate(policy, **JOB).summary["wrappers"] == []
    unclear = MaskablePPO.load(path, SolitaireVecEnv(**GAME))
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        evaluate(unclear, **JOB, wrappers=[])
    found = evaluate(unclear, **JOB, vec_normalize=model.env)
    assert found.episodes == evaluate(model, **JOB).episodes

    DQN("MlpPolicy", gym.make(ID), buffer_size=9).learn(8).save(path)
    for policy in (load_agent(path), DQN.load(path, gym.make(ID))):
        assert evaluate(policy, **JOB).summary["wrappers"] == []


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


def test_dqn_explores_at_its_own_rate():
    model = DQN("MlpPolicy", gym.make("HalfCell-v0"), buffer_size=1, seed=0)
    model.q_net.q_net[-1].bias.data[0] = 100  # Action 0 is never legal.
    model.exploration_rate = 0.25
    report = evaluate(model, "HalfCell-v0", range(1, 2001), max_episode_steps=1)
    played = 1 - report.totals["illegal_actions"] / 2000
    assert played == pytest.approx(0.25 * 37 / 156, abs=0.02)  # A deal has about 37 legal actions.


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"wrappers": wrappers.FlattenObservation}, "must be a list"),
        ({"wrappers": repeat(FLIP)}, "more than 100 items"),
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
