"""What each release stored still opens and resumes. Add samples, and never change one.

tests/data/vN is from release 0.N.0. write_samples.py tells what such a folder holds.
"""

import base64
import csv
import json
import pickle
import re
import shutil
import sys
import zipfile
import zlib
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec
from packaging.version import Version
from samples import PILES, step_checksum
from solitaire_agents import greedy, load_agent, pretrained
from solitaire_agents.networks.weights import load_weights
from solitaire_agents.saved_models import load_model
from solitaire_experiments import Scorecard, TrainSettings
from support import DATA, wins

from solitaire_env import (
    Episode,
    Position,
    Report,
    Solution,
    Variant,
    action_labels,
    evaluate,
    observe,
    score_reply,
)
from solitaire_env.stored_modules import MOVED

V1, V2, V3, V4 = RELEASES = sorted(DATA.glob("v[0-9]"))
JOBS = ("random", "oracle", "pretrained", "checkpoint", "weights")
TRACES = {
    (release.name, name): trace
    for release in RELEASES[1:]
    for name, trace in json.loads((release / "environments" / "traces.json").read_text()).items()
}

pytestmark = pytest.mark.filterwarnings("ignore:.*will mix the results of several versions")


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(params=RELEASES[1:], ids=lambda folder: folder.name)
def later(request):
    """A release after the first, which had fewer formats."""
    return request.param


def test_only_modules_that_stored_files_name_are_kept():
    stored = [path.read_bytes() for path in DATA.glob("v*/**/*pickle")]
    for path in DATA.glob("v*/**/*.zip"):
        with zipfile.ZipFile(path) as model:
            parts = [part for part in json.loads(model.read("data")).values() if type(part) is dict]
        stored += [base64.b64decode(part.get(":serialized:", "")) for part in parts]
    assert set(MOVED) <= {
        name.decode() for name in re.findall(rb"solitaire_[\w.]+", b" ".join(stored))
    }


@pytest.mark.parametrize("release", [V1, *RELEASES[2:]], ids=lambda folder: folder.name)
def test_a_model_with_house_rules_plays_as_it_did(release):
    skip_under_numpy_1()
    recorded, model = read_json(release / "house-rules.json"), release / "house-rules.zip"
    report = evaluate(load_agent(model), "EightOff-v0", [1, 2, 3], **recorded["keywords"])
    assert [episode.actions for episode in report.episodes] == recorded["actions"]


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="cloudpickle wrote Python 3.11's code")
@pytest.mark.parametrize("name", ["random", "solver"])
def test_the_first_agents_that_only_cloudpickle_could_store_play(name):
    agent = pickle.loads((V1 / "pickles" / f"{name}.cloudpickle").read_bytes())
    job = {"game": "HalfCell-v0", "deals": [1, 2], "head_start": 8}
    assert list(evaluate(agent, **job).episodes) == list(evaluate(load_agent(name), **job).episodes)


def test_stored_results_open(solitaire):
    report = Report.load(V1 / "evaluate")
    assert [episode.deal for episode in report.episodes] == [463, 464, 465, 466]
    assert (report.win_rate, report.episodes[2].cause) == (0.5, "unwinnable")
    for episode in report.episodes:
        assert wins(Position.deal("EightOff", episode.deal), episode.actions) == episode.won
    assert solitaire("replay --deal 464", V1 / "solve")[0] == 0
    shutil.copytree(V1 / "solve", "solve")
    assert solitaire("solve EightOff-v0 --deals 464-465 --out solve --resume")[0] == 0


def test_stored_checkpoints_and_weights_open(solitaire):
    job = {"game": "HalfCell-v0", "deals": range(1, 9), "head_start": 8, "deterministic": True}
    cards = evaluate(load_agent(V1 / "training"), **job)
    assert cards.win_rate > 0
    assert evaluate(load_agent(V1 / "piles.zip"), **job).totals["illegal_actions"] == 0
    start = observe([Position.deal("HalfCell", 1, head_start=8)], "board")
    assert start[1][0, load_weights(V1 / "weights.safetensors").best_actions(*start)[0]]
    shutil.copytree(V1 / "training", "run")
    assert solitaire("train --resume --out run")[0] == 0


def stored_dataset(monkeypatch, release, name):
    import minari

    writer = read_json(release / "minari" / name / "data" / "metadata.json")["minari_version"]
    if Version(minari.__version__) < Version(writer):  # as on Python 3.10
        pytest.skip(f"Minari {writer} wrote this sample, and an older Minari refuses it")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(release / "minari"))
    return minari.load_dataset(name)


