"""Baseline agents, and networks and a `VecEnv` for Stable-Baselines3.

PyTorch loads only when something that needs it is used.
"""

from typing import TYPE_CHECKING, Any

from solitaire_agents.baselines.greedy import greedy
from solitaire_agents.baselines.pretrained import load_pretrained, pretrained
from solitaire_agents.baselines.random import random
from solitaire_agents.baselines.solver import solver
from solitaire_agents.loading import load_agent
from solitaire_env import checks, imports

if TYPE_CHECKING:
    from solitaire_agents.networks.card_network import CardPolicy
    from solitaire_agents.networks.pile_network import PilePolicy
    from solitaire_agents.sb3_env import SolitaireVecEnv

__all__ = [
    "CardPolicy",
    "PilePolicy",
    "SolitaireVecEnv",
    "greedy",
    "load_agent",
    "load_pretrained",
    "pretrained",
    "random",
    "solver",
]

_MODULES = {
    "CardPolicy": "networks.card_network",
    "PilePolicy": "networks.pile_network",
    "SolitaireVecEnv": "sb3_env",
}

# Where release 0.1.0 had each module.
_MOVED = {
    "card_inputs": "networks.card_inputs",
    "card_network": "networks.card_network",
    "dig_counts": "networks.dig_counts",
    "greedy_agent": "baselines.greedy",
    "muon": "networks.muon",
    "network_policy": "networks.network_policy",
    "pile_network": "networks.pile_network",
    "pretrained_agent": "baselines.pretrained",
    "random_agent": "baselines.random",
    "solver_agent": "baselines.solver",
    "weights": "networks.weights",
}
imports.keep_old_modules(__name__, _MOVED)


def _load(name: str) -> Any:
    if name in _MODULES:
        checks.import_extra("sb3_contrib", "train")
    return imports.lazy_names(__name__, _MODULES)(name)


if not TYPE_CHECKING:  # so that type checkers still report a misspelt name
    __getattr__ = _load
