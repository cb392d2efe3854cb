"""A memcpy for kernels. With AVX-512, LLVM ends a copying loop with up to 31 single bytes."""

from typing import Any

import numba
from numba.core import cgutils
from numba.extending import intrinsic


def _fill_from(_: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to, of = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args, arguments, strict=True)
        )
        cgutils.raw_memcpy(builder, to.data, of.data, to.nitems, to.itemsize)

    return numba.void(target, source), generate


# `target[:] = source[: len(target)]` for contiguous arrays of one type. Bounds are never checked.
fill_from: Any = intrinsic(_fill_from)
