"""The game as a function from boards and actions to boards, for planning and search."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.core import model
from solitaire_env.core.board import KEY_WORDS
from solitaire_env.core.rules import MAX_MOVES
from solitaire_env.envs.observations import board_codes, refuse_board
from solitaire_env.game import encoding
from solitaire_env.game.layouts import ACTIONS, Actions
from solitaire_env.game.variants import Variant

_KEY = np.dtype((np.bytes_, 8 * KEY_WORDS))


def step_boards(
    game: str | Variant, boards: ArrayLike, actions: ArrayLike, auto_play: bool = False
) -> tuple[Array, Array, Array, Array]:
    """Play one action on each of many boards, as the environment would.

    It keeps no state and changes none of its arguments. An illegal action leaves its board as it
    was, with a reward of 0. Action 0 is never legal, so it gets the masks of the boards as given.

    Args:
        game: An id such as "EightOff-v0", or a `Variant`.
        boards: "board" observations of any integer type, with any leading axes.
        actions: An integer for each board, in the shape of those leading axes.
        auto_play: Whether safe cards go home after each legal action.

    Returns:
        The new boards (int8), their masks (bool), the rewards (1/52 for each card that went home,
        and 1 more for the win), and whether each game is won or has no legal move (bool).

    Raises:
        ValueError: A board is not a position of this game, an action is outside the space, or a
            shape or type is wrong.

    Example:
        >>> from solitaire_env import Position, observe, step_boards
        >>> boards, masks = observe([Position.deal("EightOff", 1)], "board")
        >>> parents, actions = masks.nonzero()
        >>> children, masks, rewards, terminated = step_boards("EightOff", boards[parents], actions)
        >>> children.shape, int(masks.sum())
        ((33, 156), 845)
    """
    variant, auto_play = Variant.of(game), checks.flag("auto_play", auto_play)
    boards, actions = encoding.array_of("boards", boards), encoding.array_of("actions", actions)
    if boards.dtype.kind not in "iu":
        raise ValueError(f'boards must be "board" observations, in integers, not {boards.dtype}')
    codes, shape, last = board_codes(variant, boards), boards.shape[:-1], variant.num_actions - 1
    if actions.shape != shape:
        raise ValueError(f"actions must have shape {shape}, one a board, not {actions.shape}")
    if actions.dtype.kind not in "iu" and actions.size:
        raise ValueError(f"actions must be integers from 0 to {last}, not {actions.dtype}")

    masks = np.empty((len(codes), variant.num_actions), np.bool_)
    rewards, terminated = np.empty(len(codes)), np.empty(len(codes), np.bool_)
    scratch = encoding.new_boards(variant, model.BLOCK), np.empty(model.BLOCK, model.MOVE_LIST)
    chosen = actions.ravel().astype(np.int64)
    row = model.step_codes(*scratch, codes, chosen, auto_play, masks, rewards, terminated)
    if row >= 0:
        checks.whole_number(f"the action for board {row}", int(actions.flat[row]), 0, last)
        refuse_board(variant, codes, row)
    return (
        codes.reshape(boards.shape),
        masks.reshape(*shape, variant.num_actions),
        rewards.reshape(shape),
        terminated.reshape(shape),
    )


@dataclass(frozen=True, eq=False)
class Children:
    """What `expand` gives: arrays with a row for each child, in the order of their parents.

    Attributes:
        parents: The row of the board that it came from.
        actions: The action that leads to it.
        boards: Its "board" observation.
        keys: Bytes that are equal exactly when the positions' `canonical()` forms are. They suit
            `np.unique`, sets and dicts, and are not for storing: a later release may change them.
        won: Whether all its cards are home.
        parent_keys: The key of each board that was expanded, by its row.
    """

    parents: Array
    actions: Array
    boards: Array
    keys: Array
    won: Array
    parent_keys: Array


def expand(
    game: str | Variant, boards: ArrayLike, auto_play: bool = False, *, actions: Actions = "pairs"
) -> Children:
    """All positions one move away from each of many boards, for a tree search.

    The moves are those that `prune_symmetric` leaves, which reach every other position up to the
    order of piles. In `evaluate`, use `context.expand`, which counts the boards.

    Args:
        game: An id such as "EightOff-v0", or a `Variant`.
        boards: "board" observations, one in each row.
        auto_play: Whether safe cards go home after each move.
        actions: The action space in which to name the moves: "pairs" or "cards".

    Returns:
        An object with the arrays `parents`, `actions`, `boards`, `keys` and `won`, which have a row
        for each child, and `parent_keys`, which has one for each board given.

    Raises:
        ValueError: A board is not a position of this game, or a shape or type is wrong.

    Example:
        >>> from solitaire_env import Position, expand, observe
        >>> boards, _ = observe([Position.deal("HalfCell", 1)], "board")
        >>> grandchildren = expand("HalfCell", expand("HalfCell", boards).boards)
        >>> len(grandchildren.boards), len(set(grandchildren.keys))
        (70, 42)
    """
    variant, auto_play = Variant.of(game), checks.flag("auto_play", auto_play)
    by_card = checks.one_of("actions", actions, ACTIONS) == "cards"
    codes = board_codes(variant, boards)
    if np.ndim(boards) != 2:
        raise ValueError(f"boards must have shape (rows, {codes.shape[1]}), not {np.shape(boards)}")
    tables, scratch = encoding.new_boards(variant, 2), np.empty((2, MAX_MOVES), np.int16)
    counts, own_keys = np.empty(len(codes), np.int64), np.empty((len(codes), KEY_WORDS), np.int64)
    if (row := model.count_children(tables, codes, scratch[0], counts, own_keys)) >= 0:
        refuse_board(variant, codes, row)

    parents = np.repeat(np.arange(len(codes)), counts)
    moves, won = np.empty_like(parents), np.empty(len(parents), np.bool_)
    children = np.empty((len(parents), codes.shape[1]), np.int8)
    keys = np.empty((len(parents), KEY_WORDS), np.int64)
    model.write_children(tables, codes, scratch, auto_play, by_card, moves, children, keys, won)
    return Children(parents, moves, children, keys.view(_KEY)[:, 0], won, own_keys.view(_KEY)[:, 0])
