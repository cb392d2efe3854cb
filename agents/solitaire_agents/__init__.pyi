"""The public names. Each loads when it is first used."""

from .baselines.greedy import greedy as greedy
from .baselines.pretrained import load_pretrained as load_pretrained
from .baselines.pretrained import pretrained as pretrained
from .baselines.random import random as random
from .baselines.solver import solver as solver
from .loading import load_agent as load_agent
from .networks.card_network import CardPolicy as CardPolicy
from .networks.pile_network import PilePolicy as PilePolicy
from .sb3_env import SolitaireVecEnv as SolitaireVecEnv
