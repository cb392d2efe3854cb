"""What release 0.1.0 stored still opens and resumes. Add samples, and never change one.

write_v1_samples.py tells what `unfinished/` and `pickles/` hold.
"""

import csv
import json
import pickle
import shutil
import zlib
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from solitaire_agents import greedy, load_agent, pretrained
from solitaire_agents.networks.weights import load_weights
from solitaire_agents.saved_models import load_model
from support import DATA, wins

from solitaire_env import Episode, Position, Report, Solution, Variant, evaluate, observe

STORED = DATA / "v1"
UNFINISHED, PICKLES = STORED / "unfinished", STORED / "pickles"


def test_stored_results_open(solitaire):
    report = Report.load(STORED / "evaluate")
    assert [episode.deal for episode in report.episodes] == [463, 464, 465, 466]
    assert (report.win_rate, report.episodes[2].cause) == (0.5, "unwinnable")
    for episode in report.episodes:
        assert wins(Position.deal("EightOff", episode.deal), episode.actions) == episode.won
    assert solitaire("replay --deal 464", STORED / "solve")[0] == 0
    shutil.copytree(STORED / "solve", "solve")
    assert solitaire("solve EightOff-v0 --deals 464-465 --out solve --resume")[0] == 0


def test_stored_checkpoints_and_weights_open(solitaire):
    job = {"game": "HalfCell-v0", "deals": range(1, 9), "head_start": 8, "deterministic": True}
    cards = evaluate(load_agent(STORED / "training"), **job)
    assert cards.win_rate > 0
    assert evaluate(load_agent(STORED / "piles.zip"), **job).totals["illegal_actions"] == 0
    start = observe([Position.deal("HalfCell", 1, head_start=8)], "board")
    assert start[1][0, load_weights(STORED / "weights.safetensors").best_actions(*start)[0]]
    shutil.copytree(STORED / "training", "run")
    assert solitaire("train --resume --out run")[0] == 0


def test_a_stored_dataset_and_position_open(monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(STORED / "minari"))
    dataset = minari.load_dataset("solitaire/halfcell/solver-v0")
    env = dataset.recover_environment()
    env.reset(options={"deal": 1_000_001})
    assert [env.step(action)[-1]["is_success"] for action in dataset[0].actions][-1]
    assert pickle.loads((STORED / "position.pickle").read_bytes()) == Position.deal("EightOff", 617)


def test_a_newer_format_is_refused_with_advice(tmp_path):
    (tmp_path / "summary.json").write_text('{"format_version": 99}')
    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        Report.load(tmp_path)


def read_json(path):
    return json.loads(path.read_text())


def holds(found, recorded):
    """Whether `found` has all that was recorded. Later releases may add keys."""
    if isinstance(recorded, dict):
        return all(name in found and holds(found[name], recorded[name]) for name in recorded)
    return found == (pytest.approx(recorded) if isinstance(recorded, float | list) else recorded)


def resumed(solitaire, name):
    """Finish a stored job. Returns its totals and its new records, and release 0.1.0's."""
    end, folder = read_json(UNFINISHED / f"{name}.json"), Path(name)
    shutil.copytree(UNFINISHED / name, folder)
    shutil.copy(STORED / "piles.zip", ".")
    before = (folder / "episodes.jsonl").read_bytes()
    command = end["command"].replace("--agent pretrained", "--agent pretrained-v1")
    status, _, errors = solitaire(command, "--out", folder, "--resume")
    assert status == 0, errors
    after, summary = (folder / "episodes.jsonl").read_bytes(), read_json(folder / "summary.json")
    assert after.startswith(before)
    assert summary["complete"]
    rest = [json.loads(line) for line in after[len(before) :].splitlines()]
    return {"totals": summary["totals"], "rest": rest}, end


@pytest.mark.parametrize("name", ["random", "oracle", "pretrained", "checkpoint"])
def test_an_unfinished_evaluation_ends_as_it_would_have(solitaire, name):
    with pytest.raises(ValueError, match="unfinished"):
        Report.load(UNFINISHED / name)
    found, recorded = resumed(solitaire, name)
    for record, expected in zip(found["rest"], recorded["rest"], strict=True):
        assert holds(record, expected), (record, expected)
    assert holds(found["totals"], recorded["totals"]), found["totals"]
    report = Report.load(name)
    assert sum(episode.won for episode in report.episodes) == recorded["totals"]["wins"]
    assert f"{recorded['totals']['win_rate']:.2%}" in str(report)


