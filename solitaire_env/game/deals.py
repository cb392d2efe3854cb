"""Deal numbers, and sets of them."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeAlias

from solitaire_env import checks
from solitaire_env.game.variants import GAMES, Variant

LAST_DEAL = 2**33 - 1

DEALS: Mapping[str, range] = MappingProxyType(
    {
        "test": range(1, 32_001),
        "validation": range(32_001, 64_001),
        "train": range(1_000_001, 2**31),
    }
)

SET_NAMES = (*DEALS, "hard-test", "hard-validation", "hard-train")
BENCHMARK_GAMES = ("EightOff", "HalfCell")  # those with shipped tables and weights
# The rules whose hard sets ship, and which the benchmark therefore takes
TIERS = {game: GAMES[game] for game in BENCHMARK_GAMES} | {
    "HalfCell cells=1": replace(GAMES["HalfCell"], cells=1)
}
HARD_DEALS_FILE = Path(__file__).with_name("shipped") / "hard_deals.json"

Deals: TypeAlias = str | Iterable[int]
DealSet: TypeAlias = range | tuple[int, ...]


def deal_number(value: Any) -> int:
    return checks.whole_number("a deal number", value, 1, LAST_DEAL)


def head_start_rank(value: Any) -> int:
    return checks.whole_number("head_start", value, 0, 12)


def deal_numbers(name: str, game: str | Variant) -> Sequence[int]:
    """The deal numbers of a named set, in ascending order.

    A deal is *hard* if it can be won, but not with one cell fewer.

    Args:
        name: "test", "validation" or "train", which are the same under all rules, or "hard-test",
            "hard-validation" or "hard-train", which ship for Eight Off, HalfCell, and HalfCell with
            one cell.
        game: An id such as "EightOff-v0", or a `Variant`.

    Raises:
        ValueError: The name or the game is unknown, or no hard set ships for these rules.

    Example:
        >>> len(deal_numbers("hard-validation", "EightOff-v0"))
        1000
    """
    return deal_set(checks.one_of("a named set of deals", name, SET_NAMES), Variant.of(game))


def deal_set(deals: Deals, variant: Variant) -> DealSet:
    """The checked deal numbers of a named set under these rules, a range or a sequence."""
    if isinstance(deals, str):
        name = checks.one_of("a named set of deals", deals, SET_NAMES)
        return DEALS[name] if name in DEALS else _hard_set(name, variant)
    return listed_deals(deals)


def listed_deals(deals: Iterable[int]) -> DealSet:
    """The checked deal numbers of a range or a sequence."""
    numbers = deals if isinstance(deals, range) else tuple(map(deal_number, items_of(deals)))
    if not numbers:
        raise ValueError(f"deals is empty ({reprlib.repr(deals)}); it needs at least one deal")
    first, last = deal_number(numbers[0]), deal_number(numbers[-1])
    if isinstance(numbers, range) and first == last:
        return range(first, first + 1)  # Its step could be too large for a kernel.
    return numbers


def items_of(deals: Iterable[Any]) -> list[Any]:
    """What `deals` lists, still unchecked."""
    is_scalar = getattr(deals, "ndim", 1) == 0 or not isinstance(deals, Iterable)
    if is_scalar or isinstance(deals, bytes | Mapping):
        raise ValueError(
            f"deals must be one of {', '.join(map(repr, SET_NAMES))}, a range or a sequence of "
            f"deal numbers, not {reprlib.repr(deals)}"
        )
    return checks.listed("deals", deals)


def benchmark_game(variant: Variant) -> str | None:
    """The one of `BENCHMARK_GAMES` that has these rules."""
    return next((game for game in BENCHMARK_GAMES if GAMES[game] == variant), None)


def tier_of(variant: Variant) -> str | None:
    """The one of `TIERS` that has these rules."""
    return next((name for name, rules in TIERS.items() if rules == variant), None)


@cache
def _hard_set(name: str, variant: Variant) -> tuple[int, ...]:
    from solitaire_env import files  # Its libraries would slow `import solitaire_env`.

    # Sequence moves change no verdict, so the same deals are hard without them.
    game = tier_of(replace(variant, supermoves=True))
    if game is None:
        raise ValueError(
            f"{name} ships only for the rules of {', '.join(TIERS)}; find the hard deals "
            "of other rules with solitaire_env.hard_deals(game, range(...))"
        )
    return tuple(accumulate(files.read_shipped(HARD_DEALS_FILE)[game][name]))
