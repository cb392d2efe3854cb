"""The rules: which moves are legal, what a move does, and which cards may safely go home.

A move packs (source, destination, count) into 16 bits. Destination `board.piles` is home.
"""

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

# Ten columns and eight empty cells allow the most moves, 104. `_offer` writes one past the last.
MAX_MOVES = 112
NO_MOVE = 0


@helper
def pack(source: int, destination: int, count: int) -> int:
    return source | destination << 5 | (count & 15) << 10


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
def _offer(moves: Array, listed: int, move: int, is_legal: bool) -> int:
    # Always writing saves a branch that the processor cannot predict.
    moves[listed] = move
    return listed + is_legal


@helper
def _offer_card(
    board: Board, moves: Array, listed: int, card: int, destination: int, limit: int
) -> int:
    """Offer to move `card` with all that covers it."""
    source = board.pile[card]
    count = board.height[source] - board.level[card]
    is_legal = count <= min(board.run[board.top[source]], limit)
    return _offer(moves, listed, pack(source, destination, count), is_legal)


@helper
def _offer_empty_column(
    board: Board, moves: Array, listed: int, destination: int, distinct: bool
) -> int:
    # Without cells there is no detour for a shorter run, so the move carries one card.
    has_runs = board.supermoves and board.piles > board.columns
    limit = longest_run(board, True) if has_runs else 1
    for source in range(board.piles):
        top = board.top[source]
        count = min(board.run[top], limit)
        may_start = (not board.kings_only) | ((top >> 2) + count - 1 == KING)
        only_reorders = distinct & (source < board.columns) & (count == board.height[source])
        is_legal = (top != 0) & may_start & (not only_reorders)
        listed = _offer(moves, listed, pack(source, destination, count), is_legal)
    return listed


@helper
def list_moves(board: Board, moves: Array, distinct: bool) -> int:
    """Write the legal moves into `moves`, and return how many there are.

    With `distinct`, moves fill only the first empty cell and the first empty column, and no
    whole column moves to an empty one.
    """
    listed = 0
    columns, piles = board.columns, board.piles
    for suit in range(4):
        listed = _offer_card(board, moves, listed, 4 * board.home[suit] + 4 + suit, piles, 1)

    limit = longest_run(board, False) if board.supermoves else 1
    for column in range(columns):
        child, other_child = of_building_suits(board, max(board.top[column] - 4, 0))
        listed = _offer_card(board, moves, listed, child, column, limit)
        if not board.in_suit:
            listed = _offer_card(board, moves, listed, other_child, column, limit)

    column = -1
    for _ in range(min(board.empty_columns, 1) if distinct else board.empty_columns):
        column = _next_empty(board, column)
        listed = _offer_empty_column(board, moves, listed, column, distinct)

    cell = columns - 1
    for _ in range(min(board.empty_cells, 1) if distinct else board.empty_cells):
        cell = _next_empty(board, cell)
        for source in range(columns):
            listed = _offer(moves, listed, pack(source, cell, 1), board.top[source] != 0)
    return listed


@helper
def _next_empty(board: Board, pile: int) -> int:
    pile += 1
    while board.top[pile]:
        pile += 1
    return pile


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
    uncovered = board.under[board.slots[start]]
    for slot in range(start, start + count):
        card = board.slots[slot]
        board.slots[slot] = 0
        if destination == board.piles:
            put_home(board, card)
        else:
            put(board, destination, card)
    is_cell = source >= board.columns
    board.height[source] = height
    board.top[source] = uncovered if height else 0
    board.empty_cells += is_cell
    board.empty_columns += (height == 0) & (not is_cell)


@helper
def safe_move(board: Board) -> int:
    """A move home that cannot lose a winnable game, or NO_MOVE."""
    for suit in range(4):
        rank = board.home[suit] + 1
        card = 4 * rank + suit
        source = board.pile[card]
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
        mask[action_of(board, moves[index])] = 1
