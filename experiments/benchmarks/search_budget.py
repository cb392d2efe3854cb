"""The `search` agent's win rate on `hard-test`, against the positions that it may expand.

    solitaire evaluate HalfCell-v0 --agent search --deals hard-test --out runs/search
    python experiments/benchmarks/search_budget.py runs/search

Give a results folder for each game. A smaller budget only stops the same search sooner, and the
network then plays alone, so one run and the network's reference row give the whole curve.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.ticker import PercentFormatter
from solitaire_experiments.plots import figure
from solitaire_experiments.scorecard import reference, scores

from solitaire_env import Report, deal_numbers
from solitaire_env.aliases import Array
from solitaire_env.evaluation.report import format_game
from solitaire_env.game.variants import recorded_variant

BUDGETS = np.arange(10, 1001)


def won_by_the_network(report: Report) -> Array:
    rules = recorded_variant(report.summary["id"], report.summary["keywords"])
    row = reference.reference_results(rules)["pretrained"]
    [wins] = scores.wins_in(row, row["seeds"], "hard-test")
    by_deal = dict(zip(deal_numbers("hard-test", rules), wins, strict=True))
    return np.array([by_deal[episode.deal] for episode in report.episodes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--plot", type=Path, default=Path("search.png"))
    options = parser.parse_args()
    if options.plot.exists():
        parser.error(f"{options.plot} exists already")
    with figure(options.plot, 7, 4) as drawn:
        axes = drawn.subplots()
        for folder in options.results:
            report = Report.load(folder)
            alone = won_by_the_network(report)
            needed = np.array([each.expanded if each.won else np.inf for each in report.episodes])
            rates = (alone | (needed <= BUDGETS[:, None])).mean(axis=1)
            [line] = axes.plot(BUDGETS, rates, label=format_game(report.summary))
            axes.axhline(alone.mean(), color=line.get_color(), ls="--", lw=1)
        axes.plot([], [], "--", color="0.4", lw=1, label="the network alone")
        axes.set(xscale="log", xlabel="expansions", ylabel="hard-test win rate")
        axes.set_xticks([10, 30, 100, 300, 1000], ["10", "30", "100", "300", "1,000"])
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid(alpha=0.3)
        axes.legend(frameon=False, loc="upper left")


if __name__ == "__main__":
    main()
