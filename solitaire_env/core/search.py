"""Best-first search over positions, and a beam search for short solutions.

Best-first search drops only what is proven safe: repeats of a position up to the order of piles,
and the moves that `steps` shows a verdict not to need. An empty queue therefore proves a loss.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.core import seen
from solitaire_env.core.board import (
    CARD_END,
    CELL,
    FIRST_CARD,
    FLOOR,
    HOME,
    Array,
    Board,
    clear,
    copy,
    load,
    put,
    put_home,
)
from solitaire_env.core.compiler import helper, kernel
from solitaire_env.core.estimate import (
    BURIAL,
    CARDS_LEFT,
    COUNTS,
    UNIT,
    Network,
    count,
    moves_left,
    tally_columns,
)
from solitaire_env.core.rules import MAX_MOVES, action_of, list_moves, play, unpack
from solitaire_env.core.steps import (
    ALL_PILES,
    card_of,
    forced_move,
    move_for,
    needed_sources,
    settle,
    step_of,
)

Search: TypeAlias = Any  # one record of dtype SEARCH

PAUSED, FOUND, EXHAUSTED, FULL = range(4)

# These only order the search. They are in UNITs, and were tuned on `validation` deals.
PLAIN_COST_WEIGHT = 384
_COST_WEIGHT = 256  # of a move made: more gives shorter solutions, less gives them sooner
_CROWD_WEIGHT = 350
_DIVE_MARGIN = 300
_DIVE_WAIT = 700
_BEAM_COST_WEIGHT = 256 * UNIT  # above any estimate, so that the beam goes level by level
_CROWDS = 1024
_SHORT_SEARCH = 300  # Up to so many positions, a short win matters more than a small proof.

SEARCH = np.dtype(
    [
        ("beam_width", np.int64),  # 0 for best-first search
        ("is_plain", np.int64),  # no dives and no crowds, as fitting the network needs
        ("splits_runs", np.int64),  # whether a run will be played card by card
        ("max_states", np.int64),
        ("root", np.int64),  # The rows before it hold positions that earlier searches proved lost.
        ("stored", np.int64),  # rows in use
        ("queued", np.int64),
        ("tallied", np.int64),  # the node that was expanded last
        ("beam_cost", np.int64),
        ("beam_used", np.int64),
        ("crowds", np.int32, _CROWDS),  # how many positions of each kind have been stored
        ("counts", np.float32, COUNTS),
        ("moves", np.int16, MAX_MOVES),
        ("above", np.int8, CARD_END),
    ],
    align=True,
)

NODE = np.dtype([("parent", np.int32), ("cost", np.int32), ("step", np.int16)], align=True)

RECENT = 64  # The newest nodes keep their boards, since most are expanded soon or never.
_NODE_BITS = 31
MAX_STATES = 2**30
_LAST_NODE = 2**_NODE_BITS - 1


@helper
def restore(board: Board, key: Array, above: Array) -> None:
    """Lay out the position that has this key."""
    under = key.view(np.int8)
    clear(board)
    for card in range(CARD_END):
        above[card] = 0
    for card in range(FIRST_CARD, CARD_END):
        above[under[card]] = card
    column, cell = 0, board.columns
    for card in range(FIRST_CARD, CARD_END):
        if under[card] == HOME:
            put_home(board, card)
        elif under[card] == CELL:
            put(board, cell, card)
            cell += 1
        elif under[card] == FLOOR:
            next_card = card
            while next_card:
                put(board, column, next_card)
                next_card = above[next_card]
            column += 1


@helper
def _push(search: Search, queue: Array, priority: int, node: int) -> None:
    # Of equals, the newest comes first.
    entry = min(priority, 2**31 - 1) << _NODE_BITS | _LAST_NODE - node
    place = search.queued
    search.queued += 1
    while place and queue[place - 1 >> 1] > entry:
        queue[place] = queue[place - 1 >> 1]
        place = place - 1 >> 1
    queue[place] = entry


@helper
def _pop(search: Search, queue: Array) -> tuple[int, int]:
    """The lowest priority, and its node."""
    first = queue[0]
    search.queued -= 1
    entry, place = queue[search.queued], 0
    while 2 * place + 1 < search.queued:
        child = 2 * place + 1
        child += queue[child + 1] < queue[child]
        if queue[child] >= entry:
            break
        queue[place] = queue[child]
        place = child
    queue[place] = entry
    return first >> _NODE_BITS, _LAST_NODE - (first & _LAST_NODE)


@helper
def _cost(search: Search, board: Board, move: int) -> int:
    """Moves home are free, since every solution has the same number of them."""
    _, destination, carried = unpack(move)
    return int((destination != board.piles) + search.splits_runs * 2 * (carried - 1))


@helper
def _priority(search: Search, network: Network, cost: int) -> int:
    """Of the position that was counted last. The lowest is expanded first."""
    estimate = moves_left(network, search.counts)
    if search.beam_width:
        return _BEAM_COST_WEIGHT * cost + estimate
    if search.is_plain:
        return PLAIN_COST_WEIGHT * cost + estimate
    # Shuffling cards without digging any out gives crowds of like positions. Those go further back.
    kind = 37 * int(search.counts[CARDS_LEFT]) + int(search.counts[BURIAL]) & _CROWDS - 1
    search.crowds[kind] += 1
    return _COST_WEIGHT * cost + estimate + int(_CROWD_WEIGHT * np.sqrt(search.crowds[kind]))


@helper
def _is_outside_beam(search: Search, cost: int) -> bool:
    if cost > search.beam_cost:
        search.beam_cost, search.beam_used = cost, 0
    search.beam_used += 1
    return bool(0 < search.beam_width < search.beam_used)


@kernel
def explore(
    searches: Array,
    boards: Array,
    codes: Array,
    networks: Array,
    tallies: Array,
    keys: Array,
    index: Array,
    nodes: Array,
    queue: Array,
    expansions: int,
) -> int:
    """Start or go on with a search from `codes`. After FOUND, the last node is the win.

    `boards` has RECENT + 1 rows.
    """
    search, board = searches[0], boards[RECENT]
    may_dive = search.beam_width == 0 and not search.is_plain
    is_eager = search.beam_width == 0
    if search.stored == search.root:
        if search.stored == len(keys):
            return FULL
        start = boards[search.root % RECENT]
        copy(board, start)
        load(start, codes)
        settle(start, is_eager)
        bucket = seen.find(keys, index, start.words)
        if index[bucket]:
            return EXHAUSTED
        seen.add(keys, index, start.words, bucket, search.root)
        nodes[search.root].parent, nodes[search.root].cost = -1, 0
        search.stored += 1
        _push(search, queue, 0, search.root)
        if start.cards_home == 52:
            return FOUND

    for _ in range(expansions):
        if search.queued == 0:
            return EXHAUSTED
        own_priority, node = _pop(search, queue)
        if _is_outside_beam(search, nodes[node].cost):
            continue
        if search.stored - node < RECENT:
            copy(boards[node % RECENT], board)
        else:
            restore(board, keys[node], search.above)
        follows_tallied = node > search.root and nodes[node].parent == search.tallied
        tally_columns(board, tallies, card_of(nodes[node].step) if follows_tallied else 0)
        search.tallied = node
        is_long = is_eager and search.stored - search.root > _SHORT_SEARCH
        sources = needed_sources(board) if is_long else ALL_PILES
        for number in range(list_moves(board, search.moves, True)):
            move, child = search.moves[number], boards[search.stored % RECENT]
            if not sources >> unpack(move)[0] & 1:
                continue
            copy(board, child)
            play(child, move)
            settle(child, is_eager)
            bucket = seen.find(keys, index, child.words)
            if index[bucket]:
                continue
            if search.stored == min(len(keys), search.root + search.max_states):
                _push(search, queue, own_priority, node)  # It has moves left to try.
                search.beam_used -= 1
                return FULL
            seen.add(keys, index, child.words, bucket, search.stored)
            added = nodes[search.stored]
            added.parent = node
            added.cost = nodes[node].cost + _cost(search, board, move)
            added.step = step_of(board, move)
            search.stored += 1
            if child.cards_home == 52:
                return FOUND
            count(child, board, unpack(move)[1], tallies, search.counts)
            priority = _priority(search, networks[0], added.cost)
            _push(search, queue, priority, search.stored - 1)
            if may_dive and priority <= own_priority + _DIVE_MARGIN:
                # Good enough to follow at once. The parent's other moves wait in the queue.
                _push(search, queue, max(own_priority, priority) + _DIVE_WAIT, node)
                break
    return PAUSED


@kernel
def clear_for_next(searches: Array, keys: Array, index: Array, was_lost: bool) -> None:
    """Get ready for another position. All that a failed search stored is lost, and so is kept."""
    search = searches[0]
    if was_lost:
        search.root = search.stored
    while search.stored > search.root:  # newest first, which leaves the index as it was
        search.stored -= 1
        index[seen.find(keys, index, keys[search.stored])] = 0
    search.queued = 0
    for kind in range(_CROWDS):
        search.crowds[kind] = 0


@kernel
def winning_steps(searches: Array, nodes: Array, steps: Array) -> int:
    """Write the steps from the root to the win, as many as fit. Returns how many were written."""
    search = searches[0]
    node, length = search.stored - 1, 0
    while node > search.root:
        node, length = nodes[node].parent, length + 1
    node = search.stored - 1
    for place in range(length - 1, -1, -1):
        if place < len(steps):
            steps[place] = nodes[node].step
        node = nodes[node].parent
    return min(length, len(steps))


@kernel
def trace(
    searches: Array, boards: Array, codes: Array, steps: Array, actions: Array, counts: Array
) -> int:
    """Replay a win from `codes`, writing its actions. `counts` gets the cards that each carries."""
    search, board = searches[0], boards[RECENT]
    load(board, codes)
    played = followed = 0
    while board.cards_home < 52:
        move = forced_move(board, search.beam_width == 0)
        if not move:
            move = move_for(board, search.moves, steps[followed])
            followed += 1
        actions[played], counts[played] = action_of(board, move), unpack(move)[2]
        play(board, move)
        played += 1
    return played
