"""What the first use on a machine costs, and the speed of what it compiled, beside a checkout.

    python experiments/benchmarks/first_use.py --beside ../another-checkout

The checkouts take turns, each in a process of its own. Times are processor time.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from races import ratio
from solitaire_experiments.tables import markdown_table

HERE = Path(__file__).resolve()
# Each of these prints a line of seconds by job: the first once, and the second for each line read.
FIRST_USE = """
import json, time, gymnasium as gym, solitaire_env as se
times = [time.process_time()]
env = gym.make("EightOff-v0")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
times.append(time.process_time())
position = se.Position.deal("EightOff", 32_001)
se.solve(position)
times.append(time.process_time())
se.action_labels([position])
times.append(time.process_time())
seconds = dict(zip(["a step", "a solve", "a label"], (b - a for a, b in zip(times, times[1:]))))
print(json.dumps(seconds | {"all three": times[-1] - times[0]}))
"""
WARM = """
import itertools, json, sys, time, races, solitaire_env as se
deals = [se.Position.deal(game, deal) for game in ("EightOff", "HalfCell")
         for deal in se.DEALS["validation"][:150]]
lost = [se.Position.deal("EightOff", 465), se.Position.deal("HalfCell", 11_982)]
wins = [list(itertools.accumulate(se.solve(one).actions, se.Position.play, initial=one))
        for one in deals[147:153]]
helps = {"auto_play": True, "prune_symmetric": True, "no_repeat": True}
jobs = {
    "one game": races.single("EightOff-v0").replay,
    '`"board"` batch': races.vector("EightOff-v0", 1024, observation="board").replay,
    "with the helps": races.vector("HalfCell-v0", 1024, observation="board", **helps).replay,
    '`"features"` batch': races.vector("HalfCell-v0", 1024).replay,
    "card view": races.vector("EightOff-v0", 1024, observation="cards", actions="cards").replay,
    "wins": lambda: [se.solve(position) for position in deals],
    "proofs": lambda: [se.solve(position) for position in lost],
    "labels": lambda: [se.action_labels(win) for win in wins],
    "shortest wins": lambda: [se.solve(position, optimal=True) for position in deals[:2]],
}
def seconds(job):
    started = time.process_time()
    job()
    return time.process_time() - started
for _ in sys.stdin:
    print(json.dumps({name: seconds(job) for name, job in jobs.items()}), flush=True)
"""
Rounds = dict[Path, list[dict[str, float]]]


def start(program: str, checkout: Path, cache: str) -> "subprocess.Popen[str]":
    """It imports from its working folder first, and finds no kernels but those in `cache`."""
    settings = {"PYTHONPATH": str(HERE.parent), "NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": cache}
    return subprocess.Popen(
        [sys.executable, "-c", program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=checkout,
        env=os.environ | settings,
        text=True,
    )


def first_uses(checkouts: list[Path], count: int) -> Rounds:
    rounds: Rounds = {checkout: [] for checkout in checkouts}
    for _, checkout in product(range(count), checkouts):
        with TemporaryDirectory() as cache:
            rounds[checkout].append(json.loads(start(FIRST_USE, checkout, cache).communicate()[0]))
    return rounds


def warm_uses(checkouts: list[Path], count: int) -> Rounds:
    rounds: Rounds = {checkout: [] for checkout in checkouts}
    with TemporaryDirectory() as cache, ExitStack() as stack:
        workers = {at: stack.enter_context(start(WARM, at, cache)) for at in checkouts}
        for _, (checkout, worker) in product(range(1 + count), workers.items()):
            assert worker.stdin is not None
            assert worker.stdout is not None
            print(file=worker.stdin, flush=True)
            rounds[checkout].append(json.loads(worker.stdout.readline()))
    return {checkout: found[1:] for checkout, found in rounds.items()}  # The first compiled.


def table(heading: str, rounds: Rounds) -> str:
    own, *others = rounds
    rows = []
    for job in rounds[own][0]:
        seconds = {checkout: [each[job] for each in rounds[checkout]] for checkout in rounds}
        rows.append({heading: job, "seconds": f"{median(seconds[own]):.3g}"})
        for other in others:
            rows[-1][f"{other.name}'s"] = f"{median(seconds[other]):.3g}"
            rows[-1][f"our time / {other.name}'s"] = ratio(seconds[own], seconds[other])
    return markdown_table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="of the first use")
    parser.add_argument("--warm-rounds", type=int, default=21)
    parser.add_argument("--beside", type=Path, nargs="*", default=[], help="other checkouts")
    options = parser.parse_args()
    for other in options.beside:
        if not (other / "solitaire_env").is_dir():
            parser.error(f"{other} is no checkout: it has no folder solitaire_env")
    checkouts = [HERE.parents[2], *options.beside]
    if options.rounds:
        print(table("first use", first_uses(checkouts, options.rounds)), end="\n\n", flush=True)
    if options.warm_rounds:
        print(table("once compiled", warm_uses(checkouts, options.warm_rounds)))


if __name__ == "__main__":
    main()
