"""`ArrayGame`, which checks shapes and types, and leaves the rest to `rules` and `views`."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.arrays import rules, views
from solitaire_env.arrays.state import (
    CARDS,
    Namespace,
    State,
    Tensor,
    device_of,
    integers,
    namespace_of,
)
from solitaire_env.game.deals import head_start_rank
from solitaire_env.game.variants import Variant

MOST_DEALS = 10_000_000  # in one call, whose boards take about 1.6 GB


@dataclass(frozen=True, init=False)
class ArrayGame:
    """The plain game in the card view, as pure functions of NumPy's, JAX's or PyTorch's arrays.

    Every method but `deal` stays in the library and on the device of its arguments, and works under
    `jax.jit`, `vmap`, `scan` and `torch.compile(fullgraph=True)`. There are no helps, no step limit
    and no autoreset. Shapes and types are checked, but values cannot be in compiled code.

    A state is a named tuple of arrays, with any leading axes or none, and one more axis each. Index
    or select all its arrays alike. What they hold may change in a later release, so store `boards`.

    Args:
        game: An id such as "EightOff-v0", or a `Variant`.

    Raises:
        ValueError: The game is unknown.

    Example:
        >>> game = ArrayGame("HalfCell-v0")
        >>> state = game.load(game.deal([1, 2]))
        >>> state, rewards, terminated = game.step(state, game.masks(state).argmax(axis=1))
        >>> game.cards(state).shape, terminated.tolist()
        ((2, 52, 20), [False, False])
    """

    variant: Variant

    def __init__(self, game: str | Variant) -> None:
        object.__setattr__(self, "variant", Variant.of(game))

    def deal(self, numbers: int | Sequence[int] | Array, *, head_start: int = 0) -> Array:
        """The "board" observations of numbered deals, as int8 in NumPy.

        Args:
            numbers: A deal number, or up to ten million in any shape, which the boards keep.
            head_start: The rank, 0 to 12, up to which every suit starts at home.

        Raises:
            ValueError: A number is out of range, or there are too many.
        """
        from solitaire_env.game.position import Position, stack_codes  # It loads Numba.

        head_start = head_start_rank(head_start)
        if _size(numbers) > MOST_DEALS:
            raise ValueError(f"at most {MOST_DEALS:,} deals are dealt at once; take a part of them")
        given = np.asarray(numbers, object)
        boards = np.empty((*given.shape, views.board_size(self.variant)), np.int8)
        for place, number in np.ndenumerate(given):
            position = Position.deal(self.variant, number, head_start=head_start)
            boards[place] = stack_codes([position])[0]
        return boards

    def load(self, boards: Tensor) -> State:
        """The state of "board" observations, of any integer type and with any leading axes.

        Each must be a position of this game, which `observe` can check. Others give nonsense.

        Raises:
            ValueError: The boards are no array of integers, or their last axis is wrong.
        """
        xp, size = namespace_of(boards), views.board_size(self.variant)
        if xp is None:
            raise ValueError(
                f"boards must be an array of NumPy, JAX or PyTorch, not {reprlib.repr(boards)}"
            )
        if not xp.isdtype(boards.dtype, "integral") or boards.shape[-1:] != (size,):
            raise ValueError(
                f'"board" observations of this game end in an axis of {size} integers, '
                f"but these are {boards.dtype} with shape {tuple(boards.shape)}"
            )
        return views.from_boards(xp, self.variant, boards)

    def step(self, state: State, actions: Tensor) -> tuple[State, Tensor, Tensor]:
        """Play one card action in each game.

        An action that is illegal, or outside 0 to 259, leaves its game as it was, with a reward of
        0. So does any action in a game that has ended.

        Args:
            state: From `load` or `step`.
            actions: An integer for each game, in the shape of the state's leading axes.

        Returns:
            The new state, the rewards (float32: 1/52 for a card that went home, and 1 more for the
            win), and whether each game is won or has no legal move (bool).

        Raises:
            ValueError: A shape or type is wrong.
        """
        xp = self._namespace(state)
        actions = xp.asarray(actions, device=device_of(xp, state.piles))
        if not xp.isdtype(actions.dtype, "integral"):
            raise ValueError(f"actions must be integers from 0 to 259, not {actions.dtype}")
        if actions.shape != state.piles.shape[:-1]:
            raise ValueError(
                f"actions must have shape {tuple(state.piles.shape[:-1])}, one a game, "
                f"not {tuple(actions.shape)}"
            )
        state, went_home = rules.play(xp, self.variant, state, actions)
        won = went_home & xp.all(state.roots == 0, axis=-1)
        rewards = xp.astype(went_home, xp.float32) / CARDS + xp.astype(won, xp.float32)
        rewards = xp.astype(rewards, xp.float32)  # NumPy 1 widens a single number.
        return state, rewards, xp.all(state.moves == 0, axis=-1)

    def masks(self, state: State) -> Tensor:
        """Which of the 260 card actions are legal, as bools."""
        return views.to_masks(self._namespace(state), state)

    def cards(self, state: State) -> Tensor:
        """The "cards" observations: float32, with last axes of 52 and 20."""
        return views.to_cards(self._namespace(state), self.variant, state)

    def boards(self, state: State) -> Tensor:
        """The "board" observations, as int8: the inverse of `load`."""
        return views.to_boards(self._namespace(state), self.variant, state)

    def _namespace(self, state: State) -> Namespace:
        """The functions of the state's library, once it is seen to have the form of our states."""
        if not isinstance(state, State) or (xp := namespace_of(state.piles)) is None:
            raise ValueError(
                f"a state is what `load` or `step` returns, not {type(state).__name__}"
            )
        for name, field in zip(State._fields, state, strict=True):
            shape = (*state.piles.shape[:-1], self.variant.piles if name == "roots" else CARDS)
            if field.dtype != integers(xp) or field.shape != shape:
                raise ValueError(
                    f"this is no state of this game: its `{name}` is {field.dtype} with shape "
                    f"{tuple(field.shape)}, not {integers(xp)} with shape {shape}"
                )
        return xp


def _size(numbers: int | Sequence[int] | Array) -> int:
    """Counted without listing them, since a range may be too long for that, or even for `len`."""
    if isinstance(numbers, range):
        return len(numbers[: MOST_DEALS + 1])
    return sum(map(_size, numbers)) if isinstance(numbers, list | tuple) else int(np.size(numbers))
