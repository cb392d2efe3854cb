"""The oracle beside plain calls of the solver, along `pretrained-v2`'s games, on one core.

    python experiments/benchmarks/oracle_speed.py

The two sides take turns, a game at a time, and must agree. Times are processor time. The second
table sets `labelled_positions` beside its parts, on the same rows. The last lines check that memory
stays bounded in a long run of the vector wrapper.
"""

import argparse
from collections import defaultdict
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
    labelled_positions,
    solve,
)
from solitaire_env.evaluation.rollout import Play
from solitaire_env.jobs.runner import chunks_of

LABELS = {"winnable": 1, "lost": -1, "unknown": 0}
HELPS: dict[str, Any] = {"auto_play": True, "prune_symmetric": True, "no_repeat": True}
BATCH, DEALS_A_TURN = 256, 10
MOST_BYTES = 400e6  # what docs/oracle.md promises at the default `max_states`


class Stopwatch(defaultdict[str, float]):
    """The seconds spent on each kind of work."""

    def __init__(self) -> None:
        super().__init__(float)

    def timed(self, name: str, work: Callable[[], Any]) -> Any:
        started = process_time()
        result = work()
        self[name] += process_time() - started
        return result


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
    seconds, steps = Stopwatch(), 0
    timed = seconds.timed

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
            assert np.equal(ours, theirs)[np.not_equal(theirs, 0)].all(), (
                f"the labels of deal {deal} differ"
            )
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


def labelling(game: str, deals: range) -> dict[str, str]:
    """Its own calls of the solver are for each deal, and for each stray that can be won."""
    watch, count = Stopwatch(), 0
    labelled_positions(game, deals[:1])  # Compiling is not timed.
    for first in range(1, len(deals), DEALS_A_TURN):
        some = deals[first : first + DEALS_A_TURN]
        rows = watch.timed("whole", partial(labelled_positions, game, some))
        labels = watch.timed("labels", partial(action_labels, rows.boards, game=game))
        assert (labels * rows.action_labels >= 0).all(), f"the labels of deals {some} differ"
        strays = rows.boards[1::2][rows.winnable[1::2] == 1]
        asked = [Position.deal(game, deal) for deal in some]
        asked += [Position.from_observation(game, board) for board in strays]
        watch.timed("solver", partial(list, map(solve, asked)))
        count += len(rows)
    whole, labels, solver = (1e6 * watch[name] / count for name in ("whole", "labels", "solver"))
    return {
        "game": game,
        "rows a second": f"{1e6 / whole:,.0f}",
        "µs a row": f"{whole:.0f}",
        "`action_labels`": f"{labels:.0f}",
        "its calls of `solve`": f"{solver:.0f}",
        "ratio to their sum": f"{whole / (labels + solver):.2f}",
    }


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
    print(markdown_table([labelling(game, deals) for game in games]))
    for game in games:
        print(long_run(game, options.steps))


if __name__ == "__main__":
    main()
