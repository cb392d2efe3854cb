"""Results side by side: single evaluations, and groups of them with one for each seed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from solitaire_env import Report
from solitaire_env.aliases import Array
from solitaire_env.evaluation.report import format_game, format_helps, format_play
from solitaire_env.game.variants import recorded_variant
from solitaire_experiments.significance import difference, paired_p_value, win_rate_interval
from solitaire_experiments.tables import Row, number, span

Wins: TypeAlias = Sequence[Mapping[Any, bool]]  # for each seed, by deal or starting position


class Mark(NamedTuple):
    """A method's place in a plot of win rates."""

    name: str
    note: str
    rate: tuple[float, float, float]  # with the ends of its interval
    seeds: Sequence[float]
    is_reference: bool = False


class Entry(NamedTuple):
    """A method's results, with a report for each seed."""

    name: str
    reports: Sequence[Report]

    @staticmethod
    def of(name: str, folders: Sequence[Path]) -> "Entry":
        reports = {str(folder): Report.load(folder) for folder in folders}
        seeds = [evaluation_conditions(r) | {"ways to play": _play(r)} for r in reports.values()]
        require_one_method(list(zip(reports, seeds, strict=True)))
        weights = [own.summary["agent_fingerprint"] for own in reports.values()]
        if any(each and weights.count(each) > 1 for each in weights):
            raise ValueError(f"{name} has the same weights twice; give each training seed once")
        return Entry(name, list(reports.values()))

    @property
    def wins(self) -> Wins:
        return [{e.deal or e.start: e.won for e in report.episodes} for report in self.reports]

    def mark(self) -> Mark:
        first, rates = self.reports[0], [report.win_rate for report in self.reports]
        rate = fmean(rates), *win_rate_interval(rates, first.totals["deals"])
        return Mark(self.name, f"helps: {_helps(first)}; play: {_play(first)}", rate, rates)

    def row(self) -> Row:
        first, (rate, low, high) = self.reports[0], self.mark().rate
        # Not every stored summary has the means of wins and of losses.
        lengths: dict[bool, list[int]] = {True: [], False: []}
        for game in (game for report in self.reports for game in report.episodes):
            lengths[game.won].append(len(game.actions) if game.won else game.steps)
        win, loss = (fmean(own) if own else None for own in lengths.values())
        runs, totals = len(self.reports), [report.totals for report in self.reports]
        return {
            "results": self.name,
            "game": format_game(first.summary),
            "helps": _helps(first),
            "play": _play(first),
            "deals": number(first.totals["deals"], ","),
            "win rate": number(rate, ".2%"),
            "95% interval": span(low, high, ".2%"),
            "over": "deals" if runs == 1 else f"{runs} runs",
            "cards home": number(fmean(each["mean_cards_home"] for each in totals), ".1f"),
            "actions a win": number(win, ".1f"),
            "steps a loss": number(loss, ".1f"),
        }


def _helps(report: Report) -> str:
    return format_helps(report.summary["keywords"], brief=True)


def _play(report: Report) -> str:
    return format_play(report.summary.get("sampled"))


def pair_tables(methods: Mapping[str, Wins]) -> tuple[list[Row], list[Row]]:
    """A test for each pair on its common deals: of single results, and of those with more seeds."""
    singles: list[Row] = []
    groups: list[Row] = []
    for (a, first), (b, second) in combinations(methods.items(), 2):
        common = [deal for deal in first[0] if all(deal in seed for seed in (*first, *second))]
        pair: Row = {"A": a, "B": b, "common deals": number(len(common), ",")}
        wins = (np.array([[seed[d] for d in common] for seed in own]) for own in (first, second))
        if len(first) == len(second) == 1:
            singles.append({**pair, **_mcnemar(*wins)})
        elif common:
            groups.append({**pair, **_welch(*wins)})
    return singles, groups


def _mcnemar(first: Array, second: Array) -> Row:
    only_first, only_second = int((first > second).sum()), int((first < second).sum())
    return {
        "only A won": number(only_first, ","),
        "only B won": number(only_second, ","),
        "exact p": _p_cell(paired_p_value(only_first, only_second) if first.size else None),
    }


def _welch(first: Array, second: Array) -> Row:
    found = difference(first, second)
    return {
        "seeds": f"{len(first)} and {len(second)}",
        "A less B": number(found.mean, "+.2%"),
        "95% interval": span(*found.interval, "+.2%"),
        "Welch's p": _p_cell(found.p_value),
    }


def _p_cell(p_value: float | None) -> str:
    if p_value is None:
        return "-"
    return f"{p_value:.3g}" if p_value > 1e-300 else "< 1e-300"


def differences(named: Sequence[tuple[str, dict[str, Any]]]) -> Iterator[str]:
    """What makes results unfair to compare, from each one's name and conditions."""
    for condition in named[0][1] if named else ():
        holders: dict[str, str] = {}
        for name, conditions in named:
            holders.setdefault(str(conditions[condition]), name)
        if len(holders) > 1:
            values = "; ".join(f"{value} in {name}" for value, name in holders.items())
            yield f"the {condition} differ: {values}"


def require_one_method(seeds: Sequence[tuple[str, dict[str, Any]]]) -> None:
    """Refuse to average what was played under different conditions."""
    for unlike in differences(seeds):
        raise ValueError(f"these are not seeds of one method, so give each by itself: {unlike}")


def evaluation_conditions(report: Report) -> dict[str, Any]:
    summary, deals = report.summary, report.summary["deals"]
    which = f"from {deals['first']} to {deals['last']}" if deals["first"] else "positions"
    listed = f" ({deals['list_sha256'][:8]})" if deals["list_sha256"] else ""
    return {
        **game_conditions(summary["id"], summary["keywords"]),
        "step limits": summary["max_episode_steps"],
        "deals": f"{deals['count']} {which}{listed}",
    }


def training_conditions(settings: dict[str, Any]) -> dict[str, Any]:
    conditions = game_conditions(settings["game"], settings["env"])
    return conditions | {"validation deals": settings["validation_deals"]}


def game_conditions(game: str, keywords: dict[str, Any]) -> dict[str, Any]:
    rules = asdict(recorded_variant(game, keywords))
    return {
        **{f"rules ({name})": value for name, value in rules.items()},
        "helps": format_helps(keywords),
        "head starts": keywords.get("head_start", 0),
        "effects of an illegal action": keywords.get("on_illegal", "ignore"),
    }
