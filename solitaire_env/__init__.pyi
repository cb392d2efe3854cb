"""The public names. Each loads when it is first used."""

from .arrays.game import ArrayGame as ArrayGame
from .dead_ends.forks import Forks as Forks
from .dead_ends.labelled import labelled_positions as labelled_positions
from .envs.model import expand as expand
from .envs.model import step_boards as step_boards
from .envs.observations import card_actions as card_actions
from .envs.observations import features_from_boards as features_from_boards
from .envs.observations import observe as observe
from .envs.single import SolitaireEnv as SolitaireEnv
from .envs.vector import SolitaireVectorEnv as SolitaireVectorEnv
from .evaluation.context import Policy as Policy
from .evaluation.context import PolicyContext as PolicyContext
from .evaluation.evaluator import evaluate as evaluate
from .evaluation.policies import Agent as Agent
from .evaluation.report import Episode as Episode
from .evaluation.report import Report as Report
from .game.deals import DEALS as DEALS
from .game.deals import deal_numbers as deal_numbers
from .game.fewest_actions import fewest_actions as fewest_actions
from .game.layouts import observation_layout as observation_layout
from .game.position import Position as Position
from .game.text.solution_text import format_moves as format_moves
from .game.text.solution_text import parse_moves as parse_moves
from .game.variants import Variant as Variant
from .solver.deal_verdicts import hard_deals as hard_deals
from .solver.deal_verdicts import winnable_deals as winnable_deals
from .solver.oracle import action_labels as action_labels
from .solver.oracle import action_verdicts as action_verdicts
from .solver.solutions import Solution as Solution
from .solver.solutions import solve as solve
from .tasks.rows import text_tasks as text_tasks
from .tasks.scoring import score_reply as score_reply
from .wrappers.oracle import OracleWrapper as OracleWrapper
from .wrappers.oracle import VectorOracleWrapper as VectorOracleWrapper
from .wrappers.text import TextWrapper as TextWrapper

__version__: str
