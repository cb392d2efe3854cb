"""Play each deal once with an agent, and report its win rate."""

import argparse

from solitaire_env import Variant, evaluate
from solitaire_experiments.commands import arguments
from solitaire_experiments.deal_text import parse_deals


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser)
    arguments.add_agent(parser)
    parser.add_argument("--deals", default="test", help=f"{arguments.DEALS} (default: test)")
    parser.add_argument("--oracle", action="store_true", help="ask the solver why games were lost")
    arguments.add_state_limit(parser)
    arguments.add_play(parser)
    arguments.add_job(parser)


def run(options: argparse.Namespace) -> int:
    Variant.of(options.game)  # Loading an agent can be slow, so these mistakes show first.
    deals = parse_deals(options.deals)
    keywords = arguments.keywords(options, arguments.PLAY_KEYWORDS)
    report = evaluate(
        arguments.chosen_agent(options),
        options.game,
        deals,
        options.seed,
        deterministic=options.deterministic,
        oracle=options.oracle,
        max_states=options.max_states,
        **arguments.play_options(options),
        **arguments.job_options(options),
        **keywords,
    )
    print(report)
    return 0
