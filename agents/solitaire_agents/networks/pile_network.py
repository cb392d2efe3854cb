"""The pile network: one small MLP over every pile's row of the "features" observation."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from solitaire_agents.networks.network_policy import NetworkPolicy
from solitaire_env import Variant, observation_layout

_MOVE_WIDTH = 16
# Fields that rarely fill their range are stretched, so that all inputs are of a size.
_GAINS = {"height": 6.0, "run": 6.0, "gap": 3.0, "empty_cells": 4.0, "empty_columns": 6.0}


class PileNetwork(nn.Module):
    """A move's logit is the dot product of a source vector and a destination vector."""

    rows: Tensor
    totals: Tensor
    gains: Tensor
    is_cell: Tensor

    def __init__(self, variant: Variant, width: int = 48, layers: int = 1) -> None:
        super().__init__()
        layout = observation_layout(variant)
        gains = np.full(max(places.max() for places in layout.values()) + 1, 2, np.float32)
        for name, gain in _GAINS.items():
            gains[layout[name]] = gain
        names = list(layout)
        first_total, first_card = names.index("empty_cells"), names.index("card_gaps")
        of_piles = [layout[name] for name in names[:first_total] if name != "suit"]
        constants = {
            "rows": np.stack(of_piles, axis=1),
            "totals": np.concatenate([layout[name] for name in names[first_total:first_card]]),
            "gains": gains,
            "is_cell": (np.arange(variant.piles) >= variant.columns).astype(np.int64),
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.from_numpy(values), persistent=False)
        self.read_row = nn.Linear(self.rows.shape[1], width)
        self.read_totals = nn.Linear(len(self.totals), width)
        self.kind = nn.Parameter(0.3 * torch.randn(2, width))
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))
        self.pooled = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))
        self.ends = nn.Linear(width, 2 * _MOVE_WIDTH)
        self.home = nn.Linear(width, _MOVE_WIDTH)
        self.value = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, observations: Tensor, masks: Any = None) -> tuple[Tensor, Tensor]:
        rows = observations[:, self.rows] * self.gains[self.rows]
        totals = self.read_totals(observations[:, self.totals] * self.gains[self.totals])
        piles = F.relu(self.read_row(rows) + self.kind[self.is_cell] + totals[:, None])
        for hidden, pooled in zip(self.hidden, self.pooled, strict=True):
            piles = F.relu(hidden(piles) + pooled(piles.mean(1, keepdim=True)))
        table = piles.mean(1)
        sources, destinations = self.ends(piles).chunk(2, dim=2)
        destinations = torch.cat([destinations, self.home(table)[:, None]], dim=1)
        return (sources @ destinations.mT).flatten(1), self.value(table)


class PilePolicy(NetworkPolicy):
    """The pile network as a MaskablePPO policy, for `observation="features"`.

    One small MLP reads every pile's row, and a move's logit is the dot product of a vector for its
    source and one for its destination.

    Args:
        observation_space, action_space, lr_schedule: MaskablePPO passes these.
        game: The environment's id or `Variant`. It is required.
        width: The numbers that stand for a pile (48).
        layers: The hidden layers (1).
        **keywords: Those of `MaskableActorCriticPolicy`, such as `optimizer_class`.

    Raises:
        ValueError: `game` is missing, the environment has other rules or another observation, or a
            keyword is for SB3's own network, as `net_arch` is.
    """

    network_class = PileNetwork
    observation = "features"
