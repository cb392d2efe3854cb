"""The positions that a search has stored, in tables that grow."""

from typing import NamedTuple

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.core.board import DECK_SIZE, KEY_WORDS
from solitaire_env.solver.kernels import search, seen

_GROWTH = 4
_SLICE = 50_000  # Ctrl-C waits for a kernel, so none may run for long.


class Tables(NamedTuple):
    """A `kernels.seen` set, and a record for each of its rows. Unused rows hold anything at all."""

    keys: Array
    buckets: Array
    nodes: Array

    @staticmethod
    def empty(capacity: int, node: np.dtype[np.void]) -> "Tables":
        keys, nodes = np.empty((capacity, KEY_WORDS), np.int64), np.empty(capacity, node)
        return Tables(keys, np.zeros(seen.index_size(capacity), np.int32), nodes)

    def grown(self, stored: int, most: int) -> "Tables":
        """Larger tables, of at most `most` rows, with the first `stored` of these."""
        larger = Tables.empty(min(most, _GROWTH * len(self.keys)), self.nodes.dtype)
        for start in range(0, stored, _SLICE):
            part = slice(start, min(start + _SLICE, stored))
            larger.keys[part], larger.nodes[part] = self.keys[part], self.nodes[part]
            seen.reindex(larger.keys, larger.buckets, part.start, part.stop)
        return larger

    def steps_to(self, node: int) -> Array:
        """The steps that lead from the root to this row."""
        steps = np.empty(len(self.nodes), np.int16)
        return steps[search.write_steps(self.nodes, node, steps) :]

    def moves_to(self, win: int, boards: Array, codes: Array, forcing: int) -> list[list[int]]:
        """The actions from the root's `codes` to a won row, and the cards that each carries."""
        steps = self.steps_to(win)
        moves = np.empty((2, len(steps) + DECK_SIZE), np.int16)
        return list(moves[:, : search.trace(boards, codes, forcing, steps, moves)].tolist())
