"""Gymnasium environments for Eight Off, HalfCell and their relatives.

Importing this package registers the ids. Numba loads only when a game is first needed.
"""

from typing import TYPE_CHECKING

import gymnasium

from solitaire_env import imports
from solitaire_env.game.deals import DEALS, deal_numbers
from solitaire_env.game.variants import GAMES, STEP_LIMIT, Variant

if TYPE_CHECKING:
    from solitaire_env.arrays.game import ArrayGame
    from solitaire_env.envs.model import expand, step_boards
    from solitaire_env.envs.observations import card_actions, features_from_boards, observe
    from solitaire_env.envs.single import SolitaireEnv
    from solitaire_env.envs.vector import SolitaireVectorEnv
    from solitaire_env.evaluation.context import Policy, PolicyContext
    from solitaire_env.evaluation.evaluator import evaluate
    from solitaire_env.evaluation.policies import Agent
    from solitaire_env.evaluation.report import Episode, Report
    from solitaire_env.game.fewest_actions import fewest_actions
    from solitaire_env.game.layouts import observation_layout
    from solitaire_env.game.position import Position
    from solitaire_env.game.text.solution_text import format_moves, parse_moves
    from solitaire_env.solver.deal_verdicts import hard_deals, winnable_deals
    from solitaire_env.solver.oracle import action_labels, action_verdicts
    from solitaire_env.solver.solutions import Solution, solve
    from solitaire_env.wrappers.oracle import OracleWrapper, VectorOracleWrapper
    from solitaire_env.wrappers.text import TextWrapper

__version__ = "0.3.0"

__all__ = [
    "DEALS",
    "Agent",
    "ArrayGame",
    "Episode",
    "OracleWrapper",
    "Policy",
    "PolicyContext",
    "Position",
    "Report",
    "SolitaireEnv",
    "SolitaireVectorEnv",
    "Solution",
    "TextWrapper",
    "Variant",
    "VectorOracleWrapper",
    "action_labels",
    "action_verdicts",
    "card_actions",
    "deal_numbers",
    "evaluate",
    "expand",
    "features_from_boards",
    "fewest_actions",
    "format_moves",
    "hard_deals",
    "observation_layout",
    "observe",
    "parse_moves",
    "solve",
    "step_boards",
    "winnable_deals",
]

_MODULES = {
    "Agent": "evaluation.policies",
    "ArrayGame": "arrays.game",
    "Episode": "evaluation.report",
    "OracleWrapper": "wrappers.oracle",
    "Policy": "evaluation.context",
    "PolicyContext": "evaluation.context",
    "Position": "game.position",
    "Report": "evaluation.report",
    "SolitaireEnv": "envs.single",
    "SolitaireVectorEnv": "envs.vector",
    "Solution": "solver.solutions",
    "TextWrapper": "wrappers.text",
    "VectorOracleWrapper": "wrappers.oracle",
    "action_labels": "solver.oracle",
    "action_verdicts": "solver.oracle",
    "card_actions": "envs.observations",
    "evaluate": "evaluation.evaluator",
    "expand": "envs.model",
    "features_from_boards": "envs.observations",
    "fewest_actions": "game.fewest_actions",
    "format_moves": "game.text.solution_text",
    "hard_deals": "solver.deal_verdicts",
    "observation_layout": "game.layouts",
    "observe": "envs.observations",
    "parse_moves": "game.text.solution_text",
    "solve": "solver.solutions",
    "step_boards": "envs.model",
    "winnable_deals": "solver.deal_verdicts",
}

# Where release 0.1.0 had each module. Its `evaluation` and `solver` are now folders of those names.
_MOVED = {
    "board_text": "game.text.board_text",
    "cards": "game.cards",
    "deals": "game.deals",
    "encoding": "game.encoding",
    "env": "envs.single",
    "games": "envs.batch",
    "layouts": "game.layouts",
    "move_text": "game.text.move_text",
    "notation": "game.text.solution_text",
    "observations": "envs.observations",
    "oracle": "solver.oracle",
    "playing": "evaluation.rollout",
    "policies": "evaluation.policies",
    "position": "game.position",
    "report": "evaluation.report",
    "results": "jobs.folders",
    "runs": "game.supermoves",
    "sb3_models": "evaluation.sb3_models",
    "settings": "envs.settings",
    "solving": "solver.deal_verdicts",
    "variants": "game.variants",
    "vector": "envs.vector",
    "workers": "jobs.workers",
    # Those of release 0.2.0 that defined a public name or a pickled class
    "game.solution_text": "game.text.solution_text",
    "solver.labels": "solver.oracle",
    "solver.search": "solver.solutions",
}
imports.keep_old_modules(__name__, _MOVED)

if not TYPE_CHECKING:  # so that type checkers still report a misspelt name
    __getattr__ = imports.lazy_names(__name__, _MODULES)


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
