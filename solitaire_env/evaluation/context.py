"""What a policy may know besides its observations and masks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from solitaire_env.core.board import Array
from solitaire_env.game.position import Position

BATCH_SIZE = 256  # the games that `evaluate` plays side by side, by default
LARGEST_BATCH = 4096


@dataclass(frozen=True)
class PolicyContext:
    """What a policy gets as its third parameter, `context`, with an entry for each row."""

    slots: Array  # below `batch_size`, and the same for a whole episode
    episode_starts: Array
    positions: Sequence[Position]
    rng: np.random.Generator
    batch_size: int = BATCH_SIZE
