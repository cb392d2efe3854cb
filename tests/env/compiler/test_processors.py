"""Kernels compile for other processors than this one, and give the same results there.

LLVM aborts the process at what it cannot compile, so each build has a process of its own.
"""

import re
from pathlib import Path

import pytest
from support import SOURCES, python

pytestmark = pytest.mark.scripts

TOUR = f"""
import runpy
runpy.run_path({str(Path(__file__).with_name("tour.py"))!r}, run_name="__main__")
"""
# A kernel has no types until it is called.
RECORD = f"""{TOUR}
import gc, os, cloudpickle, numba, torch, solitaire_agents, solitaire_env

solitaire_env.evaluate(solitaire_agents.greedy, "EightOff-v0", deals=[32_001])
boards, masks = solitaire_env.observe([solitaire_env.Position.deal("EightOff", 32_001)], "board")
network = solitaire_agents.load_pretrained("EightOff-v0").network
network(torch.tensor(boards), torch.tensor(masks))[1].sum().backward()

kernels = {{
    (each.__module__, each.__qualname__): (each.py_func, each.signatures)
    for each in gc.get_objects()
    if type(each) is numba.core.registry.CPUDispatcher
    and each.__module__.startswith("solitaire_") and hasattr(each._cache, "_sources")
}}
with open(os.environ["KERNELS"], "wb") as file:
    cloudpickle.dump(list(kernels.values()), file)
for function, signatures in kernels.values():
    if signatures:
        print(f"{{function.__module__}}.{{function.__name__}}")
"""
# Numba then does all that it would on that processor, up to linking the machine code.
BUILD = """
import os, pickle, llvmlite.binding as llvm

triple = os.environ["TRIPLE"]
llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
llvm.get_process_triple = lambda: triple
llvm.Target.from_default_triple = lambda: llvm.Target.from_triple(triple)
if "darwin" in triple:  # Its symbols have a leading underscore. None of this code runs.
    link = llvm.ExecutionEngine.add_module

    def add_module(engine, module):
        external = [each.name for each in (*module.functions, *module.global_variables)
                    if each.is_declaration]
        for name in *external, "memcpy", "memmove", "memset", "bzero":
            llvm.add_symbol("_" + name, 1)
        link(engine, module)

    llvm.ExecutionEngine.add_module = add_module

from solitaire_env.compiler.decorators import kernel

with open(os.environ["KERNELS"], "rb") as file:
    for function, signatures in pickle.load(file):
        for signature in signatures:
            built = kernel(function)
            built.compile(signature)
            print(built.overloads[signature].library.get_asm_str())
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A file of the kernels with their types, and the names of those that were called."""
    path = tmp_path_factory.mktemp("kernels") / "kernels.pickle"
    return path, set(python(RECORD, KERNELS=str(path)).splitlines())


@pytest.mark.parametrize(
    ("triple", "processor", "register"),
    [
        ("aarch64-unknown-linux-gnu", "neoverse-v2", "v0.16b"),
        ("arm64-apple-darwin23.0.0", "apple-m1", "tbl.16b"),
        ("x86_64-unknown-linux-gnu", "x86-64", "%xmm0"),
    ],
)
def test_every_kernel_compiles_for(triple, processor, register, recorded, tmp_path):
    path, called = recorded
    declared = {
        f"{module}.{name}"
        for module, source in SOURCES.items()
        for name in re.findall(r"@kernel\s+def (\w+)", source.read_text("utf-8"))
    }
    assert declared
    assert not declared - called, "tour.py or RECORD must call these kernels"
    assembly = python(
        BUILD,
        KERNELS=str(path),
        TRIPLE=triple,
        NUMBA_CPU_NAME=processor,
        NUMBA_CPU_FEATURES="",
        NUMBA_CACHE_DIR=str(tmp_path),
    )
    assert register in assembly
    assert "%ymm" not in assembly


def test_a_build_for_any_processor_plays_as_this_ones():
    assert python(TOUR, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == python(TOUR)
