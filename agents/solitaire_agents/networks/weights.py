"""A card network's weights as a safetensors file, which runs no code when it is loaded."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from solitaire_agents.networks.card_network import CardNetwork
from solitaire_agents.runs import Stage, upgraded_settings
from solitaire_env import Variant, files
from solitaire_env.evaluation.sb3.models import RUN_ATTRIBUTE

FORMAT_VERSION = 2
_FACTS = "solitaire_env"


def save_weights(path: Path, network: CardNetwork, **notes: Any) -> None:
    facts = {"format_version": FORMAT_VERSION, "rules": asdict(network.variant), **network.shape}
    files.write_atomically(path, save(network.state_dict(), {_FACTS: json.dumps(facts | notes)}))


def read_facts(path: Path) -> dict[str, Any]:
    try:
        opener: Any = safe_open
        with opener(path, "pt") as file:
            facts = json.loads((file.metadata() or {}).get(_FACTS, "{}"))
    except SafetensorError as error:
        raise ValueError(f"{path} is truncated or damaged ({error})") from None
    files.check_version(path, facts, FORMAT_VERSION)
    return {"dig_counts": True, "earlier_stages": [], **facts}  # what a file may leave unsaid


def _history(path: Path, facts: dict[str, Any]) -> list[Stage]:
    if "settings" not in facts:
        return []
    if not isinstance(facts["settings"], dict) or not isinstance(
        facts["settings"].get("env"), dict
    ):
        raise ValueError(f"{path} is damaged: its settings are not those of a run")
    settings, steps = upgraded_settings(facts["settings"]), facts.get("steps", 0)
    return [*facts["earlier_stages"], Stage(settings=settings, steps=steps, shipped=None)]


def load_weights(path: Path) -> CardNetwork:
    facts = read_facts(path)
    try:
        variant = Variant(**facts["rules"])
        network = CardNetwork(variant, facts["width"], facts["layers"], facts["dig_counts"])
        network.load_state_dict(load_file(path))
    except (KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"{path} does not hold a whole card network ({error!s:.200})") from None
    if not all(values.isfinite().all() for values in network.state_dict().values()):
        raise ValueError(f"{path} holds weights that are not finite")
    run = {"rules": facts["rules"], "history": _history(path, facts)}
    setattr(network, RUN_ATTRIBUTE, run)
    return network.eval()
