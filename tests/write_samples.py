"""Writes a sample of each stored format, for tests/data: python tests/write_samples.py NEW_FOLDER

Run it at a release. Beside each sample is what that release made of it when left to go on.
"""

import csv
import json
import os
import pickle
import runpy
import shutil
import signal
import sys
import tempfile
from dataclasses import asdict
from itertools import count
from pathlib import Path
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import solitaire_experiments
from samples import PILES, step_checksum
from sb3_contrib import MaskablePPO
from solitaire_agents import PilePolicy, SolitaireVecEnv, load_agent
from solitaire_agents.baselines.pretrained import NEWEST
from solitaire_agents.networks.weights import load_weights
from solitaire_experiments import Scorecard, TrainSettings
from solitaire_experiments.cli import INTERRUPTED, main
from solitaire_experiments.training.logs import Log

from solitaire_env import (
    Forks,
    OracleWrapper,
    Position,
    TextWrapper,
    Variant,
    VectorOracleWrapper,
    deal_numbers,
    evaluate,
    labelled_positions,
    observe,
    score_reply,
    solve,
    text_tasks,
)
from solitaire_env.jobs import workers

EXPORT = Path(solitaire_experiments.__file__).absolute().parents[1] / "fitting/export_weights.py"
SHORT = "--set head_start=8 --set max_episode_steps=12"
TIGHT = "--set head_start=6 --set columns=4 --set cells=2"
JOBS = {  # each a little over one chunk of deals
    "random": f"evaluate EightOff-v0 --agent random --seed 3 --deals 1-100,201-368 {SHORT}",
    "oracle": f"evaluate HalfCell-v0 --agent greedy --oracle --deals 1-280 {TIGHT} "
    "--set max_episode_steps=20",
    "pretrained": "evaluate HalfCell-v0 --agent pretrained --deals 1-264 --set max_episode_steps=9",
    "weights": f"evaluate EightOff-v0 --agent weights.safetensors --deals 1-264 {SHORT}",
    "checkpoint": f"evaluate HalfCell-v0 --agent piles.zip --deals 1-264 {SHORT}",
    "solve": f"solve HalfCell-v0 --deals 1-224 {TIGHT}",
    "shortest": "solve HalfCell-v0 --optimal --deals 1-24 --set head_start=9 --set columns=4",
}
BENCHMARK = "benchmark HalfCell-v0 --agent greedy --track policy --jobs 1"
TRAINING = (
    "train EightOff-v0 --set head_start=8 --steps 512 --imitation 0.25 --width 8 --layers 1 "
    "--num-envs 8 --rollout-steps 8 --batch-size 16 --validations 2 --validation-deals 8 "
    "--threads 1 --no-dig-counts --hardest 0.5 --hardest-by value --focus 0.5 --end-when-lost "
    "--swaps 1"
)
DATASET = (
    "dataset HalfCell-v0 --agent random --oracle --deals 3 --set observation=board "
    f"{TIGHT} --set max_episode_steps=12"
)


def write_json(path, content):
    lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in content.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def interrupt(words, after_chunks=1):
    """Run a command, and stop it as Ctrl-C would."""
    done = count(1)

    def map_here(work, chunks):
        for chunk in chunks:
            yield work(chunk)
            if next(done) == after_chunks:
                raise KeyboardInterrupt

    with patch.object(workers, "map_here", map_here):
        assert main(words) == INTERRUPTED


def write_unfinished_jobs(folder, jobs):
    shutil.copy(PILES, ".")
    for name, command in jobs.items():
        words = [*command.split(), "--jobs", "1", "--out"]
        interrupt([*words, str(folder / name)])
        assert main([*words, name]) == 0
        done = len((folder / name / "episodes.jsonl").read_text().splitlines())
        rest = Path(name, "episodes.jsonl").read_text().splitlines()[done:]
        totals = json.loads(Path(name, "summary.json").read_text())["totals"]
        command = command.replace("--agent pretrained", f"--agent {NEWEST}")  # for later releases
        end = {"command": command, "totals": totals, "rest": list(map(json.loads, rest))}
        write_json(folder / f"{name}.json", end)