def test_a_stored_dataset_opens(monkeypatch):
    dataset = stored_dataset(monkeypatch, V1, "solitaire/halfcell/solver-v0")
    env = dataset.recover_environment()
    env.reset(options={"deal": 1_000_001})
    assert [env.step(action)[-1]["is_success"] for action in dataset[0].actions][-1]


def test_the_first_pickled_position_opens():
    assert pickle.loads((V1 / "position.pickle").read_bytes()) == Position.deal("EightOff", 617)


def test_a_stored_oracle_dataset_opens_and_its_environment_gives_its_labels(monkeypatch, later):
    dataset = stored_dataset(monkeypatch, later, "solitaire/halfcell/random-v0")
    env, episode = dataset.recover_environment(), dataset[0]
    steps = [env.reset(options={"deal": 3}), *map(env.step, episode.actions)]
    assert np.array_equal([step[0] for step in steps], episode.observations)
    for key in ("winnable", "action_labels", "action_mask"):
        assert np.array_equal([step[-1][key] for step in steps], episode.infos[key])


def test_stored_weights_and_their_checkpoint_give_the_same_numbers(later):
    recorded = read_json(later / "weights.json")
    boards, masks = observe([Position.deal("EightOff", 1, head_start=4)], "board")
    logits, value = load_weights(later / "weights.safetensors")(boards, masks)
    assert logits[masks].tolist() == pytest.approx(recorded["logits"], abs=1e-4)
    assert value.item() == pytest.approx(recorded["value"], abs=1e-4)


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
    if isinstance(recorded, list):
        return len(found) == len(recorded) and all(map(holds, found, recorded))
    return found == (pytest.approx(recorded) if isinstance(recorded, float) else recorded)


def resumed(solitaire, release, name):
    """Finish a stored job. Returns its totals and its new records, and those of its release."""
    end, folder = read_json(release / "unfinished" / f"{name}.json"), Path(name)
    shutil.copytree(release / "unfinished" / name, folder)
    shutil.copy(PILES, ".")
    shutil.copy(release / "weights.safetensors", ".")
    before, command = (folder / "episodes.jsonl").read_bytes(), end["command"]
    command = command.replace("--agent pretrained ", f"--agent pretrained-{release.name} ")
    status, _, errors = solitaire(command, "--out", folder, "--resume")
    assert status == 0, errors
    after, summary = (folder / "episodes.jsonl").read_bytes(), read_json(folder / "summary.json")
    assert after.startswith(before)
    assert summary["complete"]
    rest = [json.loads(line) for line in after[len(before) :].splitlines()]
    return {"totals": summary["totals"], "rest": rest}, end


@pytest.mark.parametrize(
    ("version", "name"),
    [(r.name, job) for r, job in product(RELEASES, JOBS) if (r, job) != (V1, "weights")],
)
def test_an_unfinished_evaluation_ends_as_it_would_have(solitaire, version, name):
    with pytest.raises(ValueError, match="unfinished"):
        Report.load(DATA / version / "unfinished" / name)
    found, recorded = resumed(solitaire, DATA / version, name)
    if version != "v1" and name == "checkpoint" and not torch.__version__.startswith("2.13."):
        pytest.skip("it resumes, but this PyTorch may draw other moves from the same seed")
    for record, expected in zip(found["rest"], recorded["rest"], strict=True):
        assert holds(record, expected), (record, expected)
    assert holds(found["totals"], recorded["totals"]), found["totals"]
    report = Report.load(name)
    assert sum(episode.won for episode in report.episodes) == recorded["totals"]["wins"]
    assert f"{recorded['totals']['win_rate']:.2%}" in str(report)


def test_an_unfinished_solve_ends_with_the_same_verdicts(solitaire, release):
    found, recorded = resumed(solitaire, release, "solve")
    for count in ("deals", "winnable", "lost", "unknown"):
        assert found["totals"][count] == recorded["totals"][count]
    variant = Variant.of("HalfCell", columns=4, cells=2)
    for record, expected in zip(found["rest"], recorded["rest"], strict=True):
        assert (record["deal"], record["verdict"]) == (expected["deal"], expected["verdict"])
        start = Position.deal(variant, record["deal"], head_start=6)
        assert wins(start, record["actions"]) == (record["verdict"] == "winnable")


