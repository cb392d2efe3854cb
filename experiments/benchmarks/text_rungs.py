"""How hard each rung of the "win" tasks is: its shortest wins, and what play with no plan wins.

    python experiments/benchmarks/text_rungs.py

Each player has ten tries at each task, of up to 200 legal moves. Its random numbers are not those
by which the tasks were chosen.
"""

import argparse
import statistics
from typing import Any

import numpy as np
from solitaire_experiments.tables import markdown_table

from solitaire_env import Position, Variant, observe, score_reply, step_boards, text_tasks

TRIES, MOVES = 10, 200


def share_won(starts: list[Position], prefers_home: bool) -> str:
    """The mean over the tasks, and its standard error."""
    rules, rng = starts[0].variant, np.random.default_rng(0)
    is_home = np.array([rules.pair(a)[1] == rules.piles for a in range(rules.num_actions)])
    boards, masks = observe(starts * TRIES, "board")
    won = np.zeros(len(boards), bool)
    for _ in range(MOVES):
        actions = (masks * (1 + prefers_home * is_home + rng.random(masks.shape))).argmax(axis=1)
        boards, masks, rewards, _ = step_boards(rules, boards, actions)
        won |= rewards > 1
    shares = won.reshape(TRIES, -1).mean(axis=0)
    return f"{shares.mean():.1%} ± {100 * shares.std() / len(shares) ** 0.5:.1f}"


def facts(tasks: list[dict[str, Any]]) -> dict[str, str]:
    first = tasks[0]
    rules = Variant.of(first["game"], columns=first["columns"], cells=first["cells"])
    starts = [Position.parse(rules, task["board"]) for task in tasks]
    shortest = statistics.median(score_reply(task, task["solution"]).moves for task in tasks)
    return {
        "rung": str(first["rung"]),
        "cards": str(52 - starts[0].cards_home),
        "median shortest known win": f"{shortest:g}",
        "random play wins": share_won(starts, prefers_home=False),
        "planless play wins": share_won(starts, prefers_home=True),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--size", type=int, help="only the first so many tasks of each rung")
    options = parser.parse_args()
    tasks = text_tasks("win", options.split)
    rungs = [[task for task in tasks if task["rung"] == rung] for rung in range(1, 7)]
    print(markdown_table([facts(rung[: options.size]) for rung in rungs]))


if __name__ == "__main__":
    main()
