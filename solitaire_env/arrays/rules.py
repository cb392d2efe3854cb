"""The rules without branches: which card actions are legal, and what one does.

Every `if` here is on the rules, never on a position. A fact about a whole game keeps a last axis
of length 1, so that it broadcasts over the cards. Tests hold this file to `core/rules.py`.
"""

from functools import reduce
from operator import or_

from solitaire_env.arrays.state import (
    CARDS,
    FIRST_CODE,
    KINDS,
    SUITS,
    TO_CELL,
    TO_EMPTY_COLUMN,
    TO_HOME,
    TO_OTHER_PARENT,
    TO_PARENT,
    Namespace,
    State,
    Tensor,
    count,
    count_to,
    indices,
    integers,
    pick,
)
from solitaire_env.game.variants import Variant

_FIRST_KING = CARDS - SUITS
_NO_PILE, _SUIT_BITS = -1, SUITS - 1


def parent_of(rules: Variant, rows: Tensor, second: Tensor | int) -> Tensor:
    """The row of each card's first parent, or of its second where that is 1. No king has one."""
    if rules.build == "suit":
        return rows + SUITS
    is_red = (rows ^ (rows >> 1)) & 1  # Suits are C D H S: black takes 1 or 2, and red 0 or 3.
    return (rows & -SUITS) + SUITS + ((1 - is_red) ^ (3 * second))


def _at_parent(xp: Namespace, rules: Variant, flags: Tensor, rows: Tensor, second: int) -> Tensor:
    """For each card, its parent's flag. XLA vectorises these shifts, but no gather or padding."""
    distances = xp.where(rows < _FIRST_KING, parent_of(rules, rows, second) - rows, 0)
    shifts = sorted({parent_of(rules, ace, second) - ace for ace in range(SUITS)})
    wrapped = xp.concat([flags[..., shifts[0] :], flags[..., : shifts[-1]]], axis=-1)
    shifted = (wrapped[..., by - shifts[0] :][..., :CARDS] & (distances == by) for by in shifts)
    return reduce(or_, shifted)


def empty_piles(xp: Namespace, rules: Variant, state: State) -> tuple[Tensor, Tensor]:
    """How many columns are empty, and how many cells."""
    is_empty = state.roots == 0
    return count(xp, is_empty[..., : rules.columns]), count(xp, is_empty[..., rules.columns :])


def _longest_runs(xp: Namespace, rules: Variant, columns: Tensor, cells: Tensor) -> Tensor:
    """The most cards that may move onto a card, and to an empty column."""
    if not rules.supermoves:
        return 1, 1
    onto_card = onto_empty = cells + 1
    if rules.empty_column == "any":
        wide = integers(xp, wide=True)
        doubled = xp.astype(cells + 1, wide) << xp.astype(columns, wide)
        onto_card = xp.astype(xp.where(doubled < CARDS, doubled, CARDS), integers(xp))
        onto_empty = onto_card >> 1
    # Without cells there is no detour for a shorter run, so the move carries one card.
    return onto_card, onto_empty if rules.cells else 1


def with_moves(xp: Namespace, rules: Variant, state: State) -> State:
    """The state, with its `moves` worked out from its other fields."""
    rows = count_to(xp, CARDS, state.piles)
    empty_columns, empty_cells = empty_piles(xp, rules, state)
    onto_card, onto_empty = _longest_runs(xp, rules, empty_columns, empty_cells)
    heads_run, carried = (state.piles < rules.piles) & (state.breaks == 0), state.covering + 1
    uncovered = state.covering == 0
    tops_column = uncovered & (state.piles < rules.columns)

    is_longest = (carried == onto_empty) | ((carried < onto_empty) & (state.on_parent == 0))
    may_start = rows >= (_FIRST_KING if rules.empty_column == "kings" else 0)
    legal = {
        TO_HOME: uncovered & (state.gaps == 1),
        TO_CELL: tops_column & (empty_cells > 0),
        TO_EMPTY_COLUMN: heads_run & is_longest & may_start & (empty_columns > 0),
    }
    fits = heads_run & (carried <= onto_card)
    for second in range(1 if rules.build == "suit" else 2):
        legal[TO_PARENT + second] = fits & _at_parent(xp, rules, tops_column, rows, second)
    bits = (xp.astype(flags, integers(xp)) << kind for kind, flags in legal.items())
    return state._replace(moves=reduce(or_, bits))


def play(xp: Namespace, rules: Variant, state: State, actions: Tensor) -> tuple[State, Tensor]:
    """The state after each action, and whether that sent a card home."""
    actions = indices(xp, actions)[..., None]
    in_space = (actions >= 0) & (actions < KINDS * CARDS)
    actions = xp.where(in_space, actions, 0)
    row, kind = xp.astype(actions // KINDS, integers(xp)), xp.astype(actions % KINDS, integers(xp))
    is_legal = in_space & ((pick(xp, state.moves, row) >> kind) & 1 == 1)
    goes_home, builds = kind == TO_HOME, kind >= TO_PARENT

    parent = parent_of(rules, row, xp.astype(kind == TO_OTHER_PARENT, integers(xp))) % CARDS
    rows, piles = count_to(xp, CARDS, row), count_to(xp, rules.piles, state.roots)
    kinds = xp.where(piles < rules.columns, TO_EMPTY_COLUMN, xp.full_like(piles, TO_CELL))
    is_wanted = (state.roots == 0) & (kinds == kind)  # If none is, the next line gives home.
    first_empty = xp.min(xp.where(is_wanted, piles, rules.piles), axis=-1, keepdims=True)
    # An illegal action takes its cards from no pile to no pile.
    source = xp.where(is_legal, pick(xp, state.piles, row), _NO_PILE)
    target = xp.where(builds, pick(xp, state.piles, parent), first_empty)
    target = xp.where(is_legal, target, _NO_PILE)
    level, carried = pick(xp, state.levels, row), pick(xp, state.covering, row) + 1
    new_level = xp.where(builds, pick(xp, state.levels, parent) + 1, 0)

    in_source = state.piles == source
    moved = in_source & (state.levels >= level)
    left, covered = in_source ^ moved, state.piles == xp.where(builds, target, _NO_PILE)
    is_head = moved & (state.levels == level)
    home_suit = xp.where(target == rules.piles, row & _SUIT_BITS, -1)
    roots = xp.where((piles == source) & (level == 0), 0, state.roots)
    after = State(
        piles=xp.where(moved, target, state.piles),
        levels=state.levels + xp.where(moved, new_level - level, 0),
        covering=state.covering + xp.where(covered, carried, 0) - xp.where(left, carried, 0),
        breaks=state.breaks - xp.where(left, 1 - pick(xp, state.on_parent, row), 0),
        on_parent=xp.where(is_head, xp.astype(builds, integers(xp)), state.on_parent),
        gaps=state.gaps - xp.astype(rows & _SUIT_BITS == home_suit, integers(xp)),
        moves=state.moves,
        roots=xp.where((piles == target) & ~builds, row + FIRST_CODE, roots),
    )
    return with_moves(xp, rules, after), (is_legal & goes_home)[..., 0]
