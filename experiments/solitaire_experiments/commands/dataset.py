"""Record an agent's play as a Minari dataset, with masks."""

import argparse
import re
from pathlib import Path

from solitaire_env import checks
from solitaire_env.checks import printable
from solitaire_env.game.variants import game_id
from solitaire_env.solver.solutions import checked_limits
from solitaire_experiments.commands import arguments
from solitaire_experiments.deal_text import parse_deals


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser)
    arguments.add_agent(parser)
    parser.add_argument("--deals", required=True, help=arguments.DEALS)
    parser.add_argument("--id", help="the dataset's id (default: solitaire/GAME/AGENT-v0)")
    parser.add_argument(
        "--oracle", action="store_true", help="also store which positions and actions can be won"
    )
    arguments.add_state_limit(parser)
    # One process by default, since not every policy can go to another.
    arguments.add_job(parser, out="the folder of datasets (default: Minari's own)", jobs=1)


def run(options: argparse.Namespace) -> int:
    datasets = checks.import_extra("solitaire_experiments.minari_dataset", "dataset")
    game, deals = game_id(options.game), parse_deals(options.deals)
    keywords = arguments.keywords(options, arguments.PLAY_KEYWORDS)
    agent = arguments.chosen_agent(options)
    name = re.sub(r"[^a-z0-9]+", "-", Path(agent.name).name.lower()).strip("-") or "agent"
    dataset_id = options.id or f"solitaire/{game.removesuffix('-v0').lower()}/{name}-v0"
    oracle_states = checked_limits(options.max_states)[0] if options.oracle else None
    recording = datasets.Recording.of(
        agent, game, options.seed, options.deterministic, keywords, oracle_states
    )
    folder, totals = datasets.write_dataset(
        dataset_id, agent, recording, deals, **arguments.job_options(options)
    )
    episodes, steps = totals["deals"], totals["steps"]
    print(printable(f"Wrote {episodes:,} episodes and {steps:,} steps to {folder}."))
    where = f", with MINARI_DATASETS_PATH={options.out}" if options.out else ""
    print(printable(f"Open it with minari.load_dataset({dataset_id!r}){where}."))
    return 0
