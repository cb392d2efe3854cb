"""The model that a run starts with: new, or with the weights that `init` names."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from solitaire_agents import CardPolicy, PilePolicy, SolitaireVecEnv
from solitaire_agents.loading import load_start
from solitaire_agents.networks.muon import Muon

from solitaire_env import Variant
from solitaire_experiments.training.settings import ResolvedSettings

_POLICIES: dict[str, Any] = {"cards": CardPolicy, "piles": PilePolicy, "mlp": "MlpPolicy"}


def checked_device(name: str) -> None:
    try:
        torch.zeros(1, device="cpu" if name == "auto" else name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0][:100]
        raise ValueError(f"the device {name!r} cannot be used: {reason}") from None


def new_model(settings: ResolvedSettings, env: SolitaireVecEnv) -> MaskablePPO:
    variant = env.native.variant
    start = None if settings.init is None else _checked_start(settings, settings.init, variant)
    model = MaskablePPO(
        _POLICIES[settings.policy],
        env,
        n_steps=settings.rollout_steps,
        batch_size=settings.batch_size,
        n_epochs=settings.epochs,
        gamma=settings.gamma,
        gae_lambda=settings.gae_lambda,
        ent_coef=settings.entropy,
        vf_coef=settings.value_weight,
        stats_window_size=1000,
        policy_kwargs=_policy_keywords(settings, variant, start),
        seed=int(np.random.default_rng(settings.seed).integers(2**32)),
        device=settings.device,
    )
    if isinstance(start, CardPolicy) and isinstance(model.policy, CardPolicy):
        model.policy.network.start_from(start.network)
    elif start is not None:
        if (start.observation_space, start.action_space) != (
            env.observation_space,
            env.action_space,
        ):
            raise ValueError(f"{settings.init} is for other rules or another observation")
        try:
            model.policy.load_state_dict(start.state_dict())
        except RuntimeError:
            raise ValueError(
                f"{settings.init} does not fit policy {settings.policy} with width "
                f"{settings.width} and {settings.layers} layers; give those of its run"
            ) from None
    return model


def _checked_start(settings: ResolvedSettings, source: str, variant: Variant) -> Any:
    start = load_start(source, variant)
    kind = next((name for name, own in _POLICIES.items() if own is type(start)), "mlp")
    if kind != settings.policy:
        raise ValueError(f"{source} holds the policy {kind}, and this run has {settings.policy}")
    if kind == "cards" and start.variant.build != variant.build:
        raise ValueError(
            f"{source} is for build={start.variant.build!r}, and the card network has other "
            f"inputs for build={variant.build!r}"
        )
    return start


def _policy_keywords(settings: ResolvedSettings, variant: Variant, start: Any) -> dict[str, Any]:
    if settings.policy == "mlp":
        return {"net_arch": [settings.width] * (settings.layers or 0)}
    shape: dict[str, Any] = {"width": settings.width, "layers": settings.layers}
    if settings.policy == "cards":
        shape["dig_counts"] = settings.dig_counts
    if isinstance(start, CardPolicy):
        shape = _grown_shape(settings.init, start.network.shape, shape)
    return {"game": asdict(variant), **shape, "optimizer_class": Muon}


def _grown_shape(source: str | None, own: dict[str, Any], asked: dict[str, Any]) -> dict[str, Any]:
    shape = own | {name: value for name, value in asked.items() if value is not None}
    for name, value in shape.items():
        if value < own[name] if name == "layers" else value != own[name]:
            raise ValueError(
                f"{source} has {name}={own[name]}, not {value}; a network can only gain layers"
            )
    return shape
