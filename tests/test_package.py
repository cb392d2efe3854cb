"""Imports, start-up and the cache of compiled code."""

import ast
import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, python

LAYERS = {
    "solitaire_env.core": ROOT / "solitaire_env" / "core",
    "solitaire_env": ROOT / "solitaire_env",
    "solitaire_agents": ROOT / "agents",
    "solitaire_experiments": ROOT / "experiments",
}


def layer_of(module):
    return next((n for n, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}.")), -1)


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_one_way(package):
    imported = set()
    for source in LAYERS[package].rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert max(map(layer_of, imported)) == layer_of(package)


def test_heavy_libraries_load_only_when_needed():
    output = python("""
import sys, gymnasium, solitaire_env
def loaded(): print(*[name for name in ("numba", "torch", "PIL", "pygame") if name in sys.modules])
loaded()
gymnasium.make("EightOff-v0", render_mode="rgb_array").reset()
import solitaire_agents, solitaire_experiments.cli
solitaire_env.evaluate(solitaire_agents.greedy, "EightOff-v0", [1])
loaded()
""")
    assert output.splitlines() == ["", "numba"]


def test_a_changed_callee_is_compiled_again_and_no_cache_folder_is_needed(tmp_path):
    package = shutil.copytree(
        ROOT / "solitaire_env",
        tmp_path / "solitaire_env",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    code = "from solitaire_env import Position; print(Position.deal('FreeCell', 1).columns[0][0])"

    def start(cache):
        environment = {
            "XDG_CACHE_HOME": str(cache),
            "NUMBA_CACHE_DIR": "",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        return subprocess.Popen(
            [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | environment, stdout=-1
        )

    together = [start(tmp_path / "cache") for _ in range(2)]
    assert [int(process.communicate()[0]) for process in together] == [45, 45]  # JD
    assert list((tmp_path / "cache").rglob("*.nbc"))
    source = package / "core" / "deal.py"
    source.write_text(source.read_text().replace("2531011", "2531011 + 65536"))
    changed = int(start(tmp_path / "cache").communicate()[0])
    assert changed != 45

    # A file in a folder's place stops even root from writing.
    (package / "core" / "__pycache__").touch()
    assert int(start(source).communicate()[0]) == changed
