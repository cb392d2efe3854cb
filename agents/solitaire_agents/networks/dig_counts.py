"""The card network's extra inputs where columns build in suit: what digging down a column costs.

In suit, a card has one parent, so a dig can follow one rule: each card goes home, or else onto its
parent, or else into a cell. That may free other cells. Networks learn this arithmetic slowly, so it
is counted for them, on bit sets with one bit for each card.
"""

from typing import NamedTuple

from solitaire_env.core.board import CARD_END, KING, Array, Board, first_slot, load
from solitaire_env.core.compiler import helper, kernel
from solitaire_env.core.rules import lowest_bit

DIG_SIZE = 12
_HOPELESS = -3


class _Dig(NamedTuple):
    lifted: int  # cards that have left their place in a column
    parked: int  # cards in cells
    built: int  # lifted or parked cards that found a parent or an empty column
    wanted: int  # each foundation's next card
    empty_cells: int
    empty_columns: int
    cards_home: int


@helper
def _can_build(board: Board, dig: _Dig, card: int, column: int, covers: Array) -> bool:
    if card >> 2 == KING:
        return dig.empty_columns > 0
    parent = card + 4
    is_elsewhere = board.pile[parent] < board.columns and board.pile[parent] != column
    is_exposed = is_elsewhere and (covers[parent] & ~dig.lifted | dig.lifted >> parent & 1) == 0
    return bool(is_exposed or dig.built >> parent & 1)


@helper
def _settle(board: Board, dig: _Dig, column: int, covers: Array) -> _Dig:
    """Send home what can go, and empty what cells can be emptied."""
    candidates = dig.wanted | dig.parked
    while candidates:
        card = lowest_bit(candidates)
        bit = 1 << card
        candidates ^= bit
        lifted, parked, built, wanted, cells, columns, home = dig
        if bit & wanted and covers[card] & ~lifted == 0:
            wanted ^= bit | (bit << 4 if card >> 2 < KING else 0)
            columns += (
                not bit & lifted and board.pile[card] < board.columns and not board.level[card]
            )
            home += 1
        elif bit & parked and _can_build(board, dig, card, column, covers):
            built |= bit
            columns -= card >> 2 == KING
        else:
            continue
        cells += bit & parked != 0
        dig = _Dig(lifted | bit, parked & ~bit, built, wanted, cells, columns, home)
        candidates = dig.wanted | dig.parked
    return dig


@helper
def _count_column(board: Board, start: _Dig, column: int, covers: Array, counts: Array) -> None:
    """`counts` has a row for each of the column's cards, from the buried one up."""
    dig = _settle(board, start, column, covers)
    tightest = dig.empty_cells
    for level in range(len(counts) - 1, -1, -1):
        card = board.slots[first_slot(board, column) + level]
        bit, row = 1 << card, counts[level]
        row[0] = max(dig.empty_cells, _HOPELESS)
        if not bit & dig.lifted:
            needs_cell = not bit & dig.wanted and not _can_build(board, dig, card, column, covers)
            tightest = min(tightest, dig.empty_cells - needs_cell)
            lifted, parked, built, wanted, cells, columns, home = dig
            dig = _Dig(
                lifted | bit, parked | bit, built, wanted, cells - 1, columns + (level == 0), home
            )
            dig = _settle(board, dig, column, covers)
            row[1] = needs_cell
        row[2] = max(tightest, _HOPELESS)
        row[3] = tightest >= 0
        row[4] = max(dig.empty_cells, _HOPELESS)
        row[5] = min(dig.cards_home, 12)

    most_cells, most_home = _HOPELESS, 0  # of the digs that the cells allow, from here down
    for row in counts:
        if row[3]:
            most_cells, most_home = max(most_cells, int(row[4])), max(most_home, int(row[5]))
        row[6], row[7] = most_cells, most_home


@helper
def _count_suit(board: Board, start: _Dig, card: int, covers: Array, row: Array) -> None:
    """What it takes to bring the suit home up to this card, and the cells that wait for it."""
    own = covering = 0
    for lower in range(4 * board.home[card & 3] + 4 + (card & 3), card + 1, 4):
        own |= 1 << lower
        covering |= covers[lower]
    balance = start.empty_cells
    for other in range(4, CARD_END):
        balance += (own & start.parked) >> other & 1
        balance -= (covering & ~own) >> other & 1 and not _can_build(
            board, start, other, -1, covers
        )
    row[8] = max(balance, 2 * _HOPELESS)
    for place, stride in ((9, -4), (10, 4)):
        other = card + stride
        while start.parked >> other & 1:
            row[place] += 1
            other += stride


@kernel
def write_dig_counts(boards: Array, codes: Array, covers: Array, counts: Array) -> None:
    """Fill zeroed `counts`, which has a row for each card not home, in the order of `codes`."""
    board, token = boards[0], 0
    for codes_row in codes:
        load(board, codes_row)
        parked = wanted = 0
        for pile in range(board.piles):
            above = 0
            for level in range(board.height[pile] - 1, -1, -1):
                card = board.slots[first_slot(board, pile) + level]
                covers[card] = above
                above |= 1 << card
            parked |= above if pile >= board.columns else 0
        for suit in range(4):
            wanted |= (board.home[suit] < KING) << 4 * board.home[suit] + 4 + suit
        start = _Dig(0, parked, 0, wanted, board.empty_cells + 0, board.empty_columns + 0, 0)
        within_reach = _settle(board, start, -1, covers).empty_cells

        for pile in range(board.piles):
            rows = counts[token : token + board.height[pile]]
            token += len(rows)
            if pile < board.columns:
                _count_column(board, start, pile, covers, rows)
            for level in range(len(rows)):
                card = board.slots[first_slot(board, pile) + level]
                _count_suit(board, start, card, covers, rows[level])
                rows[level, 11] = within_reach
