"""Each script of experiments/ runs, at a tiny size. `make scripts` runs these."""

import re
import shutil
import subprocess
import sys

import pytest
from support import DATA, ROOT

EXPERIMENTS = ROOT / "experiments"

# The arguments, and a pattern for what the script prints or writes. Each runs in a folder with
# a copy of the stored samples in `v1`.
TINY = {
    "benchmarks/baselines.py": (
        "--out out --minutes 0.001 --deals 2 --trained-deals 2 --jobs 1",
        r"`solver` .*100\.00%",
    ),
    "benchmarks/check_wins.py": ("v1/evaluate v1/solve", "all 2 wins replay\n.*all 1 wins replay"),
    "benchmarks/env_speed.py": ("--rounds 1", "ratio to CartPole"),
    "benchmarks/soak.py": ("--steps 100000", "under 6 sets of keywords"),
    "benchmarks/winnability.py": ("--out out --deals 3 --jobs 1", r"Eight Off .*100\.000%"),
    "fitting/export_weights.py": ("v1/training out", "format_version.*validation"),
    "fitting/tune_greedy.py": (
        "EightOff-v0 --generations 1 --deals 4 --final-deals 20",
        r"Weights\(.* wins [1-9]",
    ),
}
RUN_ELSEWHERE = {
    "examples/local_ray.py": "test_ray.py",
    "examples/masked_ppo.py": "test_examples.py",
    "examples/rllib_ppo.py": "test_examples.py",
    "examples/tree_search.py": "test_examples.py",
}


def test_no_script_is_left_out():
    folders = (EXPERIMENTS / name for name in ("benchmarks", "examples", "fitting"))
    scripts = [script for folder in folders for script in folder.rglob("*.py")]
    assert {s.relative_to(EXPERIMENTS).as_posix() for s in scripts} == {*TINY, *RUN_ELSEWHERE}
    for script, test in RUN_ELSEWHERE.items():
        assert (EXPERIMENTS / script).stem in next(ROOT.glob(f"tests/**/{test}")).read_text("utf-8")


@pytest.mark.scripts
@pytest.mark.parametrize("script", TINY)
def test_the_script_runs(script, tmp_path):
    arguments, pattern = TINY[script]
    shutil.copytree(DATA / "v1", tmp_path / "v1")
    command = [sys.executable, EXPERIMENTS / script, *arguments.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    out = tmp_path / "out"
    written = out.read_text("latin-1") if out.is_file() else ""
    assert re.search(pattern, done.stdout + written), done.stdout
