"""`ArrayGame`'s steps a second, beside Pgx's 2048 on the same device. A CPU means one core.

    pip install jax pgx torch
    python experiments/benchmarks/array_speed.py --games 1024 --device cpu

Every contender replays random legal actions that were recorded beforehand, so the time covers
stepping, masks and restarts, and no sampling. JAX does so in one `jax.lax.scan`, and PyTorch in a
loop over a compiled step. All take turns in each round, and a ratio is the median over rounds.
Pgx is left out if it is not installed. PyTorch keeps compiled code, so only its first run is slow.
"""

import argparse
import importlib.util
import os
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from env_speed import GAMES
from races import Contender, one_core, race, ratio, record_2048, sample
from solitaire_experiments.tables import markdown_table

from solitaire_env import DEALS, ArrayGame

PEER = "Pgx 2048", "`jax.lax.scan`"


def step_or_restart(game: ArrayGame, where: Any, pool: Any, state: Any, choices: Any) -> Any:
    """`choices` holds each game's action, and the row of the pool from which it would restart."""
    state, rewards, ended = game.step(state, choices[0])
    pairs = zip(pool, state, strict=True)
    return type(state)(
        *[where(ended[:, None], new[choices[1]], old) for new, old in pairs]
    ), rewards


def record(game: ArrayGame, games: int, steps: int) -> tuple[Any, Any]:
    """A pool of states, and the choices of each step."""
    pool = state = game.load(game.deal(DEALS["train"][:games]))
    rng, choices = np.random.default_rng(0), []
    for _ in range(steps):
        choices.append(np.stack([sample(game.masks(state), rng), rng.integers(games, size=games)]))
        state, _ = step_or_restart(game, np.where, pool, state, choices[-1])
    return pool, np.stack(choices)


def scanned(function: Any, *arguments: Any) -> Callable[[], object]:
    import jax

    compiled, arguments = jax.jit(function), jax.device_put(arguments)
    return lambda: jax.block_until_ready(compiled(*arguments))


def in_jax(game: ArrayGame, views: list[Any], pool: Any, choices: Any) -> Callable[[], object]:
    import jax

    def play(pool: Any, choices: Any) -> Any:
        def step(carried: Any, choices: Any) -> Any:
            state, rewards = step_or_restart(game, jax.numpy.where, pool, carried[0], choices)
            # Like Pgx's, the views are carried, so each step has to write them out.
            return (state, [view(state) for view in views]), rewards

        shapes = [jax.eval_shape(view, pool) for view in views]
        return jax.lax.scan(step, (pool, jax.tree.map(jax.numpy.zeros_like, shapes)), choices)

    return scanned(play, pool, choices)


def in_torch(game: ArrayGame, device: str, pool: Any, choices: Any) -> Callable[[], object]:
    import torch

    pool = game.load(torch.asarray(game.boards(pool), device=device))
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


def pgx_2048(games: int, steps: int) -> Callable[[], object]:
    import jax

    step, first, actions, keys = record_2048(games, steps)

    def advance(state: Any, choices: Any) -> Any:
        state = step(state, *choices)
        return state, state.rewards

    return scanned(partial(jax.lax.scan, advance), first, (actions, keys))


def compare(games: int, device: str, libraries: list[str], rounds: int) -> None:
    steps, replays = int(np.clip(100_000 // games, 20, 100)), {}
    if "jax" in libraries and importlib.util.find_spec("pgx"):
        replays[PEER] = pgx_2048(games, steps)
    for name in GAMES:
        game = ArrayGame(name)
        recorded = record(game, games, steps)
        if "jax" in libraries:
            replays[name, PEER[1]] = in_jax(game, [game.masks], *recorded)
            replays[name, f"{PEER[1]}, with `cards`"] = in_jax(
                game, [game.masks, game.cards], *recorded
            )
        if "torch" in libraries:
            replays[name, "`torch.compile`"] = in_torch(game, device, *recorded)
    contenders = {key: Contender(games * steps, replay) for key, replay in replays.items()}
    first, rates, rows = race(contenders, 1), race(contenders, rounds), []
    for key, rate in rates.items():
        row = {"game": key[0], "how": key[1], "steps/s": f"{median(rate):,.0f}"}
        if PEER in rates:
            row["ratio to Pgx"] = ratio(rate, rates[PEER])
        seconds = games * steps * (1 / first[key][0] - 1 / median(rate))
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
    options = parser.parse_args()
    if min(options.games, options.rounds) < 1:
        parser.error("--games and --rounds must be at least 1")
    # JAX would take most of a GPU's memory, and leave PyTorch too little.
    os.environ |= {"JAX_PLATFORMS": options.device, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    with one_core() if options.device == "cpu" else nullcontext():
        compare(options.games, options.device, options.libraries, options.rounds)


if __name__ == "__main__":
    main()
