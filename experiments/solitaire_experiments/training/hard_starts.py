"""Hard starts for PPO: variations on hard deals, and the hardest of a sample.

A strong policy loses few deals, and learns only from those. Hard deals make losses common again.
"""

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from solitaire_env import Position, observation_layout, observe, solve
from solitaire_env.game.layouts import Observation

_STATE_LIMIT = 3_000  # Starts that need more all count as hardest.


def swapped(starts: list[Position], swaps: int, rng: np.random.Generator) -> list[Position]:
    """Each start, after so many random pairs of the cards in its columns have changed places."""
    variant, boards = starts[0].variant, observe(starts, "board")[0]
    in_columns = observation_layout(variant, "board")["columns"].ravel()
    for board in boards:
        places = in_columns[board[in_columns] > 0]
        pairs = rng.permutation(places)[: 2 * min(swaps, len(places) // 2)]
        board[pairs] = board[pairs[::-1]]
    return [Position.from_observation(variant, board) for board in boards]


def by_search(starts: list[Position]) -> list[int]:
    """Their places, from the longest search to the shortest, with the lost ones last."""

    def difficulty(place: int) -> int:
        solution = solve(starts[place], _STATE_LIMIT)
        return -1 if solution.verdict == "lost" else solution.states

    return sorted(range(len(starts)), key=difficulty, reverse=True)


def by_value(
    starts: list[Position], policy: MaskableActorCriticPolicy, observation: Observation
) -> list[int]:
    """Their places, from the lowest value to the highest."""
    shown = torch.as_tensor(observe(starts, observation)[0], device=policy.device)
    with torch.no_grad():
        values = torch.cat([policy.predict_values(batch) for batch in shown.split(256)])
    return values.flatten().argsort(stable=True).tolist()
