"""Steps a second on one core, beside the peers that a user could install instead.

    pip install ".[plot]" open_spiel pgx
    python experiments/benchmarks/env_speed.py --plot speed.png --beside ../another-checkout

Every contender replays random legal actions that were recorded beforehand, so the time covers
stepping, observations, masks and resets, and no sampling. Each resets only a game that has ended.
All take turns in each round, and a ratio is the median over rounds. A peer that is not installed
is left out.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

import gymnasium as gym
import numpy as np
from races import Contender, one_core, race, ratio, record_2048, sample, single, vector
from solitaire_experiments.tables import markdown_table

from solitaire_env import expand, step_boards
from solitaire_env.envs.settings import HELPS

GAMES = ("EightOff-v0", "HalfCell-v0")
BATCH, LARGE_BATCH = 1024, 16_384
CARD_VIEW = {"observation": "cards", "actions": "cards"}
SIZES = (1, 16, 128, BATCH, 8192)
START_UP = """
import time
started = time.perf_counter()
import gymnasium, solitaire_env
imported = time.perf_counter()
env = gymnasium.make("EightOff-v0")
env.reset(seed=0)
env.step(8)
print(imported - started, time.perf_counter() - imported)
"""


def stateless(game: str) -> Contender:
    """`step_boards` on every tenth step of the games that `vector` plays."""
    envs, rng, calls = gym.make_vec(game, BATCH, observation="board"), np.random.default_rng(0), []
    boards, infos = envs.reset(seed=0)
    for step in range(300):
        actions = sample(infos["action_mask"], rng)
        if step % 10 == 0:
            calls.append((boards, actions))
        boards, *_, infos = envs.step(actions)
    step_boards(game, *calls[0])  # to compile it

    def replay() -> None:
        for boards, actions in calls:
            step_boards(game, boards, actions)

    return Contender(BATCH * len(calls), replay)


def children(game: str) -> tuple[Contender, Contender]:
    """The same children of 1,024 boards in play, by `expand` and by `step_boards`."""
    envs, rng = gym.make_vec(game, BATCH, observation="board"), np.random.default_rng(0)
    boards, infos = envs.reset(seed=0)
    for _ in range(20):
        boards, *_, infos = envs.step(sample(infos["action_mask"], rng))
    found = expand(game, boards)
    parents, steps = boards[found.parents], 10 * len(found.boards)
    return (
        Contender(steps, lambda: [len(expand(game, boards).boards) for _ in range(10)]),
        Contender(
            steps, lambda: [len(step_boards(game, parents, found.actions)) for _ in range(10)]
        ),
    )


def open_spiel() -> Contender:
    """Its Klondike, with the observation tensor and the legal actions at every player's move."""
    import pyspiel

    game, rng = pyspiel.load_game("solitaire"), np.random.default_rng(0)
    episodes, steps = [], 0
    while steps < 3000:
        state = game.new_initial_state()
        while not state.is_terminal():
            steps += not state.is_chance_node()
            state.apply_action(rng.choice(state.legal_actions()))
        episodes.append(state.history())

    def replay() -> None:
        from open_spiel.python.observation import make_observation

        observation = make_observation(game)  # It fills an array, which is faster than a list.
        for history in episodes:
            state = game.new_initial_state()
            for action in history:
                if not state.is_chance_node():
                    observation.set_from(state, 0)
                    state.legal_actions()
                state.apply_action(action)

    return Contender(steps, replay)


def pgx_2048() -> Contender:
    import jax

    step, first, choices = record_2048(BATCH, 200)

    def replay() -> None:
        state = first
        for batch in choices:
            state, _, _ = step(state, *batch)
        jax.block_until_ready(state)

    return Contender(BATCH * len(choices), replay)


