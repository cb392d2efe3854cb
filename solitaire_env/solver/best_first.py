"""One best-first or beam search, and the memory that its kernel works in."""

import json
from functools import cache, lru_cache
from importlib import resources

import numpy as np

from solitaire_env.core import search, seen
from solitaire_env.core.board import DECK_SIZE, KEY_WORDS, Array
from solitaire_env.core.estimate import TALLIES, TALLY
from solitaire_env.game import encoding
from solitaire_env.game.position import Position, stack_codes
from solitaire_env.game.supermoves import expand

_FIRST_CAPACITY = 2048
_USUAL_LENGTH = 256
_SLICE = 20_000  # Ctrl-C waits for a kernel, so none may run for long.


@cache
def shipped_network(build: str, empty_column: str) -> Array:
    """What orders the search under these two rules, as an array of one record."""
    text = resources.files("solitaire_env.solver").joinpath("weights.json").read_text("utf-8")
    network = np.zeros(1, search.NETWORK)
    for name, values in json.loads(text)[f"{build} {empty_column}"].items():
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
        network: The estimate that orders the search, such as `shipped_network` gives.
        max_states: The positions that it may store.
        beam_width: The positions to expand at each cost, or 0 for a complete best-first search.
    """

    def __init__(
        self,
        position: Position,
        network: Array,
        max_states: int,
        beam_width: int = 0,
    ) -> None:
        self._position, self._network, self._max_states = position, network, max_states
        # Sequence moves reach the same positions in fewer steps, so the search always uses them.
        self.boards = encoding.new_boards(position._with_supermoves().variant, search.RECENT + 1)
        self.tallies = np.frombuffer(bytearray(TALLIES * TALLY.itemsize), TALLY)
        self._codes = stack_codes([position])[0]
        fresh = _fresh_state(max_states, beam_width, not position.variant.supermoves)
        self._state = np.frombuffer(bytearray(fresh), search.SEARCH)
        self._outcome, self._is_eager = search.PAUSED, beam_width == 0
        self.keys, self.nodes, self._queue, self._index = _tables(min(max_states, _FIRST_CAPACITY))

    @property
    def stored(self) -> int:
        """The positions in memory, with those that `restart` kept."""
        return int(self._state["stored"][0])

    def run(self) -> int:
        """Search to the end, and return FOUND, EXHAUSTED or FULL from `core.search`."""
        while True:
            self._outcome = search.explore(
                self._state,
                self.boards,
                self._codes,
                self._network,
                self.tallies,
                self.keys,
                self._index,
                self.nodes,
                self._queue,
                _SLICE,
            )
            if self._outcome == search.CRAMPED:
                most = (
                    int(self._state["root"][0]) * 5 // 4 + self._max_states
                )  # with room to keep more
                self._grow(min(most, 4 * len(self.keys)))
            elif self._outcome != search.PAUSED:
                return self._outcome

    def restart(self, position: Position) -> None:
        """Turn to another position under the same rules, keeping all that was proven lost."""
        was_lost, self._outcome = self._outcome == search.EXHAUSTED, search.PAUSED
        search.clear_for_next(self._state, self.keys, self._index, was_lost)
        self._position, self._codes = position, stack_codes([position])[0]

    def write_steps(self, steps: Array) -> int:
        """Write the win that `run` found as steps, as many as fit, and return how many."""
        return min(search.winning_steps(self._state, self.nodes, steps), len(steps))

    def actions(self) -> tuple[int, ...]:
        """The win that `run` found, under the position's own rules."""
        rows = np.empty((3, _USUAL_LENGTH), np.int16)
        while (
            room := search.winning_steps(self._state, self.nodes, rows[0]) + DECK_SIZE
        ) > rows.shape[1]:
            rows = np.empty((3, room), np.int16)
        length = search.trace(self.boards, self._codes, self._is_eager, rows)
        position, actions = self._position, rows[1, :length].tolist()
        if position.variant.supermoves:
            return tuple(actions)
        singles = []
        for action, count in zip(actions, rows[2].tolist(), strict=False):
            for single in expand(position, *position.variant.pair(action), count):
                singles.append(single)
                position = position.play(single)
        return tuple(singles)

    def _grow(self, capacity: int) -> None:
        keys, nodes, queue, index = _tables(capacity)
        for start in range(0, len(self.keys), _SLICE):
            part = slice(start, min(start + _SLICE, len(self.keys)))
            keys[part], nodes[part] = self.keys[part], self.nodes[part]
            queue[part] = self._queue[part]
            seen.reindex(keys, index, part.start, part.stop)
        self.keys, self.nodes, self._queue, self._index = keys, nodes, queue, index


def _tables(capacity: int) -> tuple[Array, Array, Array, Array]:
    return (
        np.empty((capacity, KEY_WORDS), np.int64),
        np.empty(capacity, search.NODE),
        np.empty(capacity, np.int64),
        np.zeros(seen.index_size(capacity), np.int32),
    )
