"""A memcpy for kernels. With AVX-512, LLVM ends a copying loop with up to 31 single bytes."""

from typing import Any

import numba
from numba.core import cgutils
from numba.extending import intrinsic


def _fill(_: Any, target: Any, source: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to, of = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip((target, source), arguments[:2], strict=True)
        )
        cgutils.raw_memcpy(builder, to.data, of.data, arguments[2], to.itemsize)

    return numba.void(target, source, numba.intp), generate


# `target[:count] = source[:count]` for contiguous arrays of one type. Checks no bounds.
fill: Any = intrinsic(_fill)
