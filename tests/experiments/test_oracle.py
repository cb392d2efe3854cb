"""The oracle in datasets, and a dataset on a full disk."""

import os
import subprocess
from itertools import accumulate

import numpy as np
import pytest
from support import COMMAND

from solitaire_env import Position, action_labels, solve


def test_a_dataset_stores_the_oracles_labels(solitaire, refused, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", os.path.abspath("minari"))
    command = "dataset EightOff-v0 --agent random --deals 464-465 --set max_episode_steps=30"
    assert "max_states must be" in refused(f"{command} --oracle --max-states 0")
    assert solitaire(f"{command} --oracle")[0] == 0
    dataset = minari.load_dataset("solitaire/eightoff/random-v0")
    for episode in dataset:
        start = Position.deal("EightOff", episode.infos["deal"][0])
        met = list(accumulate(episode.actions, Position.play, initial=start))
        winnable, labels = episode.infos["winnable"], episode.infos["action_labels"]
        assert winnable.dtype == labels.dtype == np.int8
        assert winnable.tolist() == [1 if solve(position).actions else -1 for position in met]
        np.testing.assert_array_equal(labels, action_labels(met))
    assert [episode.infos["winnable"][0] for episode in dataset] == [1, -1]
    assert dataset.recover_environment().reset(options={"deal": 465})[1]["winnable"] == -1


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_a_dataset_that_does_not_fit_gets_one_line_and_keeps_only_its_games(tmp_path):
    import resource

    Position.deal("EightOff", 1)
    done = subprocess.run(
        [
            *COMMAND,
            *["dataset", "EightOff-v0", "--agent", "random", "--deals", "1-20", "--out"],
            tmp_path,
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000,) * 2),
        capture_output=True,
        text=True,
    )
    assert done.stderr == (
        f"solitaire dataset: no dataset was written to {tmp_path}: File too large; "
        "make room, and add --resume\n"
    )
    assert done.returncode == 2
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} == {
        "episodes.jsonl",
        "summary.json",
    }
