"""Agents by name, as the command line gives them."""

import os
import pkgutil
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from solitaire_agents.baselines.greedy import greedy
from solitaire_agents.baselines.pretrained import SHIPPED, policy_in
from solitaire_agents.baselines.random import random
from solitaire_agents.baselines.search import search, search_agent
from solitaire_agents.baselines.solver import solver
from solitaire_agents.runs import as_validated
from solitaire_agents.saved_models import checkpoint_in, load_to_play
from solitaire_env import Agent, files
from solitaire_env.evaluation.policies import as_agent

BASELINES = {agent.name: agent for agent in (random, greedy, *SHIPPED.values(), search, solver)}
WEIGHTS_SUFFIX = ".safetensors"


def load_agent(source: files.PathLike, *, budget: int | None = None) -> Agent:
    """An agent for `evaluate`, as `--agent` names one.

    A run's folder and an SB3 model can run code when they are loaded. Load only those you trust.

    Args:
        source: "random", "greedy", "pretrained", a version of it such as "pretrained-v3",
            "pretrained-plain", "search" or "solver"; a training run's folder, for its best
            checkpoint; a saved SB3 model; `module:name`, for a policy or an `Agent` to import; or a
            ".safetensors" weights file, which plays as its run was validated: by argmax with
            `no_repeat`, else by sampling.
        budget: For "search" alone: the positions that it may expand in a deal (1,000).

    Raises:
        ValueError: Nothing has this name, the file is damaged or from a later release, or the
            agent takes no budget.

    Example:
        >>> from solitaire_env import evaluate
        >>> evaluate(load_agent("solver"), "HalfCell-v0", [32_001]).win_rate
        1.0
    """
    name, path = os.fspath(source), Path(source)
    if budget is not None:
        if source != search.name:
            raise ValueError(f"only the agent search takes a budget, not {name!r}")
        return search_agent(budget)
    if isinstance(source, str) and name in BASELINES:
        return BASELINES[name]
    if path.suffix.lower() == WEIGHTS_SUFFIX and path.is_file():
        return as_validated(as_agent(policy_in(path), str(path)))
    for model in (checkpoint_in(path) if path.is_dir() else path, Path(f"{path}.zip")):
        if model.is_file():  # SB3's `save` adds the ending.
            return as_agent(load_to_play(model), str(path))
    if re.fullmatch(r"\w[\w.]*:\w+", name):
        return replace(as_agent(imported("agent", name)), name=name)
    raise ValueError(
        f"unknown agent {name!r}; give {', '.join(BASELINES)}, a training run's folder, "
        "a weights file, a saved SB3 model, or module:name"
    )


def imported(kind: str, name: str) -> Any:
    """The user's `module:name`, from the current folder or the path."""
    if sys.path[:1] != [os.getcwd()]:  # as `python -m` would; an installed command does not
        sys.path.insert(0, os.getcwd())
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot import the {kind} {name}: {error}") from None
