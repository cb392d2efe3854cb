"""Agents by name, as the command line gives them."""

import importlib
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from solitaire_agents.baselines.greedy import greedy
from solitaire_agents.baselines.pretrained import pretrained
from solitaire_agents.baselines.random import random
from solitaire_agents.baselines.solver import solver
from solitaire_agents.saved_models import checkpoint_in, load_model
from solitaire_env import Agent, files
from solitaire_env.evaluation.policies import as_agent

BASELINES = {agent.name: agent for agent in (random, greedy, pretrained, solver)}


def load_agent(source: files.PathLike) -> Agent:
    """A baseline's name, a training run's folder, a saved SB3 model, or `module:name`."""
    name, path = os.fspath(source), Path(source)
    if isinstance(source, str) and name in BASELINES:
        return BASELINES[name]
    if path.is_dir():
        return as_agent(load_model(checkpoint_in(path)), str(path))
    for model in (path, Path(f"{name}.zip")):  # SB3's `save` adds the ending.
        if model.is_file():
            return as_agent(load_model(model), str(path))
    if match := re.fullmatch(r"(\w[\w.]*):(\w+)", name):
        return replace(_imported(*match.groups()), name=name)
    raise ValueError(
        f"unknown agent {name!r}; give {', '.join(BASELINES)}, a training run's folder, "
        "a saved SB3 model, or module:name"
    )


def _imported(module_name: str, name: str) -> Agent:
    if os.getcwd() not in sys.path:  # as `python -m` would; an installed command does not
        sys.path.insert(0, os.getcwd())
    try:
        module = importlib.import_module(module_name)
    except ImportError as error:
        raise ValueError(f"cannot import the agent's module {module_name}: {error}") from None
    if not hasattr(module, name):
        raise ValueError(f"the module {module_name} has no {name}")
    return as_agent(getattr(module, name))
