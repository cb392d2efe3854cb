"""Observations of positions outside any environment."""

from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.core import stateless, validity
from solitaire_env.core.board import FIRST_CARD
from solitaire_env.core.card_view import CARD_ACTIONS, KINDS
from solitaire_env.core.rules import MAX_MOVES
from solitaire_env.game import encoding
from solitaire_env.game.cards import card_name
from solitaire_env.game.layouts import ACTIONS, OBSERVATIONS, Actions, Observation
from solitaire_env.game.position import Position, require_position, stack_codes
from solitaire_env.game.variants import Variant

_PLACES = (
    "home",
    "to a cell",
    "to an empty column",
    "onto its first parent",
    "onto its second parent",
)


def observe(
    positions: Iterable[Position] | ArrayLike,
    observation: Observation = "features",
    *,
    actions: Actions = "pairs",
    game: str | Variant | None = None,
) -> tuple[Array, Array]:
    """The observations and bool masks of positions under the same rules, in one kernel call.

    Args:
        positions: At least one `Position`, or an array of "board" observations.
        observation: "features", "board" or "cards".
        actions: The action space of the masks: "pairs" or "cards".
        game: An id or a `Variant`. Boards need it, since they do not say their rules.

    Returns:
        Two arrays with a row for each position, or with the boards' leading axes. The masks know
        nothing of the helps.

    Raises:
        ValueError: There is no position, the rules differ, a board is not a position, or the
            observation or the action space is unknown.

    Example:
        >>> from solitaire_env import Position, observe
        >>> positions = [Position.deal("EightOff", deal) for deal in (1, 2)]
        >>> [array.shape for array in observe(positions)]
        [(2, 487), (2, 272)]
        >>> [array.shape for array in observe(positions, "cards", actions="cards")]
        [(2, 52, 20), (2, 260)]
    """
    shown = OBSERVATIONS[checks.one_of("observation", observation, OBSERVATIONS)]
    moves = ACTIONS[checks.one_of("actions", actions, ACTIONS)]
    variant, codes, axes = positions_or_boards(positions, game)
    shape, count = shown.shape(variant), moves.count(variant)
    observations = np.empty((len(codes), *shape), shown.dtype)
    masks = np.empty((len(codes), count), np.int8)
    stateless.observer(shown.write, moves.write_mask)(
        encoding.new_boards(variant), codes, np.empty(MAX_MOVES, np.int16), observations, masks
    )
    return observations.reshape(*axes, *shape), masks.view(np.bool_).reshape(*axes, count)


def card_actions(game: str | Variant, boards: ArrayLike) -> Array:
    """The pair action that each of the 260 card actions stands for, or 0 where it is illegal.

    Args:
        game: An id such as "EightOff-v0", or a `Variant`.
        boards: "board" observations, with any leading axes.

    Returns:
        An int64 array with the same leading axes, and a last axis of 260.

    Raises:
        ValueError: The game is unknown, the last axis is wrong, or a board is not a position.

    Example:
        >>> from solitaire_env import Position, card_actions, observe
        >>> position = Position.deal("EightOff", 1)
        >>> pairs = card_actions("EightOff", observe([position], "board")[0])
        >>> position.describe(pairs[0, 5 * 21 + 1])  # Row 21 is 6D, and kind 1 is a cell.
        '6D from column 1 to cell b'
    """
    variant = Variant.of(game)
    codes, moves = checked_boards(variant, boards), np.empty(MAX_MOVES, np.int16)
    pairs = np.zeros((len(codes), CARD_ACTIONS), np.int64)
    stateless.write_pairs(encoding.new_boards(variant), codes, moves, pairs)
    return pairs.reshape(*np.shape(boards)[:-1], CARD_ACTIONS)


