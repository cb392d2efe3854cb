"""What an evaluation found."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from statistics import NormalDist
from typing import Any

from solitaire_env import files
from solitaire_env.envs.settings import HELPS
from solitaire_env.game.variants import STEP_LIMIT, Variant, rules_of
from solitaire_env.jobs import folders
from solitaire_env.jobs.folders import Record
from solitaire_env.solver.oracle import CAUSES

ENDS = ("won", "no_moves", "blocked_by_helps", "illegal", "step_limit")


@dataclass(frozen=True, slots=True)
class Episode:
    """One deal's game. The last three fields are the oracle's, and None without it."""

    deal: int
    won: bool
    end: str
    steps: int
    cards_home: int
    illegal_actions: int
    actions: list[int]  # with the automatic moves, without the illegal ones
    verdict: str | None = None  # whether the deal can be won
    cause: str | None = None  # of a loss
    losing_move: int | None = None  # counted from 1 in `actions`


_EPISODE_FIELDS = frozenset(field.name for field in fields(Episode))


@dataclass(frozen=True, repr=False)
class Report:
    summary: dict[str, Any]  # as in summary.json
    episodes: Sequence[Episode]

    @staticmethod
    def load(folder: files.PathLike) -> "Report":
        """Open the folder that `evaluate` wrote."""
        summary = folders.read_summary(Path(folder))
        if summary.get("kind") != "evaluate":
            raise ValueError(f"{folder} holds the results of {summary.get('kind')}, not evaluate")
        count = summary["deals"]["count"]
        return Report(summary, folders.StoredRecords(Path(folder), count, to_episode))

    @property
    def totals(self) -> dict[str, Any]:
        return dict(self.summary["totals"])

    @property
    def win_rate(self) -> float:
        return float(self.totals["win_rate"])

    @property
    def interval(self) -> tuple[float, float]:
        """The Wilson 95% interval of the win rate."""
        low, high = self.totals["interval"]
        return low, high

    def __repr__(self) -> str:
        agent, game = self.summary["agent"], format_game(self.summary)
        return f"<Report: {agent} on {game}, {format_rate(self.totals)}>"

    def __str__(self) -> str:
        summary, totals = self.summary, self.totals
        rows = {
            "game": format_game(summary),
            "agent": summary["agent"],
            "helps": format_helps(summary["keywords"]),
            "play": format_play(summary.get("sampled")),
            "deals": f"{totals['deals']:,}",
            "win rate": f"{format_rate(totals)}, {totals['wins']:,} wins",
            "cards home": f"{totals['mean_cards_home']:.1f} on average",
            "steps": f"{totals['mean_steps']:.1f} on average",
            "ends": _format_counts(totals["ends"]),
            "illegal actions": f"{totals['illegal_actions']:,}",
        }
        if oracle := totals.get("oracle"):
            rows["winnable deals"] = f"{oracle['winnable']:,}, with {oracle['unknown']:,} undecided"
            rows["won of those"] = format_rate(oracle) if oracle["winnable"] else "-"
            rows["causes of loss"] = _format_counts(oracle["causes"])
        return "\n".join(f"{name:<16} {value}" for name, value in rows.items())


def to_episode(record: Record) -> Episode:
    return Episode(**{name: record[name] for name in record if name in _EPISODE_FIELDS})


def wilson_interval(wins: int, games: int) -> tuple[float, float]:
    z = NormalDist().inv_cdf(0.975)
    centre = (wins + z * z / 2) / (games + z * z)
    reach = z * math.sqrt(wins * (games - wins) / games + z * z / 4) / (games + z * z)
    return centre - reach if wins else 0.0, centre + reach if wins < games else 1.0


def count_episode(counts: Counter[str], record: Record) -> None:
    counts["deals"] += 1
    for name in ("steps", "cards_home", "illegal_actions"):
        counts[name] += record[name]
    for name in ("end", "verdict", "cause"):
        counts[f"{name} {record.get(name)}"] += 1


def total_episodes(counts: Counter[str]) -> Record:
    deals, wins = counts["deals"], counts["end won"]
    totals = {
        "deals": deals,
        "wins": wins,
        **_rate(wins, deals),
        "mean_cards_home": counts["cards_home"] / deals,
        "mean_steps": counts["steps"] / deals,
        "illegal_actions": counts["illegal_actions"],
        "ends": {end: counts[f"end {end}"] for end in ENDS},
    }
    if not counts["verdict None"]:
        totals["oracle"] = {
            **{name: counts[f"verdict {name}"] for name in ("winnable", "lost", "unknown")},
            **_rate(wins, counts["verdict winnable"]),
            "causes": {cause: counts[f"cause {cause}"] for cause in CAUSES},
        }
    return totals


def _rate(wins: int, games: int) -> Record:
    if not games:
        return {"win_rate": None, "interval": None}
    return {"win_rate": wins / games, "interval": list(wilson_interval(wins, games))}


def format_rate(totals: Record) -> str:
    low, high = totals["interval"]
    return f"{totals['win_rate']:.2%} (95% interval {low:.2%} to {high:.2%})"


def format_game(summary: Record) -> str:
    """The id, with whatever makes this another task than the id's own."""
    usual = rules_of(Variant.of(summary["id"]))
    usual |= {"head_start": 0, "on_illegal": "ignore", "max_episode_steps": STEP_LIMIT}
    used = summary["keywords"] | {"max_episode_steps": summary["max_episode_steps"] or -1}
    changed = [f"{name}={used[name]}" for name in usual if used[name] != usual[name]]
    return " ".join([summary["id"], *changed])


def format_helps(keywords: Record) -> str:
    return ", ".join(name for name in HELPS if keywords.get(name)) or "none"


def format_play(sampled: bool | None) -> str:
    return {True: "sampled", False: "deterministic", None: "not known"}[sampled]


def _format_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count) or "none"
