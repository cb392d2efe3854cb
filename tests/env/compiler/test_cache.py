"""The cache of compiled code, on small kernels in packages that are named as ours are."""

import importlib
import shutil
import subprocess
import sys

import numba
import pytest
from support import python

from solitaire_env.compiler import cache as compile_cache

FILES = {
    "solitaire_one/deep/numbers.py": "STEP = 1\n",
    "solitaire_one/callee.py": """
from solitaire_env.compiler.decorators import helper
from solitaire_one.deep.numbers import (
    STEP,
)

@helper
def following(number):
    return number + STEP
""",
    "solitaire_one/unrelated.py": "OTHER = 1\n",
    "solitaire_two/caller.py": """
from solitaire_env.compiler.decorators import kernel
from solitaire_one import callee

@kernel
def run(number):
    return callee.following(number)
""",
}
CALL = "from solitaire_two.caller import run; print(run(1), len(run.stats.cache_hits))"


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Imports the kernel afresh, and gives its answer and whether it came from the cache."""
    for name, source in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(compile_cache, "__file__", shutil.copy(compile_cache.__file__, tmp_path))

    def forget():
        for name in [
            name for name in sys.modules if name[:13] in ("solitaire_one", "solitaire_two")
        ]:
            del sys.modules[name]
        compile_cache._digest_of_sources.cache_clear()
        compile_cache._source_and_imports.cache_clear()

    def call(number=1):
        forget()
        importlib.import_module("solitaire_one.unrelated")
        importlib.import_module("solitaire_one.deep.numbers")
        run = importlib.import_module("solitaire_two.caller").run
        return run(number), bool(run.stats.cache_hits)

    yield call
    forget()


def test_a_kernel_is_compiled_again_just_when_what_it_imports_has_changed(call, tmp_path):
    assert [call(), call(), call(0.5), call(0.5)] == [(2, 0), (2, 1), (1.5, 0), (1.5, 1)]
    (tmp_path / "solitaire_one/unrelated.py").write_text("OTHER = 2\n")
    assert call() == (2, True)
    (tmp_path / "solitaire_one/deep/numbers.py").write_text("STEP = 10\n")
    assert call() == (11, False)


@pytest.mark.parametrize(
    "damage",
    [lambda code: b"", lambda code: code[:-100], lambda code: code[:900] + bytes(99) + code[999:]],
)
def test_a_damaged_file_is_replaced(call, tmp_path, damage):
    call()
    [stored] = (tmp_path / "cache").rglob("*.kernel")
    stored.write_bytes(damage(stored.read_bytes()))
    assert [call(), call()] == [(2, False), (2, True)]


def test_a_full_disk_costs_only_the_compile(call, tmp_path):
    resource = pytest.importorskip("resource", reason="Windows cannot limit the size of files")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        answers = [call(), call()]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert answers == [(2, False)] * 2
    assert not list((tmp_path / "cache" / "solitaire-env").iterdir())


def test_no_cache_folder_is_needed(call, tmp_path):
    (tmp_path / "cache").touch()  # A file in a folder's place stops even root from writing.
    (tmp_path / "__pycache__").touch()
    assert [call(), call()] == [(2, False)] * 2
    (tmp_path / "__pycache__").unlink()
    assert [call(), call()] == [(2, False), (2, True)]


def test_processes_share_code_only_with_those_on_the_same_kind_of_processor(call):
    together = [subprocess.Popen([sys.executable, "-c", CALL], stdout=-1) for _ in range(2)]
    assert [process.communicate()[0][:1] for process in together] == [b"2", b"2"]
    assert python(CALL, NUMBA_CPU_NAME="generic") == "2 0\n"
    assert call() == (2, True)
