"""The observations and the action spaces, each as a row of a table."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.core import card_view, rules
from solitaire_env.core.board import CARD_END, DECK_SIZE, FIRST_CARD, SUITS, Board, store
from solitaire_env.core.card_view import CARD_FIELDS
from solitaire_env.core.features import PILE_FIELDS, ROW, TOTAL_FIELDS, TOTALS, write_features
from solitaire_env.game import encoding
from solitaire_env.game.encoding import FOUNDATION_SLOTS, PILE_SLOTS, Piles
from solitaire_env.game.variants import Variant

Observation = Literal["features", "board", "cards"]
Actions = Literal["pairs", "cards"]


class ObservationKind(NamedTuple):
    write: Callable[[Board, Array], None]  # a kernel's helper
    dtype: type[np.floating[Any] | np.integer[Any]]
    high: int  # The lowest value is 0.
    shape: Callable[[Variant], tuple[int, ...]]
    layout: Callable[[Variant], dict[str, Array]]
    read: Callable[[Variant, Array], Piles]


class ActionKind(NamedTuple):
    find_move: Callable[[Board, Array, int, int], int]  # a kernel's helper, like the next
    write_mask: Callable[[Board, Array, int, Array], None]
    count: Callable[[Variant], int]


def observation_layout(
    game: str | Variant, observation: Observation = "features"
) -> dict[str, Array]:
    """Each field's indices along an observation's last axis.

    "board" has `columns` (by column and level, from the buried card up, padded with zeros),
    `cells`, and `foundations` (each suit's top card).

    "features" begins with a row for each pile, all zeros if the pile is empty. A nearness is
    1 / (1 + covering cards), or 0 if there is no such card.

    - `occupied` is 1.
    - `rank` / 13, (`suit` + 1) / 4, and `gap`, the ranks above its foundation / 13, are the top
      card's. So are `can_go_home`, `on_parent` and `blocks_suit` (it covers a lower card of its
      suit), each 0 or 1, and `parent_nearness` and `child_nearness`, of its nearest such cards.
    - `height` is the pile's cards / 25, and `run` those of its top run / 13.
    - `home_nearness` is that of the pile's nearest card that could go home next.

    Then come `empty_cells` / 8, `empty_columns` / 10, `cards_home` / 52, `foundations` (each
    suit's rank / 13), and `card_gaps` and `card_suits` (by column and depth, from the top down).

    "cards" has a row for each card, and one index for each of its fields: `in_play`, `root`,
    `level`, `covering`, `nearness`, `uncovered`, `in_cell`, `on_floor`, `on_parent`, `in_top_run`,
    `rank`, `is_king`, `gap`, `inverse_gap`, `empty_cells`, `no_empty_cell`, `empty_columns`,
    `in_suit`, `kings_only` and `supermoves`. So `cards[..., layout["level"]]` has 52 levels.

    Args:
        game: An id such as "EightOff-v0", or a `Variant`.
        observation: "features", "board" or "cards".

    Raises:
        ValueError: The game or the observation is unknown.

    Example:
        >>> from solitaire_env import Position, observation_layout, observe
        >>> boards, _ = observe([Position.deal("EightOff", 1)], "board")
        >>> boards[0, observation_layout("EightOff", "board")["cells"]].tolist()
        [27, 0, 36, 0, 10, 0, 26, 0]
    """
    variant = Variant.of(game)
    return OBSERVATIONS[checks.one_of("observation", observation, OBSERVATIONS)].layout(variant)


def piles_in(variant: Variant, observation: ArrayLike) -> Piles:
    """The piles that one observation of any kind shows. They may not be a valid deck."""
    values = encoding.array_of("observation", observation)
    for name, kind in OBSERVATIONS.items():
        if values.dtype.kind in "iuf" and values.shape == kind.shape(variant):
            if not ((values >= 0) & (values <= kind.high)).all():
                raise ValueError(f'a "{name}" observation holds numbers from 0 to {kind.high}')
            return kind.read(variant, values)
    shapes = ", ".join(f'{kind.shape(variant)} for "{name}"' for name, kind in OBSERVATIONS.items())
    raise ValueError(
        f"an observation of this game is numbers of shape {shapes}, "
        f"not an array of {values.dtype} with shape {values.shape}"
    )


def _board_layout(variant: Variant) -> dict[str, Array]:
    places, end = np.arange(encoding.board_size(variant)), variant.columns * variant.tallest_column
    return {
        "columns": places[:end].reshape(variant.columns, -1),
        "cells": places[PILE_SLOTS][end:],
        "foundations": places[FOUNDATION_SLOTS],
    }


def _read_board(variant: Variant, values: Array) -> Piles:
    if (values % 1).any():
        raise ValueError('a "board" observation holds card codes, which are integers from 0 to 55')
    codes = values.astype(np.int8).tobytes()
    tops = list(codes[FOUNDATION_SLOTS])
    if any(top and (top < FIRST_CARD or (top & 3) != suit) for suit, top in enumerate(tops)):
        raise ValueError(f"the foundations {tops} are not clubs to spades")
    return encoding.decode(variant, codes)


def _features_size(variant: Variant) -> int:
    return ROW * variant.piles + TOTALS + 2 * variant.columns * variant.tallest_column


def _features_layout(variant: Variant) -> dict[str, Array]:
    places = np.arange(_features_size(variant))
    rows, totals, cards = np.split(places, [ROW * variant.piles, ROW * variant.piles + TOTALS])
    return {
        **{name: rows[field::ROW] for field, name in enumerate(PILE_FIELDS)},
        **dict(zip(TOTAL_FIELDS, np.split(totals, range(1, len(TOTAL_FIELDS))), strict=True)),
        "card_gaps": cards[0::2].reshape(variant.columns, -1),
        "card_suits": cards[1::2].reshape(variant.columns, -1),
    }


def _read_features(variant: Variant, values: Array) -> Piles:
    layout = _features_layout(variant)

    def whole(field: str, scale: int) -> Array:
        return np.asarray(np.rint(values[layout[field]] * scale), dtype=np.int64)

    foundations = whole("foundations", 13)
    gaps, suits = whole("card_gaps", 13), whole("card_suits", 4) - 1
    cards = 4 * (gaps + foundations[suits]) + suits
    columns = [column[gap > 0][::-1].tolist() for column, gap in zip(cards, gaps, strict=True)]
    tops = (4 * whole("rank", 13) + whole("suit", 4) - 1) * whole("occupied", 1)
    return Piles(
        tuple(map(tuple, columns)),
        tuple(tops[variant.columns :].tolist()),
        tuple(foundations.tolist()),
    )


def _read_cards(variant: Variant, values: Array) -> Piles:
    """The piles in the order of `Position.canonical`."""
    field, codes = dict(zip(CARD_FIELDS, values.T, strict=True)), np.arange(FIRST_CARD, CARD_END)
    order = np.argsort(field["level"])
    roots = (field["root"] * (field["in_cell"] == 0))[order]
    columns = [tuple(codes[order][roots == root].tolist()) for root in np.unique(roots[roots > 0])]
    cells = codes[field["in_cell"] > 0].tolist()
    if len(columns) > variant.columns or len(cells) > variant.cells:
        raise ValueError(f'the "cards" observation shows more columns or cells than {variant} has')
    return Piles(
        (*columns[::-1], *[()] * (variant.columns - len(columns))),
        (*cells[::-1], *[0] * (variant.cells - len(cells))),
        tuple((field["in_play"] == 0).reshape(-1, SUITS).sum(axis=0).tolist()),
    )


OBSERVATIONS = {
    "features": ObservationKind(
        write=write_features,
        dtype=np.float32,
        high=1,
        shape=lambda variant: (_features_size(variant),),
        layout=_features_layout,
        read=_read_features,
    ),
    "board": ObservationKind(
        write=store,
        dtype=np.int8,
        high=CARD_END - 1,
        shape=lambda variant: (encoding.board_size(variant),),
        layout=_board_layout,
        read=_read_board,
    ),
    "cards": ObservationKind(
        write=card_view.write_cards,
        dtype=np.float32,
        high=1,
        shape=lambda _: (DECK_SIZE, len(CARD_FIELDS)),
        layout=lambda _: {name: np.array(place) for place, name in enumerate(CARD_FIELDS)},
        read=_read_cards,
    ),
}
ACTIONS = {
    "pairs": ActionKind(rules.find_move, rules.write_mask, lambda variant: variant.num_actions),
    "cards": ActionKind(
        card_view.find_card_move, card_view.write_card_mask, lambda _: card_view.CARD_ACTIONS
    ),
}
