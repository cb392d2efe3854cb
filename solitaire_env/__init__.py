"""Gymnasium environments for Eight Off, HalfCell and their relatives.

Importing this package registers the ids. Numba loads only when a game is first needed.
"""

import sys

import gymnasium
import lazy_loader

from solitaire_env.envs.specs import storable
from solitaire_env.game.variants import GAMES, STEP_LIMIT
from solitaire_env.stored_modules import MovedModules

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

sys.meta_path.append(MovedModules())

for _name in GAMES:
    gymnasium.register(
        f"{_name}-v0",
        entry_point="solitaire_env:SolitaireEnv",
        vector_entry_point="solitaire_env:SolitaireVectorEnv",
        max_episode_steps=STEP_LIMIT,
        disable_env_checker=True,  # It breaks for good if the first reset is refused.
        kwargs={"game": _name},
    )
    # `gym.make_vec` gives Gymnasium's own vector environments a copy of this spec.
    gymnasium.registry[f"{_name}-v0"] = storable(gymnasium.spec(f"{_name}-v0"))
