"""Imports, start-up and the cache of compiled code."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

from support import ROOT, SOURCES, python

from solitaire_env import __version__

# Each may import only from those before it.
LAYERS = [
    *(f"solitaire_env.{name}" for name in ("aliases", "stored_modules", "checks", "files")),
    *(f"solitaire_env.{name}" for name in ("compiler", "core", "game", "arrays")),
    *(f"solitaire_env.{name}" for name in ("rendering", "jobs", "envs", "solver", "evaluation")),
    *(f"solitaire_env.{name}" for name in ("wrappers", "dead_ends", "tasks")),
    "solitaire_env",
    "solitaire_agents.runs",
    "solitaire_agents.networks",
    "solitaire_agents.baselines",
    "solitaire_agents",
    "solitaire_experiments",
]
EXCEPTIONS = {
    ("solitaire_env.game.position", "solitaire_env.rendering.picture"),  # lazy, for notebooks
    ("solitaire_env.jobs.folders", "solitaire_env.__version__"),
}


def layer_of(name):
    holders = [layer for layer in LAYERS if f"{name}.".startswith(f"{layer}.")]
    return LAYERS.index(max(holders, key=len))


def imported_by(module):
    """Our modules that it imports, and the names that it takes from a package's top."""
    for node in ast.walk(ast.parse(SOURCES[module].read_text("utf-8"))):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            is_module = node.module in SOURCES
            names = [node.module if is_module else f"{node.module}.{a.name}" for a in node.names]
        yield from (name for name in names if name.startswith("solitaire_"))


def test_imports_follow_the_order_of_the_folders():
    pairs = {(module, name) for module in SOURCES for name in imported_by(module)}
    assert {pair for pair in pairs if layer_of(pair[0]) < layer_of(pair[1])} == EXCEPTIONS


def test_only_released_play_ties_the_agents_to_the_kernels():
    kernels = ("solitaire_env.core", "solitaire_env.compiler", "solitaire_env.solver.kernels")
    agents = [module for module in SOURCES if module.startswith("solitaire_agents")]
    tied = {a for a in agents if any(name.startswith(kernels) for name in imported_by(a))}
    assert {module.rpartition(".")[2] for module in tied} == {"card_inputs", "dig_counts", "greedy"}


def test_no_imports_go_in_a_circle():
    def home_of(name):
        if name in SOURCES:
            return name
        package = name if f"{name}.__init__" in SOURCES else name.rpartition(".")[0]
        return f"{package}.__init__" if "." in package else package  # A top's names load lazily.

    graph = {
        module: {home_of(name) for name in imported_by(module) if (module, name) not in EXCEPTIONS}
        for module in SOURCES
    }
    assert set(SOURCES) <= set(TopologicalSorter(graph).static_order())


def test_the_version_is_the_same_everywhere():
    assert f'\nversion = "{__version__}"\n' in (ROOT / "pyproject.toml").read_text("utf-8")
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_no_folder_holds_more_than_twelve_modules():
    sizes = Counter(path.parent for path in SOURCES.values() if path.stem != "__init__")
    assert max(sizes.values()) <= 12, sizes.most_common(1)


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


def test_a_missing_extra_is_named():
    output = python("""
import sys
sys.modules["torch"] = None
import solitaire_agents
try:
    solitaire_agents.PilePolicy
except ModuleNotFoundError as error:
    print(solitaire_agents.greedy.name, error)
""")
    assert output.startswith("greedy torch")
    assert output.endswith('is not installed; run: pip install "solitaire-env[train]"\n')
