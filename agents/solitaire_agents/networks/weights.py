"""A card network's weights as a safetensors file, which runs no code when it is loaded."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from solitaire_agents.networks.card_network import CardNetwork
from solitaire_env import Variant, files

FORMAT_VERSION = 1
_FACTS = "solitaire_env"


def save_weights(path: Path, network: CardNetwork, **notes: Any) -> None:
    facts = {
        "format_version": FORMAT_VERSION,
        "rules": asdict(network.variant),
        "width": network.read.out_features,
        "layers": len(network.layers),
        **notes,
    }
    files.write_atomically(path, save(network.state_dict(), {_FACTS: json.dumps(facts)}))


def read_facts(path: Path) -> dict[str, Any]:
    try:
        opener: Any = safe_open
        with opener(path, "pt") as file:
            facts = json.loads((file.metadata() or {}).get(_FACTS, "{}"))
    except SafetensorError as error:
        raise ValueError(f"{path} is truncated or damaged ({error})") from None
    files.check_version(path, facts, FORMAT_VERSION)
    return dict(facts)


def load_weights(path: Path) -> CardNetwork:
    facts = read_facts(path)
    network = CardNetwork(Variant(**facts["rules"]), facts["width"], facts["layers"])
    network.load_state_dict(load_file(path))
    return network.eval()