def write_unfinished_training(folder, command, stop_at):
    """The run is then finished in `training`, under the current folder."""
    add = Log.add

    def add_then_interrupt(log, row):
        add(log, row)
        if row["steps"] == stop_at:
            signal.raise_signal(signal.SIGINT)

    with patch.object(Log, "add", add_then_interrupt):
        assert main([*command.split(), "--out", "training"]) == INTERRUPTED
    shutil.copytree("training", folder / "training", ignore=shutil.ignore_patterns("*events*"))
    assert main(["train", "--resume", "--out", "training"]) == 0
    with open("training/progress.csv") as log:
        write_json(folder / "training.json", {"rows": list(csv.DictReader(log))})


def random_action(env, rng):
    masks = getattr(env, "unwrapped", env).action_masks()
    return (rng.random(masks.shape) + masks).argmax(axis=-1)


def environments():
    """Each option is on somewhere. The games are small, so that they end often and in every way."""
    tight = {"head_start": 6, "columns": 4, "cells": 2, "max_episode_steps": 25}
    board = {"observation": "board", "head_start": 9}
    helps = {"no_repeat": True, "auto_play": True, "prune_symmetric": True}
    oracle = {"label_actions": True, "end_when_lost": True, "max_states": 5000}
    listed = {"deals": [617, 3, 11982], "mask_keys": ("observation", "action_mask")}
    starts = [Position.deal("HalfCell", deal, head_start=9) for deal in (5, 6, 7)]
    cards = {"observation": "cards"}
    weighted = gym.make_vec("HalfCell-v0", 2, deals=starts, max_episode_steps=8)
    weighted.configure(weights=[1, 0, 4])
    return {
        "vector_env_weights": weighted,
        "env": gym.make("EightOff-v0", 30, **listed),
        "env_starts": gym.make("HalfCell-v0", 20, deals=starts, actions="cards", **cards),
        "vector_env_starts": gym.make_vec("HalfCell-v0", 2, deals=starts, max_episode_steps=20),
        "env_no_repeat": gym.make("HalfCell-v0", no_repeat=True, **board).unwrapped,
        "vector_env": gym.make_vec("HalfCell-v0", 2, **tight),
        "vector_env_no_repeat": gym.make_vec("EightOff-v0", 2, no_repeat=True, **board),
        "oracle": OracleWrapper(gym.make("HalfCell-v0", no_repeat=True, **tight), **oracle),
        "vector_oracle": VectorOracleWrapper(gym.make_vec("HalfCell-v0", 2, **tight), **oracle),
        "vector_oracle_same_step": VectorOracleWrapper(
            gym.make_vec("HalfCell-v0", 2, autoreset_mode="SameStep", **tight, **helps), **oracle
        ),
        "sb3_env": SolitaireVecEnv("EightOff-v0", 2, no_repeat=True, **board),
        "sb3_env_oracle": SolitaireVecEnv("HalfCell-v0", 2, end_when_lost=True, **tight),
    }


def played_on(env, steps):
    rng, trace = np.random.default_rng(steps), []
    for _ in range(steps):
        action = random_action(env, rng)
        trace.append([action.tolist(), step_checksum(env, action)])
    return trace


def write_environments(folder):
    traces = {}
    for name, env in environments().items():
        if isinstance(env, SolitaireVecEnv):
            env.seed(5)
            env.reset()
        else:
            env.reset(seed=5)
        played_on(env, 9)
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(env))
        traces[name] = played_on(env, 100)

    env = environments()["oracle"]
    (folder / "spec.json").write_text(env.spec.to_json() + "\n")
    env.reset(seed=5)
    write_json(folder / "traces.json", traces | {"spec": played_on(env, 100)})


def write_pickles(folder):
    job = {"game": "EightOff-v0", "deals": range(463, 467), "oracle": True}
    report = evaluate(load_agent("greedy"), **job)
    with patch.object(Path, "absolute", lambda path: path):  # so that it names no real folder
        stored_report = evaluate(load_agent("greedy"), **job, out="report")
    shutil.copytree("report", folder / "report")
    start = Position.deal("EightOff", 617, head_start=6)
    things = {
        "variant": Variant.of("SeahavenTowers", cells=5, supermoves=False),
        "position": start.play(start.legal_actions()[0]),
        "solution": solve(start, optimal=True),
        "episode": report.episodes[2],
        "report": report,
        "stored_report": stored_report,
        "scorecard": Scorecard.load("benchmark/finished"),
        "settings": TrainSettings("HalfCell", {"cells": 3}, focus=0.5, end_when_lost=True),
    }
    facts = {name: asdict(things[name]) for name in ("solution", "settings")}
    facts["position"] = str(things["position"])
    for name in ("greedy", "pretrained", "pretrained-v1", "pretrained-plain", "search"):
        things[name] = load_agent(name)
        played = evaluate(things[name], "HalfCell-v0", [1, 2], head_start=7)
        facts[name] = [episode.actions for episode in played.episodes]
    for name, thing in things.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(thing))
    write_json(folder / "facts.json", facts)


