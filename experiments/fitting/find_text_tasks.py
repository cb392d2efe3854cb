"""Makes the frozen "win" tasks, in about five minutes. The "fork" tasks are the first frozen forks.

    python experiments/fitting/find_text_tasks.py --out wins.json

Each rung goes on with the deal after the last of the rung below, so no deal is used twice. Another
version of NumPy or of the solver may choose other deals, which would need a new `TASK_VERSION`.
"""

import argparse
from itertools import islice
from pathlib import Path
from typing import Any

from solitaire_env import DEALS, files
from solitaire_env.solver.solutions import DEFAULT_MAX_STATES
from solitaire_env.tasks.puzzles import FROZEN_SPLITS, RUNGS, find_win
from solitaire_env.tasks.scoring import TASK_VERSION


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", type=Path, required=True, help="a new file")
    parser.add_argument("--size", type=int, default=100, help="tasks on each rung")
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists; choose another file")
    table: dict[str, Any] = {"format_version": TASK_VERSION}
    for split in FROZEN_SPLITS:
        deals, table[split] = iter(DEALS[split]), {}
        for rung in RUNGS["win"]:
            found = (find_win(rung, deal, DEFAULT_MAX_STATES) for deal in deals)
            wins = list(islice(filter(None, found), options.size))
            table[split][rung.number] = {win.deal: "".join(win.moves) for win in wins}
            print(
                f"{split} rung {rung.number}: {len(wins)} tasks, to {wins[-1].deal:,}", flush=True
            )
    files.write_json(options.out, table)


if __name__ == "__main__":
    main()
