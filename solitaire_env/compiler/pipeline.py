"""Numba's compiler, cut down so that the first use on a machine is quick.

Numba would optimise each helper with all that it calls, and then again in each of its callers.
Here a helper is only translated, and a kernel is optimised once, with its helpers.
"""

import gc
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import llvmlite.binding as llvm  # type: ignore[import-untyped]
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags, compile_extra
from numba.core.registry import cpu_target

_NOTICE = "Compiling solitaire-env for this machine. That happens once..."
_IDLE_PASSES = "nopython_rewrites", "inline_closure_likes"  # for array expressions and closures


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, _: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:  # a helper
                function.linkage = llvm.Linkage.internal
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization, options.slp_vectorization = True, False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    def finalize(self) -> None:
        self._finalized = True


class _Compiler(Compiler):
    def define_pipelines(self) -> Any:
        [pipeline] = super().define_pipelines()  # type: ignore[no-untyped-call]
        pipeline.passes = [each for each in pipeline.passes if each[0].name() not in _IDLE_PASSES]
        return [pipeline]


class _KernelCompiler(_Compiler):
    def compile_extra(self, func: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _KernelLibrary(codegen, func.__name__)  # type: ignore[no-untyped-call]
        self.state.library.enable_object_caching()
        with ExitStack() as afterwards:
            if sys.stderr and sys.stderr.isatty():  # Workers share the line, and bars redraw it.
                afterwards.callback(_show, " " * len(_NOTICE))
                _show(_NOTICE)
            if gc.isenabled():  # It would walk Numba's many objects again and again.
                afterwards.callback(gc.enable)
                gc.disable()
            return super().compile_extra(func)  # type: ignore[no-untyped-call]


def _show(line: str) -> None:
    print(f"\r{line}\r", end="", file=sys.stderr, flush=True)


# Kernels never allocate, so they need no reference counts, and array views cost nothing.
KERNEL_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": _KernelCompiler,
}


def compile_helper(function: Callable[..., Any], is_inlined: bool, kinds: Any) -> Any:
    """LLVM's code for these types of arguments, without that of the helpers that it calls."""
    typing, target = cpu_target.typing_context, cpu_target.target_context
    flags: Any = Flags()
    flags.nrt, flags.error_model, flags.forceinline = False, "numpy", is_inlined
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    library = _HelperLibrary(target.codegen(), function.__name__)  # type: ignore[no-untyped-call]
    return compile_extra(typing, target, function, kinds, None, flags, {}, library, _Compiler)
