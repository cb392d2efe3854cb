"""Fit what orders the solver's search, on `train` deals: its estimate, and its order of moves.

    python experiments/fitting/fit_solver.py --out weights.json

Each round solves fresh deals with the network so far. Beam searches give short solutions, which
teach how many moves are left and which move is best. Best-first searches give the positions that
were expanded in vain, which should rank below the winning path. Each round reports on
`validation`, and the round that stores the fewest positions there is kept.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from solitaire_env import DEALS, Position, Variant
from solitaire_env.aliases import Array
from solitaire_env.compiler.decorators import kernel
from solitaire_env.core.board import CARD_END
from solitaire_env.core.rules import MAX_MOVES, list_moves
from solitaire_env.solver.best_first import Search
from solitaire_env.solver.kernels import search
from solitaire_env.solver.kernels.estimate import (
    BREAKS,
    CARDS_LEFT,
    COUNTS,
    FULL_CELLS,
    HIDDEN,
    OVER_LOWER,
    TALLIES,
    TALLY,
    UNIT,
    count,
    update_tallies,
)
from solitaire_env.solver.kernels.move_order import (
    NAT,
    SURVEY,
    TRAIT_VALUES,
    TRAITS,
    take_survey,
    traits_of,
)
from solitaire_env.solver.kernels.search import NETWORK
from solitaire_env.solver.kernels.steps import card_of, step_of

# One network serves all games that share a building rule and an empty-column rule.
FAMILIES = {
    "alternate any": [Variant.of("HalfCell")] * 7 + [Variant.of("HalfCell", cells=2)],
    "suit kings": [Variant.of("EightOff")] * 3 + [Variant.of("SeahavenTowers")],
    "suit any": [Variant.of("BakersGame"), Variant.of("EightOff", empty_column="any")],
    "alternate kings": [Variant.of("ForeCell")],
}
STATE_LIMIT = 50_000
BEAM_WIDTH = 24
RIVALS = 10  # sibling positions that a position on a short solution is compared with
MISTAKES = 60  # vain expansions taken from one search
OPTIONS = 24  # moves that a move of a short solution is compared with, itself included
NO_OPTION = TRAITS * TRAIT_VALUES
COST_WEIGHT = 0.375  # of a move made, when two positions are compared


@kernel
def count_keys(
    boards: Array, tallies: Array, tallied: Array, above: Array, keys: Array, counts: Array
) -> None:
    board = boards[0]
    for row in range(len(keys)):
        search.restore(board, keys[row], above)
        update_tallies(board, tallies, tallied)
        count(board, board, 0, tallies, counts[row])


@kernel
def list_traits(
    boards: Array,
    tallies: Array,
    tallied: Array,
    above: Array,
    surveys: Array,
    moves: Array,
    keys: Array,
    nodes: Array,
    path: Array,
    options: Array,
) -> None:
    """For each node of `path`, the traits of the move to it, then those of its parent's others."""
    board = boards[0]
    for row in range(len(path)):
        node = nodes[path[row]]
        parent = nodes[node.parent]
        search.restore(board, keys[node.parent], above)
        update_tallies(board, tallies, tallied)
        take_survey(board, tallies, card_of(parent.step), card_of(parent.bared), surveys[0])
        others = 0
        for number in range(list_moves(board, moves, True)):
            is_other = step_of(board, moves[number]) != node.step
            others += is_other
            traits = traits_of(board, tallies, surveys[0], moves[number])
            for trait in range(TRAITS if others * is_other < OPTIONS else 0):
                options[row, others * is_other, trait] = trait * TRAIT_VALUES + traits[trait]


def scratch(done: Search) -> tuple[Array, Array, Array, Array]:
    tallies, tallied = np.zeros(TALLIES, TALLY), np.zeros(CARD_END, np.int8)
    return done.boards, tallies, tallied, np.empty(CARD_END, np.int8)


