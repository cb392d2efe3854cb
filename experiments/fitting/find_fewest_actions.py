"""Makes the table behind `fewest_actions`.

    python experiments/fitting/find_fewest_actions.py EightOff-v0
    python experiments/fitting/find_fewest_actions.py HalfCell-v0

It goes on from the table as it is, passing over proven entries, and saves after each deal. So it
can be stopped at any time, and bounds only ever tighten. To start from nothing, name a new file.
Run one at a time on a file.
"""

import argparse
import json
from functools import reduce
from pathlib import Path

from solitaire_env import Position, files, solve
from solitaire_env.game.deals import BENCHMARK_GAMES
from solitaire_env.game.fewest_actions import TABLE_FILE, bounds_in

TABLE_VERSION = 1
TABLE_DEALS = range(1, 1001)
LIMITS = [2**23, 2**26]  # The first proves most deals soon. The second needs about 6 GB.


def stored(path: Path) -> dict[str, dict[int, tuple[int, int]]]:
    """By game and deal: (low, high)."""
    table = files.read_json(path, TABLE_VERSION) if path.exists() else None
    return {game: bounds_in(table, game) if table else {} for game in BENCHMARK_GAMES}


def tighten(path: Path, game: str, deal: int, low: int, high: int) -> tuple[int, int]:
    """Merge these bounds into the file, and return the result."""
    table = stored(path)
    old_low, old_high = table[game].get(deal, (low, high))
    low, high = max(low, old_low), min(high, old_high)
    if low > high:
        raise SystemExit(f"deal {deal}: the search contradicts {path}, which is left as it was")
    table[game] = dict(sorted((table[game] | {deal: (low, high)}).items()))
    content = {"format_version": TABLE_VERSION, **table}
    files.write_atomically(path, json.dumps(content, separators=(",", ":")) + "\n")
    return low, high


def improve(path: Path, game: str, deals: range, max_states: int) -> None:
    proven = {deal for deal, (low, high) in stored(path)[game].items() if low == high}
    for deal in (deal for deal in deals if deal not in proven):
        start = Position.deal(game, deal)
        solution = solve(start, max_states, optimal=True)
        result: str = solution.verdict
        if solution.verdict == "winnable":
            if not reduce(Position.play, solution.actions, start).is_won:
                raise SystemExit(f"deal {deal}: the solution does not win")
            low, high = tighten(path, game, deal, solution.lower_bound, len(solution.actions))
            result = f"{low}" if low == high else f"{low} to {high}"
        print(f"deal {deal}: {result} ({solution.states:,} positions)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("game", choices=[f"{game}-v0" for game in BENCHMARK_GAMES])
    parser.add_argument("--table", type=Path, default=TABLE_FILE, help="default: the shipped one")
    parser.add_argument(
        "--deals", type=int, default=len(TABLE_DEALS), help="only the first so many"
    )
    parser.add_argument("--max-states", type=int, nargs="+", default=LIMITS, help="a pass for each")
    options = parser.parse_args()
    game = options.game.removesuffix("-v0")
    for max_states in options.max_states:
        improve(options.table, game, TABLE_DEALS[: options.deals], max_states)
    bounds = stored(options.table)[game].values()
    print(f"{sum(low == high for low, high in bounds):,} of {len(bounds):,} entries are proven")


if __name__ == "__main__":
    main()
