"""Gymnasium environments for Eight Off, HalfCell and their relatives.

Importing this package registers the ids. Numba loads only when a game is first needed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from solitaire_env.deals import DEALS
from solitaire_env.variants import GAMES, Variant

if TYPE_CHECKING:
    from solitaire_env.env import SolitaireEnv
    from solitaire_env.layouts import observation_layout
    from solitaire_env.observations import features_from_boards, observe
    from solitaire_env.position import Position
    from solitaire_env.vector import SolitaireVectorEnv

__version__ = "0.1.0"

__all__ = [
    "DEALS",
    "Position",
    "SolitaireEnv",
    "SolitaireVectorEnv",
    "Variant",
    "features_from_boards",
    "observation_layout",
    "observe",
]

_MODULES = {
    "Position": "position",
    "SolitaireEnv": "env",
    "SolitaireVectorEnv": "vector",
    "features_from_boards": "observations",
    "observation_layout": "layouts",
    "observe": "observations",
}


def _load(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


if not TYPE_CHECKING:  # so that type checkers still report a misspelt name
    __getattr__ = _load


def __dir__() -> list[str]:
    return __all__


for _name in GAMES:
    gymnasium.register(
        f"{_name}-v0",
        entry_point="solitaire_env:SolitaireEnv",
        vector_entry_point="solitaire_env:SolitaireVectorEnv",
        max_episode_steps=1000,
        kwargs={"game": _name},
    )
