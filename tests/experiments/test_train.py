import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from solitaire_agents import load_agent
from solitaire_agents.saved_models import load_model
from solitaire_experiments import TrainSettings, train
from solitaire_experiments.training.logs import Log, read_log
from solitaire_experiments.training.loop import Run
from support import COMMAND, IDS, wait_until
from tqdm import tqdm

from solitaire_env import evaluate
from solitaire_env.evaluation.sb3_models import fingerprint

TINY = "--num-envs 8 --rollout-steps 8 --batch-size 32 --width 16 --layers 1 --threads 1"
TINY += " --validations 2 --validation-deals 2 --teacher-beam 0"


def test_ppo_learns_an_easy_game(tmp_path):
    task = {"head_start": 6, "auto_play": False, "prune_symmetric": False, "no_repeat": False}
    settings = TrainSettings(
        "HalfCell-v0",
        task,
        "piles",
        steps=30_000,
        threads=1,
        num_envs=64,
        validations=1,
        validation_deals=8,
    )
    train(settings, tmp_path)
    trained, untrained = (
        evaluate(
            agent, "HalfCell-v0", range(32_001, 32_201), max_episode_steps=100, **task
        ).win_rate
        for agent in (load_agent(tmp_path), load_agent("random"))
    )
    assert trained > 0.6 > 0.1 > untrained


def test_imitation_learns(tmp_path):
    train(
        TrainSettings(
            "EightOff-v0",
            steps=5000,
            imitation=1,
            num_envs=64,
            threads=1,
            validations=1,
            validation_deals=64,
        ),
        tmp_path,
    )
    log = read_log(tmp_path)
    assert float(log[-1]["imitation_loss"]) < 0.8 * float(log[0]["imitation_loss"])
    assert float(log[-1]["validation_win_rate"]) > 0.3


@pytest.mark.parametrize(
    ("game", "policy"), list(zip(IDS, ["cards", "piles", "mlp"] * 3, strict=False))
)
def test_policies_train_under_house_rules(solitaire, refused, game, policy):
    rules = "--set columns=9 --set cells=5 --set supermoves=false --set head_start=8"
    status, output, _ = solitaire(
        f"train {game} --policy {policy} --steps 256 --imitation 0.2 --curriculum 11 --hardest 0.5",
        *f"--out run {TINY} {rules}".split(),
    )
    assert status == 0
    assert [row["head_start"] for row in read_log(Path("run"))] == ["", "10", "8", "8"]
    assert list(Path("run/tensorboard").glob("events.*"))
    hint = output.splitlines()[-1].partition("solitaire ")[2]
    assert solitaire(f"{hint} --deals 1-2")[0] == 0
    assert "other rules: columns=9" in refused(f"evaluate {game} --agent run --deterministic")


def test_the_same_seed_gives_the_same_weights(solitaire):
    def weights(name, seed):
        assert solitaire(f"train HalfCell-v0 --steps 384 --seed {seed} --out {name} {TINY}")[0] == 0
        return fingerprint(load_model(Path(name, "latest.zip")))

    assert weights("a", 1) == weights("b", 1) != weights("c", 2)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_resume(solitaire, stop):
    flags = f"train HalfCell-v0 --policy piles --steps 6400 --out run {TINY}".split()
    process = subprocess.Popen([*COMMAND, *flags], stderr=subprocess.PIPE, text=True)
    wait_until(Path("run/best.zip").exists, process)
    process.send_signal(stop)
    errors = process.communicate(timeout=60)[1]
    saved = load_model(Path("run/latest.zip")).num_timesteps
    assert 0 < saved < 6400
    if stop != signal.SIGKILL:
        assert (process.returncode, "--resume" in errors) == (130, True)
        assert saved >= 3200 == load_model(Path("run/best.zip")).num_timesteps

    assert solitaire("train --out run --resume")[0] == 0
    log, model = read_log(Path("run")), load_model(Path("run/latest.zip"))
    assert [int(row["steps"]) for row in log] == list(range(64, 6401, 64))
    rates = [float(row["learning_rate"]) for row in log]
    assert rates == sorted(rates, reverse=True)
    assert sum(bool(row["validation_win_rate"]) for row in log) == 2
    assert {state["count"] for state in model.policy.optimizer.state.values()} == {100 * 2 * 2}


