"""The model that a run starts with: new, or with the weights that `init` names."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from solitaire_agents import CardPolicy, PilePolicy, SolitaireVecEnv, load_agent, load_pretrained
from solitaire_agents.baselines.pretrained import SHIPPED
from solitaire_agents.networks.card_network import CardNetwork
from solitaire_agents.networks.muon import Muon
from solitaire_agents.runs import Stage, history_of

from solitaire_env import Variant
from solitaire_env.evaluation.policies import ready_policy
from solitaire_experiments.training.settings import TrainSettings

_POLICIES: dict[str, Any] = {"cards": CardPolicy, "piles": PilePolicy, "mlp": "MlpPolicy"}


def new_model(settings: TrainSettings, env: SolitaireVecEnv) -> tuple[MaskablePPO, list[Stage]]:
    """The model, and the runs that its weights have behind them."""
    variant = env.native.variant
    stored = None if settings.init is None else _checked_start(settings, settings.init, variant)
    start = getattr(stored, "policy", stored)
    recipe: dict[str, Any] = {
        "batch_size": settings.batch_size,
        "n_epochs": settings.epochs,
        "gae_lambda": settings.gae_lambda,
        "ent_coef": settings.entropy,
        "vf_coef": settings.value_weight,
    }
    model = MaskablePPO(
        _POLICIES[settings.policy],
        env,
        n_steps=settings.rollout_steps,
        gamma=settings.gamma,
        stats_window_size=1000,
        policy_kwargs=_policy_keywords(settings, variant, start),
        seed=int(np.random.default_rng(settings.seed).integers(2**32)),
        device=settings.device,
        **recipe,
    )
    if isinstance(start, CardPolicy) and isinstance(model.policy, CardPolicy):
        model.policy.network.start_from(start.network)
    elif start is not None:
        spaces = env.observation_space, env.action_space
        if (start.observation_space, start.action_space) != spaces:
            raise ValueError(f"{settings.init} is for other rules or another observation")
        try:
            model.policy.load_state_dict(start.state_dict())
        except RuntimeError:
            raise ValueError(
                f"{settings.init} does not fit policy {settings.policy} with width "
                f"{settings.width} and {settings.layers} layers; give those of its run"
            ) from None
    return model, history_of(stored)


def _checked_start(settings: TrainSettings, source: str, variant: Variant) -> Any:
    if source in SHIPPED:
        stored = load_pretrained(variant, transfer=True, name=source)
    elif Path(source).exists() or Path(f"{source}.zip").exists():
        stored = ready_policy(load_agent(Path(source)))
    else:
        raise ValueError(
            f"init must be {', '.join(SHIPPED)}, a weights file or a training run, not {source!r}"
        )
    start = getattr(stored, "policy", stored)
    kind = next((name for name, own in _POLICIES.items() if own is type(start)), "mlp")
    if kind != settings.policy:
        raise ValueError(f"{source} holds the policy {kind}, and this run has {settings.policy}")
    if kind == "cards" and start.variant.build != variant.build:
        raise ValueError(
            f"{source} is for build={start.variant.build!r}, and the card network has other "
            f"inputs for build={variant.build!r}"
        )
    return stored


def _policy_keywords(settings: TrainSettings, variant: Variant, start: Any) -> dict[str, Any]:
    if settings.policy == "mlp":
        return {"net_arch": [settings.width] * (settings.layers or 0)}
    shape: dict[str, Any] = {"width": settings.width, "layers": settings.layers}
    if settings.policy == "cards":
        shape["dig_counts"] = settings.dig_counts
    if isinstance(start, CardPolicy):
        shape = _grown_shape(settings.init, start.network, shape)
    return {"game": asdict(variant), **shape, "optimizer_class": Muon}


def _grown_shape(source: str | None, start: CardNetwork, asked: dict[str, Any]) -> dict[str, Any]:
    own = start.shape
    shape = own | {name: value for name, value in asked.items() if value is not None}
    if shape["dig_counts"] != own["dig_counts"]:
        raise ValueError(
            f"{source} was trained {'with' if own['dig_counts'] else 'without'} the dig counts "
            "among its inputs, and a run from it must be too"
        )
    if shape["width"] != own["width"] or shape["layers"] < own["layers"]:
        raise ValueError(
            f"{source} has {own['layers']} layers of width {own['width']}, not {shape['layers']} "
            f"of width {shape['width']}; a network can only gain layers"
        )
    return shape
