"""The solver beside fc-solve's fast preset, on the same FreeCell deals, one core each.

    python experiments/benchmarks/solver_speed.py

The two take turns. Our time includes dealing, and each solution as a Python tuple.
"""

import subprocess
import time
from statistics import fmean, median

from solitaire_env import Position, solve

DEALS = range(32_001, 40_001)
ROUNDS = 7


def time_fc_solve() -> float:
    command = f"freecell-solver-range-parallel-solve {DEALS[0]} {DEALS[-1]} {DEALS[-1]} -l lg"
    started = time.perf_counter()
    subprocess.run(command.split(), check=True, capture_output=True)
    return time.perf_counter() - started


def time_ours(game: str, deals: range, shorten: int = 0) -> tuple[float, str]:
    started = time.perf_counter()
    solutions = [solve(Position.deal(game, deal), shorten=shorten) for deal in deals]
    seconds = time.perf_counter() - started
    won = [solution for solution in solutions if solution.verdict == "winnable"]
    return seconds, (
        f"{game}, shorten={shorten}: {len(deals) / seconds:,.0f} deals/s, {len(won):,} won, "
        f"{fmean(len(solution.actions) for solution in won):.1f} actions, "
        f"{fmean(solution.states for solution in solutions):.0f} positions stored"
    )


def main() -> None:
    solve(Position.deal("FreeCell", 1))  # Compiling is not timed.
    ratios = []
    for _ in range(ROUNDS):
        theirs, (ours, line) = time_fc_solve(), time_ours("FreeCell", DEALS)
        ratios.append(ours / theirs)
        print(f"fc-solve: {len(DEALS) / theirs:,.0f} deals/s; {line}")
    print(f"our time / fc-solve's: {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
    print(time_ours("EightOff", DEALS)[1])
    for game in ("EightOff", "FreeCell"):
        for shorten in (10, 100):
            print(time_ours(game, DEALS[:300], shorten)[1])


if __name__ == "__main__":
    main()
