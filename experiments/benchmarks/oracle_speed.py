"""The oracle beside plain calls of the solver, along `pretrained-v2`'s games, on one core.

    python experiments/benchmarks/oracle_speed.py

The two sides take turns, a game at a time, and must agree. Times are processor time. The last lines
check that memory stays bounded in a long run of the vector wrapper.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from time import process_time
from typing import Any

import gymnasium as gym
import numpy as np
import psutil
from solitaire_agents import load_agent
from solitaire_experiments.tables import markdown_table

from solitaire_env import (
    DEALS,
    OracleWrapper,
    Position,
    VectorOracleWrapper,
    action_labels,
    action_verdicts,
    solve,
)
from solitaire_env.evaluation.rollout import Play
from solitaire_env.jobs.runner import chunks_of

LABELS = {"winnable": 1, "lost": -1, "unknown": 0}
HELPS: dict[str, Any] = {"auto_play": True, "prune_symmetric": True, "no_repeat": True}
BATCH = 256
MOST_BYTES = 400e6  # what docs/oracle.md promises at the default `max_states`


def pretrained_games(game: str, deals: range) -> Iterator[tuple[int, list[int]]]:
    play = Play.of(load_agent("pretrained-v2"), game, 0, True, None, {})
    for chunk in chunks_of(deals, BATCH):
        for deal, choices in zip(chunk[1], play.run(chunk).choices, strict=True):
            yield deal, choices.tolist()


def replay(env: Any, deal: int, actions: list[int], read: Callable[[Any], Any]) -> list[Any]:
    """What `read` makes of each `info` of a game."""
    first = read(env.reset(options={"deal": deal})[1])
    return [first, *(read(env.step(action)[-1]) for action in actions)]


def plain_labels(positions: list[Position]) -> Any:
    labels = np.zeros((len(positions), positions[0].variant.num_actions), np.int8)
    for row, position in zip(labels, positions, strict=True):
        for action, verdict in action_verdicts(position).items():
            row[action] = LABELS[verdict]
    return labels


def labels_one_by_one(positions: list[Position]) -> Any:
    return np.concatenate([action_labels([position]) for position in positions])


def compare(game: str, deals: range) -> list[dict[str, str]]:
    env: Any = gym.make(game, observation="board", **HELPS)
    wrapper = OracleWrapper(gym.make(game, observation="board", **HELPS))
    seconds: Counter[str] = Counter()
    steps = 0

    def timed(name: str, work: Callable[[], Any]) -> Any:
        started = process_time()
        result = work()
        seconds[name] += process_time() - started  # type: ignore[assignment]
        return np.asarray(result)

    for number, (deal, actions) in enumerate(pretrained_games(game, deals), -1):
        along = partial(replay, deal=deal, actions=actions)
        positions = along(env, read=lambda _: env.unwrapped.position)
        plain = timed("action_verdicts", partial(plain_labels, positions))
        together = timed("action_labels", partial(action_labels, positions))
        apart = timed("one by one", partial(labels_one_by_one, positions))
        solved = timed(
            "solve",
            partial(along, env, read=lambda _: LABELS[solve(env.unwrapped.position).verdict]),
        )
        wrapped = timed("wrapper", partial(along, wrapper, read=lambda info: info["winnable"]))
        for ours, theirs in ((together, plain), (apart, plain), (wrapped, solved)):
            assert (ours == theirs)[theirs != 0].all(), f"the labels of deal {deal} differ"
        if number < 0:
            seconds.clear()  # Compiling is not timed.
        else:
            steps += len(positions)

    return [
        {
            "game": game,
            "work": work,
            "µs a position": f"{1e6 * seconds[ours] / steps:,.0f}",
            "beside": f"`{theirs}`",
            "its µs": f"{1e6 * seconds[theirs] / steps:,.0f}",
            "times as fast": f"{seconds[theirs] / seconds[ours]:.1f}",
        }
        for work, ours, theirs in (
            ("`action_labels`, a game in a call", "action_labels", "action_verdicts"),
            ("`action_labels`, a position in a call", "one by one", "action_verdicts"),
            ("a step of `OracleWrapper`", "wrapper", "solve"),
        )
    ]


def long_run(game: str, steps: int) -> str:
    """Random play, which meets far more lost positions than a good policy does."""
    games = gym.make_vec(game, BATCH, autoreset_mode="SameStep", observation="board", **HELPS)
    envs, rng, process = VectorOracleWrapper(games), np.random.default_rng(0), psutil.Process()
    _, infos = envs.reset(seed=0)
    before, grown, seconds = process.memory_info().rss, [], 0.0
    for _ in range(max(4, -(-steps // BATCH))):
        masks = infos["action_mask"]
        actions = (rng.random(masks.shape, np.float32) + masks).argmax(axis=1)
        started = process_time()
        *_, infos = envs.step(actions)
        seconds += process_time() - started
        grown.append(process.memory_info().rss - before)
    assert max(grown) < MOST_BYTES, f"memory grew by {max(grown):,} bytes"
    quarters = ", ".join(f"{part.max() / 1e6:.0f}" for part in np.array_split(grown, 4))
    return (
        f"{game}, {BATCH * len(grown):,} random steps: {1e6 * seconds / BATCH / len(grown):.0f} µs "
        f"each; most memory added in each quarter: {quarters} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=500, help="so many validation deals")
    parser.add_argument("--steps", type=int, default=1_000_000, help="of the long run")
    options = parser.parse_args()
    games, deals = ("EightOff-v0", "HalfCell-v0"), DEALS["validation"][: options.deals + 1]
    print(markdown_table([row for game in games for row in compare(game, deals)]))
    for game in games:
        print(long_run(game, options.steps))


if __name__ == "__main__":
    main()
