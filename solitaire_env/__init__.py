"""Gymnasium environments for Eight Off, HalfCell and their relatives.

Importing this package registers the ids. Numba loads only when a game is first needed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from solitaire_env.deals import DEALS
from solitaire_env.variants import GAMES, STEP_LIMIT, Variant

if TYPE_CHECKING:
    from solitaire_env.env import SolitaireEnv
    from solitaire_env.evaluation import evaluate
    from solitaire_env.layouts import observation_layout
    from solitaire_env.notation import format_moves, parse_moves
    from solitaire_env.observations import features_from_boards, observe
    from solitaire_env.oracle import action_verdicts
    from solitaire_env.policies import Agent, PolicyContext
    from solitaire_env.position import Position
    from solitaire_env.report import Episode, Report
    from solitaire_env.solver import Solution, solve
    from solitaire_env.solving import winnable_deals
    from solitaire_env.vector import SolitaireVectorEnv

__version__ = "0.1.0"

__all__ = [
    "DEALS",
    "Agent",
    "Episode",
    "PolicyContext",
    "Position",
    "Report",
    "SolitaireEnv",
    "SolitaireVectorEnv",
    "Solution",
    "Variant",
    "action_verdicts",
    "evaluate",
    "features_from_boards",
    "format_moves",
    "observation_layout",
    "observe",
    "parse_moves",
    "solve",
    "winnable_deals",
]

_MODULES = {
    "Agent": "policies",
    "Episode": "report",
    "PolicyContext": "policies",
    "Position": "position",
    "Report": "report",
    "SolitaireEnv": "env",
    "SolitaireVectorEnv": "vector",
    "Solution": "solver",
    "action_verdicts": "oracle",
    "evaluate": "evaluation",
    "features_from_boards": "observations",
    "format_moves": "notation",
    "parse_moves": "notation",
    "observation_layout": "layouts",
    "observe": "observations",
    "solve": "solver",
    "winnable_deals": "solving",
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
        max_episode_steps=STEP_LIMIT,
        disable_env_checker=True,  # It breaks for good if the first reset is refused.
        kwargs={"game": _name},
    )
