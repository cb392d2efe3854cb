"""The card network: residual layers that pass messages between related cards."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from solitaire_agents.networks.card_inputs import (
    MOVE_CARDS,
    MOVE_SIZE,
    NO_TOKEN,
    Links,
    card_inputs,
    relation_count,
    transposed,
)
from solitaire_agents.networks.network_policy import NetworkPolicy
from solitaire_env import DEALS, Position, Variant, observe
from solitaire_env.envs.observations import checked_batch

_MESSAGE = 16
_ILLEGAL = -1e8


class _Graph:
    """One batch's links, in both directions."""

    def __init__(self, links: Links, tokens: int, device: torch.device) -> None:
        self.forward = [torch.from_numpy(part).to(device) for part in links]
        if torch.is_grad_enabled():
            self.backward = [torch.from_numpy(p).to(device) for p in transposed(links, tokens)]


def _sparse_product(links: list[Tensor], vectors: Tensor) -> Tensor:
    starts, sources, weights = links
    return F.embedding_bag(
        sources, vectors, starts, mode="sum", per_sample_weights=weights, include_last_offset=True
    )


class _Gather(torch.autograd.Function):
    """Sum each relation's messages. PyTorch's own gradient of `embedding_bag` is far slower."""

    @staticmethod
    def forward(context: Any, messages: Tensor, graph: _Graph) -> Tensor:
        context.graph = graph
        return _sparse_product(graph.forward, messages.detach())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _sparse_product(context.graph.backward, gradient.contiguous()), None


def _pool(tokens: Tensor, owners: Tensor, rows: int) -> Tensor:
    return tokens.new_zeros(rows, tokens.shape[1]).index_add_(0, owners, tokens) / 24


class _Layer(nn.Module):
    def __init__(self, width: int, relations: int) -> None:
        super().__init__()
        self.send = nn.Linear(width, _MESSAGE)
        self.own = nn.Linear(width, width, bias=False)
        self.related = nn.Linear(relations * _MESSAGE, width, bias=False)
        self.table = nn.Linear(_MESSAGE, width)
        self.out = nn.Linear(width, width, bias=False)
        nn.init.normal_(self.out.weight, std=0.3 / width**0.5)

    def forward(self, tokens: Tensor, graph: _Graph, owners: Tensor, rows: int) -> Tensor:
        messages = self.send(tokens)
        gathered = _Gather.apply(messages, graph)  # type: ignore[no-untyped-call]
        hidden = self.table(_pool(messages, owners, rows)).index_select(0, owners)
        hidden.addmm_(tokens, self.own.weight.T)
        hidden.addmm_(gathered.view(len(tokens), self.related.in_features), self.related.weight.T)
        return torch.addmm(tokens, hidden.relu_(), self.out.weight.T)


class CardNetwork(nn.Module):
    """From "board" observations and masks to logits and values. It scores only allowed moves."""

    centre: Tensor
    spread: Tensor

    def __init__(self, variant: Variant, width: int = 64, layers: int = 5) -> None:
        super().__init__()
        self.variant = variant
        typical = torch.from_numpy(_typical_tokens(variant))
        self.register_buffer("centre", typical.mean(0))
        self.register_buffer("spread", typical.std(0) + 0.1)
        self.read = nn.Linear(typical.shape[1], width)
        self.layers = nn.ModuleList(_Layer(width, relation_count(variant)) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.move_cards = nn.Linear(MOVE_CARDS * width, width)
        self.move_kind = nn.Linear(MOVE_SIZE, width, bias=False)
        self.move_table = nn.Linear(width, width, bias=False)
        self.score = nn.Sequential(
            nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        )
        self.value = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1))

    def forward(self, observations: Any, masks: Any = None) -> tuple[Tensor, Tensor]:
        rows, actions, device = len(observations), self.variant.num_actions, self.centre.device
        allowed = np.ones((rows, actions), np.bool_) if masks is None else _to_numpy(masks)
        batch = checked_batch(self.variant, _to_numpy(observations), allowed)
        inputs = card_inputs(self.variant, *batch)
        if len(inputs.move_places) < np.count_nonzero(allowed) < allowed.size:
            raise ValueError(
                f"the mask allows moves that are illegal under {self.variant}; give the network "
                "the environment's rules, its `variant`"
            )
        graph = _Graph(inputs.links, len(inputs.tokens), device)
        raw, owners, places, cards, kinds = (
            torch.from_numpy(part).to(device) for part in inputs if not isinstance(part, Links)
        )

        tokens = self.read(raw.sub_(self.centre).div_(self.spread))
        for layer in self.layers:
            tokens = layer(tokens, graph, owners, rows)
        tokens = self.norm(tokens)
        table = _pool(tokens, owners, rows)

        touched = tokens.index_select(0, cards.clamp(min=0).flatten())
        touched = touched * (cards != NO_TOKEN).view(-1, 1)
        moves = self.move_cards(touched.view(len(cards), self.move_cards.in_features))
        moves = moves + self.move_kind(kinds)
        moves = moves + self.move_table(table).index_select(0, places // actions)
        logits = table.new_full((rows * actions,), _ILLEGAL)
        logits = logits.index_copy(0, places, self.score(moves).flatten())
        return logits.view(rows, actions), self.value(table)

    def best_actions(self, observations: Any, masks: Any) -> Any:
        with torch.no_grad():
            return self(observations, masks)[0].argmax(dim=1).cpu().numpy()


def _typical_tokens(variant: Variant) -> Any:
    """Tokens from all stages of random games, by which inputs are standardised."""
    rng, positions = np.random.default_rng(0), []
    for number, deal in enumerate(DEALS["train"][:128]):
        position = Position.deal(variant, deal, head_start=max(0, number % 16 - 6))
        for _ in range(number % 9):
            if actions := position.legal_actions():
                position = position.play(actions[rng.integers(len(actions))])
        positions.append(position)
    return card_inputs(variant, *observe(positions, "board")).tokens


def _to_numpy(values: Any) -> Any:
    return values.cpu().numpy() if isinstance(values, Tensor) else values


class CardPolicy(NetworkPolicy):
    """The card network as a MaskablePPO policy, for `observation="board"`."""

    network_class = CardNetwork
    observation = "board"
