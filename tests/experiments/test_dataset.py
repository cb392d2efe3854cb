"""`solitaire dataset` as a job."""

import json
import shutil
import sys
import zlib
from pathlib import Path

import minari
import numpy as np
import pytest
from minari.dataset._storages.hdf5_storage import HDF5Storage
from support import DATA

from solitaire_env import card_actions, files

AGENT = """
from pathlib import Path
from solitaire_env import Agent

def _any_move(observations, masks, context):
    # Half are legal, and those go to any of the empty cells.
    likes = context.rng.random(masks.shape) + masks * (context.rng.random((len(masks), 1)) < 0.5)
    return likes.argmax(axis=1)

in_pairs = Agent("in pairs", lambda _: _any_move, {"actions": "pairs"})

NOISE = 1

def noisy(observations, masks, context):
    if context.episode_starts.any():
        with open("batches", "a") as log:
            print(len(masks), file=log)
    if len(masks) < 9 and Path("broken").exists():
        raise KeyboardInterrupt
    return (NOISE * context.rng.random(masks.shape) + masks).argmax(axis=1)
"""


@pytest.fixture
def datasets(solitaire, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("sets").absolute()))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("noisy_agent.py").write_text(AGENT)
    return Path("sets")


def test_a_stopped_dataset_resumes_and_leaves_no_draft(datasets, solitaire, refused, monkeypatch):
    monkeypatch.setattr("solitaire_experiments.minari_dataset.BATCH_SIZE", 10)
    Path("broken").touch()
    command = "dataset HalfCell-v0 --agent noisy_agent:noisy --deals 1-12 --oracle"
    command += " --set head_start=9 --set max_episode_steps=2 --id"
    assert solitaire(f"{command} a-v0")[::2] == (130, "\nstopped; add --resume to go on\n")
    assert [path.name for path in datasets.iterdir()] == ["a-v0.unfinished"]
    assert minari.list_local_datasets() == {}
    assert "seed was 0" in refused(f"{command} a-v0 --resume --seed 1")
    games = datasets / "a-v0.unfinished" / "games" / "episodes.jsonl"
    stored = games.read_text()
    assert "holds an unfinished dataset" in refused(f"{command} a-v0")
    with monkeypatch.context() as patch:
        patch.setattr("noisy_agent.NOISE", 0)
        assert "does not play the stored games" in refused(f"{command} a-v0 --resume")
    assert games.read_text() == stored

    Path("broken").unlink()
    Path("batches").unlink()
    with files.sole_writer(datasets / "a-v0.unfinished"):
        assert "another process is writing" in refused(f"{command} a-v0 --resume")
    assert "12 episodes and 24 steps" in solitaire(f"{command} a-v0 --resume")[1]
    assert Path("batches").read_text() == "10\n2\n"  # The first chunk is played again, as a check.

    assert solitaire(f"{command} b-v0 --jobs 2")[0] == 0
    assert sorted(path.name for path in datasets.iterdir()) == ["a-v0", "b-v0"]
    for first, second in zip(*map(minari.load_dataset, ["a-v0", "b-v0"]), strict=True):
        np.testing.assert_equal(vars(first), vars(second))


@pytest.mark.parametrize("helps", ["", "--set prune_symmetric=true --set no_repeat=true"])
def test_pair_actions_are_recorded_as_card_actions(datasets, solitaire, helps):
    command = f"dataset HalfCell-v0 --agent noisy_agent:in_pairs --deals 1-3 --oracle {helps}"
    command += " --set head_start=8 --set max_episode_steps=60 --set observation=cards --id"
    assert solitaire(f"{command} pairs-v0")[0] == 0
    assert solitaire(f"{command} cards-v0 --set actions=cards")[0] == 0
    for pairs, cards in zip(*map(minari.load_dataset, ["pairs-v0", "cards-v0"]), strict=True):
        np.testing.assert_array_equal(cards.observations, pairs.observations)
        np.testing.assert_array_equal(cards.rewards, pairs.rewards)
        assert cards.infos["action_labels"].shape == (len(cards.actions) + 1, 260)
        env = minari.load_dataset("cards-v0").recover_environment()
        steps = [env.reset(options={"deal": cards.infos["deal"][0]}), *map(env.step, cards.actions)]
        expected = [step[-1]["action_labels"] for step in steps]
        np.testing.assert_array_equal(cards.infos["action_labels"], expected)


def test_a_card_action_names_the_card_that_was_moved(datasets, solitaire):
    command = "dataset HalfCell-v0 --agent noisy_agent:in_pairs --deals 1-8 --set head_start=9"
    command += " --set max_episode_steps=60 --set observation=board --id"
    assert solitaire(f"{command} pairs-v0")[0] == 0
    assert solitaire(f"{command} cards-v0 --set actions=cards")[0] == 0
    for pairs, cards in zip(*map(minari.load_dataset, ["pairs-v0", "cards-v0"]), strict=True):
        for board, pair, card in zip(
            pairs.observations, pairs.actions, cards.actions, strict=False
        ):
            if meant := card_actions("HalfCell", board)[card]:
                assert meant // 13 == pair // 13  # the same source


@pytest.mark.filterwarnings("ignore:.*will mix the results of several versions")
def test_a_stored_draft_ends_as_it_would_have_in_a_few_writes(datasets, solitaire, monkeypatch):
    sample = DATA / "v3" / "unfinished-dataset"  # stopped after its first chunk
    end = json.loads((sample / "end.json").read_text())
    shutil.copytree(sample / "sets", datasets)
    shorter = datasets / "mine-v0.unfinished" / "attempt-0"
    shorter.mkdir()
    (shorter / "episodes.jsonl").touch()
    writes, write = [], HDF5Storage.update_episodes
    monkeypatch.setattr("solitaire_experiments.minari_dataset._BYTES_AT_A_TIME", 2**22)
    monkeypatch.setattr(HDF5Storage, "update_episodes", lambda *own: writes.append(write(*own)))

    assert solitaire(end["command"], "--resume")[0] == 0
    assert [path.name for path in datasets.iterdir()] == ["mine-v0"]
    assert 2 < len(writes) < 6
    dataset = minari.load_dataset("mine-v0")
    assert (len(dataset), dataset.total_steps) == (260, end["steps"])
    for number, checksum in end["checksums"].items():
        episode = dataset[int(number)]
        labels = episode.infos["winnable"], episode.infos["action_labels"]
        arrays = episode.observations, episode.actions, episode.rewards, *labels
        assert zlib.crc32(json.dumps([own.tolist() for own in arrays]).encode()) == checksum