def options_along(done: Search, path: Array) -> Array:
    options = np.full((len(path), OPTIONS, TRAITS), NO_OPTION, np.int16)
    survey, moves = np.empty(1, SURVEY), np.empty(MAX_MOVES, np.int16)
    list_traits(*scratch(done), survey, moves, done.tables.keys, done.tables.nodes, path, options)
    return options


def measure(done: Search, nodes: Array) -> Array:
    """The counts of these nodes, with the moves made so far as a last column."""
    counts = np.empty((nodes.size, COUNTS), np.float32)
    count_keys(*scratch(done), done.tables.keys[nodes.ravel()], counts)
    costs = done.tables.nodes["cost"][nodes.ravel()]
    return np.column_stack([counts, costs]).astype(np.int16).reshape(*nodes.shape, COUNTS + 1)


def winning_path(done: Search) -> Array:
    """The nodes between the start and the win."""
    parents = done.tables.nodes["parent"]
    path = [parents[done.stored - 1]]
    while path[-1] > 0:
        path.append(parents[path[-1]])
    return np.array(path[-2::-1], np.int64)


def collect(
    position: Position, network: Array, rng: np.random.Generator, with_beam: bool
) -> dict[str, Array]:
    first = Search(position, STATE_LIMIT, network=network)
    if first.run() != search.FOUND or len(path := winning_path(first)) == 0:
        return {}
    parents = first.tables.nodes["parent"][1 : first.stored]
    expanded, moment = np.unique(parents, return_index=True)
    vain = np.flatnonzero(~np.isin(expanded, path) & (expanded > 0))
    vain = rng.permutation(vain)[:MISTAKES]
    later = np.searchsorted(moment[np.searchsorted(expanded, path)], moment[vain])
    waiting = path[np.minimum(later, len(path) - 1)]
    lessons = {"mistakes": measure(first, np.column_stack([waiting, expanded[vain]]))}

    beam = Search(position, STATE_LIMIT, BEAM_WIDTH, network)
    if with_beam and beam.run() == search.FOUND and len(path := winning_path(beam)):
        parents = beam.tables.nodes["parent"][: beam.stored]
        rivals = [np.flatnonzero(parents == parents[node]) for node in path]
        choices = np.column_stack([path, [np.resize(rng.permutation(r), RIVALS) for r in rivals]])
        lessons["choices"] = measure(beam, choices)
        lessons["options"] = options_along(beam, path)
        lessons["left"] = (
            beam.tables.nodes["cost"][beam.stored - 1] - beam.tables.nodes["cost"][path]
        )
    return lessons


