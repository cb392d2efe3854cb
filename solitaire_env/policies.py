"""What `evaluate` can play with: a function, an `Agent`, or a Stable-Baselines3 model."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from solitaire_env import sb3_models
from solitaire_env.core.board import Array
from solitaire_env.position import Position
from solitaire_env.settings import Settings
from solitaire_env.variants import Variant

BATCH_SIZE = 256  # the games that `evaluate` plays side by side


class PolicyContext:
    """What a policy gets as its third parameter, `context`, with an entry for each row."""

    def __init__(
        self,
        slots: Array,
        episode_starts: Array,
        rng: np.random.Generator,
        position_in: Callable[[int], Position],
    ) -> None:
        self.slots = slots  # below `batch_size`, and the same for a whole episode
        self.episode_starts = episode_starts
        self.rng = rng
        self.batch_size = BATCH_SIZE
        self._position_in = position_in

    @cached_property
    def positions(self) -> Sequence[Position]:
        return [self._position_in(slot) for slot in self.slots]


Player: TypeAlias = Callable[[Any, Array, PolicyContext], Any]


@dataclass(frozen=True)
class Agent:
    """A policy with the environment keywords that it needs.

    `policy_for` takes the rules and returns a policy or a model, or raises `ValueError` for
    rules that it cannot play. `fingerprint` tells apart two sets of weights with one name.
    """

    name: str
    policy_for: Callable[[Variant], Any]
    keywords: Mapping[str, Any] = field(default_factory=dict)
    fingerprint: str | None = None


def as_agent(policy: Any, name: str | None = None) -> Agent:
    if isinstance(policy, Agent):
        return policy
    if sb3_models.is_model(policy):
        keywords, fingerprint = sb3_models.keywords(policy), sb3_models.fingerprint(policy)
        return Agent(name or type(policy).__name__, lambda _: policy, keywords, fingerprint)
    if not callable(policy) or isinstance(policy, type):
        raise ValueError(
            "a policy is a function of (observations, masks), an Agent or a Stable-Baselines3 "
            f"model, not {policy!r:.60}"
        )
    return Agent(name or getattr(policy, "__name__", type(policy).__name__), lambda _: policy)


def settings_for(agent: Agent, game: str | Variant, keywords: dict[str, Any]) -> Settings:
    """The agent's keywords, overridden by the caller's."""
    settings = Settings.of(game, {**agent.keywords, **keywords})
    needed = agent.keywords.get("observation", settings.observation)
    if needed != settings.observation:
        raise ValueError(f"{agent.name} needs observation={needed!r}, not {settings.observation!r}")
    return settings


def policy_under(agent: Agent, settings: Settings) -> Any:
    policy = agent.policy_for(settings.variant)
    return sb3_models.checked_network(policy, settings) if sb3_models.is_model(policy) else policy


@contextmanager
def playing(policy: Any, deterministic: bool, rng: np.random.Generator) -> Iterator[Player]:
    """Any policy as a function of (observations, masks, context), for one batch of episodes."""
    with sb3_models.repeatable_torch(int(rng.integers(2**63))):
        if sb3_models.is_model(policy):
            yield sb3_models.ModelPlayer(policy, deterministic)
        elif _takes_context(policy):
            yield lambda observations, masks, context: policy(observations, masks, context=context)
        else:
            yield lambda observations, masks, _: policy(observations, masks)


def _takes_context(policy: Callable[..., Any]) -> bool:
    try:
        signature = inspect.signature(getattr(policy, "forward", policy))
    except ValueError:  # a compiled function
        return False
    takes_context = "context" in signature.parameters
    try:
        signature.bind(None, None, **({"context": None} if takes_context else {}))
    except TypeError:
        raise ValueError(
            f"a policy takes (observations, masks) and optionally context, not {signature}"
        ) from None
    return takes_context
