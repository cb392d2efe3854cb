"""The time that `solve(optimal=True)` takes on one core, and the mean length of a shortest win.

    python experiments/benchmarks/shortest_speed.py

The peer is the plain solver, which finds some win of the same deal, just before. Times are
processor times. Paul and Helmert (SoCS 2016) give 77 moves and 39.9 s a deal for FreeCell deals
1 to 5,000, on a 3.6 GHz Core i3.
"""

import argparse
import time
from statistics import fmean, median

from solitaire_env import DEALS, Position, Solution, fewest_actions, solve
from solitaire_env.game.deals import BENCHMARK_GAMES


def timed(position: Position, max_states: int, optimal: bool) -> tuple[Solution, float]:
    started = time.process_time()
    return solve(position, max_states, optimal=optimal), time.process_time() - started


def mean_length(bounds: list[tuple[int, int]]) -> str:
    low, high = (f"{fmean(ends):.2f}" for ends in zip(*bounds, strict=True))
    proven = sum(first == second for first, second in bounds)
    mean = low if low == high else f"{low} to {high}"
    return f"{proven:,} of {len(bounds):,} proven, mean fewest actions {mean}"


def measure(game: str, deals: range, max_states: int) -> None:
    plain, seconds, wins = [], [], []
    for deal in deals:
        position = Position.deal(game, deal)
        plain.append(timed(position, max_states, optimal=False)[1])
        solution, taken = timed(position, max_states, optimal=True)
        seconds.append(taken)
        if solution.verdict == "winnable":
            wins.append(solution)
    print(f"{game}, deals {deals[0]:,} to {deals[-1]:,}, at most {max_states:,} positions")
    print(f"  a deal: mean {fmean(seconds):.3f} s, median {median(seconds):.3f} s")
    print(f"  ratio to the plain solver: {sum(seconds) / max(sum(plain), 1e-9):,.0f}")
    print(f"  positions stored: median {median(win.states for win in wins):,.0f}")
    print(f"  {mean_length([(win.lower_bound, len(win.actions)) for win in wins])}")
    print(f"  the shipped table: {mean_length(list(fewest_actions(game).values()))}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--deals", type=int, default=100, help="the first so many of validation")
    parser.add_argument("--max-states", type=int, default=2**24)
    options = parser.parse_args()
    solve(Position.deal("EightOff", 1), optimal=True)  # Compiling is not timed.
    for game in BENCHMARK_GAMES:
        measure(game, DEALS["validation"][: options.deals], options.max_states)


if __name__ == "__main__":
    main()
