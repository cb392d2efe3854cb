"""The search for a shortest win, and the memory that its kernel works in."""

from typing import NamedTuple

import numpy as np

from solitaire_env.aliases import Array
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
    start = encoding.new_boards(position.variant, 2), stack_codes([position])[0]
    actions, moves, states = None, 0, 0
    for is_relaxed in (True, False):
        search = np.zeros(1, shortest.SEARCH)
        search["is_relaxed"], search["ceiling"] = is_relaxed, shortest.MOVE * ceiling
        outcome, tables = _run(search, *start, max_states)
        layer, stored, win = search[["layer", "stored", "win"]].item()
        moves, states = max(moves, layer // shortest.MOVE), max(states, stored)
        if outcome != FOUND:
            break
        if not tables.nodes["cost"][win] & shortest.SPLIT:
            actions = tuple(tables.moves_to(win, *start, SAFE if is_relaxed else UNFORCED)[0])
            break
        del tables  # so that the two searches never hold their memory at once
    return Proof(actions, moves + moves_home, states)


def _run(search: Array, boards: Array, codes: Array, max_states: int) -> tuple[int, Tables]:
    """Search to the end, in tables that grow as needed up to `max_states`."""
    bound = np.zeros(1, shortest_bound.BOUND)
    tables = Tables.empty(min(max_states, _FIRST_CAPACITY), shortest.NODE)
    answers = shortest_bound.new_answers(len(tables.keys))
    while True:
        outcome = shortest.explore(search, boards, codes, bound, answers, *tables, _SLICE)
        if outcome == FULL and len(tables.keys) < max_states:
            tables = tables.grown(int(search["stored"][0]), max_states)
            answers = shortest_bound.new_answers(len(tables.keys))
        elif outcome != PAUSED:
            return outcome, tables
