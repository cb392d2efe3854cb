"""The solver beside fc-solve 5.0, on the same `validation` deals, one core each.

    python experiments/benchmarks/solver_speed.py

The two take turns, and times are processor time. Ours includes dealing, and each solution as a
Python tuple. It needs Debian's freecell-solver-bin. That has a program for ranges of FreeCell
deals; other boards go to its library, with their text made beforehand.
"""

import argparse
import ctypes.util
import resource
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean, median
from time import process_time

from solitaire_experiments.tables import markdown_table

from solitaire_env import DEALS, Position, Solution, solve

# Of fc-solve's presets, this one won the most Eight Off deals in the least time.
EIGHT_OFF = "-l eo -g eight_off -mi 200000"
# Its presets may skip moves. Single moves skip none, and its own safe moves home stay on.
COMPLETE = "--method soft-dfs -to 01ABCDE -sp r:tf"
LOST_FREECELL = [11982, 146692, 186216, 455889, 495505, 512118, 517776, 781948]
LOST_EIGHT_OFF = [465, 644, 2344, 3183, 3540, 3827, 4191, 5344]
SOLVED, NOT_SOLVABLE = 0, 1  # what its library returns


def fc_solve_range(deals: range) -> float:
    def seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    command = f"freecell-solver-range-parallel-solve {deals[0]} {deals[-1]} {deals[-1]} -l lg"
    started = seconds()
    subprocess.run(command.split(), check=True, capture_output=True)
    return seconds() - started


def fc_solve_boards(game: str, deals: Sequence[int], flags: str) -> tuple[float, list[int]]:
    library = ctypes.CDLL(ctypes.util.find_library("freecell-solver"))
    library.freecell_solver_user_alloc.restype = ctypes.c_void_p
    solver = ctypes.c_void_p(library.freecell_solver_user_alloc())
    words = flags.encode().split()
    argv, error, last = (ctypes.c_char_p * len(words))(*words), ctypes.c_char_p(), ctypes.c_int()
    no_own_flags = (ctypes.c_char_p * 1)(), None, None
    refused = library.freecell_solver_user_cmd_line_parse_args(
        solver, len(words), argv, 0, *no_own_flags, ctypes.byref(error), ctypes.byref(last)
    )
    assert not refused, (flags, error.value)
    boards = [f"{Position.deal(game, deal)}\n".encode() for deal in deals]
    started, results = process_time(), []
    for board in boards:
        results.append(library.freecell_solver_user_solve_board(solver, board))
        library.freecell_solver_user_recycle(solver)
    seconds = process_time() - started
    library.freecell_solver_user_free(solver)
    return seconds, results


def fc_solve_eight_off(deals: range) -> float:
    seconds, results = fc_solve_boards("EightOff", deals, EIGHT_OFF)
    assert results.count(SOLVED) >= 0.95 * len(deals)
    return seconds


def fc_solve_proofs(game: str, name: str, deals: Sequence[int]) -> float:
    seconds, results = fc_solve_boards(game, deals, f"-g {name} {COMPLETE}")
    assert set(results) == {NOT_SOLVABLE}
    return seconds


def ours(game: str, deals: Sequence[int], shorten: int = 0) -> tuple[float, list[Solution]]:
    started = process_time()
    solutions = [solve(Position.deal(game, deal), shorten=shorten) for deal in deals]
    return process_time() - started, solutions


def describe(seconds: float, solutions: list[Solution]) -> dict[str, str]:
    assert all(solution.verdict != "unknown" for solution in solutions)
    lengths = [len(solution.actions) for solution in solutions if solution.actions]
    return {
        "won": f"{len(lengths):,} of {len(solutions):,}",
        "actions": f"{fmean(lengths):.1f}" if lengths else "",
        "positions": f"{fmean(solution.states for solution in solutions):,.0f}",
        "deals/s": f"{len(solutions) / seconds:,.0f}",
    }


def race(
    game: str, deals: Sequence[int], theirs: Callable[[], float], rounds: int
) -> dict[str, str]:
    runs = [(theirs(), *ours(game, deals)) for _ in range(rounds)]
    ratios = [own / other for other, own, _ in runs]
    return {
        "game": game,
        **describe(median(own for _, own, _ in runs), runs[0][2]),
        "fc-solve's deals/s": f"{len(deals) / median(other for other, _, _ in runs):,.0f}",
        "our time / its": f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=8000, help="so many validation deals")
    parser.add_argument("--lost", type=int, default=8, help="lost deals of each game, up to 8")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    deals = DEALS["validation"][: options.deals]
    lost_freecell, lost_eight_off = LOST_FREECELL[: options.lost], LOST_EIGHT_OFF[: options.lost]
    solve(Position.deal("FreeCell", 1))  # Compiling is not timed.
    races: list[tuple[str, Sequence[int], Callable[[], float]]] = [
        ("FreeCell", deals, partial(fc_solve_range, deals)),
        ("EightOff", deals, partial(fc_solve_eight_off, deals)),
        (
            "FreeCell",
            lost_freecell,
            partial(fc_solve_proofs, "FreeCell", "freecell", lost_freecell),
        ),
        (
            "EightOff",
            lost_eight_off,
            partial(fc_solve_proofs, "EightOff", "eight_off", lost_eight_off),
        ),
    ]
    print(markdown_table([race(*each, options.rounds) for each in races]), end="\n\n")
    beams = [(game, shorten) for game in ("EightOff", "FreeCell") for shorten in (10, 100)]
    rows = [
        {"game": game, "shorten": str(shorten), **describe(*ours(game, deals[:300], shorten))}
        for game, shorten in beams
    ]
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