@pytest.mark.parametrize(("owner", "name"), [(Log, "add"), (tqdm, "set_postfix")])
def test_ctrl_c_in_the_last_round_is_not_lost(solitaire, monkeypatch, owner, name):
    method = getattr(owner, name)

    def then_interrupt(*arguments, **keywords):
        method(*arguments, **keywords)
        signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, then_interrupt)
        assert solitaire(f"train HalfCell-v0 --policy piles --steps 64 --out run {TINY}")[0] == 130
    assert load_model(Path("run/latest.zip")).num_timesteps == 64
    assert solitaire("train --out run --resume")[0] == 0
    assert len(read_log(Path("run"))) == 1


def test_a_resumed_run_meets_new_deals(tmp_path):
    settings = TrainSettings(
        "HalfCell-v0",
        policy="mlp",
        steps=16,
        num_envs=8,
        rollout_steps=2,
        batch_size=16,
        validation_deals=1,
        threads=1,
    )

    def first_deals():
        envs = Run(settings.resolved(), tmp_path).env
        envs.reset()
        return {info["deal"] for info in envs.reset_infos}

    before = first_deals()
    train(settings, tmp_path)
    assert not before & first_deals()


def test_settings_from_a_file_and_bad_input(solitaire, refused):
    text = 'game = "EightOff-v0"\npolicy = "mlp"\nminutes = 9\n[env]\nno_repeat = false\n'
    Path("run.toml").write_text(text, "utf-16")
    assert solitaire(f"train --config run.toml --steps 64 --set cells=7 --out run {TINY}")[0] == 0
    saved = json.loads(Path("run/settings.json").read_text())
    assert (saved["steps"], saved["minutes"], saved["policy"]) == (64, None, "mlp")
    assert (saved["env"]["no_repeat"], saved["env"]["auto_play"], saved["env"]["cells"]) == (
        False,
        True,
        7,
    )

    def contents():
        return {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}

    before = contents()
    Path("typo.toml").write_text("learning_rat = 0.1\n")
    Path("broken.toml").write_text("seed = \n")
    for flags, message in {
        "EightOff-v0 --out run": "holds a run",
        "EightOff-v0 --out new --batch-size 8191": "a last batch of one step",
        "--out run --resume --seed 4": "seed was 0, and is now 4",
        "--out run --resume --set cells=8": "cells was 7",
        "EightOff-v0 --out new --config typo.toml": "did you mean 'learning_rate'",
        "EightOff-v0 --out new --config broken.toml": "not valid TOML",
        "EightOff-v0 --out new --learning-rat 1": "unrecognized arguments",
        "EightOff-v0 --out new --gamma 2": "from 0 to 1, not 2",
        "EightOff-v0 --out new --steps 5 --minutes 5": "not both",
        "EightOff-v0 --out new --set observation=features": "needs observation='board'",
        "EightOff-v0 --out new --device abacus": "'abacus' cannot be used",
        "HalfCell-v0 --out new --config run/settings.json": "is for game EightOff-v0",
        "--out new --resume": "new holds no run",
        "--out new": "name the game",
    }.items():
        assert message in refused(f"train {flags}")
    assert contents() == before
    assert not Path("new").exists()

    shutil.copytree("run", "cut")
    for name in ("best.zip", "latest.zip"):
        Path("cut", name).write_bytes(before[Path("run", name)][:20_000])
    assert "truncated" in refused("train --out cut --resume")
    assert "truncated" in refused("evaluate EightOff-v0 --agent cut")
    Path("cut/latest.zip").unlink()
    assert "has no latest.zip" in refused("train --out cut --resume")
