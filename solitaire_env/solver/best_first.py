"""One best-first or beam search, and the memory that its kernel works in."""

import json
from functools import cache, lru_cache
from importlib import resources

import numpy as np

from solitaire_env.core import search, seen
from solitaire_env.core.board import KEY_WORDS, Array
from solitaire_env.core.estimate import NETWORK, TALLIES, TALLY
from solitaire_env.game import encoding
from solitaire_env.game.position import Position, stack_codes
from solitaire_env.game.supermoves import expand

_FIRST_CAPACITY = 2048
_SLICE = 20_000  # Ctrl-C waits for a kernel, so none may run for long.


@cache
def shipped_network(build: str, empty_column: str) -> Array:
    text = resources.files("solitaire_env.solver").joinpath("weights.json").read_text("utf-8")
    network = np.zeros(1, NETWORK)
    for name, values in json.loads(text)[f"{build} {empty_column}"].items():
        network[name] = values
    return network


@lru_cache(maxsize=16)
def _fresh_state(beam_width: int, is_plain: bool, splits_runs: bool) -> bytes:
    """Bytes copy faster than NumPy fills a record, which shows when a search takes 0.3 ms."""
    state = np.zeros(1, search.SEARCH)
    state["beam_width"], state["is_plain"], state["splits_runs"] = beam_width, is_plain, splits_runs
    return state.tobytes()


class Search:
    """One search and its memory, which grows as needed up to `max_states`."""

    def __init__(
        self,
        position: Position,
        network: Array,
        max_states: int,
        beam_width: int = 0,
        is_plain: bool = False,
    ) -> None:
        self._position, self._network, self._max_states = position, network, max_states
        # Sequence moves reach the same positions in fewer steps, so the search always uses them.
        self.boards = encoding.new_boards(position._with_supermoves().variant, search.RECENT + 1)
        self.tallies = np.frombuffer(bytearray(TALLIES * TALLY.itemsize), TALLY)
        self._codes = stack_codes([position])[0]
        fresh = _fresh_state(beam_width, is_plain, not position.variant.supermoves)
        self._state = np.frombuffer(bytearray(fresh), search.SEARCH)
        self._allocate(min(max_states, _FIRST_CAPACITY))

    @property
    def stored(self) -> int:
        return int(self._state["stored"][0])

    def run(self) -> int:
        while True:
            outcome = search.explore(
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
            if outcome == search.FULL and len(self.keys) < self._max_states:
                self._grow()
            elif outcome != search.PAUSED:
                return outcome

    def actions(self) -> tuple[int, ...]:
        """The win that `run` found, under the position's own rules."""
        room = int(self.nodes["cost"][self.stored - 1]) + 52
        actions, counts = np.empty(room, np.int16), np.zeros(room, np.int16)
        length = search.trace(self._state, self.boards, self._codes, self.nodes, actions, counts)
        position = self._position
        if position.variant.supermoves:
            return tuple(actions[:length].tolist())
        singles = []
        for action, count in zip(actions[:length].tolist(), counts.tolist(), strict=False):
            for single in expand(position, *position.variant.pair(action), count or 1):
                singles.append(single)
                position = position.play(single)
        return tuple(singles)

    def _allocate(self, capacity: int) -> None:
        self.keys = np.empty((capacity, KEY_WORDS), np.int64)
        self.nodes = np.empty(capacity, search.NODE)
        self._queue = np.empty(capacity, np.int64)
        self._index = np.zeros(seen.index_size(capacity), np.int32)

    def _grow(self) -> None:
        keys, nodes, queue = self.keys, self.nodes, self._queue
        self._allocate(min(self._max_states, 4 * len(keys)))
        for start in range(0, len(keys), _SLICE):
            part = slice(start, min(start + _SLICE, len(keys)))
            self.keys[part], self.nodes[part], self._queue[part] = (
                keys[part],
                nodes[part],
                queue[part],
            )
            seen.reindex(self.keys, self._index, part.start, part.stop)
