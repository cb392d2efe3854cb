"""The card network's inputs, computed from "board" observations.

Every card that is not home is a token, and the tokens of a whole batch lie in one array. The
network sees counts of the position as it is, and which cards each move would touch.
"""

from typing import NamedTuple

import numpy as np

from solitaire_agents.networks.dig_counts import DIG_SIZE, write_dig_counts
from solitaire_env import Variant
from solitaire_env.core.board import (
    FLOOR,
    KING,
    Array,
    Board,
    depth,
    first_slot,
    load,
    nearest,
    of_building_suits,
)
from solitaire_env.core.compiler import helper, kernel
from solitaire_env.core.rules import (
    MAX_MOVES,
    action_of,
    head_of,
    list_moves,
    longest_run,
    unpack,
)
from solitaire_env.game.encoding import new_boards

TOKEN_SIZE = 36
MOVE_SIZE = 7
MOVE_CARDS = 4  # the source's top card, the head of the run, the card uncovered, the target
NO_TOKEN = -1
_DECAY = 0.7 ** np.arange(32, dtype=np.float32)
_MOST_LINKS = 8 + 24 + 12  # of one card: single neighbours, its column, lower cards of its suit


class Links(NamedTuple):
    """A sparse matrix by rows: row r sums `weights * vectors[sources]` from `starts[r]` on."""

    starts: Array
    sources: Array
    weights: Array


class Inputs(NamedTuple):
    tokens: Array  # a row for each: TOKEN_SIZE numbers, and in suit DIG_SIZE more
    owners: Array  # the row of the batch that each token belongs to
    links: Links  # a row for each token and relation
    move_places: Array  # each move's place in the flattened (batch, actions) logits
    move_cards: Array  # (moves, MOVE_CARDS) tokens
    move_kinds: Array  # (moves, MOVE_SIZE)


def relation_count(variant: Variant) -> int:
    """Parents and children are relations of their own only where they are of other suits."""
    return 7 if variant.build == "suit" else 9


def card_inputs(variant: Variant, codes: Array, masks: Array) -> Inputs:
    """`codes` and `masks` must have passed `checked_batch`."""
    count = int(np.count_nonzero(codes[:, :-4]))
    most_moves = min(int(np.count_nonzero(masks)), MAX_MOVES * len(codes))
    tokens, owners = np.empty((count, TOKEN_SIZE), np.float32), np.empty(count, np.int64)
    links = _empty_links(count * relation_count(variant), count * _MOST_LINKS)
    places, cards = np.empty(most_moves, np.int64), np.empty((most_moves, MOVE_CARDS), np.int64)
    kinds = np.empty((most_moves, MOVE_SIZE), np.float32)
    scratch = np.empty(MAX_MOVES, np.int16), np.empty(64, np.int64)
    moves = _write_inputs(
        new_boards(variant), codes, masks, *scratch, tokens, owners, links, places, cards, kinds
    )
    if variant.build == "suit":
        digs = np.zeros((count, DIG_SIZE), np.float32)
        write_dig_counts(new_boards(variant), codes, np.zeros(64, np.int64), digs)
        tokens = np.hstack([tokens, digs])
    used = links.starts[-1]
    links = Links(links.starts, links.sources[:used], links.weights[:used])
    return Inputs(tokens, owners, links, places[:moves], cards[:moves], kinds[:moves])


def transposed(links: Links, columns: int) -> Links:
    """The links turned round, along which gradients flow."""
    result = _empty_links(columns, len(links.sources))
    _transpose(links, result)
    return result


def _empty_links(rows: int, entries: int) -> Links:
    return Links(
        np.zeros(rows + 1, np.int32), np.empty(entries, np.int32), np.empty(entries, np.float32)
    )


@kernel
def _transpose(links: Links, result: Links) -> None:
    for source in links.sources:
        result.starts[source] += 1
    for row in range(1, len(result.starts)):
        result.starts[row] += result.starts[row - 1]
    for row in range(len(links.starts) - 2, -1, -1):
        for entry in range(links.starts[row], links.starts[row + 1]):
            source = links.sources[entry]
            result.starts[source] -= 1
            result.sources[result.starts[source]] = row
            result.weights[result.starts[source]] = links.weights[entry]


@helper
def _card_at(board: Board, pile: int, level: int) -> int:
    if pile >= board.piles or not 0 <= level < board.height[pile]:
        return 0
    return int(board.slots[first_slot(board, pile) + level])


@helper
def _nearness(covering: int) -> float:
    return 1 / (1 + covering) if covering < 32 else 0.0


@helper
def _gap(board: Board, card: int) -> int:
    return int((card >> 2) - board.home[card & 3])


@helper
def _is_in_cell(board: Board, card: int) -> bool:
    return bool(board.columns <= board.pile[card] < board.piles)


@helper
def _has_exposed_parent(board: Board, card: int) -> bool:
    for parent in of_building_suits(board, card + 4):
        if depth(board, parent) == 0 and not _is_in_cell(board, parent):
            return True
    return False


