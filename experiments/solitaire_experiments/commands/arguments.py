"""The arguments that several subcommands share."""

import argparse
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from solitaire_agents import load_agent
from solitaire_agents.loading import BASELINES, imported
from solitaire_agents.runs import validated_by_argmax

from solitaire_env import Agent, Position, checks, files
from solitaire_env.checks import printable
from solitaire_env.envs.settings import KEYWORDS, Settings
from solitaire_env.evaluation.context import BATCH_SIZE
from solitaire_env.game.deals import SET_NAMES
from solitaire_env.solver.deal_verdicts import GAME_KEYWORDS
from solitaire_env.solver.solutions import DEFAULT_MAX_STATES

PLAY_KEYWORDS = (*(k for k in KEYWORDS if k not in ("deals", "render_mode")), "max_episode_steps")
AGENTS = f"{', '.join(BASELINES)}, a run's folder, a weights file, an SB3 .zip, or module:name"
DEALS = f'{", ".join(SET_NAMES)}, or such as 1-1000 or "1-100, 617"'
_WORDS = {"true": True, "false": False, "none": None}


def add_game(
    parser: argparse.ArgumentParser,
    text: str = "such as EightOff-v0",
    example: str = "cells=3",
    **more: Any,
) -> None:
    parser.add_argument("game", metavar="GAME", help=text, **more)
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=f"an environment keyword, such as {example}; may be repeated",
    )


def keywords(options: argparse.Namespace, allowed: Collection[str]) -> dict[str, Any]:
    found = {}
    for item in options.set:
        name, equals, text = (part.strip() for part in item.partition("="))
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, such as cells=3, not {item!r}")
        found[name] = text.split(",") if name == "mask_keys" and "," in text else _value(text)
    checks.known_names("keyword", found, allowed)
    return found


def _value(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.lower(), text)


def add_start(group: Any) -> None:
    group.add_argument("--deal", type=int, metavar="N", help="a deal number")
    group.add_argument("--board", type=Path, metavar="FILE", help="a board as text")


def start_position(options: argparse.Namespace) -> Position:
    settings = Settings.of(options.game, keywords(options, GAME_KEYWORDS))
    if options.board is None:
        return Position.deal(settings.variant, options.deal, head_start=settings.head_start)
    if settings.head_start:
        raise ValueError("head_start is for a deal; a board shows which cards are home")
    text = files.read_text(options.board)
    try:
        return Position.parse(settings.variant, text)
    except ValueError as error:
        raise ValueError(f"{options.board}: {error}") from None


def add_agent(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", required=True, help=AGENTS)
    add_agent_options(parser)
    parser.add_argument("--deterministic", action="store_true", help="take an SB3 model's argmax")


def add_agent_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--budget", type=int, metavar="N", help="of --agent search: its expansions a deal"
    )
    parser.add_argument("--seed", type=int, default=0, help="of a stochastic agent (default: 0)")


def chosen_agent(options: argparse.Namespace) -> Agent:
    """Load the agent of `add_agent`, and say so if a run will not play as it was validated."""
    agent = load_agent(options.agent, budget=options.budget)
    validated = validated_by_argmax(agent)
    takes_argmax = options.deterministic or agent.samples is False
    if validated is not None and validated != takes_argmax:
        how = "by its argmax, but samples" if validated else "by sampling, but takes the argmax"
        print(
            f"note: {printable(agent.name)} was validated {how} here; "
            f"{'add' if validated else 'drop'} --deterministic to play as it did",
            file=sys.stderr,
        )
    return agent


def add_play(parser: argparse.ArgumentParser, statistics: str = "store") -> None:
    parser.add_argument(
        "--batch-size",
        type=int,
        default=BATCH_SIZE,
        metavar="N",
        help=f"the games played side by side, and saved together (default: {BATCH_SIZE})",
    )
    parser.add_argument(
        "--wrapper",
        action="append",
        metavar="MODULE:NAME",
        help="an observation wrapper that the agent was trained with, or none; may be repeated",
    )
    parser.add_argument(
        "--vec-normalize",
        action=statistics,
        type=Path,
        metavar="FILE",
        help="the statistics that an agent's VecNormalize saved",
    )


def play_options(options: argparse.Namespace) -> dict[str, Any]:
    names = options.wrapper
    return {
        "batch_size": options.batch_size,
        "wrappers": names and [imported("wrapper", name) for name in names if name != "none"],
        "vec_normalize": options.vec_normalize,
    }


def add_state_limit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-states",
        type=int,
        default=DEFAULT_MAX_STATES,
        metavar="N",
        help=f"the positions that one search may store (default: {DEFAULT_MAX_STATES:,})",
    )


def add_job(
    parser: argparse.ArgumentParser,
    out: str = "a new folder for the results",
    jobs: int | None = None,
) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help=out)
    parser.add_argument("--resume", action="store_true", help="go on with a job that was stopped")
    where = parser.add_mutually_exclusive_group()
    processes = f"processes (default: {jobs or 'all cores'})"
    where.add_argument("--jobs", type=int, default=jobs, metavar="N", help=processes)
    where.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster")


def job_options(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("out", "resume", "jobs", "ray")}


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")


def check_new_file(path: Path, force: bool, suffixes: Collection[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path} must end in {' or '.join(suffixes)}")
    if path.exists() and not force:
        raise FileExistsError(f"{path} exists; choose another name, or add --force")
    path.parent.mkdir(parents=True, exist_ok=True)
