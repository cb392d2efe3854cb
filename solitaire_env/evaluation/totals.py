"""An evaluation's counts, means and intervals, gathered an episode at a time."""

import math
from collections import Counter
from statistics import NormalDist
from typing import Literal, get_args

from solitaire_env.jobs.folders import Record
from solitaire_env.solver.losses import CAUSES
from solitaire_env.solver.solutions import VERDICTS

End = Literal["won", "no_moves", "blocked_by_helps", "illegal", "step_limit"]
ENDS = get_args(End)


def wilson_interval(wins: float, games: int) -> tuple[float, float]:
    z = NormalDist().inv_cdf(0.975)
    centre = (wins + z * z / 2) / (games + z * z)
    reach = z * math.sqrt(wins * (games - wins) / games + z * z / 4) / (games + z * z)
    return centre - reach if wins else 0.0, centre + reach if wins < games else 1.0


def count_episode(counts: Counter[str], record: Record) -> None:
    counts["deals"] += 1
    for name in ("steps", "cards_home", "illegal_actions"):
        counts[name] += record[name]
    counts["expanded"] += (expanded := record.get("expanded", 0))
    counts["most_expanded"] = max(counts["most_expanded"], expanded)
    for name in ("end", "verdict", "cause"):
        counts[f"{name} {record.get(name)}"] += 1
    if record["won"]:
        counts["win_actions"] += len(record["actions"])
    else:
        counts["loss_steps"] += record["steps"]


def total_episodes(counts: Counter[str]) -> Record:
    deals, wins = counts["deals"], counts["end won"]
    totals = {
        "deals": deals,
        "wins": wins,
        **_rate(wins, deals),
        "mean_cards_home": counts["cards_home"] / deals,
        "mean_steps": counts["steps"] / deals,
        "mean_win_actions": counts["win_actions"] / wins if wins else None,
        "mean_loss_steps": counts["loss_steps"] / (deals - wins) if wins < deals else None,
        "mean_expanded": counts["expanded"] / deals,
        "most_expanded": counts["most_expanded"],
        "illegal_actions": counts["illegal_actions"],
        "ends": {end: counts[f"end {end}"] for end in ENDS},
    }
    if not counts["verdict None"]:
        totals["oracle"] = {
            **{name: counts[f"verdict {name}"] for name in VERDICTS},
            **_rate(wins, counts["verdict winnable"]),
            "causes": {cause: counts[f"cause {cause}"] for cause in CAUSES},
        }
    return totals


def _rate(wins: int, games: int) -> Record:
    if not games:
        return {"win_rate": None, "interval": None}
    return {"win_rate": wins / games, "interval": list(wilson_interval(wins, games))}