def compare_with_peers(rounds: int) -> None:
    peers = {"CartPole, `gym.make`": single("CartPole-v1")}
    peers["CartPole, 1,024"] = vector("CartPole-v1", BATCH)
    if importlib.util.find_spec("pgx"):
        peers["Pgx 2048, 1,024"] = pgx_2048()
    if importlib.util.find_spec("pyspiel"):
        peers["OpenSpiel solitaire"] = open_spiel()
    ours = {}
    for game in GAMES:
        ours[game, "`gym.make`"] = single(game)
        ours[game, "`gym.make`, card view"] = single(game, **CARD_VIEW)
        ours[game, '1,024, `"board"`'] = vector(game, BATCH, observation="board")
        helps = dict.fromkeys(HELPS, True)
        ours[game, '1,024, `"board"`, all helps'] = vector(
            game, BATCH, observation="board", **helps
        )
        ours[game, '1,024, `"features"`'] = vector(game, BATCH)
        ours[game, "1,024, card view"] = vector(game, BATCH, **CARD_VIEW)
        ours[game, "1,024, `step_boards`"] = stateless(game)
    rates = race(peers | ours, rounds)
    print(markdown_table([{"peer": p, "steps/s": f"{median(rates[p]):,.0f}"} for p in peers]), "\n")
    rows = []
    for game, path in ours:
        row = {"game": game, "path": path, "steps/s": f"{median(rates[game, path]):,.0f}"}
        cartpole = list(peers)["gym.make" not in path]
        for peer in [cartpole, *list(peers)[2:]]:
            row[f"ratio to {peer.split()[0].strip(',')}"] = ratio(rates[game, path], rates[peer])
        rows.append(row)
    print(markdown_table(rows), "\n")
    rows = []
    for game in GAMES:
        share = ratio(rates[game, "1,024, `step_boards`"], rates[game, '1,024, `"board"`'])
        rows.append({"game": game, "`step_boards` to the vector environment": share})
        made = race(dict(enumerate(children(game))), rounds)
        rows[-1]["`expand` to `step_boards`, in children"] = ratio(made[0], made[1])
    print(markdown_table(rows), "\n")


def start_up(checkout: Path, cache: str) -> list[float]:
    """The seconds that a new process takes to import, and then to make, reset and step."""
    caches = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), cache)
    command = [sys.executable, "-c", START_UP]  # It imports from the working folder first.
    output = subprocess.check_output(command, cwd=checkout, env=os.environ | caches)
    return [float(seconds) for seconds in output.split()]


def compare_start_up(other: Path, rounds: int) -> None:
    stages = ("`import solitaire_env`", "first step, empty cache", "first step, full cache")
    ours: list[tuple[float, ...]] = []
    theirs: list[tuple[float, ...]] = []
    for _ in range(rounds):
        for checkout, times in ((Path(__file__).resolve().parents[2], ours), (other, theirs)):
            with tempfile.TemporaryDirectory() as cache:
                (_, cold), (importing, warm) = start_up(checkout, cache), start_up(checkout, cache)
            times.append((importing, cold, warm))
    rows = []
    for number, stage in enumerate(stages):
        here, there = ([times[number] for times in side] for side in (ours, theirs))
        seconds = {"seconds": f"{median(here):.2f}", "other checkout": f"{median(there):.2f}"}
        rows.append({"stage": stage, **seconds, "ratio of times": ratio(here, there)})
    print(markdown_table(rows), "\n")


def compare_threads(rounds: int) -> None:
    rows = []
    for game, observation in product(GAMES, ("board", "features")):
        contenders = {
            n: vector(game, LARGE_BATCH, observation=observation, threads=n) for n in (1, 2)
        }
        rates = race(contenders, rounds)
        speed_up = ratio(rates[2], rates[1])
        rows.append(
            {"game": game, "observation": f'`"{observation}"`', "two threads to one": speed_up}
        )
    print(markdown_table(rows))


def plot_batch_sizes(path: Path) -> None:
    from solitaire_experiments.plots import figure

    def curve(game: str, **keywords: Any) -> list[float]:
        return [median(race({0: vector(game, size, **keywords)}, 3)[0]) for size in SIZES]

    cartpole = curve("CartPole-v1")
    with figure(path, 9, 4) as drawn:
        for axes, game in zip(drawn.subplots(1, 2, sharey=True), GAMES, strict=True):
            axes.loglog(SIZES, cartpole, ".:", color="0.4", label="CartPole-v1")
            for (number, observation), helps in product(
                enumerate(("board", "features")), (False, True)
            ):
                rates = curve(game, observation=observation, **dict.fromkeys(HELPS, helps))
                label = observation + ", all helps" * helps
                axes.loglog(SIZES, rates, ".--" if helps else ".-", color=f"C{number}", label=label)
            axes.set(title=game, xlabel="games in the batch", ylabel="steps a second, one core")
            axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
            axes.set_yticks([1e4, 1e5, 1e6, 1e7], ["10k", "100k", "1M", "10M"])
            axes.minorticks_off()
            axes.grid(alpha=0.3)
            axes.label_outer()
        axes.legend(frameon=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--plot", type=Path, help="also plot speed against batch size")
    parser.add_argument("--beside", type=Path, help="also time start-up beside this checkout")
    options = parser.parse_args()
    if options.beside and not (options.beside / "solitaire_env").is_dir():
        parser.error(f"{options.beside} is no checkout: it has no folder solitaire_env")
    if options.plot and options.plot.exists():
        parser.error(f"{options.plot} exists already")
    compare_threads(options.rounds)
    print()
    with one_core():
        compare_with_peers(options.rounds)
        if options.beside:
            compare_start_up(options.beside, min(options.rounds, 5))
        if options.plot:
            plot_batch_sizes(options.plot)


if __name__ == "__main__":
    main()
