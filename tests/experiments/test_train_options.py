"""Where a run starts, what it plays, and how it fails."""

import base64
import json
import re
import runpy
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from solitaire_agents import SolitaireVecEnv, load_agent, load_pretrained
from solitaire_agents.baselines.random import random_actions
from solitaire_agents.runs import history_of
from solitaire_agents.saved_models import load_model
from solitaire_experiments import TrainSettings, train
from solitaire_experiments.training.focus import priority_sample
from solitaire_experiments.training.hard_starts import by_search, by_value, swapped
from solitaire_experiments.training.logs import COLUMNS, Log, read_log
from solitaire_experiments.training.settings_files import read_settings
from support import DATA, ROOT
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from solitaire_env import Position, Variant, deal_numbers, solve

TINY = "--steps 64 --num-envs 8 --rollout-steps 4 --batch-size 32 --threads 1"
TINY += " --validations 1 --validation-deals 8"
MLP = f"HalfCell-v0 --policy mlp {TINY}"


def test_init_takes_shipped_weights_a_file_or_a_run(solitaire, refused):
    layers = len(load_pretrained("EightOff-v0").network.layers) + 1
    options = "--hardest 0.5 --hardest-by value --focus 0.5 --precision bfloat16"
    line = f"train EightOff-v0 --set cells=7 --init pretrained --layers {layers} {TINY} {options}"
    assert solitaire(f"{line} --out deeper")[0] == 0
    assert solitaire(f"train EightOff-v0 --init deeper {TINY} --out again")[0] == 0
    for run in map(Path, ("deeper", "again")):
        assert len(load_model(run / "latest.zip").policy.network.layers) == layers
        assert float(read_log(run)[-1]["validation_win_rate"]) >= 0.75
    shutil.rmtree("deeper")
    assert solitaire("train --resume --out again")[0] == 0

    for flags, message in {
        "EightOff-v0 --init nothing": "init must be pretrained",
        "EightOff-v0 --init again --layers 2": "can only gain layers",
        "EightOff-v0 --init pretrained --layers 7": "pretrained has 12 layers",
        "EightOff-v0 --init again --width 16": "of width 16",
        "EightOff-v0 --init again --no-dig-counts": "trained with the dig counts",
        "EightOff-v0 --init again --policy piles": "holds the policy cards",
        "HalfCell-v0 --init again": "is for build='suit'",
    }.items():
        assert message in refused(f"train {flags} {TINY} --out new")
    assert not Path("new").exists()
    # Only games in suit have dig counts.
    assert (
        solitaire(f"train HalfCell-v0 --init pretrained --no-dig-counts {TINY} --out new")[0] == 0
    )


def test_init_takes_a_run_of_another_policy(solitaire, refused):
    assert solitaire(f"train {MLP} --out first")[0] == 0
    assert solitaire(f"train {MLP} --init first --seed 1 --learning-rate 1e-9 --out second")[0] == 0
    first, second = (
        load_model(Path(r, "best.zip")).policy.state_dict() for r in ("first", "second")
    )
    torch.testing.assert_close(first, second, atol=1e-6, rtol=0)
    assert "does not fit" in refused(f"train {MLP} --init first --width 8 --out new")
    assert "other rules" in refused(f"train {MLP} --init first --set cells=3 --out new")


def test_the_solver_ranks_long_searches_first_and_lost_deals_last():
    variant = Variant.of("HalfCell", columns=4, cells=2)
    starts = [Position.deal(variant, deal, head_start=6) for deal in range(70_001, 70_031)]
    solutions = [solve(starts[place], 3000) for place in by_search(starts)]
    states = [solution.states for solution in solutions if solution.verdict != "lost"]
    assert states == sorted(states, reverse=True)
    assert {solution.verdict for solution in solutions[len(states) :]} == {"lost"}
    assert max(solution.states for solution in solutions[len(states) :]) > states[-1]


def test_the_value_finds_hard_deals():
    hard = deal_numbers("hard-validation", "EightOff-v0")[:20]
    starts = [Position.deal("EightOff", deal) for deal in [*range(32_001, 32_081), *hard]]
    ordered = by_value(starts, load_pretrained("EightOff-v0"), "board")
    assert sorted(ordered) == list(range(100))
    assert sum(place >= 80 for place in ordered[:25]) >= 11  # 5 by chance


