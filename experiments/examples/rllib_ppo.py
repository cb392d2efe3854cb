"""Masked PPO with RLlib, through `mask_keys`.

pip install . "ray[rllib]" torch
python experiments/examples/rllib_ppo.py
"""

import argparse
from typing import Any

import gymnasium as gym
from local_ray import local_ray


def make_env(keywords: dict[str, Any]) -> gym.Env[Any, Any]:
    return gym.make(
        "solitaire_env:EightOff-v0", mask_keys=("observations", "action_mask"), **keywords
    )


def train(iterations: int, head_start: int) -> None:
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
    from ray.tune.registry import register_env

    register_env("eight_off", make_env)
    # With on_illegal="raise", the run itself shows that the mask is obeyed.
    keywords = {"head_start": head_start, "auto_play": True, "on_illegal": "raise"}
    config: Any = PPOConfig()
    config.environment("eight_off", env_config=keywords, disable_env_checking=True)
    config.env_runners(num_env_runners=0, num_envs_per_env_runner=8)
    config.training(train_batch_size_per_learner=1024, minibatch_size=256, num_epochs=2, lr=1e-3)
    config.rl_module(rl_module_spec=RLModuleSpec(module_class=ActionMaskingTorchRLModule))
    config.debugging(seed=0)
    algorithm = config.build_algo()
    for iteration in range(1, iterations + 1):
        mean = algorithm.train()["env_runners"].get("episode_return_mean", float("nan"))
        print(f"iteration {iteration}: mean return {mean:.2f}")
    algorithm.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=20)
    parser.add_argument("--head-start", type=int, default=6)
    options = parser.parse_args()
    with local_ray(cpus=1):
        train(options.iterations, options.head_start)
