"""Timing contenders that take turns. It imports none of our packages, so it suits any release."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from statistics import median
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np


class Contender(NamedTuple):
    steps: int
    replay: Callable[[], object]


def single(game: str, **keywords: Any) -> Contender:
    env, actions = gym.make(game, disable_env_checker=True, **keywords), []  # as ours is
    env.action_space.seed(0)
    _, info = env.reset(seed=0)
    for _ in range(20_000):
        actions.append(env.action_space.sample(info.get("action_mask")))
        _, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            _, info = env.reset()

    def replay() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return Contender(len(actions), replay)


def sample(masks: Any, rng: np.random.Generator) -> Any:
    return (rng.random(masks.shape, np.float32) + masks).argmax(axis=1)


def vector(game: str, size: int, **keywords: Any) -> Contender:
    envs, rng, actions = gym.make_vec(game, size, **keywords), np.random.default_rng(0), []
    _, infos = envs.reset(seed=0)
    for _ in range(max(100, min(1000, 300_000 // size))):
        actions.append(sample(infos.get("action_mask", np.ones((size, 2))), rng))
        infos = envs.step(actions[-1])[4]

    def replay() -> None:
        envs.reset(seed=0)
        for batch in actions:
            envs.step(batch)

    return Contender(size * len(actions), replay)


def record_2048(games: int, steps: int) -> tuple[Callable[..., Any], Any, list[Any]]:
    """Pgx's batched step, its first states, and the choices of each step of random games.

    A game that ends restarts from one of the first states. Pgx's own `auto_reset` would make a new
    game at every step, ended or not, which is work that ours are spared. The state leaves out the
    observation, which the step returns beside it, so XLA computes that only if it is kept.
    """
    import jax
    import pgx

    env, rng = pgx.make("2048"), np.random.default_rng(0)
    keys = jax.random.split(jax.random.PRNGKey(0), (steps + 1, games))
    pool = state = jax.jit(jax.vmap(env.init))(keys[0]).replace(observation=None)

    def step_one(state: Any, action: Any, row: Any, key: Any) -> Any:
        state = env.step(state, action, key).replace(observation=None)
        ended, rewards = state.terminated, state.rewards
        state = jax.tree.map(lambda new, old: jax.numpy.where(ended, new[row], old), pool, state)
        return state, rewards, env.observe(state)

    step, choices = jax.jit(jax.vmap(step_one)), []
    for key in keys[1:]:
        actions = sample(np.asarray(state.legal_action_mask), rng)
        choices.append(jax.device_put((actions, rng.integers(games, size=games), key)))
        state = step(state, *choices[-1])[0]
    return step, pool, choices


@contextmanager
def one_core() -> Iterator[None]:
    """Threads that start meanwhile, as JAX's do, stay on that core too."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def race(contenders: dict[Any, Contender], rounds: int) -> dict[Any, list[float]]:
    rates: dict[Any, list[float]] = {name: [] for name in contenders}
    for _, (name, contender) in product(range(rounds), contenders.items()):
        started = time.perf_counter()
        contender.replay()
        rates[name].append(contender.steps / (time.perf_counter() - started))
    return rates


def ratio(ours: list[float], theirs: list[float]) -> str:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    digits = 2 if median(ratios) < 10 else 0
    return f"{median(ratios):.{digits}f} ({min(ratios):.{digits}f} to {max(ratios):.{digits}f})"
