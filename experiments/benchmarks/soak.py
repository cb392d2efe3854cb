"""Random steps over all ids and keywords, illegal actions among them, with bounds checks on.

    python experiments/benchmarks/soak.py --steps 10000000

It fails if an index is out of bounds, a card is lost or doubled, an observation leaves its space,
or memory grows. The intrinsics in `compiler/` bypass the bounds checks.
"""

import argparse
import os
import resource
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

import solitaire_env
from solitaire_env.game.variants import IDS

os.environ["NUMBA_BOUNDSCHECK"] = "1"  # Numba has not been imported yet.
GAMES, STEPS_EACH = 64, 300


def random_keywords(game: str, rng: np.random.Generator) -> dict[str, Any]:
    choices: dict[str, list[Any]] = {
        "columns": [None, *range(4, 11)],
        "cells": [None, *range(len(solitaire_env.Variant.of(game).dealt_cells), 9)],
        "build": [None, "suit", "alternate"],
        "empty_column": [None, "kings", "any"],
        **{
            name: [True, False]
            for name in ("supermoves", "auto_play", "prune_symmetric", "no_repeat")
        },
        "deals": ["train", range(2**31, 2**33), [1, 2**33 - 1]],
        "head_start": [0, 0, 0, 0, *range(13)],
        "observation": ["features", "board"],
        "mask_keys": [None, ("observations", "action_mask")],
        "reward": ["cards", "win"],
        "on_illegal": ["ignore", "ignore", "terminate", "raise"],
        "illegal_reward": [0, -1],
        "max_episode_steps": [-1, 40, 1000],
        "autoreset_mode": list(AutoresetMode),
    }
    return {name: values[rng.integers(len(values))] for name, values in choices.items()}


def check_cards(envs: Any) -> None:
    """Read from the kernels' own state, apart from the package's checks."""
    layout, slots = (
        solitaire_env.observation_layout(envs.variant, "board"),
        envs._games.boards["slots"],
    )
    in_piles = slots[:, np.append(layout["columns"], layout["cells"])]
    counts = np.zeros((GAMES, 56), int)
    np.add.at(counts, (np.arange(GAMES)[:, None], in_piles), 1)
    counts[:, 4:] += np.arange(4, 56) <= np.tile(slots[:, layout["foundations"]], 13)
    assert (counts[:, 4:] == 1).all()


def soak(game: str, rng: np.random.Generator) -> None:
    keywords = random_keywords(game, rng)
    envs: Any = gym.make_vec(game, GAMES, **keywords)
    envs.reset(seed=int(rng.integers(2**63)))
    for _ in range(STEPS_EACH):
        masks = envs.action_masks()
        noise = rng.random(masks.shape, np.float32)
        legal = (noise + masks).argmax(axis=1)
        try:
            step = envs.step(np.where(rng.random(GAMES) < 0.03, noise.argmax(axis=1), legal))
        except ValueError:
            assert keywords["on_illegal"] == "raise"
            step = envs.step(legal)
        assert step[0] in envs.observation_space, keywords
        check_cards(envs)
        if keywords["autoreset_mode"] is AutoresetMode.DISABLED and (step[2] | step[3]).any():
            envs.reset(options={"reset_mask": step[2] | step[3]})
    boards, masks = solitaire_env.observe(envs.positions, "board")
    solitaire_env.step_boards(envs.variant, boards, masks.argmax(axis=1), keywords["auto_play"])
    solitaire_env.solve(envs.positions[0], 2000, shorten=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000_000)
    rounds = -(-parser.parse_args().steps // (GAMES * STEPS_EACH))
    rng, peaks = np.random.default_rng(0), []
    for number in range(rounds):
        soak(IDS[number % len(IDS)], rng)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    growth = peaks[-1] / peaks[rounds // 5] - 1
    print(f"{rounds * GAMES * STEPS_EACH:,} steps under {rounds} sets of keywords")
    print(f"peak memory grew by {growth:.1%} after the first fifth")
    assert growth < 0.1


if __name__ == "__main__":
    main()
