"""Best-first search over positions, and a beam search for short solutions.

Best-first search drops only what is proven safe: repeats of a position up to the order of piles,
and the moves that `steps` shows a verdict not to need. An empty queue therefore proves a loss.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.compiler.bits import count_bits, lowest_bit
from solitaire_env.compiler.decorators import helper, kernel
from solitaire_env.compiler.lanes import LANES, lane_bits, read_lanes
from solitaire_env.compiler.memory import fill
from solitaire_env.core.board import (
    ANY_CARD,
    CARD_END,
    CELL,
    DECK_SIZE,
    FIRST_CARD,
    FLOOR,
    HOME,
    KEY_WORDS,
    SUITS,
    Board,
    clear,
    copy,
    load,
    put,
    put_home,
)
from solitaire_env.core.rules import (
    MAX_MOVES,
    NO_MOVE,
    action_of,
    count_of,
    destination_of,
    list_moves,
    play,
    unpack,
)
from solitaire_env.solver.kernels import frontier, seen
from solitaire_env.solver.kernels.estimate import (
    BURIAL,
    CARDS_LEFT,
    CLUBS,
    COUNTS,
    HIDDEN,
    UNIT,
    Network,
    count,
    moves_left,
    update_tallies,
)
from solitaire_env.solver.kernels.move_order import (
    PENALTIES,
    SURVEY,
    penalty_of,
    take_survey,
    traits_of,
)
from solitaire_env.solver.kernels.steps import (
    card_of,
    forced_move,
    is_needed,
    move_of,
    open_columns,
    settle,
    step_of,
    support_of,
)

Search: TypeAlias = Any  # one record of dtype SEARCH
Node: TypeAlias = Any  # one record of dtype NODE

PAUSED, FOUND, EXHAUSTED, FULL, CRAMPED = range(5)  # CRAMPED asks for larger tables.
UNFORCED, SAFE, EAGER = range(3)  # which forced moves a search plays between its steps

NETWORK = np.dtype(
    [
        ("weights", np.float32, (COUNTS, HIDDEN)),  # these three for `estimate`
        ("bias", np.float32, HIDDEN),
        ("out", np.float32, HIDDEN),
        ("penalties", *PENALTIES),  # for `move_order`
    ]
)

# These only order the search. They are in UNITs, and were tuned on `validation` deals. A move's
# doubt is its penalty less that of the position's likeliest move.
_COST_WEIGHT = 210  # of a move made: more gives shorter solutions, less gives them sooner
_CROWD_WEIGHT = 1000
_DOUBT_WEIGHT = 20
_DIVE_MARGIN, _DIVE_MARGIN_BY_DOUBT = 700, 40
_DIVE_WAIT, _DIVE_WAIT_BY_DOUBT = 1800, 44
_BEAM_COST_WEIGHT = 256 * UNIT  # above any estimate, so that the beam goes level by level
_CROWDS = 1024

# The positions stored, after which a search works as if towards a proof of a loss:
_PRUNED_AFTER = 300  # It leaves out moves that could only make a win shorter.
_UNRANKED_AFTER = 10_000  # It tries all of a position's moves at once, in any order.

SEARCH = np.dtype(
    [
        ("beam_width", np.int64),  # 0 for best-first search
        ("splits_runs", np.int64),  # whether a run will be played card by card
        ("max_states", np.int64),
        ("root", np.int64),  # The rows before it hold positions that earlier searches proved lost.
        ("stored", np.int64),  # rows in use
        ("frontier", frontier.FRONTIER),
        ("beam_cost", np.int64),
        ("beam_used", np.int64),
        ("tallied", np.int8, CARD_END),  # `under` of the position that was expanded last
        ("survey", SURVEY),
        ("ranked", np.int64, MAX_MOVES),  # a penalty in the high bits, and a move in the low ones
        ("crowds", np.int32, _CROWDS),  # how many positions of each kind have been stored
        ("counts", np.float32, COUNTS),
        ("moves", np.int16, MAX_MOVES),
        ("above", np.int8, CARD_END),
    ],
    align=True,
)

# How a position was reached: by a step from its parent, which lifted a card off `bared`.
NODE = np.dtype(
    [("parent", np.int32), ("cost", np.int32), ("step", np.int16), ("bared", np.int8)], align=True
)

RECENT = 64  # The newest nodes keep their boards, since most are expanded soon or never.
MAX_STATES = 2**30
_MOVE_BITS = 16
_LAST_MOVE = 2**_MOVE_BITS - 1


@helper
def _cards_on(board: Board, support: int) -> int:
    """A bit for each. A branch for each card would be mispredicted too often."""
    cards = 0
    for start in range(FIRST_CARD, CARD_END, LANES):
        first = min(start, CARD_END - LANES)
        cards |= lane_bits(read_lanes(board.under, first) == support) << first
    return cards


@helper
def restore(board: Board, key: Array, above: Array) -> None:
    """Lay out the position that has this key."""
    fill(board.words, key, KEY_WORDS)
    for card in range(CARD_END):
        above[card] = 0
    for card in range(FIRST_CARD, CARD_END):
        above[board.under[card] & ANY_CARD] = card
    homes, held, roots = _cards_on(board, HOME), _cards_on(board, CELL), _cards_on(board, FLOOR)
    clear(board)
    for suit in range(SUITS):
        rank = count_bits(homes & (CLUBS << suit))
        if rank:
            put_home(board, SUITS * rank + suit)
    cell = int(board.columns)
    while held:
        put(board, cell, lowest_bit(held))
        cell, held = cell + 1, held & (held - 1)
    column = 0
    while roots:
        next_card = lowest_bit(roots)
        while next_card:
            put(board, column, next_card)
            next_card = above[next_card & ANY_CARD]
        column, roots = column + 1, roots & (roots - 1)


@helper
def _cost(search: Search, board: Board, move: int) -> int:
    """Moves home are free, since every solution has the same number of them."""
    _, destination, carried = unpack(move)
    return int((destination != board.piles) + search.splits_runs * 2 * (carried - 1))


@helper
def _priority(search: Search, network: Network, cost: int, doubt: int) -> int:
    """Of the position that was counted last. The lowest is expanded first."""
    estimate = moves_left(network, search.counts)
    if search.beam_width:
        return _BEAM_COST_WEIGHT * cost + estimate
    # Shuffling cards without digging any out gives crowds of like positions. Those go further back.
    kind = (37 * int(search.counts[CARDS_LEFT]) + int(search.counts[BURIAL])) % _CROWDS
    search.crowds[kind] += 1
    crowding = int(_CROWD_WEIGHT * np.sqrt(search.crowds[kind]))
    return _COST_WEIGHT * cost + _DOUBT_WEIGHT * doubt + crowding + estimate


@helper
def _is_outside_beam(search: Search, cost: int) -> bool:
    if cost > search.beam_cost:
        search.beam_cost, search.beam_used = cost, 0
    search.beam_used += 1
    return bool(0 < search.beam_width < search.beam_used)


@helper
def _rank_moves(
    search: Search, network: Network, board: Board, tallies: Array, node: Node, is_ranked: bool
) -> int:
    """Write the moves to try into `search.ranked`, in no order, and return how many there are."""
    is_pruned = search.beam_width == 0 and search.stored - search.root > _PRUNED_AFTER
    opened = open_columns(board) if is_pruned else 0
    if is_ranked:
        take_survey(board, tallies, card_of(node.step), card_of(node.bared), search.survey)
    kept = 0
    for number in range(list_moves(board, search.moves, True)):
        move, penalty = search.moves[number], 0
        if not is_pruned or is_needed(board, move, opened):
            if is_ranked:
                traits = traits_of(board, tallies, search.survey, move)
                penalty = penalty_of(network.penalties, traits)
            search.ranked[kept] = (penalty << _MOVE_BITS) | move
            kept += 1
    return kept


@helper
def _next_ranked(ranked: Array, start: int, stop: int) -> tuple[int, int]:
    """One pass of a selection sort, since few moves are ever tried. Returns a penalty and move."""
    best = ranked[start]
    for place in range(start + 1, stop):
        best, ranked[place] = min(ranked[place], best), max(ranked[place], best)
    return best >> _MOVE_BITS, best & _LAST_MOVE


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

    `boards` has RECENT + 1 rows, and the last holds the rules.
    """
    search, network, board = searches[0], networks[0], boards[RECENT]
    is_eager, most = search.beam_width == 0, search.root + search.max_states
    room = len(keys) if len(keys) >= most else len(keys) - MAX_MOVES
    if search.stored == search.root:
        if search.stored >= room:
            return CRAMPED
        start = boards[search.root % RECENT]
        load(board, codes)
        settle(board, is_eager)
        copy(board, start)
        bucket = seen.find(keys, index, start.words)
        if index[bucket]:
            return EXHAUSTED
        seen.add(keys, index, start.words, bucket, search.root)
        root = nodes[search.root]
        root.parent, root.cost, root.step, root.bared = -1, 0, 0, 0
        search.stored += 1
        frontier.push(search.frontier, queue, 0, search.root)
        if start.cards_home == DECK_SIZE:
            return FOUND

    for _ in range(expansions):
        if frontier.is_empty(search.frontier):
            return EXHAUSTED
        if search.stored > room:
            return CRAMPED
        own_priority, node = frontier.pop(search.frontier, queue)
        if _is_outside_beam(search, nodes[node].cost):
            continue
        if search.stored - node < RECENT:
            copy(boards[node % RECENT], board)
        else:
            restore(board, keys[node], search.above)
        update_tallies(board, tallies, search.tallied)
        is_ranked = is_eager and search.stored - search.root <= _UNRANKED_AFTER
        listed = _rank_moves(search, network, board, tallies, nodes[node], is_ranked)
        hashed, least_penalty, priority, has_child = seen.hash_of(board.words), 0, 0, False
        for number in range(listed):
            penalty, move = _next_ranked(search.ranked, number, listed * is_ranked)
            least_penalty = least_penalty if number else penalty
            doubt = penalty - least_penalty
            margin = _DIVE_MARGIN + _DIVE_MARGIN_BY_DOUBT * doubt
            if is_ranked and has_child and priority <= own_priority + margin:
                # The last child is good enough to follow at once. The other moves wait.
                wait = _DIVE_WAIT + _DIVE_WAIT_BY_DOUBT * doubt
                frontier.push(search.frontier, queue, max(own_priority, priority) + wait, node)
                break
            # A step changes one byte of the key, so a repeat shows without playing it.
            step = step_of(board, move)
            flips = board.under[card_of(step)] ^ support_of(step)
            bucket = seen.find_near(keys, index, board.words, hashed, card_of(step), flips)
            if index[bucket]:
                continue
            child = boards[search.stored % RECENT]
            copy(board, child)
            play(child, move)
            if settle(child, is_eager):
                bucket = seen.find(keys, index, child.words)
                if index[bucket]:
                    continue
            if search.stored == most:
                return FULL
            seen.add(keys, index, child.words, bucket, search.stored)
            added = nodes[search.stored]
            added.parent, added.cost = node, nodes[node].cost + _cost(search, board, move)
            added.step, added.bared = step, board.under[card_of(step)]
            search.stored += 1
            if child.cards_home == DECK_SIZE:
                return FOUND
            count(child, board, destination_of(move), tallies, search.counts)
            priority, has_child = _priority(search, network, added.cost, doubt), True
            frontier.push(search.frontier, queue, priority, search.stored - 1)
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
    frontier.clear(search.frontier)
    for kind in range(_CROWDS):
        search.crowds[kind] = 0


@kernel
def write_steps(nodes: Array, node: int, steps: Array) -> int:
    """Fill the end of `steps` with those from the root to `node`, and return where they start."""
    start = len(steps)
    while nodes[node].parent >= 0:
        start -= 1
        steps[start], node = nodes[node].step, nodes[node].parent
    return start


@kernel
def trace(boards: Array, codes: Array, forcing: int, steps: Array, moves: Array) -> int:
    """Replay `steps` from `codes`. Writes each move's action and cards, and returns how many."""
    board = boards[0]
    load(board, codes)
    played = followed = 0
    while board.cards_home < DECK_SIZE:
        move = NO_MOVE if forcing == UNFORCED else forced_move(board, forcing == EAGER)
        if move == NO_MOVE:
            move = move_of(board, steps[followed])
            followed += 1
        moves[0, played], moves[1, played] = action_of(board, move), count_of(move)
        play(board, move)
        played += 1
    return played
