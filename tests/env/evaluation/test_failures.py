"""Policies that fail or never end, and evaluations that share a process."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import DATA

from solitaire_env import Report, evaluate
from solitaire_env.evaluation import rollout
from solitaire_env.jobs import workers


def test_stop_iteration_in_a_policy_is_an_error_and_not_the_end(tmp_path):
    calls = iter(range(3))

    def policy(observations, masks):
        next(calls)
        return masks.argmax(axis=1)

    with pytest.raises(RuntimeError, match="the policy raised StopIteration"):
        evaluate(policy, "HalfCell-v0", range(1, 600), max_episode_steps=2, out=tmp_path)
    with pytest.raises(ValueError, match="unfinished"):
        Report.load(tmp_path)
    unfinished = Report(json.loads((tmp_path / "summary.json").read_text()), [])
    assert "unfinished" in repr(unfinished)
    with pytest.raises(ValueError, match="unfinished"):
        _ = unfinished.totals
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(workers.map_here(next, [iter(())]))


@pytest.mark.parametrize(
    ("change", "message"), [({"totals": {"deals": 2}}, "unfinished"), ({"deals": 4}, "damaged")]
)
def test_a_summary_that_only_claims_to_be_complete(tmp_path, change, message):
    path = shutil.copytree(DATA / "v1" / "evaluate", tmp_path / "cut") / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=message):
        Report.load(path.parent)


def test_evaluations_in_two_threads_keep_their_own_seeds():
    def policy(observations, masks):
        time.sleep(0.001)  # so that the other thread runs
        return (np.random.random(masks.shape) * random.random() + masks).argmax(axis=1)

    def run(seed):
        return evaluate(policy, "HalfCell-v0", [1, 2], seed, max_episode_steps=30).episodes

    alone, before = [run(0), run(1)], random.getstate()
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(run, [0, 1])) == alone
    assert random.getstate() == before


@pytest.mark.filterwarnings("error")
def test_a_game_that_never_ends_is_refused(monkeypatch):
    def run(limit):
        return evaluate(lambda _, masks: [0], "HalfCell-v0", [7], max_episode_steps=limit)

    monkeypatch.setattr(rollout, "MOST_STEPS_WITHOUT_LIMIT", 20)
    monkeypatch.setattr(rollout, "MOST_STEPS", 50)
    assert run(50).episodes[0].steps == 50
    with pytest.raises(ValueError, match="deal 7 has not ended after 20 steps"):
        run(-1)
    with pytest.raises(ValueError, match=r"max_episode_steps must be .* 50, not 51"):
        run(51)


def test_a_workers_exception_arrives_though_it_cannot_be_unpickled(monkeypatch):
    class QuotaError(Exception):
        def __init__(self, used, allowed):
            super().__init__(f"{used} of {allowed}")

    def fail(chunk):
        raise QuotaError(3, 2)

    monkeypatch.setenv("PATH", os.devnull)  # Slim containers have no pgrep to end workers with.
    with pytest.raises(RuntimeError, match="QuotaError: 3 of 2"):
        list(workers.map_on_processes(fail, [0], 1))


def test_a_policy_that_exits_is_an_error():
    with pytest.raises(RuntimeError, match="the policy raised SystemExit"):
        evaluate(lambda observations, masks: sys.exit(0), "HalfCell-v0", [1])


def test_a_progress_bar_in_a_worker_leaves_no_warning():
    program = (
        "from solitaire_env.jobs.workers import map_on_processes; from tqdm import tqdm;"
        "print(*map_on_processes(lambda n: sum(tqdm(range(n), disable=True)), [4], 1))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("6\n", "")
