"""Score a method on the benchmark's fixed deals, beside the reference results."""

import argparse

from solitaire_agents import load_agent

from solitaire_experiments.commands import arguments
from solitaire_experiments.scorecard.protocol import benchmark
from solitaire_experiments.scorecard.tracks import BUDGETS, TRACKS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser, "EightOff-v0 or HalfCell-v0", example="no_repeat=true, or cells=1")
    parser.add_argument(
        "--agent",
        required=True,
        action="append",
        help=f"{arguments.AGENTS}; repeat it for each training seed",
    )
    arguments.add_agent_options(parser)
    parser.add_argument("--name", help="what scores.json and the tables call this entry")
    parser.add_argument(
        "--track",
        choices=TRACKS,
        help=f"the one that it enters; in search, a win may take {BUDGETS[-1]:,} expansions",
    )
    parser.add_argument(
        "--rests-on", metavar="TEXT", help="the training, and any imitation, look-ahead or search"
    )
    parser.add_argument(
        "--validation", action="store_true", help="a dry run, which spends no test deals"
    )
    parser.add_argument(
        "--deterministic",
        action=argparse.BooleanOptionalAction,
        help="take an SB3 model's argmax (default: if that is how the run was validated)",
    )
    arguments.add_play(parser, statistics="append")
    arguments.add_job(parser)


def run(options: argparse.Namespace) -> int:
    agents = options.agent
    if options.budget is not None:
        agents = [load_agent(source, budget=options.budget) for source in agents]
    card = benchmark(
        agents,
        options.game,
        options.seed,
        name=options.name,
        track=options.track,
        rests_on=options.rests_on,
        validation=options.validation,
        deterministic=options.deterministic,
        **arguments.play_options(options),
        **arguments.job_options(options),
        **arguments.keywords(options, arguments.PLAY_KEYWORDS),
    )
    print(card)
    return 0
