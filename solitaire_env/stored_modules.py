"""The migration of pickles and checkpoints, which name each class by the module that it was in."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each is named by a sample in tests/data.
MOVED = {
    "solitaire_agents.card_network": "solitaire_agents.networks.card_network",
    "solitaire_agents.greedy_agent": "solitaire_agents.baselines.greedy",
    "solitaire_agents.muon": "solitaire_agents.networks.muon",
    "solitaire_agents.pile_network": "solitaire_agents.networks.pile_network",
    "solitaire_agents.pretrained_agent": "solitaire_agents.baselines.pretrained",
    "solitaire_agents.random_agent": "solitaire_agents.baselines.random",
    "solitaire_agents.solver_agent": "solitaire_agents.baselines.solver",
    "solitaire_env.env": "solitaire_env.envs.single",
    "solitaire_env.games": "solitaire_env.envs.batch",
    "solitaire_env.policies": "solitaire_env.evaluation.policies",
    "solitaire_env.position": "solitaire_env.game.position",
    "solitaire_env.report": "solitaire_env.evaluation.report",
    "solitaire_env.results": "solitaire_env.jobs.folders",
    "solitaire_env.settings": "solitaire_env.envs.settings",
    "solitaire_env.solver.labels": "solitaire_env.solver.oracle",
    "solitaire_env.solver.search": "solitaire_env.solver.solutions",
    "solitaire_env.variants": "solitaire_env.game.variants",
    "solitaire_env.vector": "solitaire_env.envs.vector",
}


class MovedModules(MetaPathFinder, Loader):
    """Asked last, so only for modules that no file provides."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])
