"""The shipped table of how short a win can be."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from solitaire_env import files
from solitaire_env.game.deals import BENCHMARK_GAMES, benchmark_game
from solitaire_env.game.variants import Variant

TABLE_FILE = Path(__file__).with_name("shipped") / "fewest_actions.json"


def fewest_actions(game: str | Variant) -> Mapping[int, tuple[int, int]]:
    """The length of the shortest win, for each winnable deal from 1 to 1,000.

    Actions are those of the plain environment, moves home included.

    Args:
        game: "EightOff-v0" or "HalfCell-v0", or another id or a `Variant` with the same rules.

    Returns:
        A read-only mapping from deal number to `(low, high)`. No win has fewer than `low` actions,
        and one of `high` actions is known, so the length is proven where the two are equal.

    Raises:
        ValueError: The game is unknown, or no table ships for its rules.

    Example:
        >>> low, high = fewest_actions("HalfCell-v0")[3]
        >>> low <= 70 <= high
        True
        >>> 465 in fewest_actions("EightOff-v0")  # It cannot be won.
        False
    """
    name = benchmark_game(Variant.of(game))
    if name is None:
        raise ValueError(
            f"fewest_actions ships only for the default rules of {' and '.join(BENCHMARK_GAMES)}; "
            "under other rules, use solitaire_env.solve(position, optimal=True)"
        )
    return MappingProxyType(bounds_in(files.read_shipped(TABLE_FILE), name))


def bounds_in(table: Mapping[str, Any], game: str) -> dict[int, tuple[int, int]]:
    """One game's bounds, from the content of a file such as the shipped one."""
    return {int(deal): (low, high) for deal, (low, high) in table[game].items()}
