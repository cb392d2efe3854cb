"""`ArrayGame`'s steps a second, beside Pgx's 2048 on the same device. A CPU means one core.

    pip install jax pgx torch
    python experiments/benchmarks/array_speed.py --games 1024 --beside ../another-checkout

Every contender replays random legal actions that were recorded beforehand, so the time covers
stepping, masks and restarts from a pool, and no sampling. JAX does so in one `jax.lax.scan`, and
PyTorch in a loop over a compiled step. A row is compared with Pgx's of the same work: with
observations, or without. All take turns in each round, and a ratio is the median over rounds.
Pgx is left out if it is not installed. PyTorch keeps compiled code, so only its first run is slow.
"""

import argparse
import importlib.util
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
from env_speed import GAMES
from races import Contender, one_core, race, ratio, record_2048, sample
from solitaire_experiments.tables import markdown_table

from solitaire_env import DEALS, ArrayGame

PEER = "Pgx 2048"
BARE, OBSERVED, TORCH = "`jax.lax.scan`", "`jax.lax.scan`, with observations", "`torch.compile`"


def step_or_restart(game: ArrayGame, where: Any, pool: Any, state: Any, choices: Any) -> Any:
    """`choices` holds each game's action, and the row of the pool from which it would restart."""
    state, rewards, ended = game.step(state, choices[0])
    pairs = zip(pool, state, strict=True)
    return type(state)(
        *[where(ended[:, None], new[choices[1]], old) for new, old in pairs]
    ), rewards


def record(game: ArrayGame, games: int, steps: int) -> tuple[Any, Any]:
    """The boards of a pool, and the choices of each step."""
    boards = game.deal(DEALS["train"][:games])
    pool = state = game.load(boards)
    rng, choices = np.random.default_rng(0), []
    for _ in range(steps):
        choices.append(np.stack([sample(game.masks(state), rng), rng.integers(games, size=games)]))
        state, _ = step_or_restart(game, np.where, pool, state, choices[-1])
    return boards, np.stack(choices)


def scanned(function: Any, *arguments: Any) -> Callable[[], object]:
    import jax

    compiled, arguments = jax.jit(function), jax.device_put(arguments)
    return lambda: jax.block_until_ready(compiled(*arguments))


def in_jax(game: ArrayGame, observes: bool, boards: Any, choices: Any) -> Callable[[], object]:
    import jax

    views = [game.masks, game.cards] if observes else [game.masks]

    def play(pool: Any, choices: Any) -> Any:
        def step(carried: Any, choices: Any) -> Any:
            state, rewards = step_or_restart(game, jax.numpy.where, pool, carried[0], choices)
            # The views are carried, so each step has to write them out.
            return (state, [view(state) for view in views]), rewards

        shapes = [jax.eval_shape(view, pool) for view in views]
        return jax.lax.scan(step, (pool, jax.tree.map(jax.numpy.zeros_like, shapes)), choices)

    return scanned(play, game.load(boards), choices)


def in_torch(game: ArrayGame, device: str, boards: Any, choices: Any) -> Callable[[], object]:
    import torch

    pool = game.load(torch.asarray(boards, device=device))
    pool = type(pool)(*[field.contiguous() for field in pool])
    first = type(pool)(*map(torch.clone, pool))  # Arrays shared with the pool would compile anew.
    choices = list(torch.asarray(choices, device=device))

    @torch.compile(fullgraph=True, dynamic=False)
    def step(state: Any, choices: Any) -> Any:
        state, rewards = step_or_restart(game, torch.where, pool, state, choices)
        return state, game.masks(state), rewards

    def replay() -> object:
        state = first
        for batch in choices:
            state, _, rewards = step(state, batch)
        return rewards.cpu()  # This waits for the device.

    return replay


def pgx_2048(games: int, steps: int) -> dict[str, Callable[[], object]]:
    import jax

    step, first, choices = record_2048(games, steps)
    stacked = jax.tree.map(lambda *each: np.stack(each), *choices)

    def advance(observes: bool, carried: Any, choices: Any) -> Any:
        state, rewards, observations = step(carried[0], *choices)
        return (state, observations if observes else None), rewards

    def replay(observations: Any) -> Callable[[], object]:
        scan = partial(jax.lax.scan, partial(advance, observations is not None))
        return scanned(scan, (first, observations), stacked)

    return {BARE: replay(None), OBSERVED: replay(step(first, *choices[0])[2])}


def array_game_in(checkout: Path) -> Any:
    """Another checkout's class. Its modules are then forgotten, so it cannot deal."""
    with (
        patch.dict(sys.modules),
        patch.object(sys, "path", [str(checkout), *sys.path]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", ".*Overriding environment")
        for name in [name for name in sys.modules if name.partition(".")[0] == "solitaire_env"]:
            del sys.modules[name]
        return importlib.import_module("solitaire_env").ArrayGame


def compare(
    games: int, device: str, libraries: list[str], rounds: int, beside: Path | None
) -> None:
    steps, replays = int(np.clip(100_000 // games, 20, 100)), {}
    if "jax" in libraries and importlib.util.find_spec("pgx"):
        replays = {(PEER, how, "here"): each for how, each in pgx_2048(games, steps).items()}
    classes = {"here": ArrayGame} | ({"beside": array_game_in(beside)} if beside else {})
    for name in GAMES:
        recorded = record(ArrayGame(name), games, steps)
        for where, make in classes.items():
            if "jax" in libraries:
                replays[name, BARE, where] = in_jax(make(name), False, *recorded)
                replays[name, OBSERVED, where] = in_jax(make(name), True, *recorded)
            if "torch" in libraries:
                replays[name, TORCH, where] = in_torch(make(name), device, *recorded)
    contenders = {key: Contender(games * steps, replay) for key, replay in replays.items()}
    first, rates, rows = race(contenders, 1), race(contenders, rounds), []
    for (name, how, where), rate in rates.items():
        if where == "beside":
            continue
        row = {"game": name, "how": how, "steps/s": f"{median(rate):,.0f}"}
        if peer := rates.get((PEER, BARE if how == TORCH else how, "here")):
            row["ratio to Pgx"] = ratio(rate, peer)
        if beside:
            other = rates.get((name, how, "beside"))
            row["ratio to the other checkout"] = ratio(rate, other) if other else "-"
        seconds = games * steps * (1 / first[name, how, where][0] - 1 / median(rate))
        rows.append(row | {"seconds to compile": f"{seconds:.1f}"})
    print(f"{games:,} games on {device}\n\n{markdown_table(rows)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=1024)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--libraries", nargs="+", choices=["jax", "torch"], default=["jax", "torch"]
    )
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--beside", type=Path, help="also time this checkout's ArrayGame")
    options = parser.parse_args()
    if options.beside and not (options.beside / "solitaire_env" / "arrays").is_dir():
        parser.error(f"{options.beside} is no checkout with a folder solitaire_env/arrays")
    if min(options.games, options.rounds) < 1:
        parser.error("--games and --rounds must be at least 1")
    # JAX would take most of a GPU's memory, and leave PyTorch too little.
    os.environ |= {"JAX_PLATFORMS": options.device, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    with one_core() if options.device == "cpu" else nullcontext():
        compare(options.games, options.device, options.libraries, options.rounds, options.beside)


if __name__ == "__main__":
    main()
