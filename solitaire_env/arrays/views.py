"""Between a state and the arrays that the environments show: boards, cards and masks."""

from solitaire_env.arrays.rules import empty_piles, parent_of, with_moves
from solitaire_env.arrays.state import (
    CARDS,
    FIRST_CODE,
    KINDS,
    KING,
    SUITS,
    Namespace,
    State,
    Tensor,
    count,
    count_to,
    integers,
    is_jax,
    pick,
)
from solitaire_env.game.variants import Variant

_INVERSE = 0  # in place of a divisor, for a field that is 1 over its count


def board_size(rules: Variant) -> int:
    return rules.columns * rules.tallest_column + rules.cells + SUITS


def from_boards(xp: Namespace, rules: Variant, boards: Tensor) -> State:
    boards, tallest = xp.astype(boards, integers(xp)), rules.tallest_column
    rows, end = count_to(xp, CARDS, boards), rules.columns * tallest
    # With the cards that are home put after the others, a sort finds the slot of all 52.
    tops = xp.tile(boards[..., -SUITS:], (KING,))
    at_home = xp.where(rows + FIRST_CODE <= tops, rows + FIRST_CODE, 0)
    slots = xp.argsort(xp.concat([boards[..., :-SUITS], at_home], axis=-1), axis=-1)[..., -CARDS:]
    piles = xp.where(slots < end, slots // tallest, slots - end + rules.columns)
    piles = xp.astype(xp.where(piles < rules.piles, piles, rules.piles), integers(xp))
    levels = xp.astype(xp.where(slots < end, slots % tallest, 0), integers(xp))

    beneath = pick(xp, boards, xp.where(levels > 0, slots - 1, 0)) - FIRST_CODE
    is_parent = (beneath == parent_of(rules, rows, 0)) | (beneath == parent_of(rules, rows, 1))
    on_parent = is_parent & (levels > 0)
    above = (piles[..., None, :] == piles[..., None]) & (levels[..., None, :] > levels[..., None])
    state = State(
        piles=piles,
        levels=levels,
        covering=count(xp, above)[..., 0],
        breaks=count(xp, above & ~on_parent[..., None, :])[..., 0],
        on_parent=xp.astype(on_parent, integers(xp)),
        gaps=rows // SUITS + 1 - tops // SUITS,
        moves=None,
        roots=xp.concat([boards[..., :end:tallest], boards[..., end:-SUITS]], axis=-1),
    )
    return with_moves(xp, rules, state)


def to_boards(xp: Namespace, rules: Variant, state: State) -> Tensor:
    wide = integers(xp, wide=True)
    piles, levels = xp.astype(state.piles, wide), xp.astype(state.levels, wide)
    columns_before = xp.where(piles < rules.columns, piles, rules.columns)
    slots = piles + levels + columns_before * (rules.tallest_column - 1)
    is_there = count_to(xp, board_size(rules) - SUITS, slots)[..., None] == slots[..., None, :]
    codes = count_to(xp, CARDS, state.piles) + FIRST_CODE
    ranks = 1 - state.gaps[..., :SUITS]  # of the foundations, from the aces' gaps
    tops = xp.where(ranks > 0, SUITS * ranks + count_to(xp, SUITS, ranks), 0)
    in_piles = xp.max(xp.where(is_there, codes[..., None, :], 0), axis=-1)
    return xp.astype(xp.concat([in_piles, tops], axis=-1), xp.int8)


def to_masks(xp: Namespace, state: State) -> Tensor:
    # Each library is quicker to stack these than to broadcast over so short an axis.
    by_card = xp.stack([state.moves & (1 << kind) != 0 for kind in range(KINDS)], axis=-1)
    return xp.reshape(by_card, (*state.moves.shape[:-1], KINDS * CARDS))


def to_cards(xp: Namespace, rules: Variant, state: State) -> Tensor:
    """The fields of `core/card_view.py`, in its order and at its scales."""
    rows, in_play = count_to(xp, CARDS, state.piles), state.piles < rules.piles
    in_column, ranks = state.piles < rules.columns, rows // SUITS + 1
    gaps = xp.where(in_play, state.gaps, 1)
    roots = xp.astype(~in_column, integers(xp)) * (rows + FIRST_CODE)
    for column in range(rules.columns):  # Under XLA, this is far quicker than a gather.
        roots += xp.astype(state.piles == column, integers(xp)) * state.roots[..., column, None]
    empty_columns, empty_cells = empty_piles(xp, rules, state)
    fields = {  # a count, and what it is divided by
        "in_play": (1, 1),
        "root": (roots, 64),
        "level": (state.levels, 32),
        "covering": (state.covering, 32),
        "nearness": (state.covering + 1, _INVERSE),
        "uncovered": (state.covering == 0, 1),
        "in_cell": (~in_column, 1),
        "on_floor": (in_column & (state.levels == 0), 1),
        "on_parent": (state.on_parent, 1),
        "in_top_run": (state.breaks == 0, 1),
        "rank": (ranks, 16),
        "is_king": (ranks == KING, 1),
        "gap": (gaps, 16),
        "inverse_gap": (gaps, _INVERSE),
        "empty_cells": (empty_cells, 16),
        "no_empty_cell": (empty_cells == 0, 1),
        "empty_columns": (empty_columns, 16),
        "in_suit": (int(rules.build == "suit"), 1),
        "kings_only": (int(rules.empty_column == "kings"), 1),
        "supermoves": (int(rules.supermoves), 1),
    }
    # Stacking on a last axis is slow. To flatten the transpose makes it contiguous.
    cards = xp.matrix_transpose(_scaled(xp, in_play, list(fields.values())))
    return xp.reshape(xp.reshape(cards, (*cards.shape[:-2], CARDS * len(fields))), cards.shape)


def _scaled(xp: Namespace, in_play: Tensor, fields: list[tuple[Tensor, int]]) -> Tensor:
    """The fields as float32, on the last axis but one, with zeros for the cards that are home."""
    if not is_jax(xp):
        one = xp.astype(in_play, xp.float32)
        rows = [one / own if by == _INVERSE else one / by * own for own, by in fields]
        return xp.stack(rows, axis=-2)
    # XLA writes out all that it stacks, and fuses what follows. Stacking bytes saves a third.
    one = xp.astype(in_play, xp.int8)
    counts = xp.stack([one * xp.asarray(own, dtype=xp.int8) for own, _ in fields], axis=-2)
    counts = xp.astype(counts, xp.float32)
    divisors = xp.broadcast_to(xp.asarray([[by] for _, by in fields], xp.float32), counts.shape)
    return counts / xp.where(divisors == _INVERSE, xp.clip(counts * counts, 1), divisors)