def write_dead_ends(folder):
    """Text tasks as users keep them, and pickles of forks, labels and a conversation."""
    tasks = [*text_tasks("win", "validation")[:6], *text_tasks("fork", "train", count=2)]
    replies = [task["solution"].replace(" ", " 1a ", 9) for task in tasks[:3]]
    replies += [task["solution"] for task in tasks[3:-1]] + [tasks[-1]["losing_move"]]
    scores = list(map(score_reply, tasks, replies))
    content = {"tasks": tasks, "replies": replies, "scores": list(map(asdict, scores))}
    write_json(folder / "text-tasks.json", content)

    forks = Forks("EightOff-v0", deal_numbers("hard-train", "EightOff-v0")[:4])
    conversation = TextWrapper(gym.make("HalfCell-v0", observation="board"), max_turns=5)
    conversation.reset(options={"deal": 1})
    conversation.step("1a")
    things = {
        "forks": forks,
        "fork_score": forks.score_policy(load_agent("greedy")),
        "labelled": labelled_positions("HalfCell-v0", [Position.deal("HalfCell", 1, head_start=9)]),
        "reply_score": scores[0],
        "conversation": conversation,
    }
    for name, thing in things.items():
        (folder / "pickles" / f"{name}.pickle").write_bytes(pickle.dumps(thing))


def write_benchmarks(folder):
    """Their 4,000 records are packed, as plain text would outweigh all the other samples."""
    assert main([*BENCHMARK.split(), "--out", "benchmark/finished"]) == 0
    interrupt([*BENCHMARK.split(), "--out", "benchmark/unfinished"], after_chunks=14)
    shutil.make_archive(folder / "benchmark", "xztar", "benchmark")


def write_weights(folder):
    with patch.object(sys, "argv", ["", "training", "weights.safetensors"]):
        runpy.run_path(EXPORT, run_name="__main__")
    shutil.copy("weights.safetensors", folder)
    boards, masks = observe([Position.deal("EightOff", 1, head_start=4)], "board")
    logits, values = load_weights(Path("weights.safetensors"))(boards, masks)
    write_json(folder / "weights.json", {"logits": logits[masks].tolist(), "value": values.item()})


def write_model(folder):
    """A model of a user's own, with house rules and helps."""
    helps = {"auto_play": True, "no_repeat": True}
    envs = SolitaireVecEnv("EightOff-v0", 2, cells=6, head_start=8, **helps)
    policy = {"game": envs.get_attr("variant")[0], "width": 8}
    model = MaskablePPO(PilePolicy, envs, n_steps=8, batch_size=16, policy_kwargs=policy, seed=0)
    model.learn(16).save(folder / "house-rules.zip")
    keywords = {
        "cells": 6,
        "head_start": 8,
        "max_episode_steps": 30,
        "deterministic": True,
        **helps,
    }
    episodes = evaluate(model, "EightOff-v0", [1, 2, 3], **keywords).episodes
    facts = {"keywords": keywords, "actions": [episode.actions for episode in episodes]}
    write_json(folder / "house-rules.json", facts)


if __name__ == "__main__":
    out = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for part in ("unfinished", "pickles", "environments"):
            (out / part).mkdir(parents=True)
        write_environments(out / "environments")
        write_unfinished_training(out / "unfinished", TRAINING, stop_at=320)
        write_weights(out)
        write_model(out)
        write_unfinished_jobs(out / "unfinished", JOBS)
        write_benchmarks(out)
        write_pickles(out / "pickles")
        write_dead_ends(out)
        assert main([*DATASET.split(), "--out", str(out / "minari")]) == 0
