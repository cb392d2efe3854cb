"""Show a game as text or a GIF, or a folder's games as a web page. A lost game exits with 1."""

import argparse
import heapq
from pathlib import Path

from tqdm import tqdm

from solitaire_env import Position, checks, files, solve
from solitaire_env.game.text.move_text import write_pair
from solitaire_env.game.text.solution_text import DIALECTS, read_solution
from solitaire_env.game.variants import GAMES, recorded_variant, rules_of
from solitaire_env.jobs import folders
from solitaire_env.jobs.folders import Record
from solitaire_env.rendering.text import draw_text
from solitaire_experiments.commands import arguments
from solitaire_experiments.replays.game import Replay
from solitaire_experiments.replays.page import write_page

Games = list[tuple[Position, Record]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser, "such as EightOff-v0, or a folder that evaluate or solve wrote")
    arguments.add_start(parser.add_mutually_exclusive_group())
    parser.add_argument("--moves", type=Path, metavar="FILE", help="default: the solver's solution")
    parser.add_argument("--dialect", choices=DIALECTS, help="of --moves (default: detected)")
    parser.add_argument("--boards", action="store_true", help="print the board after every move")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write a .gif, or an .html page")
    parser.add_argument("--all-moves", action="store_true", help="do not fold those after a loss")
    most = "of a page, lost ones first (default: %(default)s)"
    parser.add_argument("--max-games", type=int, default=100, metavar="N", help=most)
    arguments.add_force(parser)
    arguments.add_state_limit(parser)


def run(options: argparse.Namespace) -> int:
    path, out, max_states = Path(options.game), options.out, options.max_states
    is_folder = options.game.removesuffix("-v0") not in GAMES and (
        path.is_dir() or path.parent.name
    )
    is_page, is_one = out and out.suffix.lower() == ".html", options.deal is not None
    if not (is_one or options.board or (is_folder and is_page)):
        raise ValueError("choose a game with --deal or --board, or give a folder and --out X.html")
    if out:
        arguments.check_new_file(out, options.force, [".gif", ".html"])
    summary, games = _recorded(options) if is_folder else _given(options)
    replays = (Replay(*game, max_states, options.all_moves) for game in games)
    if is_folder and not is_one:
        shown = tqdm(replays, total=len(games), unit="game", disable=None, leave=False)
        files.write_atomically(out, write_page(summary, shown, max_states))
        count = f"{len(games):,} of {summary['deals']['count']:,}"
        print(checks.printable(f"Wrote {out}, with {count} games."))
        return 0
    (replay,) = replays
    if is_page:
        files.write_atomically(out, write_page(summary, [replay], max_states))
    elif out:
        gif = checks.import_extra("solitaire_experiments.replays.gif", "render")
        files.write_atomically(out, gif.animate(replay))
    else:
        _print_moves(replay, options.boards)
    print(checks.printable(f"Wrote {out}.") + "\n" if out else "", replay.outcome, sep="")
    return 0 if replay.is_won else 1


def _given(options: argparse.Namespace) -> tuple[Record, Games]:
    start = arguments.start_position(options)
    summary = {"id": options.game, "keywords": rules_of(start.variant), "agent": "solver"}
    if options.moves is None:
        actions = solve(start, options.max_states, shorten=32).actions
        return summary, [(start, {"deal": options.deal, "actions": actions})]
    text = files.read_text(options.moves)
    try:
        reading = read_solution(start, text, options.dialect)
    except ValueError as error:
        raise ValueError(f"{options.moves}: {error}") from None
    if reading.left_over:
        print(reading.note)
    record = {"deal": options.deal, "actions": reading.actions}
    return summary | {"agent": options.moves.name}, [(start, record)]


def _recorded(options: argparse.Namespace) -> tuple[Record, Games]:
    if options.board or options.moves or options.set:
        raise ValueError("a results folder gives the rules and the moves; add only --deal")
    folder = Path(options.game)
    summary = folders.read_summary(folder)
    variant, deals = recorded_variant(summary["id"], summary["keywords"]), summary["deals"]
    stored = enumerate(folders.StoredRecords(folder, deals["count"], dict), 1)
    records = (record | {"number": record["deal"] or place} for place, record in stored)
    if options.deal is None:
        most = checks.whole_number("--max-games", options.max_games, 1, 10_000)
        chosen = heapq.nsmallest(most, records, key=_is_won)
    elif found := next((each for each in records if each["number"] == options.deal), None):
        chosen = [found]
    elif deals["first"]:
        raise ValueError(
            f"{folder} has no deal {options.deal}; "
            f"its {deals['count']:,} deals go from {deals['first']} to {deals['last']}"
        )
    else:
        raise ValueError(
            f"the games in {folder} began at positions, so --deal is a place in their list, "
            f"from 1 to {deals['count']}"
        )
    head_start = summary["keywords"]["head_start"]
    return summary, [(folders.start_of(each, variant, head_start), each) for each in chosen]


def _is_won(record: Record) -> bool:
    """`solve` records only a verdict."""
    return bool(record["won"] if "won" in record else record["verdict"] == "winnable")


def _print_moves(replay: Replay, with_boards: bool) -> None:
    positions, actions = replay.positions, replay.actions
    print(draw_text(positions[0]))
    for number, (before, action) in enumerate(zip(positions, actions, strict=False), 1):
        mark = "  <- this move lost the game" if number == replay.losing_move else ""
        print(
            f"{number:>4}  {write_pair(before.variant, action):<4}{before.describe(action)}{mark}"
        )
        if with_boards or number == len(actions):
            print("\n" + draw_text(positions[number]))
