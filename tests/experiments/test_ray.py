import os
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest
from local_ray import local_ray
from solitaire_agents import random
from support import COMMAND, wait_until

from solitaire_env import evaluate
from solitaire_env.jobs.workers import map_on_ray


def test_a_real_cluster_gives_local_results_though_a_worker_is_killed(
    solitaire, tmp_path, monkeypatch
):
    play, marker, here = random.policy_for(None), str(tmp_path / "killed"), os.getpid()

    def dies_once(observations, masks, context):
        if os.getpid() != here and not context.episode_starts[0] and not os.path.exists(marker):
            open(marker, "w").close()
            os._exit(9)
        return play(observations, masks, context)

    agent = replace(random, policy_for=lambda _: dies_once)
    job = {"game": "HalfCell-v0", "deals": range(1, 1000), "max_episode_steps": 30}
    with local_ray(cpus=2) as address:
        assert address.startswith("127.0.0.1:")
        assert evaluate(agent, **job, ray=address) == evaluate(agent, **job)
        assert os.path.exists(marker)
        with pytest.raises(ValueError, match="policy's answer"):
            evaluate(lambda observations, masks: 0, **job, ray=address)

        # A cluster that reports more cores after the first result is given more chunks at once.
        import ray

        chunks, cores = iter(range(99)), {"CPU": 1}
        monkeypatch.setattr(ray, "cluster_resources", lambda: cores)
        with closing(map_on_ray(abs, chunks, address)) as results:
            assert next(results) == 0
            cores["CPU"] = 5
            assert next(results) == 1
            assert next(chunks) > 20

        solve = "solve EightOff-v0 --deals 1-700 --out"
        subprocess.run([*COMMAND, *solve.split(), "there", "--ray", address], check=True)
        endless = ["solve", "EightOff-v0", "--deals", "train", "--out", "endless", "--ray", address]
        with subprocess.Popen([*COMMAND, *endless], stderr=-1, text=True) as process:
            wait_until((tmp_path / "endless" / "episodes.jsonl").exists, process)
            process.terminate()
            assert "add --resume" in process.communicate()[1]
    solitaire(f"{solve} here --jobs 1")
    for name in ("episodes.jsonl", "summary.json"):
        assert (tmp_path / "there" / name).read_bytes() == (tmp_path / "here" / name).read_bytes()
