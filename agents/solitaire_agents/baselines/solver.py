"""The `solver` agent: it plays the solver's solution, and at random where there is none."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from solitaire_agents.baselines.random import random_actions
from solitaire_env import Agent, PolicyContext, Position, solve
from solitaire_env.aliases import Array
from solitaire_env.solver.solutions import DEFAULT_MAX_STATES

NO_ADVICE = -1


class Planner:
    """Keeps a solution for each game in a batch, and solves again if a game strays from it."""

    def __init__(self, max_states: int = DEFAULT_MAX_STATES, shorten: int = 0) -> None:
        self._max_states, self._shorten = max_states, shorten
        self._plans: dict[int, dict[Position, int]] = {}

    def _advice(self, slot: int, position: Position, is_start: bool) -> int:
        plan = None if is_start else self._plans.get(slot)
        if plan is None or (plan and position not in plan):
            actions = solve(position, self._max_states, shorten=self._shorten).actions
            positions = accumulate(actions, Position.play, initial=position)
            # A position that comes twice keeps its later action, which cuts out the loop.
            plan = self._plans[slot] = dict(zip(positions, actions, strict=False))
        return plan.get(position, NO_ADVICE)

    def advise(
        self, masks: Array, slots: Array, positions: Sequence[Position], starts: Array
    ) -> Array:
        """The solution's action for each row, or NO_ADVICE if there is none in the mask."""
        actions = np.array(list(map(self._advice, slots.tolist(), positions, starts)), np.int64)
        return np.where(masks[np.arange(len(masks)), actions], actions, NO_ADVICE)

    def _winning_action(self, position: Position, mask: Array) -> int:
        for action in np.flatnonzero(mask).tolist():
            if solve(position.play(action), self._max_states).verdict == "winnable":
                return int(action)
        return NO_ADVICE

    def __call__(self, observations: Any, masks: Array, context: PolicyContext) -> Array:
        actions = self.advise(masks, context.slots, context.positions, context.episode_starts)
        for row in np.flatnonzero(context.episode_starts & (actions == NO_ADVICE)).tolist():
            if self._plans[context.slots[row]]:  # The mask hides this win, and may allow another.
                actions[row] = self._winning_action(context.positions[row], masks[row])
        return np.where(actions == NO_ADVICE, random_actions(masks, context.rng), actions)


# It draws only where it has no solution, so no seed changes its wins in a deal that it decides.
solver = Agent("solver", lambda _: Planner(), {"actions": "pairs"}, samples=False)