def test_an_unfinished_search_for_shortest_wins_ends_with_the_same_lengths(solitaire, later):
    found, recorded = resumed(solitaire, later, "shortest")
    assert found["totals"]["proven"] == recorded["totals"]["proven"] == 24
    for record, expected in zip(found["rest"], recorded["rest"], strict=True):
        assert len(record["actions"]) == record["lower_bound"] == expected["lower_bound"]


@pytest.fixture
def benchmarks(tmp_path, later):
    """The folder of a finished benchmark and an unfinished one."""
    shutil.unpack_archive(later / "benchmark.tar.xz", tmp_path, filter="data")
    return tmp_path


def test_a_stored_scorecard_opens_with_its_folders(solitaire, benchmarks, later):
    card = Scorecard.load(benchmarks / "finished")
    assert card.win_rates == {"test": 0.455, "hard-test": 0.02}
    assert holds(card.scores, read_json(benchmarks / "finished" / "scores.json"))
    for same in (card, unpickled(later, "scorecard")):
        assert (same.intervals, same.excess_actions) == (card.intervals, card.excess_actions)
        assert "45.50% (43.33 to 47.69)" in str(same).splitlines()[3]
    for name, rate in card.win_rates.items():
        episodes = Report.load(benchmarks / "finished" / "agent-1" / name).episodes
        assert sum(episode.won for episode in episodes) == round(2000 * rate)
    status, table, errors = solitaire("compare finished")
    assert (status, "45.50%" in table) == (0, True), errors


def test_an_unfinished_benchmark_ends_as_it_would_have(solitaire, benchmarks, later):
    with pytest.raises(ValueError, match="unfinished"):
        Scorecard.load(benchmarks / "unfinished")
    status, _, errors = solitaire(
        "benchmark HalfCell-v0 --agent greedy --jobs 1 --out unfinished --resume",
        *["--track", "policy"] * (later != V2),
    )
    assert status == 0, errors
    recorded = read_json(benchmarks / "finished" / "scores.json")
    for name in ("format_version", "versions"):
        del recorded[name]
    assert holds(Scorecard.load("unfinished").scores, recorded)


def test_an_unfinished_training_run_goes_on_from_its_checkpoint(solitaire, release):
    stored = release / "unfinished" / "training"
    shutil.copytree(stored, "run")
    status, _, errors = solitaire("train --resume --out run")
    assert status == 0, errors
    with open("run/progress.csv") as log:
        rows, recorded = list(csv.DictReader(log)), read_json(stored.with_suffix(".json"))["rows"]
    assert all(map(holds, rows[:2], recorded))

    # Losses depend on the solver's lessons and on PyTorch's version. The schedule does not.
    def schedule(row):
        names = ("steps", "phase", "head_start", "learning_rate")
        return [*(row[name] for name in names), bool(row["validation_win_rate"])]

    assert list(map(schedule, rows)) == list(map(schedule, recorded))
    before, after = (
        load_model(folder / "latest.zip").policy.parameters_to_vector()
        for folder in (stored, Path("run"))
    )
    assert 0 < np.linalg.norm(after - before) < 0.2 * np.linalg.norm(before)
    game = read_json(stored / "settings.json")["game"]
    assert evaluate(load_agent("run"), game, range(1, 9), head_start=8).win_rate > 0


def unpickled(release, name):
    class Unpickler(pickle.Unpickler):
        """A report that was written with `out=` names its file, which has moved since."""

        def find_class(self, module, name):
            if name == "PosixPath":
                return lambda *parts: release.joinpath("pickles", *parts[-2:])
            return super().find_class(module, name)

    with open(release / "pickles" / f"{name}.pickle", "rb") as file:
        return Unpickler(file).load()


def test_a_pickled_variant_and_solution_open(release):
    variant, expected = unpickled(release, "variant"), Variant.of("SeahavenTowers", cells=5)
    assert {variant} == {replace(expected, supermoves=False)}
    assert Position.deal(variant, 1).columns == Position.deal(expected, 1).columns

    solution = unpickled(release, "solution")
    facts = read_json(release / "pickles" / "facts.json")["solution"]
    expected = Solution(**facts | {"actions": tuple(facts["actions"])})
    assert {solution} == {expected}
    assert asdict(solution) == asdict(expected)  # Fields added since must be there too.
    assert wins(
        Position.deal("EightOff", 617, head_start=0 if release == V1 else 6), solution.actions
    )


@pytest.mark.parametrize("name", ["report", "stored_report"])
def test_a_pickled_report_opens(release, name):
    report, expected = unpickled(release, name), Report.load(release / "pickles" / "report")
    assert list(report.episodes) == list(expected.episodes)
    assert (len(report.episodes), report.episodes[-2].deal) == (4, 465)
    assert (report.win_rate, report.interval) == (0.5, expected.interval)
    assert (str(report), repr(report)) == (str(expected), repr(expected))
    assert pickle.loads(pickle.dumps(report)).episodes[0] == expected.episodes[0]


