"""The card network: residual layers that pass messages between related cards."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn import functional as F

from solitaire_agents.networks.card_inputs import (
    MOVE_CARDS,
    MOVE_SIZE,
    NO_TOKEN,
    Inputs,
    Links,
    card_inputs,
    padded,
    relation_count,
    transposed,
)
from solitaire_agents.networks.network_policy import NetworkPolicy
from solitaire_env import DEALS, Position, Variant, checks, observe
from solitaire_env.envs.observations import checked_batch

_MESSAGE = 16
_SHAPE_STEP = 256
_ILLEGAL = -1e8


class _Graph:
    """One batch's links, in both directions."""

    def __init__(self, links: Links, tokens: Tensor) -> None:
        self.forward = _beside(tokens, links)
        if torch.is_grad_enabled():
            self.backward = _beside(tokens, transposed(links, len(tokens)))


def _beside(tokens: Tensor, links: Links) -> list[Tensor]:
    starts, sources, weights = (torch.from_numpy(part).to(tokens.device) for part in links)
    return [starts, sources, weights.to(tokens.dtype)]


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
    tokens = tokens.float()  # Long sums lose too much in bfloat16.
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
        related = gathered.view(len(tokens), self.related.in_features)
        hidden.addmm_(tokens, self.own.weight.T.to(hidden.dtype))  # Autocast skips these.
        hidden.addmm_(related, self.related.weight.T.to(hidden.dtype))
        return torch.addmm(tokens, hidden.relu_(), self.out.weight.T)


