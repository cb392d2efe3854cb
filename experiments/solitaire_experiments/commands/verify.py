"""Replay the games of a scorecard or a results folder, and compute its figures again."""

import argparse
import sys
from pathlib import Path

from solitaire_env.checks import printable
from solitaire_env.jobs.folders import SUMMARY
from solitaire_experiments.scorecard.scores import SCORES_FILE, seed_folder
from solitaire_experiments.scorecard.verification import verify_results, verify_scorecard

_DAMAGE = (ArithmeticError, AttributeError, FileNotFoundError, LookupError, TypeError)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="FOLDER", help="of benchmark, evaluate or solve"
    )


def run(options: argparse.Namespace) -> int:
    folder = options.folder
    is_card = (folder / SCORES_FILE).is_file() or seed_folder(folder, 1).is_dir()
    if not is_card and not (folder / SUMMARY).is_file():
        raise ValueError(f"{folder} is no folder with a {SCORES_FILE} or a {SUMMARY}")
    try:
        games = (verify_scorecard if is_card else verify_results)(folder)
    except (ValueError, *_DAMAGE) as error:
        damage = f"{folder} is damaged: {type(error).__name__}: " * isinstance(error, _DAMAGE)
        print(printable(f"not verified: {damage}{error}"), file=sys.stderr)
        return 1
    print(printable(f"{folder}: all {games:,} games replay, and the figures follow from them"))
    print("Not checked: how the agent was trained, and what it computed.")
    return 0
