"""What the command says when something goes wrong, or might surprise."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, DATA

AGENTS = """
from functools import partial
from gymnasium.wrappers import FrameStackObservation

stack = partial(FrameStackObservation, stack_size=2)

def needs_two_frames(observations, masks):
    assert observations.shape[1] == 2
    return masks.argmax(axis=1)

def silent(observations, masks):
    raise ValueError

def lost_its_server(observations, masks):
    raise BrokenPipeError(32, "Broken pipe")
"""
SHORT = "evaluate HalfCell-v0 --deals 1 --set max_episode_steps=2"


@pytest.fixture
def _own_agents(solitaire, monkeypatch):
    Path("own_agents.py").write_text(AGENTS)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def test_an_agent_in_the_current_folder_comes_before_an_installed_module(solitaire, monkeypatch):
    Path("tabnanny.py").write_text("from solitaire_agents import greedy")
    elsewhere = [folder for folder in sys.path if folder]
    monkeypatch.setattr(sys, "path", [*elsewhere, str(Path.cwd())])  # as after loading a model
    status, _, errors = solitaire(f"{SHORT} --agent tabnanny:greedy")
    del sys.modules["tabnanny"]
    assert status == 0, errors


@pytest.mark.usefixtures("_own_agents")
@pytest.mark.parametrize(
    ("agent", "message"),
    [("silent", "evaluate: ValueError ("), ("lost_its_server", "evaluate: BrokenPipeError: ")],
)
def test_a_policys_exception_is_named(solitaire, agent, message):
    status, _, errors = solitaire(f"{SHORT} --agent own_agents:{agent}")
    assert (status, message in errors) == (2, True)


@pytest.mark.usefixtures("_own_agents")
def test_a_wrapper_by_name(solitaire):
    output = solitaire(f"{SHORT} --agent own_agents:needs_two_frames --wrapper own_agents:stack")[1]
    assert "wrappers         FrameStackObservation\n" in output


def test_a_reader_that_leaves_is_no_error():
    process = subprocess.Popen(
        [*COMMAND, "compare", DATA / "v1" / "evaluate"], stdout=-1, stderr=-1
    )
    process.stdout.close()
    with process:
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_a_run_that_does_not_play_as_it_was_validated_gets_a_note(solitaire):
    run = DATA / "v1" / "training"
    _, output, errors = solitaire(f"{SHORT} --agent", run)
    assert "play             sampled" in output
    assert errors.endswith(
        "was validated by its argmax, but samples here; add --deterministic to play as it did\n"
    )
    assert solitaire(f"{SHORT} --deterministic --agent", run)[2] == ""


def test_a_folder_of_other_pretrained_weights_is_refused(refused):
    folder = shutil.copytree(DATA / "v1" / "unfinished" / "pretrained", "old")
    path = Path(folder, "summary.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"agent_fingerprint": "0" * 64}))
    command = json.loads((DATA / "v1" / "unfinished" / "pretrained.json").read_text())["command"]
    message = refused(f"{command} --out old --resume")
    assert "begun by pretrained with other weights" in message
    assert "such as pretrained-v3" in message
