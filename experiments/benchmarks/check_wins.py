"""Replay every win that folders of `evaluate` or `solve` claim, in the plain environment.

python experiments/benchmarks/check_wins.py runs/solved
"""

import argparse
from pathlib import Path

import gymnasium as gym

from solitaire_env.game.variants import RULE_KEYWORDS
from solitaire_env.jobs import folders


def check(folder: Path) -> int:
    """How many wins replayed. Any that does not is an error."""
    summary, wins = folders.read_summary(folder), 0
    rules = {name: summary["keywords"][name] for name in (*RULE_KEYWORDS, "head_start")}
    env = gym.make(summary["id"], on_illegal="raise", max_episode_steps=-1, **rules)
    for record in folders.StoredRecords(folder, summary["totals"]["deals"], dict):
        if not record.get("won", record.get("verdict") == "winnable"):
            continue
        _, info = env.reset(options={"deal": record["deal"]})
        for action in record["actions"]:
            *_, info = env.step(action)
        if not info["is_success"]:
            raise ValueError(f"{folder}: the actions of deal {record['deal']} do not win")
        wins += 1
    return wins


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    for folder in parser.parse_args().folders:
        print(f"{folder}: all {check(folder):,} wins replay")


if __name__ == "__main__":
    main()
