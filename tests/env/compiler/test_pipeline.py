import gc
import io
import sys

import numba
import numpy as np
import pytest

from solitaire_env.compiler.decorators import helper, kernel


@helper
def squared(number):
    return number * number


def new_kernel():
    @kernel
    def total(small, large):
        return squared(small[0]) + squared(large)

    return total


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def stderr_of_a_call(stream, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream)
    assert new_kernel()(np.int8([-100]), 2**20) == 100**2 + 2**40
    return stream and stream.getvalue()


def test_a_terminal_is_told_of_a_compile_until_it_ends_and_not_the_next_time(monkeypatch):
    notice, blanks = filter(None, stderr_of_a_call(Terminal(), monkeypatch).split("\r"))
    assert notice.startswith("Compiling")
    assert "once" in notice
    assert blanks == " " * len(notice)
    assert stderr_of_a_call(Terminal(), monkeypatch) == ""


@pytest.mark.parametrize("stream", [io.StringIO(), None])
def test_a_log_is_not_told(stream, monkeypatch):
    assert not stderr_of_a_call(stream, monkeypatch)


def test_the_garbage_collector_is_left_as_it_was():
    with pytest.raises(numba.TypingError):
        new_kernel()(np.int8([1]), "text")
    assert gc.isenabled()
    gc.disable()
    try:
        new_kernel()(np.int8([1]), 1)
        assert not gc.isenabled()
    finally:
        gc.enable()
