"""The `solitaire` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from solitaire_env import __version__
from solitaire_experiments.commands import compare, dataset, evaluate, play, replay, solve, train
from solitaire_experiments.tables import printable

COMMANDS = (train, evaluate, compare, solve, replay, play, dataset)
BAD_INPUT, INTERRUPTED = 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: {_one_line(message)} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    # Abbreviated flags would stop working whenever a new flag began the same way.
    parser = _Parser(
        prog="solitaire", description="Eight Off, HalfCell and relatives", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"solitaire-env {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command in COMMANDS:
        name = command.__name__.rpartition(".")[2]
        own = subparsers.add_parser(
            name, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        command.add_arguments(own)
        own.set_defaults(run=command.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")  # a terminal without suit symbols
    try:
        status = options.run(options)
        sys.stdout.flush()
        return int(status)
    except KeyboardInterrupt:
        can_resume = hasattr(options, "resume") and options.out
        print("\nstopped" + "; add --resume to go on" * bool(can_resume), file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if os.environ.get("SOLITAIRE_TRACEBACK"):
            raise
        print(f"solitaire {options.command}: {_one_line(_cause(error))}", file=sys.stderr)
        return BAD_INPUT


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ValueError | OSError | ModuleNotFoundError):
        return str(error)
    return f"{type(error).__name__}: {error} (SOLITAIRE_TRACEBACK=1 shows where)"


def _one_line(message: str) -> str:
    return printable(" ".join(message.split()))