def test_an_unfinished_solve_ends_with_the_same_verdicts(solitaire):
    found, recorded = resumed(solitaire, "solve")
    for count in ("deals", "winnable", "lost", "unknown"):
        assert found["totals"][count] == recorded["totals"][count]
    variant = Variant.of("HalfCell", columns=4, cells=2)
    for record, expected in zip(found["rest"], recorded["rest"], strict=True):
        assert (record["deal"], record["verdict"]) == (expected["deal"], expected["verdict"])
        start = Position.deal(variant, record["deal"], head_start=6)
        assert wins(start, record["actions"]) == (record["verdict"] == "winnable")


def test_an_unfinished_training_run_goes_on_from_its_checkpoint(solitaire):
    shutil.copytree(UNFINISHED / "training", "run")
    status, _, errors = solitaire("train --resume --out run")
    assert status == 0, errors
    with open("run/progress.csv") as log:
        rows, recorded = list(csv.DictReader(log)), read_json(UNFINISHED / "training.json")["rows"]
    assert all(map(holds, rows[:2], recorded))

    # Losses depend on the solver's lessons and on PyTorch's version. The schedule does not.
    def schedule(row):
        names = ("steps", "phase", "head_start", "learning_rate")
        return [*(row[name] for name in names), bool(row["validation_win_rate"])]

    assert list(map(schedule, rows)) == list(map(schedule, recorded))
    before, after = (
        load_model(folder / "latest.zip").policy.parameters_to_vector()
        for folder in (UNFINISHED / "training", Path("run"))
    )
    assert 0 < np.linalg.norm(after - before) < 0.2 * np.linalg.norm(before)
    assert evaluate(load_agent("run"), "HalfCell-v0", range(1, 9), head_start=8).win_rate > 0


class Unpickler(pickle.Unpickler):
    """A report that was written with `out=` names its file, which has moved since."""

    def find_class(self, module, name):
        if name == "PosixPath":
            return lambda *parts: PICKLES.joinpath(*parts[-2:])
        return super().find_class(module, name)


def unpickled(name):
    with open(PICKLES / f"{name}.pickle", "rb") as file:
        return Unpickler(file).load()


def test_a_pickled_variant_and_solution_open():
    variant, expected = unpickled("variant"), Variant.of("SeahavenTowers", cells=5)
    assert {variant} == {replace(expected, supermoves=False)}
    assert Position.deal(variant, 1).columns == Position.deal(expected, 1).columns

    solution, facts = unpickled("solution"), read_json(PICKLES / "facts.json")["solution"]
    expected = Solution(facts["verdict"], tuple(facts["actions"]), facts["states"])
    assert {solution} == {expected}
    assert asdict(solution) == asdict(expected)  # Fields added since must be there too.
    assert wins(Position.deal("EightOff", 617), solution.actions)


@pytest.mark.parametrize("name", ["report", "stored_report"])
def test_a_pickled_report_opens(name):
    report, expected = unpickled(name), Report.load(PICKLES / "report")
    assert list(report.episodes) == list(expected.episodes)
    assert (len(report.episodes), report.episodes[-2].deal) == (4, 465)
    assert (report.win_rate, report.interval) == (0.5, expected.interval)
    assert (str(report), repr(report)) == (str(expected), repr(expected))
    assert pickle.loads(pickle.dumps(report)).episodes[0] == expected.episodes[0]


def test_a_pickled_episode_opens():
    episode = unpickled("episode")
    assert type(episode) is Episode
    assert asdict(episode) == asdict(Report.load(PICKLES / "report").episodes[2])
    assert (episode.deal, episode.won, episode.cause) == (465, False, "unwinnable")


def test_pickled_agents_play():
    agent, expected = unpickled("greedy"), Report.load(PICKLES / "report").episodes
    assert asdict(agent).keys() == asdict(greedy).keys()
    played = evaluate(agent, "EightOff-v0", range(463, 467)).episodes
    assert [episode.actions for episode in played] == [episode.actions for episode in expected]

    agent = unpickled("pretrained")
    assert (agent.name, agent.keywords) == (pretrained.name, pretrained.keywords)
    assert evaluate(agent, "HalfCell-v0", range(1, 5), head_start=4).win_rate == 1


@pytest.mark.parametrize("name", ["env", "vector_env"])
def test_a_pickled_environment_plays_on(name):
    env, trace = unpickled(name), read_json(PICKLES / "facts.json")[name]
    assert env.action_masks().any()
    for action, checksum, reward, deal in trace:
        observation, found_reward, terminated, _, info = env.step(action)
        assert zlib.crc32(observation.tobytes() + info["action_mask"].tobytes()) == checksum
        assert np.array_equal([found_reward, info["deal"]], [reward, deal])
        if name == "env" and terminated:
            env.reset()
    env.configure(deals=[617])
    assert np.all(env.reset(seed=0)[1]["deal"] == 617)
    env.close()
