"""Results side by side: single evaluations, and groups of them with one for each seed."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import Any

from solitaire_env import Report
from solitaire_env.envs.settings import HELPS, Settings
from solitaire_env.evaluation.report import format_game, format_helps
from solitaire_experiments.significance import mean_interval, paired_p_value
from solitaire_experiments.tables import format_table


@dataclass(frozen=True)
class Entry:
    name: str
    reports: Sequence[Report]

    @property
    def rate(self) -> tuple[float, float, float]:
        """The win rate and its 95% interval: over deals for one report, over seeds for more."""
        if len(self.reports) == 1:
            return self.reports[0].win_rate, *self.reports[0].interval
        mean, low, high = mean_interval([report.win_rate for report in self.reports])
        return mean, max(low, 0.0), min(high, 1.0)

    @property
    def helps(self) -> str:
        names = {format_helps(report.summary["keywords"]) for report in self.reports}
        return "mixed" if len(names) > 1 else names.pop().replace(", ".join(HELPS), "all")

    @cached_property
    def wins(self) -> dict[int, bool]:
        return {episode.deal: episode.won for episode in self.reports[0].episodes}

    def mean(self, total: str) -> float:
        return fmean(report.totals[total] for report in self.reports)


def results_table(entries: Sequence[Entry]) -> str:
    rows = []
    for entry in entries:
        rate, low, high = entry.rate
        runs = len(entry.reports)
        rows.append(
            {
                "results": entry.name,
                "game": format_game(entry.reports[0].summary),
                "helps": entry.helps,
                "deals": f"{entry.mean('deals'):,.0f}",
                "win rate": f"{rate:.2%}",
                "95% interval": f"{low:.2%} to {high:.2%}",
                "over": "deals" if runs == 1 else f"{runs} runs",
                "cards home": f"{entry.mean('mean_cards_home'):.1f}",
                "steps": f"{entry.mean('mean_steps'):.1f}",
            }
        )
    return format_table(rows)


def paired_table(entries: Sequence[Entry]) -> str:
    """Each pair of single evaluations, on the deals that both played."""
    rows = []
    for first, second in combinations([e for e in entries if len(e.reports) == 1], 2):
        common = first.wins.keys() & second.wins.keys()
        only_first = sum(first.wins[deal] > second.wins[deal] for deal in common)
        only_second = sum(first.wins[deal] < second.wins[deal] for deal in common)
        p_value = paired_p_value(only_first, only_second)
        shown = f"{p_value:.3g}" if p_value > 1e-300 else "< 1e-300"
        rows.append(
            {
                "A": first.name,
                "B": second.name,
                "common deals": f"{len(common):,}",
                "only A won": f"{only_first:,}",
                "only B won": f"{only_second:,}",
                "exact p": shown if common else "-",
            }
        )
    return format_table(rows) if rows else ""


def differences(named: Sequence[tuple[str, dict[str, Any]]]) -> Iterator[str]:
    """What makes results unfair to compare, from each one's name and conditions."""
    for condition in named[0][1]:
        holders: dict[str, str] = {}
        for name, conditions in named:
            holders.setdefault(str(conditions[condition]), name)
        if len(holders) > 1:
            values = ", ".join(f"{value} in {name}" for value, name in holders.items())
            yield f"the {condition} differ: {values}"


def evaluation_conditions(report: Report) -> dict[str, Any]:
    summary, deals = report.summary, report.summary["deals"]
    listed = f" ({deals['list_sha256'][:8]})" if deals["list_sha256"] else ""
    return {
        **_game_conditions(summary["id"], summary["keywords"]),
        "step limits": summary["max_episode_steps"],
        "deals": f"{deals['count']} from {deals['first']} to {deals['last']}{listed}",
    }


def training_conditions(settings: dict[str, Any]) -> dict[str, Any]:
    conditions = _game_conditions(settings["game"], settings["env"])
    return conditions | {"validation deals": settings["validation_deals"]}


def _game_conditions(game: str, keywords: dict[str, Any]) -> dict[str, Any]:
    settings = Settings.of(game, keywords)
    return {
        **{f"rules ({name})": value for name, value in asdict(settings.variant).items()},
        "head starts": settings.head_start,
        "effects of an illegal action": settings.on_illegal,
    }
