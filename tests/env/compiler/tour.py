"""Prints a digest of each thing that kernels compute. All processors must print the same.

It needs only the base install, so that `.ci/arm` can run it on a wheel.
"""

import dataclasses
import hashlib
import pickle

import gymnasium as gym
import numpy as np

import solitaire_env as se

DEALS = se.DEALS["validation"][:6]
HELPS = {"auto_play": True, "prune_symmetric": True, "no_repeat": True}
# Ten columns take more than one vector of lanes, and four make the tallest columns.
RULES = [("EightOff-v0", {"columns": 10}), ("HalfCell-v0", {"columns": 4}), ("HalfCell-v0", {})]


def some_legal(masks, step):
    """With no generator, since NumPy's may differ between versions."""
    numbers = np.arange(masks.size).reshape(masks.shape) + step
    return (masks * (1 + numbers**2 * 7919 % 1009)).argmax(axis=-1)


def one_game():
    for game, rules in RULES:
        env = gym.make(game, max_episode_steps=150, **rules)
        _, info = env.reset(seed=0)
        for step in range(300):
            *outcome, info = env.step(some_legal(info["action_mask"], step))
            yield from (*outcome, info["action_mask"])
            if outcome[2] or outcome[3]:
                _, info = env.reset()
        yield env.reset(options={"position": env.unwrapped.position})[0]


def batches(**keywords):
    for game, rules in RULES:
        envs = gym.make_vec(game, 64, head_start=3, on_illegal="raise", **rules, **keywords)
        envs.reset(seed=0)
        for step in range(200):
            masks = envs.action_masks()
            yield from (masks, *envs.step(some_legal(masks, step))[:4])
        yield pickle.loads(pickle.dumps(envs)).action_masks()


def solver():
    for game, lost in ("EightOff", 465), ("HalfCell", 11982):
        for deal in (*DEALS, lost):
            yield repr(se.solve(se.Position.deal(game, deal), shorten=10))
        yield repr(se.solve(se.Position.deal(game, DEALS[0], head_start=4), optimal=True))


def wandering(game):
    for deal in DEALS[:2]:
        position = se.Position.deal(game, deal)
        for step in range(12):
            yield position
            if actions := position.legal_actions():
                position = position.play(actions[step * 7919 % len(actions)])


def labels():
    for game in "EightOff", "HalfCell":
        yield se.action_labels(list(wandering(game)), 20_000)


def positions():
    for game in "EightOff", "HalfCell":
        some = list(wandering(game))
        yield repr([(one.safe_actions(), one.describe(1)) for one in some])
        boards, masks = se.observe(some, "board")
        yield from se.step_boards(game, boards, some_legal(masks, 0), auto_play=True)
        yield from dataclasses.astuple(se.expand(game, boards))
        yield se.card_actions(game, boards)


TOUR = {
    "one game": one_game,
    "features": lambda: batches(observation="features"),
    "cards": lambda: batches(observation="cards", actions="cards"),
    "board, with the helps": lambda: batches(observation="board", **HELPS),
    "solver": solver,
    "labels": labels,
    "positions": positions,
}

if __name__ == "__main__":
    for name, results in TOUR.items():
        digest = hashlib.sha256()
        for result in results():
            digest.update(np.asarray(result).tobytes())
        print(f"{name}: {digest.hexdigest()}", flush=True)
