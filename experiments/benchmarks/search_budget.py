"""The `search` agent's win rate on `hard-test`, against the positions that it may evaluate.

python experiments/benchmarks/search_budget.py --plot search.png
"""

import argparse
from pathlib import Path
from statistics import fmean

from matplotlib.ticker import PercentFormatter
from solitaire_agents import pretrained
from solitaire_agents.baselines.helps import WITH_HELPS
from solitaire_agents.baselines.search import search_policy
from solitaire_experiments.plots import figure
from solitaire_experiments.scorecard.scores import rate_cell
from solitaire_experiments.tables import Row, markdown_table

from solitaire_env import Report, deal_numbers, evaluate

GAMES = ("EightOff-v0", "HalfCell-v0")


def row(game: str, budget: str, report: Report, evaluated: float) -> Row:
    return {
        "game": game,
        "budget": budget,
        "win rate": rate_cell(report.win_rate, *report.interval),
        "evaluated a deal": f"{evaluated:.0f}",
    }


def plot(path: Path, searches: dict[str, dict[int, Report]], policies: dict[str, Report]) -> None:
    with figure(path, 7, 4) as drawn:
        axes = drawn.subplots()
        for game, reports in searches.items():
            budgets, rates = list(reports), [report.win_rate for report in reports.values()]
            [line] = axes.plot(budgets, rates, "o-", markersize=4, label=f"{game}, search")
            lows, highs = zip(*(report.interval for report in reports.values()), strict=True)
            colour, alone = line.get_color(), policies[game].win_rate
            axes.fill_between(budgets, lows, highs, color=colour, alpha=0.2, lw=0)
            axes.axhline(alone, color=colour, ls="--", lw=1, label=f"{game}, pretrained")
        axes.set(xscale="log", ylim=(-0.02, 1.02), ylabel="hard-test win rate")
        axes.set_xlabel("budget: positions that may be evaluated in a deal")
        axes.set_xticks(budgets, [f"{budget:,}" for budget in budgets])
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
        axes.legend(frameon=False, loc="lower right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budgets", type=int, nargs="+", default=[1, 30, 100, 300, 1_000])
    parser.add_argument("--deals", type=int, help="only the first so many")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    if options.plot and options.plot.exists():
        parser.error(f"{options.plot} exists already")
    searches: dict[str, dict[int, Report]] = {game: {} for game in GAMES}
    policies, rows = {}, []
    for game in GAMES:
        deals = deal_numbers("hard-test", game)[: options.deals]
        for budget in options.budgets:
            policy = search_policy(game, budget)
            report = searches[game][budget] = evaluate(policy, game, deals, **WITH_HELPS)
            rows.append(row(game, f"{budget:,}", report, fmean(policy.evaluated)))
        report = policies[game] = evaluate(pretrained, game, deals)
        rows.append(row(game, "`pretrained`", report, report.totals["mean_steps"]))
    print(markdown_table(rows))
    if options.plot:
        plot(options.plot, searches, policies)


if __name__ == "__main__":
    main()