def test_a_pickled_episode_opens(release):
    episode = unpickled(release, "episode")
    assert type(episode) is Episode
    assert asdict(episode) == asdict(Report.load(release / "pickles" / "report").episodes[2])
    assert (episode.deal, episode.won, episode.cause) == (465, False, "unwinnable")


def test_a_pickled_position_and_training_settings_open(later):
    facts = read_json(later / "pickles" / "facts.json")
    assert unpickled(later, "position") == Position.parse("EightOff", facts["position"])
    assert unpickled(later, "settings").resolved() == TrainSettings(**facts["settings"]).resolved()


@pytest.mark.parametrize(
    "name", ["greedy", "pretrained", "pretrained-v1", "pretrained-plain", "search"]
)
def test_a_pickled_agent_plays_as_it_did(name, later):
    agent, recorded = unpickled(later, name), read_json(later / "pickles" / "facts.json")[name]
    assert (agent.name, asdict(agent).keys()) == (name, asdict(greedy).keys())
    report = evaluate(agent, "HalfCell-v0", [1, 2], head_start=7)
    assert report.win_rate == 1
    if not report.summary["sampled"]:  # PyTorch's draws differ between its versions.
        assert [episode.actions for episode in report.episodes] == recorded


def test_the_first_pickled_agents_play():
    agent, expected = unpickled(V1, "greedy"), Report.load(V1 / "pickles" / "report").episodes
    assert asdict(agent).keys() == asdict(greedy).keys()
    played = evaluate(agent, "EightOff-v0", range(463, 467)).episodes
    assert [episode.actions for episode in played] == [episode.actions for episode in expected]

    agent = unpickled(V1, "pretrained")
    assert agent.name == pretrained.name
    assert {**agent.keywords, "actions": "pairs"} == pretrained.keywords
    assert evaluate(agent, "HalfCell-v0", range(1, 5), head_start=4).win_rate == 1


def skip_under_numpy_1():
    if Version(np.__version__).major < 2:
        pytest.skip("NumPy 2 pickled this sample's arrays, and NumPy 1 cannot read them")


@pytest.mark.parametrize("release", RELEASES[3:], ids=lambda folder: folder.name)
def test_stored_text_tasks_earn_what_they_did(release):
    stored = read_json(release / "text-tasks.json")
    scores = list(map(score_reply, stored["tasks"], stored["replies"]))
    assert holds(list(map(asdict, scores)), stored["scores"])
    assert {score.solved for score in scores} == {True, False}
    assert unpickled(release, "reply_score") == scores[0]


@pytest.mark.parametrize("release", RELEASES[3:], ids=lambda folder: folder.name)
def test_pickled_forks_labels_and_conversations_open(release):
    skip_under_numpy_1()
    forks, score = unpickled(release, "forks"), unpickled(release, "fork_score")
    again = forks.score_policy(greedy)
    assert (again.marks.tolist(), again.rates) == (score.marks.tolist(), score.rates)

    rows = unpickled(release, "labelled")
    assert np.array_equal(action_labels(rows.boards, game="HalfCell"), rows.action_labels)

    prompt, *_, info = unpickled(release, "conversation").step("2b")
    assert info["answer"] == "played"
    assert "Cell a: 6S\nCell b: 9C" in prompt
    assert "You have 3 replies left" in prompt


@pytest.mark.parametrize("name", ["env", "vector_env"])
def test_the_first_pickled_environments_play_on(name):
    skip_under_numpy_1()
    env, trace = unpickled(V1, name), read_json(V1 / "pickles" / "facts.json")[name]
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


@pytest.mark.parametrize(("version", "name"), TRACES)
def test_a_stored_environment_or_wrapper_plays_on_identically(version, name):
    folder = DATA / version / "environments"
    if name == "spec":
        env = gym.make(EnvSpec.from_json((folder / "spec.json").read_text()))
        env.reset(seed=5)
    else:
        skip_under_numpy_1()
        env = pickle.loads((folder / f"{name}.pickle").read_bytes())
    for step, (action, checksum) in enumerate(TRACES[version, name]):
        if step == 40:  # What was opened can be stored again.
            env = pickle.loads(pickle.dumps(env))
        assert step_checksum(env, np.array(action)) == checksum, step
    env.close()
