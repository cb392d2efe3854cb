"""The API documents itself, and its examples are true."""

import dataclasses
import doctest
import inspect
from functools import cached_property
from importlib import import_module

import pytest
from support import SOURCES

PACKAGES = ("solitaire_env", "solitaire_agents", "solitaire_experiments")
WITH_EXAMPLES = [
    module.removesuffix(".__init__")
    for module, source in sorted(SOURCES.items())
    if ">>> " in source.read_text("utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(import_module(module), verbose=False, optionflags=doctest.ELLIPSIS)
    assert results.attempted
    assert not results.failed


def exports():
    """Each public name's path and value."""
    for package in map(import_module, PACKAGES):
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


def has_own_docstring(value):
    """A dataclass without a docstring gets its signature in that place."""
    text = (value.__doc__ or "").strip()
    return bool(text) and not (isinstance(value, type) and text.startswith(f"{value.__name__}("))


def test_every_public_class_function_method_and_property_has_a_docstring():
    public = {path: value for path, value in exports() if callable(value)}
    for path, value in list(public.items()):
        for name in members(value):
            member = getattr(value, name, None)
            if inspect.isroutine(member) or isinstance(member, property | cached_property):
                public[f"{path}.{name}"] = member
    assert {"solitaire_env.Position.deal", "solitaire_env.Report.win_rate"} <= set(public)
    missing = [path for path, value in public.items() if not has_own_docstring(value)]
    assert not missing, "\n".join(missing)
