"""Train masked_ppo.py's network on a mixture of rules, and score it on rules that it never played.

    python experiments/benchmarks/unseen_rules.py --out runs/unseen --beside runs/ppo-0

Run it again with the same folder to go on after a stop.
"""

import argparse
import io
import sys
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from solitaire_experiments.scorecard.scores import rate_cell
from solitaire_experiments.tables import Row, markdown_table

from solitaire_env import DEALS, evaluate, files, winnable_deals

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import masked_ppo

# docs/protocol.md fixes both lists.
SEEN: list[tuple[str, dict[str, Any]]] = [
    ("EightOff-v0", {}),
    ("EightOff-v0", {"cells": 7}),
    ("EightOff-v0", {"cells": 6}),
    ("EightOff-v0", {"columns": 9}),
    ("HalfCell-v0", {}),
    ("HalfCell-v0", {"cells": 3}),
    ("HalfCell-v0", {"columns": 9}),
    ("ForeCell-v0", {}),
]
UNSEEN: list[tuple[str, dict[str, Any]]] = [
    ("EightOff-v0", {"cells": 5}),
    ("EightOff-v0", {"columns": 7}),
    ("HalfCell-v0", {"cells": 2}),
    ("HalfCell-v0", {"columns": 7}),
    ("SeahavenTowers-v0", {}),
    ("BakersGame-v0", {}),
]


def train(folder: Path, rounds: int, seed: int) -> None:
    """The spaces are the same under all rules, so Gymnasium's own vector environment mixes them."""
    limit = masked_ppo.TRAINING["max_episode_steps"]
    makers = [partial(gym.make, game, limit, **masked_ppo.VIEW, **rules) for game, rules in SEEN]
    copies = masked_ppo.GAMES // len(makers)
    envs = SyncVectorEnv(makers * copies, autoreset_mode=AutoresetMode.SAME_STEP)
    torch.manual_seed(seed)
    network, weights = masked_ppo.Network(), io.BytesIO()
    list(masked_ppo.train(network, envs, rounds, seed))
    torch.save(network.state_dict(), weights)
    folder.mkdir(parents=True, exist_ok=True)
    files.write_atomically(folder / "network.pt", weights.getvalue())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--beside", type=Path, nargs="*", default=[], help="runs of masked_ppo.py")
    parser.add_argument("--rounds", type=int, default=122, help="of 8,192 steps")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--deals", type=int, default=1000, help="the first so many of test")
    options = parser.parse_args()
    torch.set_num_threads(1)
    others = {str(run): masked_ppo.load(run) for run in options.beside}
    mixture = options.out / f"seed-{options.seed}-rounds-{options.rounds}"
    if not (mixture / "network.pt").exists():
        train(mixture, options.rounds, options.seed)
    agents = {"mixture": masked_ppo.load(mixture), **others}
    rows: list[Row] = []
    for game, rules in UNSEEN:
        name = " ".join([game, *(f"{rule}={value}" for rule, value in rules.items())])
        deals = winnable_deals(game, DEALS["test"][: options.deals], **rules)
        row: dict[str, Any] = {"rules": name, "winnable": f"{len(deals):,}"}
        for place, (column, agent) in enumerate(agents.items()):
            folder = mixture / f"agent-{place + 1}" / name
            report = evaluate(agent, game, deals, out=folder, resume=True, **rules)
            row[column] = rate_cell(report.win_rate, report.interval)
        rows.append(row)
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
