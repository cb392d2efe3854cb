import importlib.util
import re
import subprocess
import sys

import pytest
from support import ROOT


def run(script, *flags):
    done = subprocess.run(
        [sys.executable, ROOT / "experiments" / script, *flags], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_masked_ppo_learns():
    before, after = map(
        float, re.findall(r"[\d.]+", run("examples/masked_ppo.py", "--steps", "60000"))
    )
    assert after > before + 3


def test_tree_search_wins():
    assert run("examples/tree_search.py").count("won in") >= 3


@pytest.mark.skipif(
    not importlib.util.find_spec("tree"),
    reason="RLlib needs an environment of its own; see .ci/run",
)
def test_rllib_trains_with_masks():
    output = run("examples/rllib_ppo.py", "--iterations", "2", "--head-start", "9")
    assert float(re.search(r"iteration 2: mean return (\S+)", output)[1]) > 0.5
