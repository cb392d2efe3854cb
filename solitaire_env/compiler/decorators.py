"""The decorators that compile kernels, and the helpers that they call."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from solitaire_env.compiler.cache import KernelCache, closed_over
from solitaire_env.compiler.pipeline import KERNEL_OPTIONS, compile_helper

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` for calls from Python, without the GIL, and keep it on disk."""
    # Machine code is found by this name, so each choice of helpers needs its own.
    for part in closed_over(function):
        function.__qualname__ += f".{part.__module__}.{part.__qualname__}"
    dispatcher = numba.njit(**KERNEL_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def helper(function: Function, is_inlined: bool = False) -> Function:
    """Compile `function` into the kernels that call it. They give each argument by position."""
    compiled = cache(partial(compile_helper, function, is_inlined))

    class Call(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, kinds: Any, _: Any) -> Any:
            return compiled(tuple(map(_widened, kinds))).signature

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = compiled(signature.args)
        context.add_linking_libs([callee.library, *callee.library._linking_libraries])
        return context.call_internal(builder, callee.fndesc, signature, values)

    infer_global(function, numba.types.Function(Call))
    lower_builtin(function, numba.types.VarArg(numba.types.Any))(generate)
    return function


def inlined_helper(function: Function) -> Function:
    """A helper that LLVM finds too large to inline, though steps are measurably faster so."""
    return helper(function, is_inlined=True)


def _widened(kind: Any) -> Any:
    """So that a helper is compiled once for integers of all widths."""
    return numba.int64 if kind in numba.types.signed_domain else kind
