"""The rules: which moves are legal, what a move does, and which cards may safely go home.

A move packs (source, destination, count) into 16 bits. Destination `board.piles` is home.
"""

from numba.cpython.unsafe.numbers import trailing_zeros

from solitaire_env.core.board import (
    CELL,
    FLOOR,
    KING,
    Array,
    Board,
    first_slot,
    of_building_suits,
    put,
    put_home,
)
from solitaire_env.core.compiler import helper
from solitaire_env.core.lanes import LANES, lane_bits, read_lanes

MAX_MOVES = 7 * LANES  # 104 with ten columns and eight empty cells, rounded up for `find_move`
NO_MOVE = 0


@helper
def pack(source: int, destination: int, count: int) -> int:
    return source | destination << 5 | count << 10


@helper
def unpack(move: int) -> tuple[int, int, int]:
    return move & 31, move >> 5 & 31, move >> 10 & 15


@helper
def action_of(board: Board, move: int) -> int:
    source, destination, _ = unpack(move)
    return int(source * (board.piles + 1) + destination)


@helper
def head_of(board: Board, move: int) -> int:
    """The lowest-lying card that `move` carries."""
    source, _, count = unpack(move)
    return int(board.slots[first_slot(board, source) + board.height[source] - count])


@helper
def longest_run(board: Board, onto_empty: bool) -> int:
    """How many cards single moves could carry, through the empty cells and columns."""
    if board.kings_only:
        return int(board.empty_cells + 1)
    return int((board.empty_cells + 1) << (board.empty_columns - onto_empty))


@helper
def _can_move(board: Board, card: int, limit: int) -> bool:
    """Whether `card` and all that covers it are a run of at most `limit` cards."""
    source = board.pile[card & 63] & 31
    count = board.height[source] - board.level[card & 63]
    return bool(count <= min(board.run[board.top[source] & 63], limit))


@helper
def lowest_bit(bits: int) -> int:
    return int(trailing_zeros(bits))  # type: ignore[call-arg]


@helper
def _list_moves_onto_cards(board: Board, moves: Array) -> int:
    """The moves home, then those onto columns. Each names its card, so no pair is searched."""
    limit = longest_run(board, False) if board.supermoves else 1
    # First a bit for each legal one: with no branch and no store, these tests overlap in time.
    legal = 0
    for suit in range(4):
        card = 4 * board.home[suit] + 4 + suit
        legal |= (board.top[board.pile[card & 63] & 31] == card) << suit
    for column in range(board.columns):
        child, other_child = of_building_suits(board, board.top[column] - 4)
        legal |= _can_move(board, child, limit) << 4 + 2 * column
        if not board.in_suit:
            legal |= _can_move(board, other_child, limit) << 5 + 2 * column

    listed = 0
    while legal:
        bit = lowest_bit(legal)
        legal &= legal - 1
        column = bit - 4 >> 1 & 15
        child, other_child = of_building_suits(board, board.top[column] - 4)
        card = other_child if bit & 1 else child
        card = 4 * board.home[bit & 3] + 4 + bit if bit < 4 else card
        source = board.pile[card & 63] & 31
        count = board.height[source] - board.level[card & 63]
        moves[listed] = pack(source, board.piles if bit < 4 else column, count)
        listed += 1
    return listed


@helper
def _list_moves_to_empty_column(
    board: Board, moves: Array, listed: int, destination: int, distinct: bool
) -> int:
    # Without cells there is no detour for a shorter run, so the move carries one card.
    has_runs = board.supermoves and board.piles > board.columns
    limit = longest_run(board, True) if has_runs else 1
    sources = (1 << board.piles) - 1 & ~board.empty
    if board.kings_only:
        sources = 0
        for king in range(4 * KING, 4 * KING + 4):
            sources |= _can_move(board, king, limit) << board.pile[king]
    while sources:
        source = lowest_bit(sources)
        sources &= sources - 1
        count = min(board.run[board.top[source & 31] & 63], limit)
        only_reorders = distinct & (source < board.columns) & (count == board.height[source & 31])
        if not only_reorders:
            moves[listed] = pack(source, destination, count)
            listed += 1
    return listed


@helper
def list_moves(board: Board, moves: Array, distinct: bool) -> int:
    """Write the legal moves into `moves`, and return how many there are.

    With `distinct`, moves fill only the first empty cell and the first empty column, and no
    whole column moves to an empty one.
    """
    all_columns = (1 << board.columns) - 1
    empty_columns, empty_cells = board.empty & all_columns, board.empty & ~all_columns
    sources = all_columns & ~empty_columns
    listed = _list_moves_onto_cards(board, moves)
    while empty_columns:
        column = lowest_bit(empty_columns)
        listed = _list_moves_to_empty_column(board, moves, listed, column, distinct)
        empty_columns &= 0 if distinct else empty_columns - 1
    while empty_cells:
        cell, remaining = lowest_bit(empty_cells), sources
        while remaining:
            moves[listed] = pack(lowest_bit(remaining), cell, 1)
            listed += 1
            remaining &= remaining - 1
        empty_cells &= 0 if distinct else empty_cells - 1
    return listed


@helper
def find_move(board: Board, moves: Array, listed: int, action: int) -> int:
    """The one of the first `listed` moves that `action` stands for, or NO_MOVE."""
    for start in range(0, listed, LANES):
        some = read_lanes(moves, start)
        matches = lane_bits((some & 31) * (board.piles + 1) + (some >> 5 & 31) == action)
        if matches:
            number = start + lowest_bit(matches)
            return int(moves[number]) if number < listed else NO_MOVE
    return NO_MOVE


@helper
def support_at(board: Board, destination: int) -> int:
    """What a card moved to this column or cell would lie on."""
    if destination >= board.columns:
        return CELL
    return int(max(board.top[destination], FLOOR))


@helper
def play(board: Board, move: int) -> None:
    """Make a legal move."""
    source, destination, count = unpack(move)
    height = board.height[source] - count
    start = first_slot(board, source) + height
    uncovered = board.under[board.slots[start & 255] & 63]
    for slot in range(start, start + count):
        card = board.slots[slot & 255] & 63
        board.slots[slot & 255] = 0
        if destination == board.piles:
            put_home(board, card)
        else:
            put(board, destination, card)
    is_cell = source >= board.columns
    board.height[source] = height
    board.top[source] = uncovered if height else 0
    board.empty |= (height == 0) << source
    board.empty_cells += is_cell
    board.empty_columns += (height == 0) & (not is_cell)


@helper
def safe_move(board: Board) -> int:
    """A move home that cannot lose a winnable game, or NO_MOVE."""
    for suit in range(4):
        rank = board.home[suit] + 1
        card = 4 * rank + suit
        source = board.pile[card & 63] & 31
        is_needed = (rank > 2) & (min(board.home[suit ^ 1], board.home[suit ^ 2]) < rank - 1)
        if (board.top[source] == card) & (board.in_suit | (not is_needed)):
            return pack(source, board.piles, 1)
    return NO_MOVE


@helper
def play_safe_moves(board: Board, actions: Array, played: int) -> int:
    """Send safe cards home for as long as there is one, appending the actions at `played`."""
    while True:
        move = safe_move(board)
        if move == NO_MOVE:
            return played
        actions[played] = action_of(board, move)
        played += 1
        play(board, move)


@helper
def write_mask(board: Board, moves: Array, listed: int, mask: Array) -> None:
    for action in range(len(mask)):
        mask[action] = 0
    for index in range(listed):
        mask[action_of(board, moves[index]) & 511] = 1
