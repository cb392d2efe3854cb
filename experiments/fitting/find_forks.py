"""Makes the shipped forks.

    python experiments/fitting/find_forks.py EightOff HalfCell --work runs/forks --out forks

Each hundred deals' forks are kept in the folder of --work, so it can be stopped at any time, and
goes on from there. Another release's solver may win a deal another way, and so find other forks.
"""

import argparse
import io
from pathlib import Path
from typing import Any

import numpy as np

from solitaire_env import Variant, deal_numbers, files
from solitaire_env.aliases import Array
from solitaire_env.dead_ends.fork_search import search_forks
from solitaire_env.dead_ends.forks import FROZEN_SETS
from solitaire_env.game.deals import BENCHMARK_GAMES

FORMAT_VERSION = 1  # a NumPy archive of this number, and the five arrays of `Forks` by their names
SAVED_EVERY = 100


def write_forks(path: Path, arrays: dict[str, Any]) -> None:
    content = io.BytesIO()
    np.savez_compressed(content, format_version=FORMAT_VERSION, **arrays)
    path.parent.mkdir(parents=True, exist_ok=True)
    files.write_atomically(path, content.getvalue())


def find(game: str, name: str, size: int, work: Path) -> dict[str, Array]:
    """The first `size` near forks of the set, and the first `size` far ones."""
    deals, parts = deal_numbers(name, game), []
    for first in range(0, len(deals), step := min(size, SAVED_EVERY)):
        some = deals[first : first + step]
        path = work / f"{game}-{some[0]}-{some[-1]}.npz"
        if not path.exists():
            write_forks(path, search_forks(Variant.of(game), some))
        with np.load(path) as stored:
            parts.append({field: stored[field] for field in stored if field != "format_version"})
        found = {field: np.concatenate([part[field] for part in parts]) for field in parts[0]}
        kept = np.concatenate([np.flatnonzero(found["far"] == far)[:size] for far in (False, True)])
        if len(kept) == 2 * size:
            return {field: array[np.sort(kept)] for field, array in found.items()}
    raise SystemExit(f"{game}'s {name} has fewer than {size:,} forks of one kind")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("games", nargs="+", choices=BENCHMARK_GAMES)
    parser.add_argument("--sets", nargs="+", choices=FROZEN_SETS, default=list(FROZEN_SETS))
    parser.add_argument("--size", type=int, help="so many of each kind, in place of the usual")
    parser.add_argument("--work", type=Path, required=True, help="a folder for unfinished work")
    parser.add_argument(
        "--out", type=Path, required=True, help="a folder, such as solitaire_env/dead_ends/shipped"
    )
    options = parser.parse_args()
    for name in options.sets:
        for game in options.games:
            forks = find(game, name, options.size or FROZEN_SETS[name], options.work)
            write_forks(options.out / f"{game}-{name}.npz", forks)
            deals = forks["deals"]
            print(f"{game} {name}: {len(deals):,} forks, up to deal {deals[-1]:,}", flush=True)


if __name__ == "__main__":
    main()
