"""Baseline agents, and networks and a `VecEnv` for Stable-Baselines3.

PyTorch loads only when something that needs it is used.
"""

import lazy_loader

from solitaire_env import checks

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    with checks.extra("train"):
        return _load(name)
