"""Models as other people's trainers saved them."""

import base64
import json
import sys
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, TRPO
from solitaire_agents import load_agent
from stable_baselines3 import PPO, SAC
from support import DATA

from solitaire_env import evaluate
from solitaire_env.evaluation.fingerprints import fingerprint

JOB = {"game": "HalfCell-v0", "deals": range(1, 5), "max_episode_steps": 8}
TINY = {"policy_kwargs": {"net_arch": [8]}, "seed": 0}
# `lambda left: left * rate`, a closure, as cloudpickle stored it under Python 3.13
SCHEDULE = (DATA / "schedule-python-3.13.pickle").read_bytes()


def saved_with(path, pickles):
    """A PPO model, saved as if by another Python and with these attributes."""
    model = PPO("MlpPolicy", gym.make("HalfCell-v0"), **TINY)
    model.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    entries = {name: {":serialized:": base64.b64encode(p).decode()} for name, p in pickles.items()}
    members["data"] = json.dumps(json.loads(members["data"]) | entries)
    members["system_info.txt"] = f"- Python: 3.{12 if sys.version_info[1] == 13 else 13}.1\n"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return model


@pytest.mark.parametrize("pickled", [b"cmy_trainer\nschedule\n.", SCHEDULE], ids=["name", "code"])
def test_play_loads_nothing_that_only_training_needs(tmp_path, pickled):
    names = ("learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "my_callback")
    model = saved_with(tmp_path / "model.zip", dict.fromkeys(names, pickled))
    loaded = load_agent(tmp_path / "model.zip")
    assert evaluate(loaded, **JOB).episodes == evaluate(model, **JOB).episodes


def test_another_pythons_code_that_play_needs_is_refused(tmp_path):
    saved_with(tmp_path / "model.zip", {"policy_kwargs": SCHEDULE})
    with pytest.raises(ValueError, match=r"holds code for Python 3\.1[23] in its policy_kwargs"):
        load_agent(tmp_path / "model.zip")


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [(ARS, {"zero_policy": False}), (QRDQN, {"buffer_size": 9}), (TRPO, {})],
)
def test_the_other_algorithms_load_as_themselves(tmp_path, algorithm, options):
    model = algorithm("MlpPolicy", gym.make("HalfCell-v0"), **TINY, **options)
    model.save(tmp_path / "model")
    np.random.seed(7)
    agent = load_agent(tmp_path / "model")
    assert np.random.random() == np.random.RandomState(7).random()  # The model's seed is not set.
    assert type(agent.policy_for(None)) is algorithm
    report = evaluate(agent, **JOB)
    assert report.episodes == evaluate(model, **JOB).episodes
    assert report.summary["sampled"] is (algorithm is TRPO)


def test_an_algorithm_for_continuous_actions_is_refused(tmp_path):
    SAC("MlpPolicy", gym.make("Pendulum-v1"), buffer_size=1, **TINY).save(tmp_path / "model")
    with pytest.raises(ValueError, match="algorithms for discrete actions"):
        load_agent(tmp_path / "model")


class Learner:
    def __init__(self, table=0.0, steps=1, weight=0.0):
        self.state = {
            "network": {"weights": torch.nn.Parameter(torch.full((2,), weight)), "none": None},
            "tables": [np.full(3, table), np.array([{"big": 2**70}])],
            "steps": steps,
            "log": object(),
        }

    def state_dict(self):
        return self.state

    def __call__(self, observations, masks):
        return masks.argmax(axis=1)


def test_any_state_dict_has_a_fingerprint_that_follows_its_numbers():
    assert evaluate(Learner(), **JOB).summary["agent_fingerprint"] == fingerprint(Learner())
    learners = Learner(), Learner(table=1.0), Learner(steps=2), Learner(weight=1.0)
    assert len(set(map(fingerprint, learners))) == 4
    for part in ({"a": 1.0}, {"b": 1.0}, torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)):
        learners += (Learner(steps=part),)
    assert len(set(map(fingerprint, learners))) == 8


def test_pytorch_is_seeded_for_play_and_then_is_as_it_was():
    def policy(observations, masks):
        assert torch.get_num_threads() == 1
        return (torch.rand(masks.shape).numpy() + masks).argmax(axis=1)

    def waiting_for_cuda():
        return torch.cuda._lazy_seed_tracker.get_calls()

    torch.manual_seed(1)
    threads, before = torch.get_num_threads(), (torch.get_rng_state(), list(waiting_for_cuda()))
    torch.set_num_threads(2)
    runs = [evaluate(policy, seed=seed, **JOB).episodes for seed in (0, 0, 1)]
    assert torch.get_num_threads() == 2
    torch.set_num_threads(threads)
    assert runs[0] == runs[1] != runs[2]
    assert torch.equal(torch.get_rng_state(), before[0])
    assert waiting_for_cuda() == before[1]
