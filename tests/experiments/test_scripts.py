"""Each script of experiments/ runs, at a tiny size. `make scripts` runs these."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import DATA, ROOT

EXPERIMENTS = ROOT / "experiments"

# The arguments, and a pattern for what the script prints or writes. Each runs in a folder with
# a copy of the stored samples in `v1`.
TINY = {
    "benchmarks/array_speed.py": (
        "--games 8 --rounds 1 --libraries jax",
        "HalfCell.*with observations",
    ),
    "benchmarks/build_speed.py": ("--rounds 1 --builds native", r"HalfCell-v0 +\| card view"),
    "benchmarks/env_speed.py": ("--rounds 1", "ratio to CartPole"),
    "benchmarks/first_use.py": ("--rounds 1 --warm-rounds 1", r"all three(?s:.*)shortest wins"),
    "benchmarks/shortest_speed.py": ("--deals 2 --max-states 20000", "HalfCell.*\n  a deal: mean"),
    "benchmarks/oracle_speed.py": ("--deals 1 --steps 1", r"HalfCell-v0, 1,024 random steps"),
    "benchmarks/scaling.py": ("--deals 5", r"`solve` +\| 5 .* MB"),
    "benchmarks/scratch_track.py": (
        "--out out --games EightOff-v0 --methods mlp --seeds 1 --steps 1 --validation-deals 2"
        " --jobs 1",
        r"mlp: (.*\n)*.*hard-test",
    ),
    "benchmarks/soak.py": ("--steps 100000", "under 6 sets of keywords"),
    "benchmarks/solver_speed.py": ("--deals 20 --lost 1 --rounds 1", r"FreeCell \| 20 of 20"),
    "benchmarks/unseen_rules.py": ("--out out --rounds 1 --deals 4", r"BakersGame-v0 +\| \d .*%"),
    "benchmarks/text_rungs.py": ("--split validation --size 2", r"\| 6 +\| 52 "),
    "benchmarks/fork_results.py": (
        "--methods random probe --probe-deals 3 --table out",
        r"linear probe \(values\)",
    ),
    "benchmarks/winnability.py": ("--out out --deals 3 --jobs 1", r"Eight Off .*100\.000%"),
    "fitting/export_weights.py": ("v1/training out.safetensors", "format_version.*validation"),
    "fitting/find_fewest_actions.py": (
        "EightOff-v0 --table out --deals 2 --max-states 20000",
        "of 2 entries are proven",
    ),
    "fitting/find_forks.py": (
        "EightOff --size 2 --sets hard-validation --work work --out out",
        "EightOff hard-validation: 4 forks",
    ),
    "fitting/find_hard_deals.py": (
        "EightOff --size 2 --table out",
        r'"hard-test":\[100\d+,\d+]',
    ),
    "fitting/find_text_tasks.py": ("--out wins.json --size 1", "validation rung 6: 1 tasks"),
    "fitting/fit_solver.py": ("--out out --rounds 1 --deals 16 --families 'suit kings'", '"bias"'),
    "fitting/tune_greedy.py": (
        "EightOff-v0 --generations 1 --deals 4 --final-deals 20",
        r"Weights\(.* wins [1-9]",
    ),
}
RUN_ELSEWHERE = {
    "benchmarks/races.py": "test_scripts.py",  # by the scripts that time
    "benchmarks/reference_results.py": "test_benchmark.py",
    "benchmarks/search_budget.py": "test_search.py",
    "examples/local_ray.py": "test_ray.py",
    "examples/jax_ppo.py": "test_jax_examples.py",
    "examples/masked_ppo.py": "test_examples.py",
    "examples/mctx_search.py": "test_jax_examples.py",
    "examples/rllib_ppo.py": "test_examples.py",
    "examples/torchrl_ppo.py": "test_other_libraries.py",
    "examples/tree_search.py": "test_examples.py",
    "fitting/twin_proof.py": "test_hard_deals.py",
}


def test_no_script_is_left_out():
    folders = (EXPERIMENTS / name for name in ("benchmarks", "examples", "fitting"))
    scripts = [script for folder in folders for script in folder.rglob("*.py")]
    listed = {*TINY, *RUN_ELSEWHERE}
    assert {script.relative_to(EXPERIMENTS).as_posix() for script in scripts} == listed
    for script, test in RUN_ELSEWHERE.items():
        texts = [path.read_text("utf-8") for path in ROOT.glob(f"tests/**/{test}")]
        assert any((EXPERIMENTS / script).stem in text for text in texts)


@pytest.mark.scripts
@pytest.mark.parametrize("script", TINY)
def test_the_script_runs(script, tmp_path):
    arguments, pattern = TINY[script]
    shutil.copytree(DATA / "v1", tmp_path / "v1")
    command = [sys.executable, EXPERIMENTS / script, *shlex.split(arguments)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    written = "".join(out.read_text("latin-1") for out in tmp_path.glob("out*") if out.is_file())
    assert re.search(pattern, done.stdout + written), done.stdout
