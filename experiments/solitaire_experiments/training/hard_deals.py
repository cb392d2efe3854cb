"""Choosing deals by how hard the solver finds them.

A strong policy loses few deals, and learns only from those. Hard deals make losses common again.
"""

import numpy as np

from solitaire_env import Position, Variant, solve
from solitaire_env.game.deals import DealSet

_STATE_LIMIT = 3_000  # Deals that need more all count as hardest.


def hardest_deals(
    variant: Variant,
    head_start: int,
    deals: DealSet,
    count: int,
    share: float,
    rng: np.random.Generator,
) -> list[int]:
    """`count` deals: the hardest `share` of a random sample, with the lost ones last."""
    sample = [deals[index] for index in rng.integers(len(deals), size=round(count / share))]

    def difficulty(deal: int) -> int:
        solution = solve(Position.deal(variant, deal, head_start=head_start), _STATE_LIMIT)
        return -1 if solution.verdict == "lost" else solution.states

    return sorted(sample, key=difficulty, reverse=True)[:count]
