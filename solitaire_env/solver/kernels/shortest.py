"""A* search for a shortest win. Moves home are free, since every win has the same number.

A safe move home never costs an action: leave its card out of any win, and each other move is still
legal. But a move to an empty column carries the longest run that fits, which may then be a longer
one. So the search comes in two kinds. The *relaxed* one plays safe moves at once, and may split a
run to carry less of it. It finds a win no longer than the game's shortest, which is the answer if
it splits no run. The *literal* one tries every legal move and no other.

The search goes by layers of cost plus bound. A node inherits a bound from its parents, and is
tested against its own only when its layer comes.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.compiler.bits import lowest_bit
from solitaire_env.compiler.decorators import helper, kernel
from solitaire_env.core.board import CARD_END, DECK_SIZE, FIRST_CARD, HOME, Board, copy, load
from solitaire_env.core.rules import MAX_MOVES, list_moves, longest_run, pack, play
from solitaire_env.solver.kernels import seen, shortest_bound
from solitaire_env.solver.kernels.search import EXHAUSTED, FOUND, FULL, PAUSED, restore
from solitaire_env.solver.kernels.steps import card_of, settle, step_of, support_of

Search: TypeAlias = Any  # one record of dtype SEARCH

# A cost is MOVE for each move, and SPLIT if any run was split: of equal wins, a true one is first.
MOVE, SPLIT = 2, 1
MOST_MOVES = 10_000  # so that a cost fits its field

_WAITING, _QUEUED, _EXPANDED = range(3)
_NO_NODE = -1
_ORDERS = 128
_SCANNED_IN_A_STEP = 32

SEARCH = np.dtype(
    [
        ("is_relaxed", np.int64),
        ("ceiling", np.int64),  # the cost of a win that is known
        ("layer", np.int64),  # no win costs less
        ("stored", np.int64),
        ("expanded", np.int64),
        ("unscanned", np.int64),  # the nodes still to be checked for a place in this layer
        ("win", np.int64),  # its node
        ("first_order", np.int64),  # no queued node has a lower one
        ("queues", np.int32, _ORDERS),  # by order: the node that was queued last
        ("moves", np.int16, MAX_MOVES + DECK_SIZE),  # Each split has a different card at its head.
        ("above", np.int8, CARD_END),
    ],
    align=True,
)

NODE = np.dtype(
    [
        ("parent", np.int32),
        ("next", np.int32),  # in its queue
        ("cost", np.int16),
        ("step", np.int16),  # from its parent
        ("bound", np.int8),  # at least this many moves are left
        ("order", np.int8),  # within a layer, the lowest is first
        ("status", np.int8),
    ],
    align=True,
)


@helper
def _order(board: Board) -> int:
    """This only hastens the last layer. The weights were tuned on `validation` deals."""
    full_cells = board.piles - board.columns - board.empty_cells
    return int(
        DECK_SIZE - board.cards_home + 2 * full_cells + 3 * (board.columns - board.empty_columns)
    )


@helper
def _queue_if_due(search: Search, nodes: Array, row: int) -> None:
    node = nodes[row]
    if (node.status == _WAITING) & (node.cost + MOVE * node.bound <= search.layer):
        node.status, node.next = _QUEUED, search.queues[node.order]
        search.queues[node.order] = row
        search.first_order = min(search.first_order, node.order)


@helper
def _pop(search: Search, nodes: Array) -> int:
    while search.first_order < _ORDERS:
        row = search.queues[search.first_order]
        if row != _NO_NODE:
            search.queues[search.first_order] = nodes[row].next
            nodes[row].status = _WAITING
            return int(row)
        search.first_order += 1
    return _NO_NODE


@helper
def _list_splits(board: Board, moves: Array, listed: int) -> int:
    """Append the moves that carry less to an empty column than the rules do."""
    has_runs = board.supermoves and board.piles > board.columns
    if board.kings_only or not has_runs or board.empty_columns == 0:
        return listed
    destination, limit = lowest_bit(board.empty), longest_run(board, True)
    for source in range(board.columns):
        if board.height[source]:
            for count in range(1, min(board.run[board.top[source]], limit)):
                moves[listed] = pack(source, destination, count)
                listed += 1
    return listed


@helper
def _store(search: Search, keys: Array, index: Array, nodes: Array, board: Board) -> int:
    """The row of this position, once a relaxed search has sent its safe cards home."""
    if search.is_relaxed:
        settle(board, False)
    bucket = seen.find(keys, index, board.words)
    if not index[bucket]:
        seen.add(keys, index, board.words, bucket, search.stored)
        node = nodes[search.stored]
        node.cost, node.bound = MOVE * (MOST_MOVES + 2), 0
        node.order, node.status = _order(board), _WAITING
        search.stored += 1
    return int(index[bucket] - 1)


@helper
def _expand(
    search: Search, boards: Array, keys: Array, index: Array, nodes: Array, row: int
) -> bool:
    """Store or improve the children of `boards[0]`, unless there might be no room for them."""
    board, child, node = boards[0], boards[1], nodes[row]
    legal = list_moves(board, search.moves, True)
    listed = _list_splits(board, search.moves, legal) if search.is_relaxed else legal
    if search.stored + listed > len(keys):
        return False
    for number in range(listed):
        move = search.moves[number]
        step = step_of(board, move)
        goes_home = support_of(step) == HOME
        copy(board, child)
        play(child, move)
        child_row = _store(search, keys, index, nodes, child)
        reached = nodes[child_row]
        may_lower_bound = (board.under[card_of(step)] >= FIRST_CARD) & (not goes_home)
        reached.bound = max(reached.bound, node.bound - may_lower_bound)
        cost = (node.cost + MOVE * (not goes_home)) | (SPLIT * (number >= legal))
        if cost < reached.cost:
            reached.parent, reached.cost, reached.step = row, cost, step
            _queue_if_due(search, nodes, child_row)
    node.status = _EXPANDED
    search.expanded += 1
    return True


@kernel
def explore(
    searches: Array,
    boards: Array,
    codes: Array,
    bounds: Array,
    answers: Array,
    keys: Array,
    index: Array,
    nodes: Array,
    steps: int,
) -> int:
    """Start or go on with a search from `codes`. EXHAUSTED means no win below the ceiling."""
    search, board, bound = searches[0], boards[0], bounds[0]
    if search.stored == 0:
        load(board, codes)
        shortest_bound.note_start(bound, board)
        _store(search, keys, index, nodes, board)
        nodes[0].parent, nodes[0].cost = _NO_NODE, 0
        for order in range(_ORDERS):
            search.queues[order] = _NO_NODE
        search.unscanned = 1

    bound.steps = 0
    while bound.steps < steps:
        bound.steps += 1
        if search.layer >= search.ceiling or search.expanded == search.stored:
            return EXHAUSTED
        if search.unscanned:
            for _ in range(min(search.unscanned, _SCANNED_IN_A_STEP)):
                search.unscanned -= 1
                _queue_if_due(search, nodes, search.unscanned)
            continue
        row = _pop(search, nodes)
        if row == _NO_NODE:
            search.layer += 1
            search.unscanned = search.stored
            continue

        node = nodes[row]
        budget = (search.layer - node.cost) // MOVE
        if node.bound > budget:
            continue  # Another parent raised it while it was queued.
        if not shortest_bound.is_within(bound, answers, board, keys[row].view(np.int8), budget):
            node.bound = budget + 1
            continue
        restore(board, keys[row], search.above)
        if board.cards_home == DECK_SIZE:
            search.win = row
            return FOUND
        if not _expand(search, boards, keys, index, nodes, row):
            _queue_if_due(search, nodes, row)
            return FULL
    return PAUSED
