"""Scores the reference rows of `solitaire forks`, and prints the manual's table.

    python experiments/examples/masked_ppo.py EightOff-v0 --out runs/ppo/EightOff-v0
    python experiments/examples/masked_ppo.py HalfCell-v0 --out runs/ppo/HalfCell-v0
    python experiments/benchmarks/fork_results.py --ppo runs/ppo

It replaces the rows that it scores and keeps the others, so new weights need only
`--methods pretrained`.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from solitaire_agents import load_agent, load_pretrained
from solitaire_experiments.commands.forks import REFERENCE_FILE
from solitaire_experiments.tables import markdown_table

import solitaire_env
from solitaire_env import Agent, Forks, Position, deal_numbers, files, observe
from solitaire_env.aliases import Array
from solitaire_env.dead_ends.fork_search import positions_within_reach
from solitaire_env.dead_ends.forks import FROZEN_SETS
from solitaire_env.evaluation.report import format_play
from solitaire_env.game.deals import BENCHMARK_GAMES

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import masked_ppo

FORMAT_VERSION = 1
METHODS = ("random", "greedy", "counts", "probe", "masked_ppo", "pretrained")
BY_VALUES = "by values"
FIELD = solitaire_env.observation_layout("EightOff", "cards")

Value: TypeAlias = Callable[[Array], Any]  # of "board" observations
Entry: TypeAlias = tuple[str, Agent | Value, str]  # its name, itself, and what it rests on


def low_cards(game: str, boards: Array) -> Array:
    cards = observe(boards, "cards", game=game)[0]
    return np.asarray(-(cards[..., FIELD["covering"]] * cards[..., FIELD["inverse_gap"]]).sum(1))


def cell_ranks(game: str, boards: Array) -> Array:
    cards = observe(boards, "cards", game=game)[0]
    return np.asarray(-(cards[..., FIELD["in_cell"]] * cards[..., FIELD["rank"]]).sum(1))


def two_moves(game: str, boards: Array) -> Array:
    children = solitaire_env.expand(game, boards)
    parents = children.parents[solitaire_env.expand(game, children.boards).parents]
    return np.bincount(parents, minlength=len(boards))


def reach(game: str, boards: Array) -> Array:
    return np.array(
        [positions_within_reach(Position.from_observation(game, b), 100) for b in boards]
    )


COUNTS = {
    "low cards": (low_cards, "fewer cards on those that go home soon"),
    "cell ranks": (cell_ranks, "lower cards in the cells"),
    "two moves": (two_moves, "more ways to make two moves"),
    "reach": (reach, "more positions within reach, up to 100"),
}


def probe(game: str, deals: int) -> Value:
    """Least squares, fitted to far forks of `hard-train`."""

    def inputs(boards: Array) -> Array:
        sums = observe(boards, "cards", game=game)[0].sum(axis=1, dtype=np.float64)
        return np.column_stack(
            [sums, *(f(game, boards) for f in (low_cards, cell_ranks, two_moves))]
        )

    forks = Forks(game, deal_numbers("hard-train", game)[:deals])
    first, second = (
        inputs(solitaire_env.step_boards(game, forks.boards, actions)[0])
        for actions in forks.actions.T
    )
    weights, *_ = np.linalg.lstsq(
        (first - second)[forks.far], 2 * forks.losing[forks.far] - 1, 1e-6
    )
    return lambda boards: inputs(boards) @ weights


def entries(method: str, game: str, options: argparse.Namespace) -> Iterator[Entry]:
    if method == "random":
        yield method, load_agent(method), "nothing"
    elif method == "greedy":
        yield method, load_agent(method), "seven tuned weights"
    elif method == "counts":
        yield from ((name, partial(count, game), text) for name, (count, text) in COUNTS.items())
    elif method == "probe":
        deals = options.probe_deals
        text = f"summed card fields and each count but reach, fitted on {deals:,} deals"
        yield "linear probe", probe(game, deals), text
    elif method == "masked_ppo":
        run, network = options.ppo / f"{game}-v0", masked_ppo.Network()
        network.load_state_dict(torch.load(run / "network.pt", weights_only=True))
        steps = int(files.read_text(run / "curve.csv").split()[-1].split(",")[0])
        view = partial(observe, observation="cards", actions="cards", game=game)
        text = f"{steps:,} steps of the example, one seed"
        yield method, masked_ppo.agent(network), text
        yield method, lambda boards: network.on_arrays(*view(boards))[1], text
    else:
        shipped = load_pretrained(game).network
        yield method, load_agent(method), "the shipped weights"
        value = torch.no_grad()(lambda boards: shipped(*observe(boards, "board", game=game))[1])
        yield method, value, "the shipped weights"


def scored(forks: Forks, name: str, scorer: Agent | Value, rests_on: str) -> dict[str, Any]:
    if isinstance(scorer, Agent):
        score = forks.score_policy(scorer)
        play = format_play(score.sampled)
    else:
        score, play = forks.score_values(scorer, "board"), BY_VALUES
    rates = {"rates": score.rates, "intervals": score.intervals}
    return {"method": name, "play": play, **rates, "rests_on": rests_on}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--ppo", type=Path, help="holds masked_ppo's run for each game, by its id")
    parser.add_argument("--probe-deals", type=int, default=600)
    parser.add_argument("--table", type=Path, default=REFERENCE_FILE, help="default: the shipped")
    options = parser.parse_args()
    if "masked_ppo" in options.methods and not options.ppo:
        parser.error("masked_ppo needs --ppo")

    is_begun = options.table.exists()
    results = files.read_json(options.table, FORMAT_VERSION)["results"] if is_begun else {}
    for game in BENCHMARK_GAMES:
        chosen = [entry for method in options.methods for entry in entries(method, game, options)]
        for deals in FROZEN_SETS:
            forks, sets = Forks(game, deals), results.setdefault(game, {})
            rows = [*sets.get(deals, []), *(scored(forks, *entry) for entry in chosen)]
            newest = {(row["method"], row["play"]): row for row in rows}
            sets[deals] = sorted(newest.values(), key=lambda row: row["rates"]["far"])
    files.write_json(options.table, {"format_version": FORMAT_VERSION, "results": results})

    table: dict[str, dict[str, str]] = {}
    for game in BENCHMARK_GAMES:
        for row in results[game]["hard-test"]:
            name = row["method"] + " (values)" * (row["play"] == BY_VALUES)
            cells = table.setdefault(name, {"agent": name})
            cells |= {f"{game} {kind}": f"{rate:.1%}" for kind, rate in row["rates"].items()}
    print(markdown_table(list(table.values())))


if __name__ == "__main__":
    main()