class CardNetwork(nn.Module):
    """From "board" observations and masks to logits and values. It scores only allowed moves."""

    centre: Tensor
    spread: Tensor
    dig_counts = True
    uses_bfloat16 = False  # for the work on tokens and moves; weights and outputs stay float32

    def __init__(
        self, variant: Variant, width: int = 64, layers: int = 5, dig_counts: bool = True
    ) -> None:
        super().__init__()
        self.variant, self.dig_counts = variant, dig_counts and variant.build == "suit"
        typical = torch.from_numpy(_typical_tokens(variant, self.dig_counts))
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

    @property
    def shape(self) -> dict[str, Any]:
        """The arguments that build a network like this one."""
        width = self.read.out_features
        return {"width": width, "layers": len(self.layers), "dig_counts": self.dig_counts}

    def forward(self, observations: Any, masks: Any = None) -> tuple[Tensor, Tensor]:
        actions, device = self.variant.num_actions, self.centre.device
        inputs, positions = self._inputs(_to_numpy(observations), _to_numpy(masks))
        rows = positions + self.uses_bfloat16
        if self.uses_bfloat16:  # oneDNN compiles each new shape, which takes longer than its work.
            inputs = padded(inputs, positions, actions, _SHAPE_STEP)
        raw, owners, places, cards, kinds = (
            torch.from_numpy(part).to(device) for part in inputs if not isinstance(part, Links)
        )

        with torch.autocast(device.type, torch.bfloat16) if self.uses_bfloat16 else nullcontext():
            tokens = self.read(raw.sub_(self.centre).div_(self.spread))
            graph = _Graph(inputs.links, tokens)
            for layer in self.layers:
                tokens = layer(tokens, graph, owners, rows)
            tokens = self.norm(tokens)
            table = _pool(tokens, owners, rows)

            touched = tokens.index_select(0, cards.clamp(min=0).flatten())
            touched = touched * (cards != NO_TOKEN).view(-1, 1)
            moves = self.move_cards(touched.view(len(cards), self.move_cards.in_features))
            moves = moves + self.move_kind(kinds)
            moves = moves + self.move_table(table).index_select(0, places // actions)
            moves = self.score[:-1](moves)
        logits = table.new_full((rows * actions,), _ILLEGAL)
        logits = logits.index_copy(0, places, self.score[-1](moves.float()).flatten())
        return logits.view(rows, actions)[:positions], self.value(table[:positions])

    def _inputs(self, observations: Any, masks: Any) -> tuple[Inputs, int]:
        """The inputs, and the number of positions. With no masks, every legal move is scored."""
        if masks is None:
            masks = np.ones((*np.shape(observations)[:-1], self.variant.num_actions), np.bool_)
        codes, allowed = checked_batch(self.variant, observations, masks)
        inputs = card_inputs(self.variant, codes, allowed, self.dig_counts)
        if len(inputs.move_places) < np.count_nonzero(allowed) < allowed.size:
            raise ValueError(
                f"the mask allows moves that are illegal under {self.variant}; give the network "
                "the environment's rules, its `variant`"
            )
        return inputs, len(codes)

    def best_actions(self, observations: Any, masks: Any) -> Any:
        """The action with the highest logit, for one observation or for each of many."""
        with torch.no_grad():
            best = self(observations, masks)[0].argmax(dim=1).cpu().numpy()
        return best.reshape(np.shape(observations)[:-1])

    def start_from(self, source: "CardNetwork") -> None:
        """Take the weights of a network of this width and way of building, and no deeper.

        Its layers are spread evenly. Those between start as the identity, so play is unchanged.
        """
        for name, module in self.named_children():
            if module is not self.layers:
                module.load_state_dict(source.get_submodule(name).state_dict())
        self.centre.copy_(source.centre)
        self.spread.copy_(source.spread)
        for layer in self.layers:
            nn.init.zeros_(layer.get_parameter("out.weight"))
        for number, layer in enumerate(source.layers):
            place = number * len(self.layers) // len(source.layers)
            self.layers[place].load_state_dict(layer.state_dict())


def _typical_tokens(variant: Variant, dig_counts: bool) -> Any:
    """Tokens from all stages of random games, by which inputs are standardised."""
    rng, positions = np.random.default_rng(0), []
    for number, deal in enumerate(DEALS["train"][:128]):
        position = Position.deal(variant, deal, head_start=max(0, number % 16 - 6))
        for _ in range(number % 9):
            if actions := position.legal_actions():
                position = position.play(actions[rng.integers(len(actions))])
        positions.append(position)
    return card_inputs(variant, *observe(positions, "board"), dig_counts).tokens


def _to_numpy(values: Any) -> Any:
    return values.cpu().numpy() if isinstance(values, Tensor) else values


class CardPolicy(NetworkPolicy):
    """The card network as a MaskablePPO policy, for `observation="board"`.

    Each card that is not home is a token, and residual layers pass messages between related cards.
    `policy.network(boards, masks)` gives the logits and the values, with gradients.

    Args:
        observation_space, action_space, lr_schedule: MaskablePPO passes these.
        game: The environment's id or `Variant`. It is required.
        width: The numbers in a token (64).
        layers: The residual layers (5).
        dig_counts: Where columns build in suit, add inputs that play out a dig down each column by
            a fixed rule. That is a look-ahead, which the scratch track forbids. The rule lets only
            kings into empty columns, so it is too gloomy for Baker's Game.
        **keywords: Those of `MaskableActorCriticPolicy`, such as `optimizer_class`.

    Raises:
        ValueError: `game` is missing, the environment has other rules or another observation, or a
            keyword is for SB3's own network, as `net_arch` is.

    Example:
        >>> from sb3_contrib import MaskablePPO
        >>> from solitaire_agents import SolitaireVecEnv
        >>> envs = SolitaireVecEnv("HalfCell-v0", 8, observation="board")
        >>> model = MaskablePPO(CardPolicy, envs, policy_kwargs={"game": "HalfCell-v0"})
        >>> model.predict(envs.reset(), action_masks=envs.action_masks())[0].shape
        (8,)
    """

    network: CardNetwork
    network_class = CardNetwork
    observation = "board"

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        game: str | Variant | dict[str, Any] | None = None,
        width: int | None = None,
        layers: int | None = None,
        *,
        dig_counts: bool = True,
        **keywords: Any,
    ) -> None:
        self._options = {"dig_counts": checks.flag("dig_counts", dig_counts)}
        super().__init__(
            observation_space, action_space, lr_schedule, game, width, layers, **keywords
        )
