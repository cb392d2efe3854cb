"""What a strict type checker makes of a user's script."""

import os
import re
import subprocess
import sys

from support import ROOT

SCRIPT = """\
from typing import Any

from solitaire_env import Agent, PolicyContext, SolitaireEnv, evaluate

def plain(boards: Any, allowed: Any) -> list[int]:
    return [0]

def stateful(boards: Any, allowed: Any, context: PolicyContext) -> list[int]:
    return [0]

def blind(boards: Any) -> list[int]:
    return [0]

SolitaireEnv("EightOff", observation="board", auto_play=True)
SolitaireEnv("EightOff", observation="bord")  # arg-type
SolitaireEnv("EightOff", auto_paly=True)  # call-arg
evaluate(plain, "EightOff-v0", range(1, 9), observation="board", auto_play=True, cells=7)
evaluate(stateful, "EightOff-v0", deals="hard-test")
evaluate(Agent("mine", lambda rules: stateful), "EightOff-v0")
evaluate(plain, "EightOff-v0", observation="bord")  # arg-type
evaluate(plain, "EightOff-v0", auto_paly=True)  # call-arg
evaluate(blind, "EightOff-v0")  # arg-type
"""


def test_misspelt_keywords_and_wrong_policies_are_flagged(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    # Reading the libraries that we import would take ten times as long, and change nothing here.
    flags = "--strict --no-site-packages --ignore-missing-imports --follow-imports=silent"
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *flags.split(), "--cache-dir", os.devnull, "script.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    found = re.findall(r"(?m)^script.py:(\d+): error: .*\[([\w-]+)\]$", done.stdout)
    lines = enumerate(SCRIPT.splitlines(), 1)
    expected = [(str(number), line.split("# ")[1]) for number, line in lines if "#" in line]
    assert found == expected, done.stdout + done.stderr
