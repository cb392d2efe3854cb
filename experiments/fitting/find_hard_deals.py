"""Makes the shipped sets of hard deals.

    python experiments/fitting/find_hard_deals.py EightOff-v0 HalfCell-v0 --table hard.json

It goes on from the table as it is, and saves often, so it can be stopped at any time. A deal that
stays undecided is passed over for `hard-train`, and ends the script for the other sets. A few of
HalfCell's need tens of millions of positions, and up to 16 GB.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import accumulate, count, islice, pairwise
from pathlib import Path

from solitaire_env import Position, Variant, files, solve
from solitaire_env.game.deals import (
    BENCHMARK_GAMES,
    HARD_DEALS_FILE,
    HARD_DEALS_VERSION,
    HARD_SETS,
)

QUICK_LIMIT, DEEP_LIMIT = 100_000, 2**27
SAVED_EVERY = 50


def is_hard(variant: Variant, deal: int, max_states: int) -> bool | None:
    """None if a search that matters stays undecided."""
    fewer = Variant.of(variant, cells=variant.cells - 1)
    for rules, needed in ((fewer, "lost"), (variant, "winnable")):
        verdict = solve(Position.deal(rules, deal), max_states).verdict
        if verdict != needed:
            return None if verdict == "unknown" else False
    return True


def hard_from(variant: Variant, first: int, may_pass_over: bool) -> Iterator[int]:
    for deal in count(first):
        answer = is_hard(variant, deal, QUICK_LIMIT if may_pass_over else DEEP_LIMIT)
        if answer is None and not may_pass_over:
            raise SystemExit(f"deal {deal} is undecided after {DEEP_LIMIT:,} positions")
        if answer:
            yield deal


def complete(path: Path, game: str, name: str, size: int) -> None:
    """The table holds the gaps between a set's deals, which take half the room."""
    empty = {"format_version": HARD_DEALS_VERSION}
    table = files.read_json(path, HARD_DEALS_VERSION) if path.exists() else empty
    deals = list(accumulate(table.setdefault(game, {}).get(name, [])))
    first = deals[-1] + 1 if deals else HARD_SETS[name].first
    more = hard_from(Variant.of(game), first, may_pass_over=name == "hard-train")
    while len(deals) < size:
        deals += islice(more, min(SAVED_EVERY, size - len(deals)))
        table[game][name] = [after - before for before, after in pairwise([0, *deals])]
        files.write_atomically(path, json.dumps(table, separators=(",", ":")) + "\n")
        print(f"{game}-v0 {name}: {len(deals):,} deals, up to {deals[-1]:,}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("games", nargs="+", choices=[f"{game}-v0" for game in BENCHMARK_GAMES])
    parser.add_argument("--sets", nargs="+", choices=HARD_SETS, default=list(HARD_SETS))
    parser.add_argument("--size", type=int, help="only the first so many deals of each set")
    parser.add_argument(
        "--table", type=Path, default=HARD_DEALS_FILE, help="default: the shipped one"
    )
    options = parser.parse_args()
    for game in options.games:
        for name in options.sets:
            whole = HARD_SETS[name].size
            size = min(options.size or whole, whole)
            complete(options.table, game.removesuffix("-v0"), name, size)


if __name__ == "__main__":
    main()
