"""Choose the `greedy` agent's weights on `validation` deals, by the cross-entropy method.

    python experiments/fitting/tune_greedy.py EightOff-v0

Copy what it prints into `WEIGHTS` in agents/solitaire_agents/greedy_agent.py.
"""

import argparse
from dataclasses import replace

import numpy as np
from solitaire_agents.baselines.greedy import Weights, greedy, greedy_policy

from solitaire_env import DEALS, evaluate
from solitaire_env.core.board import Array

START = Weights(1.0, 2.0, 2.0, 3.0, -2.0, -1.0, -0.5)
GENERATIONS, CANDIDATES, KEPT, DEALS_EACH = 10, 20, 5, 256


def win_rate(game: str, values: Array, deals: range, step_limit: int) -> float:
    agent = replace(greedy, policy_for=lambda rules: greedy_policy(rules, Weights(*values)))
    return evaluate(agent, game, deals, max_episode_steps=step_limit, progress=False).win_rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    game = parser.parse_args().game
    rng, validation = np.random.default_rng(0), DEALS["validation"]
    mean = np.array(START)
    spread = 0.6 * np.abs(mean)
    for generation in range(GENERATIONS):
        deals = validation[generation * DEALS_EACH :][:DEALS_EACH]
        candidates = rng.normal(mean, spread, (CANDIDATES, len(mean)))
        rates = [win_rate(game, values, deals, 200) for values in candidates]
        best = candidates[np.argsort(rates)[-KEPT:]]
        mean, spread = best.mean(axis=0), 0.5 * (spread + best.std(axis=0))
    mean = mean.round(1)
    print(Weights(*mean.tolist()), f"wins {win_rate(game, mean, validation[-2000:], 1000):.1%}")


if __name__ == "__main__":
    main()
