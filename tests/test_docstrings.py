"""The API documents itself, and its examples are true."""

import doctest
from importlib import import_module

import pytest
from support import SOURCES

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
