"""The search for a shortest win, and the memory that its kernel works in."""

from typing import NamedTuple

import numpy as np

from solitaire_env.core.board import DECK_SIZE
from solitaire_env.game import encoding
from solitaire_env.game.position import Position, stack_codes
from solitaire_env.solver.kernels import shortest, shortest_bound
from solitaire_env.solver.kernels.search import FOUND, FULL, PAUSED, SAFE, UNFORCED
from solitaire_env.solver.tables import Tables

_FIRST_CAPACITY = 16_384
_SLICE = 50_000  # Ctrl-C waits for a kernel, so none may run for long.


class Proof(NamedTuple):
    """What the search for a shortest win came to."""

    actions: tuple[int, ...] | None  # a shortest win, if it found one shorter than the known one
    lower_bound: int
    states: int


def find_shortest(position: Position, max_states: int, known_length: int | None) -> Proof:
    """Look for a shortest win among those of fewer than `known_length` actions."""
    moves_home = DECK_SIZE - position.cards_home
    ceiling = shortest.MOST_MOVES
    if known_length is not None:
        ceiling = min(ceiling, known_length - moves_home)
    moves = states = 0
    for is_relaxed in (True, False):
        search = _Search(position, max_states, ceiling, is_relaxed)
        is_found = search.run() == FOUND
        actions = search.actions() if is_found and not search.splits_a_run else None
        moves, states = max(moves, search.fewest_moves), max(states, search.stored)
        if actions is not None or not is_found:
            break
    return Proof(actions, moves + moves_home, states)


class _Search:
    """One search and its memory, which grows as needed up to `max_states`."""

    def __init__(self, position: Position, max_states: int, ceiling: int, is_relaxed: bool) -> None:
        self._max_states, self._forcing = max_states, SAFE if is_relaxed else UNFORCED
        self._start = encoding.new_boards(position.variant, 2), stack_codes([position])[0]
        self._state = np.zeros(1, shortest.SEARCH)
        self._state["is_relaxed"], self._state["ceiling"] = is_relaxed, shortest.MOVE * ceiling
        self._tables = Tables.empty(min(max_states, _FIRST_CAPACITY), shortest.NODE)

    @property
    def stored(self) -> int:
        return int(self._state["stored"][0])

    @property
    def fewest_moves(self) -> int:
        """No win has fewer, other than its moves home."""
        return int(self._state["layer"][0]) // shortest.MOVE

    @property
    def splits_a_run(self) -> bool:
        """Whether the win that `run` found does."""
        return bool(self._tables.nodes["cost"][self._state["win"][0]] & shortest.SPLIT)

    def run(self) -> int:
        fixed = self._state, *self._start, np.zeros(1, shortest_bound.BOUND)
        answers = shortest_bound.new_answers(len(self._tables.keys))
        while True:
            outcome = shortest.explore(*fixed, answers, *self._tables, _SLICE)
            if outcome == FULL and len(self._tables.keys) < self._max_states:
                self._tables = self._tables.grown(self.stored, self._max_states)
                answers = shortest_bound.new_answers(len(self._tables.keys))
            elif outcome != PAUSED:
                return outcome

    def actions(self) -> tuple[int, ...]:
        """The win that `run` found."""
        return tuple(self._tables.moves_to(self._state["win"][0], *self._start, self._forcing)[0])
