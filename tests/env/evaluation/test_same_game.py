"""A model is scored with the helps that it was trained with, and a folder holds one policy."""

import shutil
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from solitaire_agents import SolitaireVecEnv, load_agent
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from support import DATA, HELPS

from solitaire_env import Agent, OracleWrapper, evaluate

GAME, TWO = "HalfCell-v0", {"auto_play": True, "no_repeat": True}
SHORT = {"max_episode_steps": 3}
SMALL = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
ENVIRONMENTS = {
    "make": partial(gym.make, GAME, **SHORT),
    "oracle": lambda **helps: OracleWrapper(gym.make(GAME, head_start=9, **SHORT, **helps)),
    "make_vec_env": lambda **helps: make_vec_env(GAME, env_kwargs=SHORT | helps),
    "ours": partial(SolitaireVecEnv, GAME, 1, **SHORT),
}


def helps_of(policy, **more):
    keywords = evaluate(policy, GAME, [32_001], **SHORT, **more).summary["keywords"]
    return {name for name in HELPS if keywords[name]}


@pytest.mark.parametrize("make", ENVIRONMENTS.values(), ids=ENVIRONMENTS)
def test_helps_travel_with_a_model_and_follow_its_last_training(make, tmp_path):
    path = tmp_path / "model"
    model = MaskablePPO("MlpPolicy", make(**TWO), **SMALL).learn(8)
    model.save(path)
    wrapped = Agent("mine", lambda _: model)
    for policy in (model, model.policy, wrapped, load_agent(path), MaskablePPO.load(path)):
        assert helps_of(policy) == set(TWO)
        assert helps_of(policy, auto_play=False, prune_symmetric=True) == set(HELPS) - {"auto_play"}
    assert helps_of(Agent("mine", lambda _: model, {"no_repeat": False})) == {"auto_play"}

    model.set_env(make())
    for further in (model, MaskablePPO.load(path, make())):
        assert helps_of(further) == set()
        further.learn(8, reset_num_timesteps=False).save(tmp_path / "further")
        assert helps_of(load_agent(tmp_path / "further")) == set()


def test_they_pass_through_vector_wrappers_and_show_in_the_report():
    env = VecFrameStack(VecNormalize(SolitaireVecEnv(GAME, 1, **TWO)), 2)
    report = evaluate(MaskablePPO("MlpPolicy", env, **SMALL), GAME, [32_001], **SHORT)
    assert "helps            auto_play, no_repeat\n" in str(report)


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_they_come_from_gymnasiums_vector_environments_too(mode):
    envs = gym.make_vec(GAME, 1, vectorization_mode=mode, **TWO)
    spaces = envs.single_observation_space, envs.single_action_space
    assert spaces[1] == gym.spaces.Discrete(156)
    assert helps_of(MaskablePPO.policy_aliases["MlpPolicy"](*spaces, lambda _: 0)) == set(TWO)


def test_a_run_of_ours_has_the_same_record(solitaire):
    sizes = "--steps 1 --num-envs 2 --rollout-steps 4 --validation-deals 1 --threads 1"
    assert solitaire(f"train {GAME} --policy mlp {sizes} --out run")[0] == 0
    model = MaskablePPO.load("run/best.zip")
    for policy in (model, model.policy, load_agent("run"), load_agent("run").policy_for(0).policy):
        assert helps_of(policy) == set(HELPS)
    further = MaskablePPO.load("run/best.zip", ENVIRONMENTS["make"]())
    assert helps_of(further) == set()
    further.learn(4).save("further")
    assert helps_of(load_agent("further")) == set()


def test_a_stored_checkpoint_has_its_helps_in_its_state():
    path = DATA / "v1" / "training" / "latest.zip"
    assert helps_of(load_agent(path).policy_for(None).policy) == set(HELPS)
    if np.__version__ >= "2":  # NumPy 2 pickled its spaces.
        assert helps_of(MaskablePPO.load(path)) == set(HELPS)


def nth_move(place):
    def policy(observations, masks):
        return [mask.nonzero()[0][place] for mask in masks]

    return policy


class Network(torch.nn.Linear):
    def best(self, observations, masks):
        return masks.argmax(axis=1)

    def sample(self, observations, masks):
        return torch.multinomial(torch.as_tensor(masks).float(), 1)[:, 0]


NETWORK = Network(1, 1)


@pytest.mark.parametrize("stored", [4, 2], ids=["finished", "unfinished"])
@pytest.mark.parametrize(
    ("first", "other"), [(nth_move(0), nth_move(-1)), (NETWORK.sample, NETWORK.best)]
)
def test_a_folder_resumes_only_with_a_function_that_plays_the_same(first, other, stored, tmp_path):
    job = {"game": GAME, "deals": range(32_001, 32_005), "batch_size": 2, **SHORT}
    whole = evaluate(first, **job, out=tmp_path / "whole")
    folder = shutil.copytree(tmp_path / "whole", tmp_path / "cut")
    lines = (folder / "episodes.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "episodes.jsonl").write_bytes(b"".join(lines[:stored]) + b'{"deal"' * (stored < 4))
    before = {path: path.read_bytes() for path in folder.glob("*.json*")}
    with pytest.raises(ValueError, match="does not play the stored games"):
        evaluate(other, **job, out=folder, resume=True)
    assert before == {path: path.read_bytes() for path in before}
    assert evaluate(first, **job, out=folder, resume=True) == whole


def test_our_agents_and_models_resume_without_playing_again(tmp_path, monkeypatch):
    model = MaskablePPO("MlpPolicy", ENVIRONMENTS["make"](), **SMALL)
    agents = [model, *map(load_agent, ["random", "greedy", "solver", "pretrained-v1"])]
    for resume in (False, True):
        for place, agent in enumerate(agents):
            evaluate(agent, GAME, [32_001], **SHORT, out=tmp_path / str(place), resume=resume)
        monkeypatch.setattr("solitaire_env.evaluation.rollout.Play.run", None)
