"""What `deals=` takes: a set of deals, or positions to start from."""

import reprlib
from collections.abc import Iterable, Mapping, Set
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.game.deals import Deals, DealSet, deal_set, items_of
from solitaire_env.game.position import Position, require_position
from solitaire_env.game.variants import Variant

Starts: TypeAlias = Deals | Iterable[Position]
StartSet: TypeAlias = DealSet | tuple[Position, ...]


def start_set(starts: Starts, variant: Variant) -> StartSet:
    """Checked deal numbers, or positions that are all under these rules."""
    if isinstance(starts, str | range):
        return deal_set(starts, variant)
    items = items_of(starts)
    if items and isinstance(items[0], Position):
        return tuple(require_position(position, variant) for position in items)
    return deal_set(items, variant)


def are_positions(starts: StartSet) -> TypeGuard[tuple[Position, ...]]:
    return isinstance(starts[0], Position)


def refuse_head_start(starts: StartSet, head_start: int) -> None:
    if head_start and are_positions(starts):
        raise ValueError(
            f"head_start={head_start} changes how cards are dealt, but deals lists positions, "
            "which are played as they are; set head_start to 0"
        )


def start_weights(weights: ArrayLike, starts: StartSet) -> Array:
    """A checked copy of the weights of these starts."""
    if not are_positions(starts):
        raise ValueError(
            "weights need deals to list positions, as in "
            "deals=[Position.deal(game, number) for number in numbers]"
        )
    given: Any = weights
    if isinstance(given, Mapping | Set):  # Neither has the list's order.
        raise ValueError(f"weights must be a list or an array, not {reprlib.repr(given)}")
    found = np.asarray(given if hasattr(given, "__array__") else checks.listed("weights", given))
    if found.shape != (len(starts),) or found.dtype.kind not in "biuf":
        raise ValueError(
            f"weights must be {len(starts):,} numbers, one for each listed position, "
            f"not {found.dtype} with shape {found.shape}"
        )
    found = found.astype(np.float64)
    for place in np.flatnonzero(~np.isfinite(found) | (found < 0)):
        raise ValueError(f"weights[{place}] is {found[place]}; each must be finite, and 0 or more")
    if not found.any():
        raise ValueError("weights are all 0, so no position could be drawn")
    return found
