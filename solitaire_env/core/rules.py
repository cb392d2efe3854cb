"""The rules: which moves are legal, what a move does, and which cards may safely go home.

A move packs (source, destination, count) into 16 bits. Destination `board.piles` is home.
"""

from solitaire_env.aliases import Array
from solitaire_env.compiler.bits import lowest_bit
from solitaire_env.compiler.decorators import helper, inlined_helper
from solitaire_env.compiler.lanes import (
    LANES,
    append_lanes,
    lane_at,
    lane_bits,
    lane_numbers,
    least,
    look_up,
    read_lanes,
)
from solitaire_env.core.board import (
    ANY_CARD,
    ANY_PILE,
    ANY_SLOT,
    CELL,
    FLOOR,
    KING,
    SUITS,
    Board,
    card_at,
    cards_from,
    first_slot,
    next_home,
    occupied_piles,
    of_building_suits,
    put,
    put_home,
)

MAX_MOVES = 7 * LANES  # 104 with ten columns and eight empty cells, and 8 that lanes may touch
NO_MOVE = 0

_DESTINATION_SHIFT, _COUNT_SHIFT = 5, 10
_ANY_PLACE = 127  # in a list of moves
_ANY_COUNT = 15
_EVEN_BITS = 0x55555


@helper
def pack(source: int, destination: int, count: int) -> int:
    return source | (destination << _DESTINATION_SHIFT) | (count << _COUNT_SHIFT)


@helper
def destination_of(move: int) -> int:
    return (move >> _DESTINATION_SHIFT) & ANY_PILE


@helper
def count_of(move: int) -> int:
    return (move >> _COUNT_SHIFT) & _ANY_COUNT


@helper
def unpack(move: int) -> tuple[int, int, int]:
    return move & ANY_PILE, destination_of(move), count_of(move)


@helper
def action_of(board: Board, move: int) -> int:
    source, destination, _ = unpack(move)
    destinations: int = board.piles + 1
    return source * destinations + destination


@helper
def head_of(board: Board, move: int) -> int:
    """The lowest-lying card that `move` carries."""
    source, _, count = unpack(move)
    return card_at(board, source, board.height[source] - count)


@helper
def longest_run(board: Board, onto_empty: bool) -> int:
    """How many cards single moves could carry, through the empty cells and columns."""
    if board.kings_only:
        return int(board.empty_cells + 1)
    return int((board.empty_cells + 1) << (board.empty_columns - onto_empty))


@helper
def _list_moves_home(board: Board, moves: Array) -> int:
    listed, home = 0, board.piles
    for suit in range(SUITS):
        card = next_home(board, suit)
        source = board.pile[card & ANY_CARD] & ANY_PILE
        moves[listed] = pack(source, home, 1)
        listed += board.top[source] == card
    return listed


@helper
def _list_moves_onto_cards(board: Board, moves: Array, listed: int) -> int:
    """A lane for each of the two cards that a column could take, so no pair is searched."""
    limit = longest_run(board, False) if board.supermoves else 1
    untried = (1 << (2 * board.columns)) - 1
    if board.in_suit:
        untried &= _EVEN_BITS  # The two are one card.
    places = lane_numbers()
    while untried:
        columns = places >> 1
        child, other_child = of_building_suits(board, look_up(board.top, columns) - 4)
        cards = child + (other_child - child) * (places & 1)
        sources = look_up(board.pile, cards)
        counts = cards_from(board, cards)
        fits = counts <= least(look_up(board.run, look_up(board.top, sources)), limit)
        legal = lane_bits(fits) & untried
        listed = append_lanes(moves, listed, pack(sources, columns, counts), legal)
        untried >>= LANES
        places = places + LANES
    return listed


@helper
def _list_moves_to_empty_column(
    board: Board, moves: Array, listed: int, destination: int, distinct: bool
) -> int:
    # Without cells there is no detour for a shorter run, so the move carries one card.
    has_runs = board.supermoves and board.piles > board.columns
    limit = longest_run(board, True) if has_runs else 1
    untried, sources = occupied_piles(board), lane_numbers()
    while untried:
        tops = look_up(board.top, sources)
        counts = least(look_up(board.run, tops), limit)
        legal = untried
        if board.kings_only:
            legal &= lane_bits((tops >> 2) + counts - 1 == KING)
        if distinct:
            legal &= ~lane_bits(
                (sources < board.columns) & (counts == look_up(board.height, sources))
            )
        listed = append_lanes(moves, listed, pack(sources, destination, counts), legal)
        untried >>= LANES
        sources = sources + LANES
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
    listed = _list_moves_onto_cards(board, moves, _list_moves_home(board, moves))
    while empty_columns:
        column = lowest_bit(empty_columns)
        listed = _list_moves_to_empty_column(board, moves, listed, column, distinct)
        empty_columns &= 0 if distinct else empty_columns - 1
    while empty_cells:
        to_cell = pack(lane_numbers(), lowest_bit(empty_cells), 1)
        listed = append_lanes(moves, listed, to_cell, sources)
        empty_cells &= 0 if distinct else empty_cells - 1
    return listed


@helper
def find_move(board: Board, moves: Array, listed: int, action: int) -> int:
    """The one of the first `listed` moves that `action` stands for, or NO_MOVE."""
    start = 0
    while start < listed:
        some = read_lanes(moves, start)
        matches = lane_bits((action_of(board, some) == action) & (lane_numbers() < listed - start))
        if matches:
            return int(moves[(start + lowest_bit(matches)) & _ANY_PLACE])
        start += LANES
    return NO_MOVE


@helper
def support_at(board: Board, destination: int) -> int:
    """What a card moved to this column or cell would lie on."""
    top = board.top[destination & ANY_PILE]
    return int(CELL if destination >= board.columns else top + (top == 0) * FLOOR)


@inlined_helper
def play(board: Board, move: int) -> None:
    """Make a legal move."""
    source, destination, count = unpack(move)
    height = board.height[source] - count
    start = first_slot(board, source) + height
    uncovered = board.under[board.slots[start & ANY_SLOT] & ANY_CARD]
    for slot in range(start, start + count):
        card = board.slots[slot & ANY_SLOT] & ANY_CARD
        board.slots[slot & ANY_SLOT] = 0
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
    for suit in range(SUITS):
        rank = board.home[suit] + 1
        card = next_home(board, suit)
        source = board.pile[card & ANY_CARD] & ANY_PILE
        is_needed = (rank > 2) & (
            (board.home[suit ^ 1] < rank - 1) | (board.home[suit ^ 2] < rank - 1)
        )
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
    # Unused lanes mark action 0, which is never legal. That is quicker than a loop that stops.
    start = 0
    while start < listed:
        actions = action_of(board, read_lanes(moves, start)) & (lane_numbers() < listed - start)
        for lane in range(LANES):
            mask[lane_at(actions, lane)] = 1
        start += LANES
    mask[0] = 0
