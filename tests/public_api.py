"""The public API as a record, and what counts as a break of a record.

A release pins its names with: python tests/public_api.py tests/data/public_api_VERSION.json
"""

import ast
import dataclasses
import importlib
import inspect
import json
import re
import sys
from typing import NamedTuple

from solitaire_experiments.cli import build_parser

PACKAGES = ("solitaire_env", "solitaire_agents", "solitaire_experiments")
REQUIRED = "required"

_RULES = dict.fromkeys(("columns", "cells", "build", "empty_column", "supermoves"))
_PLAY = _RULES | {
    "auto_play": "False",
    "prune_symmetric": "False",
    "no_repeat": "False",
    "head_start": "0",
    "observation": "'features'",
    "mask_keys": "None",
    "reward": "'cards'",
    "on_illegal": "'ignore'",
    "illegal_reward": "0.0",
    "render_mode": "None",
}
_ENV = _PLAY | {"deals": None}
# What `**keywords` took in release 0.1.0, and so what must be named in its place, with each
# default. None stands for a default that depends on the game or the agent.
KEYWORDS = {
    "solitaire_env.SolitaireEnv": _ENV,
    "solitaire_env.SolitaireVectorEnv": _ENV,
    "solitaire_env.Variant.of": _RULES,
    "solitaire_env.evaluate": dict.fromkeys(_PLAY),
    "solitaire_env.winnable_deals": _RULES | {"head_start": "0"},
    "solitaire_agents.SolitaireVecEnv": _ENV | {"max_episode_steps": "1000", "threads": "1"},
}


def exports():
    """Each public name's path and value."""
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            yield f"{package.__name__}.{name}", getattr(package, name)


def members(value):
    """The public members of a class, but for those that only another library's base gives."""
    if not isinstance(value, type):
        return []
    ours = [base for base in value.__mro__ if base.__module__.startswith(PACKAGES)]
    names = [name for base in ours for name in vars(base)]
    if dataclasses.is_dataclass(value):
        names += [field.name for field in dataclasses.fields(value)]
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]


def is_private(parameter):
    return parameter.kind == parameter.KEYWORD_ONLY and parameter.name.startswith("_")


def signature_text(function):
    public = (p for p in inspect.signature(function).parameters.values() if not is_private(p))
    bare = [p.replace(annotation=p.empty) for p in public]
    return str(inspect.Signature(bare))


def arguments():
    """Each spelling of each subcommand's arguments, with its action."""
    for command, parser in build_parser()._subparsers._group_actions[0].choices.items():
        for action in parser._actions[1:]:
            for name in action.option_strings or [action.dest]:
                yield f"solitaire {command} {name}", action


def public_api():
    api = {}
    for path, value in exports():
        api[path] = signature_text(value) if callable(value) else type(value).__name__
        for name in members(value):
            member = getattr(value, name, None)
            is_method = inspect.isfunction(member) or inspect.ismethod(member)
            api[f"{path}.{name}"] = signature_text(member) if is_method else "attribute"
    return api | {path: f"default {action.default!r}" for path, action in arguments()}


class Signature(NamedTuple):
    """Defaults are text, or REQUIRED."""

    positional: list[str]
    by_name: set[str]
    defaults: dict[str, str]
    has_rest: bool
    has_keywords: bool

    @staticmethod
    def parse(text):
        source = re.sub(r"=(<.*?>)", lambda default: f"={default[1]!r}", text)
        found = ast.parse(f"def f{source}: pass").body[0].args
        positional = [argument.arg for argument in found.posonlyargs + found.args]
        names = positional + [argument.arg for argument in found.kwonlyargs]
        given = [None] * (len(positional) - len(found.defaults)) + found.defaults
        defaults = [ast.unparse(node) if node else REQUIRED for node in given + found.kw_defaults]
        return Signature(
            positional,
            set(names[len(found.posonlyargs) :]),
            dict(zip(names, defaults, strict=True)),
            bool(found.vararg),
            bool(found.kwarg),
        )


def accepts_every_call(old_text, new_text, keywords=None):
    """Whether each call of the old signature means the same to the new one."""
    old, new = Signature.parse(old_text), Signature.parse(new_text)
    keywords_now_named = {
        name: default
        for name, default in (keywords or {}).items()
        if old.has_keywords and (name in new.by_name or not new.has_keywords)
    }
    promised = old.defaults | keywords_now_named
    return (
        new.positional[: len(old.positional)] == old.positional
        and (not old.has_rest or (new.has_rest and new.positional == old.positional))
        and (not old.has_keywords or new.has_keywords or keywords is not None)
        and {*old.by_name, *keywords_now_named} <= new.by_name
        and all(
            old.defaults.get(name) == REQUIRED
            or (default != REQUIRED and promised.get(name) in (None, default))
            for name, default in new.defaults.items()
        )
    )


def breaks(recorded, found):
    """What was recorded, and what it has become, wherever that would break a program."""

    def holds(path):
        old, new = recorded[path], found.get(path, "")
        if old.startswith("(") and new.startswith("("):
            return accepts_every_call(old, new, KEYWORDS.get(path))
        return old == new

    return {path: (recorded[path], found.get(path)) for path in recorded if not holds(path)}


if __name__ == "__main__":
    record = json.dumps(public_api(), indent=1) + "\n"
    with open(sys.argv[1], "x") as file:  # A record is never rewritten.
        file.write(record)
