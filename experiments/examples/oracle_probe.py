"""Probe a trained policy: how often it steps into a dead end, and whether its value knows.

    python experiments/examples/oracle_probe.py HalfCell-v0 --out probe.png

A good policy seldom meets a lost position, so a share of the moves is made at random. The policy is
still asked at every step, and its own choice is what counts.
"""

import argparse
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from solitaire_agents import load_pretrained

from solitaire_env import DEALS, VectorOracleWrapper

HELPS: dict[str, Any] = {"auto_play": True, "prune_symmetric": True, "no_repeat": True}


def play(game: str, deals: range, explore: float) -> dict[str, Any]:
    """One game of each deal, side by side. Each array has an entry for each step."""
    policy, rng = load_pretrained(game), np.random.default_rng(0)
    games = gym.make_vec(game, len(deals), observation="board", max_episode_steps=200, **HELPS)
    envs = VectorOracleWrapper(games, label_actions=True)
    boards, infos = envs.reset(seed=0, options={"deal": deals})
    running, steps = infos["action_mask"].any(axis=1), []
    while running.any():
        masks = infos["action_mask"][running].astype(bool)
        with torch.no_grad():
            logits, values = policy.network(torch.tensor(boards[running]), torch.tensor(masks))
        choices = np.where(masks, logits.numpy(), -np.inf).argmax(axis=1)
        labels = infos["action_labels"][running] * masks
        steps.append(
            {
                "value": values[:, 0].numpy(),
                "winnable": infos["winnable"][running],
                "cards_home": infos["cards_home"][running],
                "is_fork": (labels == 1).any(axis=1) & (labels == -1).any(axis=1),
                "choice_loses": labels[np.arange(len(labels)), choices] == -1,
                "share_losing": (labels == -1).sum(axis=1) / masks.sum(axis=1),
            }
        )
        actions = np.zeros(len(deals), int)  # A finished game's row waits, on an illegal action.
        at_random = (rng.random(masks.shape) + masks).argmax(axis=1)
        actions[running] = np.where(rng.random(len(masks)) < explore, at_random, choices)
        boards, _, terminated, truncated, infos = envs.step(actions)
        running &= ~(terminated | truncated)
    return {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}


def auc(winnable: Any, lost: Any) -> float:
    """The chance that a winnable position has a higher value than a lost one."""
    return float(np.searchsorted(np.sort(lost), winnable).mean() / len(lost))


def plot(path: Path, game: str, winnable: Any, lost: Any) -> None:
    figure = Figure((7, 3.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    edges = np.histogram_bin_edges(np.concatenate([winnable, lost]), 40).tolist()
    for name, values in {"winnable": winnable, "lost": lost}.items():
        shares = np.ones(len(values)) / len(values)
        axes.hist(values, edges, weights=shares, alpha=0.6, label=f"{len(values):,} {name}")
    axes.set(xlabel="the policy's value, with what is already won", ylabel="share of positions")
    axes.set_title(f"pretrained on {game}")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["EightOff-v0", "HalfCell-v0"])
    parser.add_argument("--deals", type=int, default=256, help="so many validation deals")
    parser.add_argument("--explore", type=float, default=0.3, help="the share of random moves")
    parser.add_argument("--out", type=Path, required=True, help="the plot, such as probe.png")
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists already")
    steps = play(options.game, DEALS["validation"][: options.deals], options.explore)

    forks = steps["is_fork"]
    print(
        f"It chose a dead end at {steps['choice_loses'][forks].sum()} of the {forks.sum()} steps "
        f"that offered one. Random choices would, at {steps['share_losing'][forks].sum():.0f}."
    )
    # A value is the reward still to come. With the cards already home, it is the whole return.
    returns = steps["value"] + steps["cards_home"] / 52
    winnable, lost = (returns[steps["winnable"] == label] for label in (1, -1))
    if not len(lost):
        raise SystemExit("No position was lost, so there is no plot. Raise --deals or --explore.")
    print(f"Its value tells winnable from lost with AUC {auc(winnable, lost):.3f}")
    plot(options.out, options.game, winnable, lost)


if __name__ == "__main__":
    main()
