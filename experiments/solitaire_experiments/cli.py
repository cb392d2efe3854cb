"""The `solitaire` command."""

import argparse
import errno
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from solitaire_env import __version__
from solitaire_env.checks import printable
from solitaire_experiments.commands import (
    benchmark,
    compare,
    dataset,
    evaluate,
    forks,
    play,
    replay,
    solve,
    train,
    verify,
)

COMMANDS = (train, evaluate, benchmark, verify, forks, compare, solve, replay, play, dataset)
BAD_INPUT, INTERRUPTED = 2, 130
_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # The second is what Windows gives.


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
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:  # how Slurm and Kubernetes end a job
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not os.environ.get("SOLITAIRE_TRACEBACK"):
        warnings.formatwarning = _short_warning
    try:
        status = options.run(options)
        sys.stdout.flush()
        return int(status)
    except KeyboardInterrupt:
        can_resume = options.command == "dataset" or (hasattr(options, "resume") and options.out)
        print("\nstopped" + "; add --resume to go on" * bool(can_resume), file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if isinstance(error, OSError) and not error.filename and _output_fails():
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if error.errno in _CLOSED_PIPE:  # as after `| head`
                return 1
            error.filename = "standard output"
        if os.environ.get("SOLITAIRE_TRACEBACK"):
            raise
        print(f"solitaire {options.command}: {_one_line(_cause(error))}", file=sys.stderr)
        return BAD_INPUT


def _short_warning(message: Warning | str, *_: Any, **__: Any) -> str:
    """A line of our source tells the command's user nothing."""
    return f"warning: {_one_line(str(message))}\n"


def _output_fails() -> bool:
    """Whether the fault is in our output, and not in, say, a policy's line to its server."""
    try:
        print(flush=True)
    except OSError:
        return True
    return False


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}"
    text = str(error).strip()
    is_refusal = isinstance(error, ValueError | OSError | ModuleNotFoundError)
    if is_refusal and text and not isinstance(error, BrokenPipeError):
        return text
    named = f"{type(error).__name__}: {text}" if text else type(error).__name__
    return f"{named} (SOLITAIRE_TRACEBACK=1 shows where)"


def _one_line(message: str) -> str:
    return printable(" ".join(message.split()))
