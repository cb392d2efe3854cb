"""Labels for positions and their actions, as far as they follow from a game's previous position.

What does not follow is handed back, for a search. The kernel checks for itself how a position
relates to the previous one, so what a game remembers can save time but never change a verdict.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.compiler.decorators import helper, kernel
from solitaire_env.core.board import CARD_END, KEY_WORDS, Board, copy, store
from solitaire_env.core.rules import MAX_MOVES, NO_MOVE, action_of, head_of, list_moves, play
from solitaire_env.solver.kernels.plans import copy_plan, prepend, wins_with
from solitaire_env.solver.kernels.steps import card_of, move_for, settle, step_from, step_of

Scratch: TypeAlias = Any  # one record of dtype SCRATCH

LOST, UNDECIDED, WINNABLE, PENDING = -1, 0, 1, 2
FINISHED = POSITION = -1  # in place of a row, and of an action

# A game's plans: the one for its position, then by card, the last that won after moving that card.
OWN_PLAN, PLANS = 0, CARD_END

_ASKED, _PLAYED, _TRIAL = range(3)  # the rows of `table`
TABLE_ROWS = 3

SCRATCH = np.dtype(
    [
        ("legal", np.int16, MAX_MOVES),
        ("legal_steps", np.int16, MAX_MOVES),
        ("moves", np.int16, MAX_MOVES),
        ("repairs", np.int16, MAX_MOVES),
    ]
)


@helper
def _set_out(board: Board, move: int, target: Board, settles: bool) -> None:
    """Make `target` the position after `move`, if any."""
    copy(board, target)
    target.supermoves = True  # They reach the same positions, and plans use them.
    if move != NO_MOVE:
        play(target, move)
    if settles:
        settle(target, True)


@helper
def _is_same(board: Board, other: Board) -> bool:
    difference = 0
    for word in range(KEY_WORDS):
        difference |= board.words[word] ^ other.words[word]
    return difference == 0


@helper
def _move_between(before: Board, after: Board, table: Array, moves: Array) -> tuple[bool, int]:
    """Whether a move, or none, leads from `before` to the settled `after`, and that move."""
    listed = list_moves(before, moves, True)
    for number in range(-1, listed):
        move = moves[number] if number >= 0 else NO_MOVE
        card = head_of(before, move) if number >= 0 else 0
        if number < 0 or before.under[card] != after.under[card]:
            _set_out(before, move, table[_PLAYED], True)
            if _is_same(table[_PLAYED], after):
                return True, move
    return False, NO_MOVE


@helper
def _step_back(board: Board, move: int, table: Array, moves: Array) -> int:
    """The step that would take `move` back, or 0. If there is one, the verdict stays the same."""
    card = head_of(board, move)
    step = step_from(card, board.under[card])
    _set_out(board, move, table[_PLAYED], False)
    return step if move_for(table[_PLAYED], moves, step) != NO_MOVE else 0


@helper
def _finds_win(table: Array, scratch: Scratch, plans: Array, card: int, kept: int) -> bool:
    """Try the plans for `card` and for the position on the asked board. A win goes to `kept`."""
    taken = plans[len(plans) - 1]
    for attempt in range(1 + (card != OWN_PLAN)):
        plan = plans[OWN_PLAN if attempt else card]
        copy(table[_ASKED], table[_PLAYED])
        if wins_with(table[_PLAYED], table[_TRIAL], scratch.moves, scratch.repairs, plan, taken):
            copy_plan(taken, plans[kept])
            return True
    return False


@helper
def _position_label(
    board: Board, previous: Board, known: int, plans: Array, table: Array, scratch: Scratch
) -> int:
    _set_out(board, NO_MOVE, table[_ASKED], True)
    follows, move = False, NO_MOVE
    if known != PENDING:
        follows, move = _move_between(previous, table[_ASKED], table, scratch.moves)
    if follows and (known == LOST or move == NO_MOVE):
        return known
    has_card_plans = len(plans) > PLANS
    card = head_of(previous, move) if follows and has_card_plans else OWN_PLAN
    if _finds_win(table, scratch, plans, card, OWN_PLAN):
        return WINNABLE
    back = _step_back(previous, move, table, scratch.moves) if follows else 0
    if back:
        prepend(plans[OWN_PLAN], back)
    return known if back else PENDING


@helper
def _label_actions(
    board: Board, own: int, plans: Array, table: Array, scratch: Scratch, labels: Array
) -> int:
    """Returns the first move that needs a search, or NO_MOVE. Its label is left PENDING."""
    for number in range(list_moves(board, scratch.legal, False)):
        move = scratch.legal[number]
        action = action_of(board, move)
        step = scratch.legal_steps[number] = step_of(board, move)
        if labels[action] != PENDING:
            continue
        twin = 0  # Moves to other empty cells or columns are the same step.
        while scratch.legal_steps[twin] != step:
            twin += 1
        if twin < number:
            labels[action] = labels[action_of(board, scratch.legal[twin])]
        elif own == LOST or _step_back(board, move, table, scratch.moves):
            labels[action] = own
        else:
            _set_out(board, move, table[_ASKED], True)
            if not _finds_win(table, scratch, plans, card_of(step), card_of(step)):
                return int(move)
            labels[action] = WINNABLE
    for action in range(len(labels)):
        labels[action] = UNDECIDED if labels[action] == PENDING else labels[action]
    return NO_MOVE


@kernel
def label_boards(
    boards: Array,
    games: Array,
    start: int,
    previous: Array,
    known: Array,
    plans: Array,
    table: Array,
    scratches: Array,
    codes: Array,
    labels: Array,
) -> tuple[int, int, int]:
    """Fill in what is PENDING in `labels`, from row `start`, until a search is needed.

    A row of `labels` holds the actions' labels, if it is wide enough, and last the position's.
    Row `row` is for `boards[games[row]]`. `previous`, `known` (their labels) and `plans` have a
    row for each game, or one that all share. A game's last plan is scratch space.

    Returns FINISHED, or the row, the action or POSITION, and the plan that a search of `codes`
    should fill in.
    """
    scratch, own = scratches[0], labels.shape[1] - 1
    for row in range(start, len(games)):
        board, game = boards[games[row]], min(games[row], len(previous) - 1)
        if labels[row, own] == PENDING:
            labels[row, own] = _position_label(
                board, previous[game], known[game], plans[game], table, scratch
            )
        action, plan = POSITION, OWN_PLAN
        if labels[row, own] != PENDING:
            copy(board, previous[game])
            known[game] = labels[row, own]
            if own == 0:
                continue
            move = _label_actions(
                board, known[game], plans[game], table, scratch, labels[row, :own]
            )
            if move == NO_MOVE:
                continue
            action, plan = action_of(board, move), head_of(board, move)
        store(table[_ASKED], codes)
        return row, action, plan
    return FINISHED, POSITION, OWN_PLAN