@helper
def _write_token(board: Board, card: int, token: Array) -> None:
    pile, level, covering = board.pile[card], board.level[card], depth(board, card)
    rank, in_cell = card >> 2, _is_in_cell(board, card)
    parent, other_parent = of_building_suits(board, card + 4)
    child, other_child = of_building_suits(board, card - 4)

    lowest, least_gap, blocks_suit, over_parent = rank, 99, False, False
    for beneath_level in range(level):
        beneath = _card_at(board, pile, beneath_level)
        lowest, least_gap = min(lowest, beneath >> 2), min(least_gap, _gap(board, beneath))
        blocks_suit |= beneath & 3 == card & 3 and beneath < card
        over_parent |= beneath_level < level - 1 and beneath in (parent, other_parent)

    stuck = breaks = built_on = 0
    run_can_leave = False
    for above_level in range(level + 1, board.height[pile]):
        above = _card_at(board, pile, above_level)
        breaks += board.run[above] == 1
        built_on += breaks == 0
        is_head = board.run[above] == 1 or above_level == level + 1
        run_can_leave = (run_can_leave and not is_head) or _has_exposed_parent(board, above)
        stuck += not run_can_leave and _gap(board, above) > 1

    deepest_lower = lower_depths = 0
    for lower in range(card - 4, 4 * board.home[card & 3] + 3, -4):
        deepest_lower = max(deepest_lower, depth(board, lower))
        lower_depths += depth(board, lower)

    token[0] = covering
    token[1] = _nearness(covering)
    token[2] = level
    token[3] = rank
    token[4] = _gap(board, card)
    token[5] = 1 / _gap(board, card)
    token[6] = rank - lowest
    token[7] = _nearness(nearest(board, card + 4))
    token[8] = _nearness(nearest(board, card - 4))
    token[9] = stuck
    token[10] = max(-3, min(3, board.empty_cells + board.empty_columns - stuck))
    token[11] = deepest_lower
    token[12] = _nearness(least_gap - 1)
    token[13] = _gap(board, card) == 1
    token[14] = in_cell
    token[15] = covering == 0
    token[16] = board.under[card] == FLOOR
    token[17] = board.run[card] > 1
    token[18] = breaks == 0
    token[19] = blocks_suit
    token[20] = _has_exposed_parent(board, card)
    token[21] = _is_in_cell(board, parent) or _is_in_cell(board, other_parent)
    token[22] = _is_in_cell(board, child) or _is_in_cell(board, other_child)
    token[23] = over_parent
    token[24] = rank == KING
    token[25] = built_on
    token[26] = _nearness(max(depth(board, parent), depth(board, other_parent)))
    token[27] = np.sqrt(lower_depths)
    token[28] = breaks == 0 and covering < longest_run(board, False)
    token[29] = breaks
    token[30] = board.empty_cells
    token[31] = board.empty_cells == 0
    token[32] = board.empty_cells == 1
    token[33] = min(board.empty_columns, 4)
    token[34] = board.empty_columns > 0
    token[35] = board.cards_home


@helper
def _link(links: Links, row: int, token: int, distance: int) -> None:
    """Add to the last row, whose end is `starts[row + 1]`."""
    if token != NO_TOKEN:
        entry = links.starts[row + 1]
        links.sources[entry], links.weights[entry] = token, _DECAY[distance]
        links.starts[row + 1] += 1


@helper
def _write_links(board: Board, card: int, token_of: Array, links: Links) -> None:
    pile, level = board.pile[card], board.level[card]
    relations = 7 if board.in_suit else 9
    for relation in range(relations):
        row = relations * token_of[card] + relation
        links.starts[row + 1] = links.starts[row]
        if relation < 2:  # the card above, the card below
            _link(links, row, token_of[_card_at(board, pile, level + 1 - 2 * relation)], 0)
        elif relation < 4:  # the next and the previous in suit
            _link(links, row, token_of[card + 4 if relation == 2 else card - 4], 0)
        elif relation == 4:  # all above
            for distance in range(depth(board, card)):
                _link(links, row, token_of[card] + 1 + distance, distance)
        elif relation == 5:  # all below
            for distance in range(level):
                _link(links, row, token_of[card] - 1 - distance, distance)
        elif relation == 6:  # all lower in suit
            for distance in range(_gap(board, card) - 1):
                _link(links, row, token_of[card - 4 - 4 * distance], distance)
        else:  # both parents, both children
            for relative in of_building_suits(board, card + 4 if relation == 7 else card - 4):
                _link(links, row, token_of[relative], 0)


@helper
def _write_move(board: Board, move: int, token_of: Array, cards: Array, kind: Array) -> None:
    source, destination, count = unpack(move)
    to_column = destination < board.columns
    cards[0] = token_of[board.top[source]]
    cards[1] = token_of[head_of(board, move)]
    cards[2] = token_of[_card_at(board, source, board.height[source] - count - 1)]
    cards[3] = token_of[board.top[destination] if to_column else 0]
    kind[0] = destination == board.piles
    kind[1] = board.columns <= destination < board.piles
    kind[2] = to_column and board.top[destination] != 0
    kind[3] = to_column and board.top[destination] == 0
    kind[4] = source >= board.columns
    kind[5] = source < board.columns and count == board.height[source]
    kind[6] = (count - 1) / 2


@kernel
def _write_inputs(
    boards: Array,
    codes: Array,
    masks: Array,
    moves: Array,
    token_of: Array,
    tokens: Array,
    owners: Array,
    links: Links,
    move_places: Array,
    move_cards: Array,
    move_kinds: Array,
) -> int:
    board = boards[0]
    token = written = 0
    for row in range(len(codes)):
        load(board, codes[row])
        for card in range(len(token_of)):
            token_of[card] = NO_TOKEN
        for card in codes[row, :-4]:
            if card:
                token_of[card], owners[token] = token, row
                _write_token(board, card, tokens[token])
                token += 1
        for card in codes[row, :-4]:
            if card:
                _write_links(board, card, token_of, links)
        for move in moves[: list_moves(board, moves, False)]:
            if masks[row, action_of(board, move)]:
                move_places[written] = row * masks.shape[1] + action_of(board, move)
                _write_move(board, move, token_of, move_cards[written], move_kinds[written])
                written += 1
    return written
