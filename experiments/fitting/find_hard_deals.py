"""Makes the shipped sets of hard deals.

    python experiments/fitting/find_hard_deals.py EightOff "HalfCell cells=1" --table hard.json

It goes on from the table as it is, and saves often, so it can be stopped at any time. For
`hard-train`, a deal that a short search leaves undecided is passed over, so another release's
solver may choose a few differently. For the other sets, such a deal gets the proof of twin_proof.py
and then a long search, and if neither decides it, the script ends.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import accumulate, count, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from twin_proof import positions_of_proof

from solitaire_env import Position, Variant, files, solve
from solitaire_env.game.deals import HARD_DEALS_FILE, TIERS

QUICK_LIMIT, TWIN_LIMIT, DEEP_LIMIT = 100_000, 2**20, 2**25
SAVED_EVERY = 50
HARD_DEALS_VERSION = 1


class HardSet(NamedTuple):
    """The first `size` hard deals from `first` up."""

    first: int
    size: int


HARD_SETS = {
    "hard-test": HardSet(100_001, 2_000),
    "hard-validation": HardSet(500_001, 1_000),
    "hard-train": HardSet(1_000_001, 10_000),
}
OTHER_SIZES = {("HalfCell cells=1", "hard-test"): 1_000}


def verdict_of(start: Position, must_decide: bool) -> str:
    verdict = solve(start, QUICK_LIMIT).verdict
    if verdict != "unknown" or not must_decide:
        return verdict
    if start.variant.build == "alternate" and positions_of_proof(start, TWIN_LIMIT):
        return "lost"
    verdict = solve(start, DEEP_LIMIT).verdict
    if verdict == "unknown":
        raise SystemExit(f"undecided after {DEEP_LIMIT:,} positions:\n{start}")
    return verdict


def hard_from(variant: Variant, first: int, must_decide: bool) -> Iterator[int]:
    needed = {Variant.of(variant, cells=variant.cells - 1): "lost", variant: "winnable"}
    for deal in count(first):
        if all(verdict_of(Position.deal(v, deal), must_decide) == needed[v] for v in needed):
            yield deal


def complete(path: Path, game: str, name: str, size: int) -> None:
    """The table holds the gaps between a set's deals, which take half the room."""
    empty: dict[str, Any] = {"format_version": HARD_DEALS_VERSION}
    table = files.read_json(path, HARD_DEALS_VERSION) if path.exists() else empty
    deals = list(accumulate(table.setdefault(game, {}).get(name, [])))
    first = deals[-1] + 1 if deals else HARD_SETS[name].first
    more = hard_from(TIERS[game], first, must_decide=name != "hard-train")
    while len(deals) < size:
        deals += islice(more, min(SAVED_EVERY, size - len(deals)))
        table[game][name] = [after - before for before, after in pairwise([0, *deals])]
        files.write_atomically(path, json.dumps(table, separators=(",", ":")) + "\n")
        print(f"{game} {name}: {len(deals):,} deals, up to {deals[-1]:,}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("games", nargs="+", choices=TIERS)
    parser.add_argument("--sets", nargs="+", choices=HARD_SETS, default=list(HARD_SETS))
    parser.add_argument("--size", type=int, help="only the first so many deals of each set")
    parser.add_argument(
        "--table", type=Path, default=HARD_DEALS_FILE, help="default: the shipped one"
    )
    options = parser.parse_args()
    for game in options.games:
        for name in options.sets:
            whole = OTHER_SIZES.get((game, name), HARD_SETS[name].size)
            size = min(options.size or whole, whole)
            complete(options.table, game, name, size)


if __name__ == "__main__":
    main()
