"""Best-first search over positions, and a beam search for short solutions.

Best-first search drops only what is proven safe: repeats of a position up to the order of piles,
and alternatives to a safe move home. An empty queue therefore proves a loss.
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
from solitaire_env.core.rules import (
    MAX_MOVES,
    action_of,
    head_of,
    list_moves,
    play,
    play_safe_moves,
    support_at,
    unpack,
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

SEARCH = np.dtype(
    [
        ("beam_width", np.int64),  # 0 for best-first search
        ("is_plain", np.int64),  # no dives and no crowds, as fitting the network needs
        ("splits_runs", np.int64),  # whether a run will be played card by card
        ("stored", np.int64),
        ("queued", np.int64),
        ("tallied", np.int64),  # the node that was expanded last
        ("beam_cost", np.int64),
        ("beam_used", np.int64),
        ("crowds", np.int32, _CROWDS),  # how many positions of each kind have been stored
        ("counts", np.float32, COUNTS),
        ("moves", np.int16, MAX_MOVES),
        ("safe", np.int16, 52),
        ("above", np.int8, CARD_END),
    ],
    align=True,
)

# How a position was reached: by laying `card` on `support`, which needs no order of piles.
NODE = np.dtype(
    [("parent", np.int32), ("cost", np.int32), ("card", np.int8), ("support", np.int8)], align=True
)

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
def _support(board: Board, move: int) -> int:
    destination = unpack(move)[1]
    return HOME if destination == board.piles else support_at(board, destination)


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
    if search.stored == 0:
        start = boards[0]
        load(start, codes)
        play_safe_moves(start, search.safe, 0)
        seen.add(keys, index, start.words, seen.find(keys, index, start.words), 0)
        nodes[0].parent, nodes[0].cost = -1, 0
        search.stored = 1
        _push(search, queue, 0, 0)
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
        follows_tallied = node > 0 and nodes[node].parent == search.tallied
        tally_columns(board, tallies, nodes[node].card if follows_tallied else 0)
        search.tallied = node
        for number in range(list_moves(board, search.moves, True)):
            move, child = search.moves[number], boards[search.stored % RECENT]
            copy(board, child)
            play(child, move)
            play_safe_moves(child, search.safe, 0)
            bucket = seen.find(keys, index, child.words)
            if index[bucket]:
                continue
            if search.stored == len(keys):
                _push(search, queue, own_priority, node)  # It has moves left to try.
                search.beam_used -= 1
                return FULL
            seen.add(keys, index, child.words, bucket, search.stored)
            added = nodes[search.stored]
            added.parent = node
            added.cost = nodes[node].cost + _cost(search, board, move)
            added.card, added.support = head_of(board, move), _support(board, move)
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
def trace(
    searches: Array, boards: Array, codes: Array, nodes: Array, actions: Array, counts: Array
) -> int:
    """Replay the win from `codes`, writing its actions. `counts` gets the cards in each run.

    This turns the parent links on the winning path round, so call it once.
    """
    search, board = searches[0], boards[0]
    node, following = search.stored - 1, -1
    while node >= 0:
        parent = nodes[node].parent
        nodes[node].parent = following
        node, following = parent, node

    load(board, codes)
    played = play_safe_moves(board, actions, 0)
    node = nodes[0].parent
    while node >= 0:
        step = nodes[node]
        for number in range(list_moves(board, search.moves, True)):
            move = search.moves[number]
            if head_of(board, move) == step.card and _support(board, move) == step.support:
                actions[played], counts[played] = action_of(board, move), unpack(move)[2]
                play(board, move)
                played = play_safe_moves(board, actions, played + 1)
                break
        node = step.parent
    return played
