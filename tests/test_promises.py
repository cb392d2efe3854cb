"""What a release promises. Add to these records, and never change what they hold."""

import dataclasses
import importlib
import inspect
import json
import pickle
import shutil

import pytest
from solitaire_agents import load_agent
from solitaire_agents.networks.weights import load_weights
from solitaire_experiments.cli import build_parser
from support import DATA, wins

from solitaire_env import Position, Report, evaluate, observe

STORED = DATA / "v1"


def parameters(function):
    bare = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return str(inspect.Signature(bare))


def public_api():
    api = {}
    for package in map(
        importlib.import_module, ("solitaire_env", "solitaire_agents", "solitaire_experiments")
    ):
        for name in package.__all__:
            value, path = getattr(package, name), f"{package.__name__}.{name}"
            api[path] = parameters(value) if callable(value) else type(value).__name__
            members = dict(vars(value)) if isinstance(value, type) else {}
            if dataclasses.is_dataclass(value) and isinstance(value, type):
                members |= dict.fromkeys(field.name for field in dataclasses.fields(value))
            for member in (member for member in members if not member.startswith("_")):
                found = getattr(value, member, None)
                api[f"{path}.{member}"] = (
                    parameters(found) if inspect.isfunction(found) else "attribute"
                )
    for command, parser in build_parser()._subparsers._group_actions[0].choices.items():
        for action in parser._actions[1:]:
            name = (action.option_strings or [action.dest])[0]
            api[f"solitaire {command} {name}"] = f"default {action.default!r}"
    return api


def test_exports_signatures_and_flags_are_as_recorded():
    recorded, found = json.loads((DATA / "public_api.json").read_text()), public_api()
    assert {name: found.get(name) for name in recorded} == recorded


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
