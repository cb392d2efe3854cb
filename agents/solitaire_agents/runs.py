"""What our checkpoints and weights record of their training."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypedDict

from solitaire_env import Agent
from solitaire_env.evaluation.policies import ready_policy
from solitaire_env.evaluation.sb3.models import RUN_ATTRIBUTE


class Stage(TypedDict):
    """One run of `solitaire train`."""

    settings: dict[str, Any]  # as in its settings.json
    steps: int
    shipped: str | None  # such as "pretrained-v3", if it ended in shipped weights


class RunState(TypedDict):
    """All that resuming needs. SB3 stores it with the model as JSON, under `RUN_ATTRIBUTE`."""

    format_version: int
    rules: dict[str, Any]  # the fields of its `Variant`
    history: list[Stage]  # oldest first, and this run last
    seconds: float
    ppo_rounds: int
    validations: int
    best: list[float]  # the best validation's win rate, then its cards home


def history_of(policy: Any) -> list[Stage]:
    """The recorded runs behind a model or a policy of ours. The first may have had an `init`."""
    owner = getattr(policy, "__self__", policy)
    for holder in (owner, getattr(owner, "network", None)):
        if run := getattr(holder, RUN_ATTRIBUTE, None):
            return list(run.get("history", ()))  # SB3's own `load` migrates nothing.
    return []


def upgraded_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Up to version 3 of settings.json, every comma in `deals` separates deals."""
    if not isinstance(settings.get("deals"), str):
        return settings
    return settings | {"deals": re.sub(r",(?=\d{3}\b)", ", ", settings["deals"])}


def validates_by_argmax(keywords: Mapping[str, Any]) -> bool:
    """How a training run with these keywords is validated. Without `no_repeat`, an argmax loops."""
    return bool(keywords.get("no_repeat"))


def validated_by_argmax(agent: Agent) -> bool | None:
    """How `solitaire train` validated this agent, or None if it is no training run."""
    is_run = hasattr(ready_policy(agent), RUN_ATTRIBUTE)
    return validates_by_argmax(agent.keywords) if is_run else None


def as_validated(agent: Agent, deterministic: bool | None = None) -> Agent:
    """The agent, set to play as it was validated, unless `deterministic` says how."""
    if not validated_by_argmax(agent):
        return agent
    return replace(agent, samples=False if deterministic is None else None)