@pytest.mark.parametrize(("head_start", "swaps", "moved"), [(0, 1, 2), (0, 3, 6), (10, 26, 10)])
def test_swaps_move_only_so_many_of_the_cards_in_columns(head_start, swaps, moved):
    start = Position.deal("SeahavenTowers", 70_001, head_start=head_start)
    variations = swapped([start] * 20, swaps, np.random.default_rng(0))
    assert len(set(variations)) > 10
    in_columns = np.concatenate(start.columns)
    for position in variations:
        assert (position.cells, position.foundations) == (start.cells, start.foundations)
        assert (np.concatenate(position.columns) != in_columns).sum() == moved


def test_end_when_lost_ends_episodes_at_the_losing_move():
    envs, rng = SolitaireVecEnv("EightOff-v0", 8, end_when_lost=True), np.random.default_rng(0)
    envs.seed(0)
    envs.reset()
    cut_short = 0
    for _ in range(30):
        before, actions = envs.native.positions, random_actions(envs.action_masks(), rng)
        for position, action, done in zip(before, actions, envs.step(actions)[2], strict=True):
            after = position.play(action)
            assert done == (solve(after).verdict == "lost")
            cut_short += done and bool(after.legal_actions())
    assert cut_short > 5


def test_a_priority_sample_keeps_large_values_and_every_mean():
    rng, values = np.random.default_rng(0), np.array([-9, 0.3, -0.2, 0.1, 0.5, 0, 0.05, -0.4])
    totals = np.zeros(8)
    for _ in range(20_000):
        places, stand_ins = priority_sample(values, 4, rng)
        totals[places] += stand_ins
    assert totals / 20_000 == pytest.approx(values, abs=0.015)
    places, stand_ins = priority_sample(values, 8, rng)
    assert stand_ins.tolist() == values[places].tolist()


def test_settings_as_people_type_them(tmp_path):
    (tmp_path / "run.toml").write_text("seed = 1\ngame = \u201cHalfCell\u201d\n", "utf-8")
    with pytest.raises(ValueError, match=r"not valid TOML.*line 2, column 8.*game = .u201cHalf"):
        read_settings(tmp_path / "run.toml")
    (tmp_path / "run.toml").write_text("steps = 1e6\ndeals = [5, 617]\n[env]\nno-repeat = false")
    meant = {"steps": 1_000_000, "deals": "5, 617", "env": {"no_repeat": False}}
    assert repr(read_settings(tmp_path / "run.toml")) == repr(meant)
    (tmp_path / "run.toml").write_text("batch-size = 4\nbatch_size = 8\n")
    with pytest.raises(ValueError, match="sets batch_size twice"):
        read_settings(tmp_path / "run.toml")


@pytest.mark.parametrize(
    ("deals", "warning"),
    [("31990-33000", "11 of the test"), ("hard-test", "2,000 of the hard-test")],
)
def test_training_on_test_deals_warns(deals, warning, tmp_path):
    small = {"steps": 1, "num_envs": 2, "batch_size": 64, "validation_deals": 1, "threads": 1}
    with pytest.warns(UserWarning, match=warning):
        train(TrainSettings("EightOff-v0", policy="mlp", deals=deals, **small), tmp_path)


def test_a_run_without_its_checkpoints_keeps_its_log(solitaire, refused):
    assert solitaire(f"train {MLP} --out run")[0] == 0
    log = Path("run/progress.csv").read_text()
    for path in Path("run").glob("*.zip"):
        path.unlink()
    assert "has a log but no latest.zip" in refused("train --resume --out run")
    assert Path("run/progress.csv").read_text() == log


def test_a_cut_log_is_named(solitaire, refused):
    assert solitaire(f"train {MLP} --out run")[0] == 0
    log = Path("run/progress.csv")
    lines = log.read_text().splitlines(keepends=True)
    log.write_text("".join(lines[:2]) + lines[2][:12])
    assert "progress.csv is cut short or damaged at line 3" in refused("train --resume --out run")
    log.write_text("".join(lines[:2]))
    assert "last lines are gone" in refused("train --resume --out run")


@pytest.mark.parametrize("policy", ["mlp", "piles", "cards --imitation 0"])
def test_divergence_is_named_and_not_saved(refused, policy):
    line = f"train HalfCell-v0 --policy {policy} {TINY} --steps 640 --learning-rate 1e30 --out run"
    assert "diverged" in refused(line)
    assert all(w.isfinite().all() for w in load_model(Path("run/latest.zip")).policy.parameters())


