"""Show games as a web page, or one as text or a GIF, which exits with 0 only if it wins."""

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
from solitaire_experiments.scorecard.scores import seed_folder

Games = list[tuple[Position, Record]]
_CAUSES = {
    "move": "Move {losing_move} lost the game.",
    "unwinnable": "The game could not be won from the start.",
    "still_winnable": "The game can still be won.",
    "unknown": "The solver cannot tell which move lost the game; raise --max-states.",
}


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
    path, out = Path(options.game), options.out
    is_id = options.game.removesuffix("-v0") in GAMES
    is_page = out and out.suffix.lower() == ".html"
    is_one = options.deal is not None or options.board is not None
    is_folder = not is_id and (path.is_dir() or path.parent.name or not is_one)
    if out:
        arguments.check_new_file(out, options.force, [".gif", ".html"])
    if not (is_one or (is_folder and is_page)):
        raise ValueError("choose a game with --deal or --board, or give a folder and --out X.html")
    summary, games = _recorded(options) if is_folder else _given(options)
    replays = (Replay(*game, options.max_states, options.all_moves) for game in games)
    if is_page:
        shown = tqdm(replays, total=len(games), unit="game", disable=None, leave=False)
        files.write_atomically(out, write_page(summary, shown, options.max_states))
        print(checks.printable(f"Wrote {out}."))
        return 0
    (replay,) = replays
    if out:
        gif = checks.import_extra("solitaire_experiments.replays.gif", "render")
        files.write_atomically(out, gif.animate(replay))
        print(checks.printable(f"Wrote {out}."))
    else:
        _print_moves(replay, options.boards)
    moves = f"{len(replay.actions)} moves."
    if replay.is_won:
        print(f"Won in {moves}")
        return 0
    cause = _CAUSES[replay.record["cause"]].format(**replay.record)
    print(f"Not won: {replay.positions[-1].cards_home} cards home after {moves} {cause}")
    return 1


def _given(options: argparse.Namespace) -> tuple[Record, Games]:
    start = arguments.start_position(options)
    if options.moves is None:
        agent, actions = "solver", list(solve(start, options.max_states, shorten=32).actions)
    else:
        text = files.read_text(options.moves)
        try:
            reading = read_solution(start, text, options.dialect)
        except ValueError as error:
            raise ValueError(f"{options.moves}: {error}") from None
        if reading.left_over:
            print(reading.note)
        agent, actions = options.moves.name, list(reading.actions)
    summary = {"id": options.game, "keywords": rules_of(start.variant), "agent": agent}
    return summary, [(start, {"deal": options.deal, "actions": actions})]


def _recorded(options: argparse.Namespace) -> tuple[Record, Games]:
    if options.board or options.moves or options.set:
        raise ValueError("a results folder gives the rules and the moves; add only --deal")
    folder = Path(options.game)
    if part := min(seed_folder(folder, 1).glob("hard-*"), default=None):
        raise ValueError(f"{folder} is a scorecard; give a results folder in it, such as {part}")
    summary = folders.read_summary(folder)
    variant, deals = recorded_variant(summary["id"], summary["keywords"]), summary["deals"]
    stored = enumerate(folders.StoredRecords(folder, deals["count"], dict), 1)
    records = (record | {"number": record["deal"] or place} for place, record in stored)
    if options.deal is None:
        most = checks.whole_number("--max-games", options.max_games, 1, 10_000)
        # Lost games come first. A record of `solve` has no "won", and moves only if they win.
        chosen = heapq.nsmallest(most, records, lambda each: each.get("won", bool(each["actions"])))
    elif found := next((each for each in records if each["number"] == options.deal), None):
        chosen = [found]
    else:
        held = f"its {deals['count']:,} deals go from {deals['first']} to {deals['last']}"
        if not deals["first"]:
            held = f"for positions, give a place in their list, from 1 to {deals['count']}"
        raise ValueError(f"{folder} has no deal {options.deal}; {held}")
    head_start = summary["keywords"]["head_start"]
    return summary, [(folders.start_of(each, variant, head_start), each) for each in chosen]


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
