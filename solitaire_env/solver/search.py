"""The exact solver."""

from dataclasses import dataclass
from typing import Literal

from solitaire_env import checks
from solitaire_env.core import search
from solitaire_env.game.position import Position, require_position
from solitaire_env.solver.best_first import Search, shipped_network

Verdict = Literal["winnable", "lost", "unknown"]

DEFAULT_MAX_STATES = 1_000_000


@dataclass(frozen=True)
class Solution:
    verdict: Verdict
    actions: tuple[int, ...]  # empty unless the verdict is "winnable"
    states: int  # how many positions the deciding search stored


def solve(
    position: Position, max_states: int = DEFAULT_MAX_STATES, *, shorten: int = 0
) -> Solution:
    """Decide whether `position` can be won, storing at most `max_states` positions.

    `shorten` is the width of a beam search that then looks for a shorter solution.
    """
    position = require_position(position)
    max_states, shorten = checked_limits(max_states, shorten)
    network = shipped_network(position.variant.build, position.variant.empty_column)
    first = Search(position, network, max_states)
    outcome = first.run()
    if outcome != search.FOUND:
        return Solution("lost" if outcome == search.EXHAUSTED else "unknown", (), first.stored)
    actions, states = first.actions(), first.stored
    del first
    if shorten:
        beam = Search(position, network, max_states, beam_width=shorten)
        if beam.run() == search.FOUND:
            actions = min(actions, beam.actions(), key=len)
    return Solution("winnable", actions, states)


def checked_limits(max_states: int, shorten: int = 0) -> tuple[int, int]:
    return (
        checks.whole_number("max_states", max_states, 1, search.MAX_STATES),
        checks.whole_number("shorten", shorten, 0, search.MAX_STATES),
    )
