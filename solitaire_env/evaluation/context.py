"""What `evaluate` gives a policy, and what it takes for one."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitaire_env.aliases import Array
from solitaire_env.envs.model import Children, expand
from solitaire_env.envs.settings import Settings
from solitaire_env.game.position import Position

BATCH_SIZE = 256  # the games that `evaluate` plays side by side, by default
LARGEST_BATCH = 4096


class Tally(NamedTuple):
    """Where `evaluate` counts a batch's expansions."""

    settings: Settings
    expanded: Array  # by slot


@dataclass(frozen=True)
class PolicyContext:
    """What a policy gets if it has a third parameter named `context`.

    The rows of a batch are the games still running, so they shift as games end. A policy with
    memory keeps it by slot.

    Attributes:
        slots: Each row's slot, below `batch_size` and the same for a whole episode.
        episode_starts: Whether each row's episode has just begun.
        positions: Each row's `Position`.
        rng: A generator that is seeded from `evaluate`'s seed.
        batch_size: The number of slots.

    Example:
        >>> from solitaire_env import evaluate
        >>> def any_move(observations, masks, context):
        ...     return [context.rng.choice(mask.nonzero()[0]) for mask in masks]
        >>> evaluate(any_move, "HalfCell-v0", [32_001], head_start=12).win_rate
        1.0
    """

    slots: Array
    episode_starts: Array
    positions: Sequence[Position]
    rng: np.random.Generator
    batch_size: int = BATCH_SIZE
    _tally: Tally | None = field(default=None, repr=False, compare=False, kw_only=True)
    _charged_slots: Array = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        # A copy that the policy cannot change, and that `dataclasses.replace` makes anew.
        object.__setattr__(self, "_charged_slots", np.array(self.slots))

    def expand(self, rows: ArrayLike, boards: ArrayLike) -> Children:
        """`solitaire_env.expand` with the environment's rules, `auto_play` and `actions`, counted.

        A context that you make yourself has no environment: it counts nothing, and uses the
        defaults of `expand`.

        Args:
            rows: For each board, the row of this batch whose game it counts against, or one row
                for all of them. The count ends up in that game's `Episode.expanded`.
            boards: "board" observations, one in each row.

        Returns:
            The children, whose `parents` are places in `boards`.

        Raises:
            ValueError: A row is not in the batch, or a board is not a position. Nothing is counted.

        Example:
            >>> from solitaire_env import evaluate
            >>> def first_child(boards, masks, context):
            ...     children = context.expand(range(len(boards)), boards)
            ...     return children.actions[np.searchsorted(children.parents, range(len(boards)))]
            >>> limits = {"observation": "board", "max_episode_steps": 3}
            >>> evaluate(first_child, "HalfCell-v0", [32_001], **limits).episodes[0].expanded
            3
        """
        settings = self._tally.settings if self._tally else Settings(self.positions[0].variant)
        children = expand(settings.variant, boards, settings.auto_play, actions=settings.actions)
        charged = _checked_rows(rows, len(children.parent_keys), len(self.slots))
        if self._tally:
            np.add.at(self._tally.expanded, self._charged_slots[charged], 1)
        return children


def _checked_rows(rows: ArrayLike, boards: int, games: int) -> Array:
    given = np.asarray(rows)
    if given.shape not in ((), (boards,)):
        raise ValueError(f"rows must have one row for each of {boards} boards, not {given.shape}")
    if given.size and (given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= games):
        raise ValueError(
            f"rows must be integers from 0 to {games - 1}, the rows of this batch and not its "
            f"slots, not {reprlib.repr(given.tolist())}"
        )
    return np.broadcast_to(given.astype(np.int64), boards)


class Policy(Protocol):
    """A function from a batch of observations and masks to actions."""

    def __call__(self, observations: Any, masks: NDArray[np.bool_], /) -> ArrayLike:
        """One action for each row. No row of `masks` is empty."""


class ContextPolicy(Protocol):
    """A `Policy` that also takes a `PolicyContext`."""

    def __call__(
        self, observations: Any, masks: NDArray[np.bool_], /, *, context: PolicyContext
    ) -> ArrayLike:
        """One action for each row. No row of `masks` is empty."""


class Model(Protocol):
    """A Stable-Baselines3 model or policy."""

    @property
    def observation_space(self) -> Any:
        """What it was trained on."""

    def predict(self, *arguments: Any, **keywords: Any) -> Any:
        """Actions, and any recurrent state."""


Playable: TypeAlias = Policy | ContextPolicy | Model
