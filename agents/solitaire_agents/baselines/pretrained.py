"""The `pretrained` agent: shipped weights of the card network, one call a move and no search."""

from collections.abc import Callable
from pathlib import Path

from solitaire_env import Agent, Variant, checks
from solitaire_env.core.board import Array
from solitaire_env.envs.settings import HELPS

WEIGHTS = {
    Variant.of(game): Path(__file__).with_name("shipped") / f"{game}.safetensors"
    for game in ("EightOff", "HalfCell")
}


def _policy_for(variant: Variant) -> Callable[[Array, Array], Array]:
    if variant not in WEIGHTS:
        raise ValueError(
            "weights are shipped only for Eight Off and HalfCell under their own rules; train "
            "some with `solitaire train GAME --out FOLDER`, then use `--agent FOLDER`"
        )
    checks.import_extra("sb3_contrib", "train")
    checks.import_extra("safetensors", "train")
    from solitaire_agents.networks.weights import load_weights

    return load_weights(WEIGHTS[variant]).best_actions


pretrained = Agent(
    "pretrained", _policy_for, {"observation": "board", **dict.fromkeys(HELPS, True)}
)
