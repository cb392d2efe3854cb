"""What `evaluate` can play with: a function, an `Agent`, or a Stable-Baselines3 model.

`as_agent` makes any of them an `Agent`, `prepared` gives its policy and settings for a game, and
`as_player` makes that policy a function of (observations, masks, context).
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from solitaire_env.aliases import Array
from solitaire_env.envs.settings import Settings
from solitaire_env.evaluation.context import Playable, PolicyContext
from solitaire_env.evaluation.generators import GLOBAL_GENERATORS
from solitaire_env.evaluation.sb3.models import is_model, keywords_of
from solitaire_env.game.variants import Variant

OBSERVATION_KEYWORDS = ("observation", "mask_keys")

Player: TypeAlias = Callable[[Any, Array, PolicyContext], Any]


@dataclass(frozen=True)
class Agent:
    """A policy with its name, and with the environment keywords that it needs.

    Attributes:
        name: What results call it.
        policy_for: Takes the rules as a `Variant`, and returns a policy or a Stable-Baselines3
            model. It raises `ValueError` for rules that it cannot play.
        keywords: Such as the observation and the helps. `evaluate`'s own override them, but cannot
            change an `observation` or `actions` that is named here. A model adds its own.
        samples: Whether the policy draws its actions at random, for the record; None if that is
            not known. A model samples unless this is False or `evaluate` is `deterministic`.

    Example:
        >>> from solitaire_env import evaluate
        >>> def policy_for(variant):
        ...     return lambda observations, masks: masks.argmax(axis=1)
        >>> first = Agent("first", policy_for, {"no_repeat": True}, samples=False)
        >>> summary = evaluate(first, "EightOff-v0", [32_001]).summary
        >>> summary["agent"], summary["keywords"]["no_repeat"], summary["sampled"]
        ('first', True, False)
    """

    name: str
    policy_for: Callable[[Variant], Playable]
    keywords: Mapping[str, Any] = field(default_factory=dict)
    samples: bool | None = None


@dataclass(frozen=True, eq=False)
class _Ready:
    """The `policy_for` of a policy that exists already."""

    policy: Any

    def __call__(self, variant: Variant) -> Any:
        return self.policy


def as_agent(policy: Any, name: str | None = None) -> Agent:
    if isinstance(policy, Agent):
        return policy
    if is_model(policy):
        return Agent(name or type(policy).__name__, _Ready(policy), keywords_of(policy))
    if not callable(policy) or isinstance(policy, type):
        raise ValueError(
            "a policy is a function of (observations, masks), an Agent or a Stable-Baselines3 "
            f"model, not {policy!r:.60}"
        )
    return Agent(name or getattr(policy, "__name__", type(policy).__name__), _Ready(policy))


def ready_policy(agent: Agent) -> Any:
    """The policy or model that `as_agent` was given, or None for any other agent."""
    return agent.policy_for.policy if isinstance(agent.policy_for, _Ready) else None


def prepared(
    agent: Agent, game: str | Variant, keywords: Mapping[str, Any], is_wrapped: bool
) -> tuple[Any, Settings]:
    """The caller's keywords override the agent's, and those a model's."""
    asked = dict(agent.keywords)
    if is_wrapped and is_model(ready_policy(agent)):  # These were read off its wrappers' space.
        asked = {name: asked[name] for name in asked if name not in OBSERVATION_KEYWORDS}
    settings = Settings.of(game, {**asked, **keywords})
    fixed = OBSERVATION_KEYWORDS * ("observation" in asked) + ("actions",) * ("actions" in asked)
    for name in fixed:
        if (own := getattr(Settings.of(game, asked), name)) != getattr(settings, name):
            raise ValueError(f"{agent.name} needs {name}={own!r}, not {getattr(settings, name)!r}")
    if settings.render_mode is not None:
        raise ValueError("evaluation does not render; replay an episode of its results instead")
    try:
        inspect.signature(agent.policy_for).bind(settings.variant)
    except TypeError:
        raise ValueError("an Agent's policy_for takes the rules, and returns a policy") from None
    with GLOBAL_GENERATORS:  # A new network draws its first weights.
        policy = agent.policy_for(settings.variant)
    if is_model(policy):
        settings = Settings.of(game, {**keywords_of(policy, is_wrapped), **asked, **keywords})
    return policy, settings


def as_player(policy: Callable[..., Any]) -> Player:
    if _takes_context(policy):
        return lambda observations, masks, context: policy(observations, masks, context=context)
    return lambda observations, masks, _: policy(observations, masks)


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
