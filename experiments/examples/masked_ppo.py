"""Masked PPO in one file, on the native vector environment.

python experiments/examples/masked_ppo.py
"""

import argparse
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from torch import Tensor, nn
from torch.distributions import Categorical

import solitaire_env

GAMES, ROLLOUT, BATCH, EPOCHS = 128, 16, 256, 2
GAMMA, LAMBDA, CLIP, ENTROPY = 0.99, 0.9, 0.2, 0.01


class Network(nn.Module):
    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, actions + 1))

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
        outputs = self.body(observations)
        # A large number, not infinity: a softmax over an empty mask would give NaN.
        return Categorical(logits=outputs[:, 1:].masked_fill(~masks, -1e8)), outputs[:, 0]


def collect(envs: Any, network: Network, observations: Any) -> tuple[list[Tensor], Any]:
    """One rollout's observations, masks, actions, log probabilities, advantages and returns."""
    steps = []
    for _ in range(ROLLOUT):
        seen, masks = torch.from_numpy(observations), torch.from_numpy(envs.action_masks())
        policy, values = network(seen, masks)
        actions = policy.sample()
        observations, rewards, terminated, truncated, infos = envs.step(actions.numpy())
        for game in np.flatnonzero(truncated & ~terminated):  # The game was cut, not lost.
            final = torch.from_numpy(infos["final_obs"][game][None])
            rewards[game] += GAMMA * network(final, masks[:1])[1].item()
        goes_on = torch.from_numpy(~(terminated | truncated))
        gains = torch.from_numpy(rewards).float()
        steps.append((seen, masks, actions, policy.log_prob(actions), values, gains, goes_on))

    *kept, values, gains, goes_on = map(torch.stack, zip(*steps, strict=True))
    next_value = network(torch.from_numpy(observations), masks)[1]
    advantages = torch.zeros(ROLLOUT + 1, GAMES)
    for t in reversed(range(ROLLOUT)):
        future = GAMMA * goes_on[t] * (next_value + LAMBDA * advantages[t + 1])
        advantages[t], next_value = gains[t] + future - values[t], values[t]
    columns = [*kept, advantages[:-1], advantages[:-1] + values]
    return [column.flatten(0, 1) for column in columns], observations


def update(network: Network, optimiser: torch.optim.Optimizer, batch: list[Tensor]) -> None:
    observations, masks, actions, old_log_probs, advantages, returns = batch
    policy, values = network(observations, masks)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = (policy.log_prob(actions) - old_log_probs).exp()
    gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    loss = (0.5 * (values - returns) ** 2 - gain - ENTROPY * policy.entropy()).mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500_000)
    parser.add_argument("--head-start", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    task: dict[str, Any] = {"head_start": options.head_start, "max_episode_steps": 50}
    envs: Any = gym.make_vec("EightOff-v0", GAMES, autoreset_mode=AutoresetMode.SAME_STEP, **task)
    # One seed would become seed + i, and runs 0 and 1 would share all but one stream of deals.
    observations, _ = envs.reset(seed=np.random.SeedSequence(options.seed).generate_state(GAMES))
    network = Network(observations.shape[1], int(envs.single_action_space.n))
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)

    def act(observations: Any, masks: Any) -> Any:
        return network(torch.from_numpy(observations), torch.from_numpy(masks))[0].sample()

    def cards_home() -> float:
        report = solitaire_env.evaluate(act, "EightOff-v0", range(32_001, 32_257), **task)
        return float(report.totals["mean_cards_home"])

    print(f"cards home before: {cards_home():.1f}")
    for _ in range(options.steps // (GAMES * ROLLOUT)):
        with torch.no_grad():
            rollout, observations = collect(envs, network, observations)
        for _ in range(EPOCHS):
            for rows in torch.randperm(GAMES * ROLLOUT).split(BATCH):
                update(network, optimiser, [column[rows] for column in rollout])
    print(f"cards home after: {cards_home():.1f}")


if __name__ == "__main__":
    main()
