"""Masked PPO with TorchRL, on the native vector environment.

pip install torchrl
python experiments/examples/torchrl_ppo.py
"""

import argparse
from typing import Any

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import (
    Compose,
    DTypeCastTransform,
    GymWrapper,
    InitTracker,
    RewardSum,
    TransformedEnv,
)
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

GAMES, STEPS_EACH, MINIBATCH, EPOCHS = 64, 32, 512, 3


def make_env(head_start: int) -> Any:
    envs = gym.make_vec(
        "solitaire_env:EightOff-v0",
        GAMES,
        autoreset_mode="Disabled",  # TorchRL resets the games itself.
        mask_keys=("observation", "action_mask"),
        on_illegal="raise",
        head_start=head_start,
        max_episode_steps=50,
    )
    as_bools = DTypeCastTransform(torch.int8, torch.bool, in_keys=["action_mask"])
    wrapped = GymWrapper(envs, categorical_action_encoding=True)
    return TransformedEnv(wrapped, Compose(as_bools, InitTracker(), RewardSum()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=20)
    parser.add_argument("--head-start", type=int, default=9)
    options = parser.parse_args()

    torch.manual_seed(0)
    env = make_env(options.head_start)
    env.set_seed(0)
    features, actions = env.observation_spec["observation"].shape[-1], env.action_spec.space.n
    actor = ProbabilisticActor(
        TensorDictModule(MLP(features, actions, num_cells=[128]), ["observation"], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(features, 1, num_cells=[128]), ["observation"])
    advantage = GAE(gamma=0.97, lmbda=0.9, value_network=critic, average_gae=True)
    loss = ClipPPOLoss(actor, critic)
    optimizer = torch.optim.Adam(loss.parameters(), 3e-3)

    frames = GAMES * STEPS_EACH
    batches = Collector(
        env, actor, frames_per_batch=frames, total_frames=frames * options.iterations
    )
    for iteration, batch in enumerate(batches, 1):
        with torch.no_grad():
            steps = advantage(batch).reshape(-1)
        for _ in range(EPOCHS):
            for rows in torch.randperm(frames).split(MINIBATCH):
                terms = loss(steps[rows])
                optimizer.zero_grad()
                (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
                optimizer.step()
        returns = steps["next", "episode_reward"][steps["next", "done"]]
        if len(returns):
            print(f"iteration {iteration}: mean return {returns.mean():.2f}")
    batches.shutdown()


if __name__ == "__main__":
    main()
