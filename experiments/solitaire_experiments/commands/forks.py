"""Ask an agent which of two moves keeps the win, and show its score beside the reference rows."""

import argparse
import math
from dataclasses import asdict
from pathlib import Path

from solitaire_env import Forks, Variant, files
from solitaire_env.evaluation.report import format_play, format_rate
from solitaire_env.game.deals import benchmark_game
from solitaire_env.game.variants import RULE_KEYWORDS
from solitaire_env.jobs.folders import Record
from solitaire_experiments.commands import arguments
from solitaire_experiments.deal_text import parse_deals
from solitaire_experiments.tables import format_table

REFERENCE_FILE = Path(__file__).parents[1] / "scorecard" / "forks.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser)
    arguments.add_agent(parser)
    parser.add_argument(
        "--deals", default="hard-validation", help=f"{arguments.DEALS} (default: hard-validation)"
    )
    arguments.add_play(parser)


def run(options: argparse.Namespace) -> int:
    keywords = arguments.keywords(options, arguments.PLAY_KEYWORDS)
    deals = parse_deals(options.deals)
    variant = Variant.of(options.game, **{k: v for k, v in keywords.items() if k in RULE_KEYWORDS})
    agent, play = arguments.chosen_agent(options), arguments.play_options(options)
    forks = Forks(variant, deals)
    score = forks.score_policy(
        agent, options.seed, deterministic=options.deterministic, **play, **keywords
    )
    own = {"method": agent.name, "play": format_play(score.sampled), "rests_on": "this run"}
    shipped = files.read_shipped(REFERENCE_FILE)["results"].get(benchmark_game(variant), {})
    reference = shipped.get(options.deals, [])
    print(f"{(~forks.far).sum():,} near and {forks.far.sum():,} far forks, with 95% intervals\n")
    print(format_table([_table_row(row) for row in [own | asdict(score), *reference]]))
    return 0


def _table_row(result: Record) -> dict[str, str]:
    rates = {
        kind: "-" if math.isnan(rate) else format_rate(rate, result["intervals"][kind], brief=True)
        for kind, rate in result["rates"].items()
    }
    names = {"agent": result["method"], "play": result["play"]}
    return names | rates | {"rests on": result["rests_on"]}
