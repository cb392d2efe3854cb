"""Lessons from the policy's own search, on the deals that it lost in PPO's rollouts."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from solitaire_agents.baselines.search import Node, find_wins
from solitaire_agents.networks.card_network import CardNetwork

from solitaire_env import Position, expand, solve
from solitaire_env.aliases import Array

_DEALS_A_SEARCH = 64  # so that each call of the network serves many
_KEPT_STEPS = 4096
_STEPS_A_BATCH = 256
_ON_LINE_SHARE = 0.1  # of the moves at which the search agreed with the policy; all others are kept
_PROOF_STATES = 5_000  # A deal that cannot be won would use up the whole budget.


class SearchWins:
    def __init__(
        self, network: CardNetwork, budget: int, auto_play: bool, rng: np.random.Generator
    ) -> None:
        self._network, self._budget, self._auto_play, self._rng = network, budget, auto_play, rng
        self._starts: dict[int, Array] = {}  # the first board of each game in play
        self._lost: dict[bytes, Array] = {}
        self._steps: deque[tuple[Any, ...]] = deque(maxlen=_KEPT_STEPS)

    def note_losses(self, step: dict[str, Any], _: Any) -> bool:
        """A callback for each step of a rollout. It passes over the games that it joined late."""
        for game in np.flatnonzero(step["dones"]).tolist():
            if game in self._starts and not step["infos"][game]["is_success"]:
                self._lost[self._starts[game].tobytes()] = self._starts[game]
            self._starts[game] = step["new_obs"][game].copy()
        return True

    def lesson(self) -> tuple[Array, ...] | None:
        """The boards, masks and actions of some recent steps, once there are enough."""
        if len(self._lost) >= _DEALS_A_SEARCH:
            self._search()
        if len(self._steps) < _STEPS_A_BATCH:
            return None
        places = self._rng.choice(len(self._steps), _STEPS_A_BATCH, replace=False)
        return tuple(map(np.array, zip(*(self._steps[place] for place in places), strict=True)))

    def _search(self) -> None:
        rules, lost, self._lost = self._network.variant, self._lost.values(), {}
        verdicts = (solve(Position.from_observation(rules, b), _PROOF_STATES).verdict for b in lost)
        if starts := [b for b, verdict in zip(lost, verdicts, strict=True) if verdict != "lost"]:
            wins = find_wins(
                self._network,
                np.stack(starts),
                lambda _, boards: expand(rules, boards, self._auto_play),
                self._budget,
            )
            for win in filter(None, wins):
                self._steps.extend(self._kept_steps(win))

    def _kept_steps(self, win: Node) -> Iterator[tuple[Any, ...]]:
        for node in win.line():
            if before := node.parent:
                is_detour = node.cost > before.cost
                if is_detour or self._rng.random() < _ON_LINE_SHARE:
                    yield before.board.copy(), np.array(before.mask), node.action
