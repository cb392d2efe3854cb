"""Baseline agents, and networks and a `VecEnv` for Stable-Baselines3.

PyTorch loads only when something that needs it is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from solitaire_agents.greedy_agent import greedy
from solitaire_agents.loading import load_agent
from solitaire_agents.pretrained_agent import pretrained
from solitaire_agents.random_agent import random
from solitaire_agents.solver_agent import solver
from solitaire_env.checks import import_extra

if TYPE_CHECKING:
    from solitaire_agents.card_network import CardPolicy
    from solitaire_agents.pile_network import PilePolicy
    from solitaire_agents.sb3_env import SolitaireVecEnv

__all__ = [
    "CardPolicy",
    "PilePolicy",
    "SolitaireVecEnv",
    "greedy",
    "load_agent",
    "pretrained",
    "random",
    "solver",
]

_MODULES = {
    "CardPolicy": "card_network",
    "PilePolicy": "pile_network",
    "SolitaireVecEnv": "sb3_env",
}


def _load(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_extra("sb3_contrib", "train")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


if not TYPE_CHECKING:  # so that type checkers still report a misspelt name
    __getattr__ = _load
