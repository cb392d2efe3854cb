"""The share of deals that can be won, beside the figures of Blake and Gent (arXiv 1906.12314).

    python experiments/benchmarks/winnability.py --out runs/winnability

Undecided deals count as lost for the interval's low end, and as winnable for its high end.
Run it again with the same folder to go on after a stop.
"""

import argparse
from pathlib import Path

from solitaire_experiments.tables import markdown_table

from solitaire_env import DEALS
from solitaire_env.evaluation.totals import wilson_interval
from solitaire_env.solver.deal_verdicts import solve_deals

# The name, the id, the cells, and the published percentage.
ROWS = [
    ("Eight Off", "EightOff-v0", 8, 99.8805),
    ("HalfCell (FreeCell)", "HalfCell-v0", 4, 99.998881),
    ("Baker's Game", "BakersGame-v0", 4, 75.053),
    ("Seahaven Towers", "SeahavenTowers-v0", 4, 89.332),
    ("ForeCell", "ForeCell-v0", 4, 85.617),
    ("FreeCell, 3 cells", "FreeCell-v0", 3, 99.3583),
    ("FreeCell, 2 cells", "FreeCell-v0", 2, 79.544),
    ("FreeCell, 1 cell", "FreeCell-v0", 1, 19.348),
    ("FreeCell, no cell", "FreeCell-v0", 0, 0.2137),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--deals", type=int, default=10_000, help="the first so many test deals")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    table = []
    for name, game, cells, published in ROWS:
        summary, _ = solve_deals(
            game,
            DEALS["test"][: options.deals],
            cells=cells,
            out=options.out / f"{game}-{cells}",
            resume=True,
            jobs=options.jobs,
        )
        deals, won, unknown = (summary["totals"][key] for key in ("deals", "winnable", "unknown"))
        low, high = wilson_interval(won, deals)[0], wilson_interval(won + unknown, deals)[1]
        table.append(
            {
                "game": name,
                "lost": f"{deals - won - unknown:,}",
                "undecided": f"{unknown:,}",
                "winnable": f"{won / deals:.3%}",
                "95% interval": f"{low:.3%} to {high:.3%}",
                "Blake and Gent": f"{published}%",
                "inside": "yes" if low <= published / 100 <= high else "no",
            }
        )
    print(markdown_table(table))


if __name__ == "__main__":
    main()
