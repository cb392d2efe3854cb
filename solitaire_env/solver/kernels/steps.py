"""Moves as the solver sees them: steps that it chooses, and moves home that it need not choose.

A step lays a card on a support: another card, FLOOR, CELL or HOME. It names no pile, so it means
the same in any order of piles, and often in a nearby position too.
"""

from solitaire_env.aliases import Array
from solitaire_env.compiler.bits import has_bit, lowest_bit
from solitaire_env.compiler.decorators import helper
from solitaire_env.core.board import (
    ANY_CARD,
    ANY_PILE,
    CELL,
    FLOOR,
    HOME,
    NOWHERE,
    SUITS,
    Board,
    depth,
    next_home,
    of_building_suits,
    suit_of,
)
from solitaire_env.core.rules import (
    NO_MOVE,
    destination_of,
    head_of,
    list_moves,
    pack,
    play,
    safe_move,
    support_at,
    unpack,
)

_CARD_BITS = 6


@helper
def full_columns(board: Board) -> int:
    """A bit for each column with a card. LLVM would vectorise a loop over piles, at a loss."""
    return int(~board.empty & ((1 << board.columns) - 1))


@helper
def full_cells(board: Board) -> int:
    return int(~board.empty & ((1 << board.piles) - (1 << board.columns)))


@helper
def step_from(card: int, support: int) -> int:
    return card | (support << _CARD_BITS)


@helper
def step_of(board: Board, move: int) -> int:
    destination = destination_of(move)
    support = HOME if destination == board.piles else support_at(board, destination)
    return step_from(head_of(board, move), support)


@helper
def card_of(step: int) -> int:
    return step & ANY_CARD


@helper
def support_of(step: int) -> int:
    return step >> _CARD_BITS


@helper
def move_of(board: Board, step: int) -> int:
    """The move that makes a legal step, to the first empty cell or column if it takes one."""
    card, support = card_of(step), support_of(step)
    destination = board.pile[support & ANY_CARD]
    if support == HOME:
        destination = board.piles
    elif (support == FLOOR) | (support == CELL):
        first = board.columns * (support == CELL)
        destination = first + lowest_bit((board.empty >> first) | (1 << (NOWHERE - first)))
    return pack(board.pile[card], destination, depth(board, card) + 1)


@helper
def move_for(board: Board, moves: Array, step: int) -> int:
    """The legal move that makes `step`, or NO_MOVE. `moves` is scratch space."""
    move, is_listed = move_of(board, step), False
    for number in range(list_moves(board, moves, True)):
        is_listed |= moves[number] == move
    return move if is_listed and step_of(board, move) == step else NO_MOVE


@helper
def forced_move(board: Board, is_eager: bool) -> int:
    """A move home that cannot lose a winnable game, or NO_MOVE. Those of `auto_play` come first.

    `is_eager` adds Blake and Gent's rule for alternating colours, which keeps verdicts but can
    cost an action. It takes a card of rank r once both foundations of the other colour have
    reached r - 2, and the other of its own colour r - 3.

    Then the two cards that could be built on it can go home instead, and so can the one card left
    that could be built on those. Take any win in single moves, and send each of these four home
    when it first moves. The table then differs only by lacking some of the four, on which no
    other card is ever laid, so every other move stays legal, whatever an empty column takes and
    however many cells there are. Sequence moves are shortcuts for single ones, and change nothing.
    """
    move = safe_move(board)
    if move != NO_MOVE or board.in_suit or not is_eager:
        return move
    for suit in range(SUITS):
        rank = board.home[suit] + 1
        card = next_home(board, suit)
        source = board.pile[card & ANY_CARD]
        # Suits C D H S: flipping one suit bit changes the colour, and flipping both keeps it.
        other_colour = min(board.home[suit ^ 1], board.home[suit ^ 2])
        is_safe = (other_colour >= rank - 2) & (board.home[suit ^ 3] >= rank - 3)
        if (board.top[source & ANY_PILE] == card) & is_safe:
            return pack(source, board.piles, 1)
    return NO_MOVE


@helper
def settle(board: Board, is_eager: bool) -> bool:
    """Play forced moves for as long as there is one. Returns whether there was any."""
    were_home = board.cards_home
    while True:
        move = forced_move(board, is_eager)
        if move == NO_MOVE:
            return bool(board.cards_home > were_home)
        play(board, move)


@helper
def open_columns(board: Board) -> int:
    """A bit for each column onto which a cell's card could go."""
    columns, cells = 0, full_cells(board)
    while cells:
        card, cells = board.top[lowest_bit(cells) & ANY_PILE], cells & (cells - 1)
        for parent in of_building_suits(board, card + SUITS):
            pile = board.pile[parent & ANY_CARD] & ANY_PILE
            columns |= (board.top[pile] == parent) << pile
    return columns & full_columns(board)


@helper
def is_needed(board: Board, move: int, opened: int) -> bool:
    """Whether a verdict needs this move, given `open_columns`. The others only save actions.

    While any column is open, only moves from or onto an open one are kept. And a card is lifted off
    a run, into a cell, only if `_is_worth_lifting`.

    Why: laying a cell's card on a column can be taken back. So any win can be followed with all
    such cards laid, riding on their runs, where each frees the cell that carrying it takes. A card
    that the win lifts off its parent can just stay, as one more rider. Riders are in the way of
    only three moves: the run's base to a cell, a card beneath them home, and onto their column the
    twin (same rank and colour) of the first rider. Each lift for one of those opens that column.

    A move to an empty column carries the longest run, which riders would change, so all is kept
    while any card could go to one. A king always takes its whole run, so that case needs no care.
    """
    if board.empty_columns and not board.kings_only:
        return True
    source, destination, _ = unpack(move)
    if opened and not (has_bit(opened, source) or has_bit(opened, destination)):
        return False
    return bool(not board.columns <= destination < board.piles or _is_worth_lifting(board, source))


@helper
def _is_worth_lifting(board: Board, column: int) -> bool:
    """Whether the cells can take the whole run, or enough of it to bare a card that is wanted."""
    card = board.top[column] & ANY_CARD
    if board.run[card] <= board.empty_cells:
        return True
    for lifted in range(0 if board.in_suit else board.empty_cells):
        twin, card = card ^ 3, board.under[card] & ANY_CARD
        run = board.run[board.top[board.pile[twin] & ANY_PILE] & ANY_CARD]
        can_twin_come = depth(board, twin) < min(run, board.empty_cells - lifted)
        if can_twin_come or card == next_home(board, suit_of(card)):
            return True
    return False
