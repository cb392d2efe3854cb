"""Decide whether a deal, a board or a range of deals can be won."""

import argparse
from itertools import islice

from solitaire_env import format_moves, solve
from solitaire_env.solver.deal_verdicts import GAME_KEYWORDS, solve_deals
from solitaire_experiments.commands import arguments
from solitaire_experiments.deal_text import parse_deals

_MOST_NAMED = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser)
    what = parser.add_mutually_exclusive_group(required=True)
    arguments.add_start(what)
    what.add_argument("--deals", help="test, validation, or such as 1-1000,11982")
    arguments.add_state_limit(parser)
    parser.add_argument(
        "--shorten",
        type=int,
        default=0,
        metavar="WIDTH",
        help="look for shorter solutions with a beam this wide, such as 100",
    )
    arguments.add_job(parser)


def run(options: argparse.Namespace) -> int:
    if options.deals is None and options.out is None and not options.resume:
        _solve_one(options)
    elif options.board is not None:
        raise ValueError("--out is for deals; to keep a board's solution, redirect the output")
    else:
        _solve_many(options)
    return 0


def _solve_one(options: argparse.Namespace) -> None:
    """The verdict is a comment, so that the output is a moves file."""
    position = arguments.start_position(options)
    solution = solve(position, options.max_states, shorten=options.shorten)
    details = {
        "winnable": f"{len(solution.actions)} moves",
        "lost": f"none of the {solution.states:,} positions within reach wins",
        "unknown": f"stopped at {solution.states:,} positions; raise --max-states",
    }
    print(f"# {solution.verdict}: {details[solution.verdict]}")
    print(format_moves(position, solution.actions), end="")


def _solve_many(options: argparse.Namespace) -> None:
    summary, records = solve_deals(
        options.game,
        [options.deal] if options.deals is None else parse_deals(options.deals),
        options.max_states,
        shorten=options.shorten,
        **arguments.job_options(options),
        **arguments.keywords(options, GAME_KEYWORDS),
    )
    totals = summary["totals"]
    print(f"{'deals':<10}{totals['deals']:,}")
    length = f", in {totals['mean_actions']:.1f} moves on average" if totals["winnable"] else ""
    print(f"{'winnable':<10}{totals['winnable']:,}{length}")
    for verdict in ("lost", "unknown"):
        deals = (str(record["deal"]) for record in records if record["verdict"] == verdict)
        named = " ".join(islice(deals, min(totals[verdict], _MOST_NAMED)))
        more = " ..." if totals[verdict] > _MOST_NAMED else ""
        print(f"{verdict:<10}{totals[verdict]:,}" + (f": {named}{more}" if named else ""))