def describe_card_action(position: Position, action: int) -> tuple[str, bool]:
    """A card action in words, and whether the rules allow it."""
    row, kind = divmod(action, KINDS)
    is_legal = card_actions(position.variant, stack_codes([position]))[0, action] > 0
    return f"{card_name(row + FIRST_CARD)} {_PLACES[kind]}", bool(is_legal)


def features_from_boards(game: str | Variant, boards: ArrayLike) -> Array:
    """Turn "board" observations, with any leading axes, into "features".

    Args:
        game: An id such as "EightOff-v0", or a `Variant`.
        boards: Card codes, in any type of number.

    Returns:
        A float32 array with the same leading axes.

    Raises:
        ValueError: The game is unknown, the last axis is wrong, or a board is not a position.

    Example:
        >>> from solitaire_env import Position, features_from_boards, observe
        >>> boards, _ = observe([Position.deal("EightOff", 1)], "board")
        >>> features_from_boards("EightOff", boards).shape
        (1, 487)
    """
    return observe(encoding.array_of("boards", boards), game=Variant.of(game))[0]


def positions_or_boards(
    given: Any, game: str | Variant | None
) -> tuple[Variant, Array, tuple[int, ...]]:
    """The rules, the checked rows of codes, and the leading axes that results should have."""
    variant = None if game is None else Variant.of(game)
    is_array = hasattr(given, "__array__") and np.asarray(given).dtype != object
    if not is_array:
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise ValueError(
                f"positions must be a list of Position objects, not one {type(given).__name__}"
            )
        given = checks.listed("positions", given)
        if not given:
            raise ValueError("positions is empty; it needs at least one Position")
        if variant is None or isinstance(given[0], Position):
            variant = require_position(given[0], variant).variant
            codes = stack_codes([require_position(position, variant) for position in given])
            return variant, codes, (len(codes),)
    if variant is None:
        raise ValueError('give a list of Position objects, or "board" observations and their game=')
    return variant, checked_boards(variant, given), np.shape(given)[:-1]


def checked_boards(variant: Variant, boards: ArrayLike) -> Array:
    """A (rows, size) int8 copy of "board" observations, each known to be a position."""
    codes = board_codes(variant, boards)
    if (row := validity.first_invalid(encoding.new_boards(variant), codes)) >= 0:
        refuse_board(variant, codes, row)
    return codes


def board_codes(variant: Variant, boards: ArrayLike) -> Array:
    """A (rows, size) int8 copy of "board" observations, which may not be positions."""
    given = encoding.array_of("boards", boards)
    size = encoding.board_size(variant)
    if given.dtype.kind not in "iuf" or given.shape[-1:] != (size,):
        raise ValueError(
            f'"board" observations of this game end in an axis of {size} numbers, '
            f"but these are {given.dtype} with shape {given.shape}; an environment gives them "
            'with observation="board"'
        )
    given = given.reshape(-1, size)
    if given.dtype == np.int8:
        return given.copy()
    with np.errstate(invalid="ignore"):
        codes = np.array(given, np.int8, order="C")
    for row in np.flatnonzero((codes != given).any(axis=1)):
        refuse_board(variant, given, int(row))
    return codes


def refuse_board(variant: Variant, boards: Array, row: int) -> NoReturn:
    """Raise a ValueError that says why this row is not a position."""
    try:
        Position.from_observation(variant, boards[row])
    except ValueError as error:
        raise ValueError(f"board {row} is not a position: {error}") from None
    raise AssertionError(f"the kernels refuse board {row}, which is a position")


def checked_batch(variant: Variant, boards: ArrayLike, masks: ArrayLike) -> tuple[Array, Array]:
    """The "board" observations and masks that a compiled policy was given, fit for a kernel."""
    codes = checked_boards(variant, boards)
    shape = (len(codes), variant.num_actions)
    if np.size(masks) != shape[0] * shape[1]:
        raise ValueError(f"masks must have shape {shape}, not {np.shape(masks)}")
    return codes, np.array(masks, np.bool_, order="C").reshape(shape)
