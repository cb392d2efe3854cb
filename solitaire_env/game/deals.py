"""Deal numbers, and sets of them."""

import reprlib
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, TypeAlias

from solitaire_env import checks

LAST_DEAL = 2**33 - 1

DEALS: Mapping[str, range] = MappingProxyType(
    {
        "test": range(1, 32_001),
        "validation": range(32_001, 64_001),
        "train": range(1_000_001, 2**31),
    }
)

Deals: TypeAlias = str | Iterable[int]
DealSet: TypeAlias = range | tuple[int, ...]


def deal_number(value: Any) -> int:
    return checks.whole_number("a deal number", value, 1, LAST_DEAL)


def head_start_rank(value: Any) -> int:
    return checks.whole_number("head_start", value, 0, 12)


def deal_set(deals: Deals) -> DealSet:
    """The checked deal numbers of a named set, a range or a sequence."""
    if isinstance(deals, str):
        return DEALS[checks.one_of("a named set of deals", deals, DEALS)]
    is_scalar = getattr(deals, "ndim", 1) == 0 or not isinstance(deals, Iterable)
    if is_scalar or isinstance(deals, bytes | Mapping):
        raise ValueError(
            f"deals must be one of {', '.join(map(repr, DEALS))}, a range or a sequence of "
            f"deal numbers, not {reprlib.repr(deals)}"
        )
    numbers = deals if isinstance(deals, range) else tuple(map(deal_number, deals))
    if not numbers:
        raise ValueError(f"deals is empty ({reprlib.repr(deals)}); it needs at least one deal")
    first, last = deal_number(numbers[0]), deal_number(numbers[-1])
    if isinstance(numbers, range) and first == last:
        return range(first, first + 1)  # Its step could be too large for a kernel.
    return numbers
