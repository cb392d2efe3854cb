"""The two decorators that compile kernels, and where compiled code is kept."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they need no reference counts, and array views cost nothing.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_config: Any = numba.config


def helper(function: Function) -> Function:
    """Compile `function` into the kernels that call it."""
    register_jitable(forceinline=True, **_OPTIONS)(function)
    return function


def kernel(function: Function) -> Function:
    """Compile `function` for calls from Python, without the GIL, and keep it on disk.

    Call each kernel with one set of argument types: processes that start together can mix up
    the cache entries of two signatures.
    """
    folder = _cache_folder()
    previous, _config.CACHE_DIR = _config.CACHE_DIR, str(folder)
    try:
        return cast(Function, numba.njit(nogil=True, cache=bool(folder), **_OPTIONS)(function))
    finally:
        _config.CACHE_DIR = previous


@cache
def _cache_folder() -> Path | None:
    """A writable folder named after all of `core/`: Numba misses changes in a callee's file."""
    core = Path(__file__).parent
    digest = hashlib.sha256(f"{numba.__version__} {_config.BOUNDSCHECK}".encode())
    for source in sorted(core.glob("*.py")):
        digest.update(source.read_bytes())
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for root in (_config.CACHE_DIR, user_cache, core / "__pycache__"):
        if not os.path.isabs(root) and root != _config.CACHE_DIR:
            continue
        folder = Path(root, "solitaire-env", digest.hexdigest()[:16])
        if root and _is_writable(folder):
            return folder
    return None


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