def test_a_checkpoint_opens_without_its_pickles_of_numpy(solitaire):
    """NumPy 1.26 cannot read those that NumPy 2 writes."""
    assert solitaire(f"train {MLP} --out run")[0] == 0
    with zipfile.ZipFile("run/best.zip") as whole, zipfile.ZipFile("run/latest.zip", "w") as copy:
        data = json.loads(whole.read("data"))
        for entry in (e for e in data.values() if isinstance(e, dict) and ":serialized:" in e):
            foreign = base64.b64decode(entry[":serialized:"]).replace(b"numpy", b"nompy")
            entry[":serialized:"] = base64.b64encode(foreign).decode()
        for name in whole.namelist():
            copy.writestr(name, json.dumps(data) if name == "data" else whole.read(name))
    assert solitaire("evaluate HalfCell-v0 --agent run/latest.zip --deals 1-2")[0] == 0
    assert solitaire("train --resume --out run")[0] == 0


def test_a_device_that_lacks_an_operation_of_the_network_is_refused(refused, monkeypatch):
    def missing(*_, **__):
        raise NotImplementedError("The operator 'aten::_embedding_bag' is not implemented")

    monkeypatch.setattr(torch.nn.functional, "embedding_bag", missing)
    assert "'cpu' cannot be used: The operator" in refused(f"train HalfCell-v0 {TINY} --out run")
    assert not Path("run").exists()


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize(
    ("room", "name"), [(10, "run/progress.csv"), (1000, "run/tensorboard/events"), (9000, ".zip")]
)
def test_a_full_disk_names_the_file_and_the_run_goes_on_later(
    solitaire, refused, monkeypatch, room, name
):
    resource = pytest.importorskip("resource")
    usual, add = resource.getrlimit(resource.RLIMIT_FSIZE), Log.add

    def add_then_fill(log, row):
        add(log, row)
        if row["steps"] == 160:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))

    with monkeypatch.context() as patch:
        patch.setattr(Log, "add", add_then_fill)
        try:
            error = refused(f"train {MLP} --steps 320 --validations 2 --out run")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert re.fullmatch(f"solitaire train: .*{name}.*: File too large\n", error)
    assert solitaire("train --resume --out run")[0] == 0

    # TensorBoard shows what progress.csv does: each round once, and none from before the resume.
    rows, board = read_log(Path("run")), EventAccumulator("run/tensorboard").Reload()
    assert [int(row["steps"]) for row in rows] == list(range(32, 321, 32))
    for name in COLUMNS[3:]:
        logged = {int(row["steps"]): float(row[name]) for row in rows if row[name]}
        shown = board.Scalars(name) if logged else []
        assert [event.step for event in shown] == list(logged)
        assert [event.value for event in shown] == pytest.approx(list(logged.values()), rel=1e-5)


def test_sizes_beyond_the_limits_are_refused(refused):
    for flags in (
        "--num-envs 100000000",
        "--rollout-steps 1000000",
        "--width 1000000",
        "--width 8192 --layers 256",
    ):
        assert flags.split()[0][2:].replace("-", "_") in refused(f"train {MLP} {flags} --out x"), (
            flags
        )


def test_weights_keep_the_runs_behind_them(solitaire, monkeypatch):
    def history(source):
        return history_of(load_agent(source).policy_for(Variant.of("HalfCell")))

    assert solitaire(f"train HalfCell-v0 --init pretrained-v1 {TINY} --out first")[0] == 0
    monkeypatch.setattr(sys, "argv", ["export", "first", "first.safetensors"])
    runpy.run_path(str(ROOT / "experiments" / "fitting" / "export_weights.py"), run_name="__main__")
    assert solitaire(f"train HalfCell-v0 --init first.safetensors {TINY} --out second")[0] == 0
    stages = history(shutil.copy("second/latest.zip", "moved.zip"))
    assert [(stage["settings"].get("init"), stage["shipped"]) for stage in stages] == [
        (None, "pretrained-v1"),
        ("pretrained-v1", None),
        ("first.safetensors", None),
    ]
    assert stages[-1]["steps"] == int(read_log(Path("second"))[-1]["steps"])
    assert history("pretrained-v1") == stages[:1]
    assert history("search")[-1]["shipped"] == history("pretrained")[-1]["shipped"]
    assert history("greedy") == []


def test_a_stored_run_whose_deals_have_a_bare_comma_resumes(solitaire):
    run = shutil.copytree(DATA / "v1" / "training", Path("run"))
    settings = json.loads((run / "settings.json").read_text()) | {"deals": "70001-70100,617"}
    (run / "settings.json").write_text(json.dumps(settings))
    [stage] = history_of(load_model(run / "latest.zip"))
    assert stage["settings"]["deals"] == "70001-70100, 617"
    with pytest.warns(UserWarning, match="1 of the test deals"):
        train(TrainSettings(**read_settings(run / "settings.json")), run, resume=True)
    assert history_of(load_model(shutil.copy(run / "latest.zip", "moved.zip")))[0]["steps"] == 256
