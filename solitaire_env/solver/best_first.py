"""One best-first or beam search, and the memory that its kernel works in."""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from solitaire_env import files
from solitaire_env.aliases import Array
from solitaire_env.game import encoding
from solitaire_env.game.position import Position, stack_codes
from solitaire_env.game.supermoves import expand
from solitaire_env.solver.kernels import search
from solitaire_env.solver.kernels.estimate import TALLIES, TALLY
from solitaire_env.solver.tables import Tables

_FIRST_CAPACITY = 2048
_SLICE = 20_000  # Ctrl-C waits for a kernel, so none may run for long.


@cache
def shipped_network(build: str, empty_column: str) -> Array:
    """What orders the search under these two rules, as an array of one record."""
    shipped = files.read_shipped(Path(__file__).with_name("weights.json"))
    network = np.zeros(1, search.NETWORK)
    for name, values in shipped[f"{build} {empty_column}"].items():
        network[name] = values
    return network


@lru_cache(maxsize=16)
def _fresh_state(max_states: int, beam_width: int, splits_runs: bool) -> bytes:
    """Bytes copy faster than NumPy fills a record, which shows when a search takes 0.1 ms."""
    state = np.zeros(1, search.SEARCH)
    state["max_states"], state["beam_width"] = max_states, beam_width
    state["splits_runs"] = splits_runs
    return state.tobytes()


class Search:
    """A search and its memory, which grows as needed up to `max_states` positions.

    Args:
        position: Where to start.
        max_states: The positions that it may store.
        beam_width: The positions to expand at each cost, or 0 for a complete best-first search.
        network: What orders the search, if not the shipped one for these rules.
    """

    def __init__(
        self,
        position: Position,
        max_states: int,
        beam_width: int = 0,
        network: Array | None = None,
    ) -> None:
        if network is None:
            network = shipped_network(position.variant.build, position.variant.empty_column)
        self._position, self._network, self._max_states = position, network, max_states
        # Sequence moves reach the same positions in fewer steps, so the search always uses them.
        self.boards = encoding.new_boards(position._with_supermoves().variant, search.RECENT + 1)
        self.tallies = np.frombuffer(bytearray(TALLIES * TALLY.itemsize), TALLY)
        self._codes = stack_codes([position])[0]
        fresh = _fresh_state(max_states, beam_width, not position.variant.supermoves)
        self._state = np.frombuffer(bytearray(fresh), search.SEARCH)
        self._outcome, self._forcing = search.PAUSED, search.SAFE if beam_width else search.EAGER
        self.tables = Tables.empty(min(max_states, _FIRST_CAPACITY), search.NODE)
        self._queue = np.empty(len(self.tables.keys), np.int64)

    @property
    def stored(self) -> int:
        """The positions in memory, with those that `restart` kept."""
        return int(self._state["stored"][0])

    def run(self) -> int:
        """Search to the end, and return FOUND, EXHAUSTED or FULL from `kernels.search`."""
        while True:
            self._outcome = search.explore(
                self._state,
                self.boards,
                self._codes,
                self._network,
                self.tallies,
                *self.tables,
                self._queue,
                _SLICE,
            )
            if self._outcome == search.CRAMPED:
                self._grow()
            elif self._outcome != search.PAUSED:
                return self._outcome

    def restart(self, position: Position) -> None:
        """Turn to another position under the same rules, keeping all that was proven lost."""
        was_lost, self._outcome = self._outcome == search.EXHAUSTED, search.PAUSED
        search.clear_for_next(self._state, self.tables.keys, self.tables.buckets, was_lost)
        self._position, self._codes = position, stack_codes([position])[0]

    def write_steps(self, steps: Array) -> int:
        """Write the win that `run` found as steps, as many as fit, and return how many."""
        found = self.tables.steps_to(self.stored - 1)[: len(steps)]
        steps[: len(found)] = found
        return len(found)

    def actions(self) -> tuple[int, ...]:
        """The win that `run` found, under the position's own rules."""
        position, win = self._position, self.stored - 1
        actions, counts = self.tables.moves_to(win, self.boards[-1:], self._codes, self._forcing)
        if position.variant.supermoves:
            return tuple(actions)
        singles = []
        for action, count in zip(actions, counts, strict=True):
            for single in expand(position, *position.variant.pair(action), count):
                singles.append(single)
                position = position.play(single)
        return tuple(singles)

    def _grow(self) -> None:
        """With room to keep more lost positions, so that the next search need not grow again."""
        kept = int(self._state["root"][0])
        self.tables = self.tables.grown(self.stored, kept + kept // 4 + self._max_states)
        queue, self._queue = self._queue, np.empty(len(self.tables.keys), np.int64)
        self._queue[: len(queue)] = queue
