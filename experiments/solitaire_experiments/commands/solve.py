"""Decide whether a deal, a board or a range of deals can be won, or find the shortest win."""

import argparse
import sys
from collections.abc import Iterable
from itertools import islice

from solitaire_env import Solution, format_moves, solve
from solitaire_env.solver.deal_verdicts import GAME_KEYWORDS, solve_deals
from solitaire_experiments.commands import arguments
from solitaire_experiments.deal_text import parse_deals

_MOST_NAMED = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser)
    what = parser.add_mutually_exclusive_group(required=True)
    arguments.add_start(what)
    what.add_argument("--deals", help=arguments.DEALS)
    arguments.add_state_limit(parser)
    parser.add_argument(
        "--shorten",
        type=int,
        default=0,
        metavar="WIDTH",
        help="look for shorter solutions with a beam this wide, such as 100",
    )
    parser.add_argument(
        "--optimal",
        action="store_true",
        help="find a shortest win and prove it so, which can take seconds a deal",
    )
    arguments.add_job(parser)


def run(options: argparse.Namespace) -> int:
    is_one = options.deals is None or options.deals.isdigit()
    if is_one and (options.ray is not None or options.jobs not in (None, 1)):
        flag = "--jobs" if options.ray is None else "--ray"
        print(f"note: one position is solved on one core; {flag} shares out many", file=sys.stderr)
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
    solution = solve(position, options.max_states, shorten=options.shorten, optimal=options.optimal)
    print(f"# {solution.verdict}: {_details(solution, options.optimal)}")
    print(format_moves(position, solution.actions), end="")


def _details(solution: Solution, optimal: bool) -> str:
    if solution.verdict == "lost":
        return f"none of the {solution.states:,} positions within reach wins"
    stopped = f"stopped at {solution.states:,} positions; raise --max-states"
    if solution.verdict == "unknown":
        return stopped
    moves = f"{len(solution.actions)} moves"
    if not optimal:
        return moves
    if solution.lower_bound == len(solution.actions):
        return f"{moves}, proven shortest"
    return f"{moves}, and no win has fewer than {solution.lower_bound}; {stopped}"


def _solve_many(options: argparse.Namespace) -> None:
    summary, records = solve_deals(
        options.game,
        [options.deal] if options.deals is None else parse_deals(options.deals),
        options.max_states,
        shorten=options.shorten,
        optimal=options.optimal,
        **arguments.job_options(options),
        **arguments.keywords(options, GAME_KEYWORDS),
    )
    totals = summary["totals"]
    print(f"{'deals':<10}{totals['deals']:,}")
    length = f", in {totals['mean_actions']:.1f} moves on average" if totals["winnable"] else ""
    print(f"{'winnable':<10}{totals['winnable']:,}{length}")
    if options.optimal:
        print(f"{'shortest':<10}{totals['proven']:,} proven")
        unproven = (r["deal"] for r in records if r["lower_bound"] < len(r["actions"]))
        _name_deals("unproven", totals["winnable"] - totals["proven"], unproven)
    for verdict in ("lost", "unknown"):
        deals = (record["deal"] for record in records if record["verdict"] == verdict)
        _name_deals(verdict, totals[verdict], deals)


def _name_deals(label: str, count: int, deals: Iterable[int]) -> None:
    named = " ".join(map(str, islice(deals, min(count, _MOST_NAMED))))
    more = " ..." if count > _MOST_NAMED else ""
    print(f"{label:<10}{count:,}" + (f": {named}{more}" if named else ""))