def fit_estimate(lessons: dict[str, list[Array]], updates: int) -> Array:
    choices, left, mistakes = (
        torch.from_numpy(np.concatenate(lessons[name])) for name in ("choices", "left", "mistakes")
    )
    sample = choices[:, 0, :COUNTS].float()
    mean, spread = sample.mean(0), sample.std(0) + 0.1
    hidden, out = nn.Linear(COUNTS, HIDDEN), nn.Linear(HIDDEN, 1)
    optimiser = torch.optim.Adam([*hidden.parameters(), *out.parameters()])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=updates)

    def moves_left(rows: torch.Tensor) -> torch.Tensor:
        return torch.squeeze(4 * out(F.relu(hidden((rows[..., :COUNTS] - mean) / spread))), -1)

    for _ in range(updates):
        picked = torch.randint(len(choices), (192,))
        options = choices[picked].float()
        estimates = moves_left(options)
        pairs = mistakes[torch.randint(len(mistakes), (384,))].float()
        priorities = moves_left(pairs) + pairs[..., COUNTS] * COST_WEIGHT
        totals = estimates + options[..., COUNTS]
        loss = (
            0.3 * F.smooth_l1_loss(estimates[:, 0], left[picked].float())
            - F.log_softmax(-1.5 * totals, 1)[:, 0].mean()
            + F.softplus(priorities[:, 0] - priorities[:, 1]).mean()
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    network = np.zeros(1, NETWORK)
    with torch.no_grad():
        network["weights"] = (hidden.weight / spread).T.numpy().round(5)
        network["bias"] = (hidden.bias - hidden.weight @ (mean / spread)).numpy().round(5)
        network["out"] = (4 * UNIT * out.weight[0]).numpy().round(1)
    return network


def fit_penalties(lessons: dict[str, list[Array]], updates: int) -> Array:
    """The penalties under which the moves of short solutions are likeliest."""
    options = torch.from_numpy(np.concatenate(lessons["options"]))
    penalties = torch.zeros(NO_OPTION + 1, requires_grad=True)
    optimiser = torch.optim.Adam([penalties])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.08, total_steps=updates)
    for _ in range(updates):
        traits = options[torch.randint(len(options), (512,))].long()
        totals = penalties.index_select(0, traits.ravel()).view(traits.shape).sum(-1)
        chances = F.log_softmax(-totals.masked_fill(traits[..., 0] == NO_OPTION, torch.inf), 1)
        optimiser.zero_grad()
        (3e-5 * penalties.square().sum() - chances[:, 0].mean()).backward()
        optimiser.step()
        schedule.step()
    return np.asarray((NAT * penalties.detach()[:-1]).round().view(TRAITS, TRAIT_VALUES))


def starting_network() -> Array:
    """Breaks in runs, cards over lower ranks, cards left and full cells, by hand."""
    network = np.zeros(1, NETWORK)
    network["weights"][0, [BREAKS, OVER_LOWER, CARDS_LEFT, FULL_CELLS], 0] = 0.7, 0.5, 0.2, 0.6
    network["out"][0, 0] = UNIT
    return network


def validate(variant: Variant, network: Array, deals: int) -> tuple[float, float]:
    """Mean positions stored and mean actions, over the deals that were won."""
    searches = (
        Search(Position.deal(variant, deal), STATE_LIMIT, network=network)
        for deal in DEALS["validation"][-deals:]
    )
    runs = [(s.stored, len(s.actions())) for s in searches if s.run() == search.FOUND]
    stored, actions = np.mean(runs, axis=0)
    return stored, actions


def fit_family(name: str, rounds: int, deals: int) -> Array:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    variants, train = FAMILIES[name], DEALS["train"]
    network, fitted = starting_network(), []
    lessons: dict[str, list[Array]] = defaultdict(list)
    for round_number in range(rounds):
        if round_number in (1, 2):  # The first networks' solutions are poor teachers.
            lessons["choices"], lessons["left"], lessons["options"] = [], [], []
        for number in range(deals if round_number else deals // 4):
            deal = int(rng.integers(train.start, train.stop))
            position = Position.deal(variants[number % len(variants)], deal)
            for kind, rows in collect(position, network, rng, number % 3 == 0).items():
                lessons[kind].append(rows)
        network = fit_estimate(lessons, updates=deals // 3 * (round_number + 1))
        network["penalties"] = fit_penalties(lessons, updates=deals // 4)
        stored, actions = validate(variants[0], network, deals)
        print(
            f"{name}, round {round_number}: {stored:.0f} positions, {actions:.1f} actions",
            flush=True,
        )
        fitted.append((stored, network))
    return min(fitted, key=lambda pair: pair[0])[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--deals", type=int, default=3000, help="deals in each round")
    parser.add_argument("--families", nargs="+", default=list(FAMILIES), choices=FAMILIES)
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists already")
    torch.set_num_threads(1)
    weights = {}
    for name in options.families:
        network = fit_family(name, options.rounds, options.deals)[0]
        weights[name] = {
            field: network[field].astype(float).round(5).tolist()
            for field in ("weights", "bias", "out")
        } | {"penalties": network["penalties"].tolist()}
    options.out.write_text(json.dumps(weights, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
