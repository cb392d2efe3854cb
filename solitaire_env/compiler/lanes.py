"""Sixteen 16-bit integers that a kernel works on at once, with Python's operators.

Numba vectorises only long, plain loops. These are LLVM's own vectors, so they compile to the widest
instructions that a processor has, and to plain ones where it has none. Bounds are never checked.
"""

import operator
from collections.abc import Iterator
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core.cgutils import get_or_insert_function, unpack_tuple
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

LANES = 16
Lanes: TypeAlias = Any

_LONGEST_TABLE = 64
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_INTEGERS = ir.VectorType(ir.IntType(16), LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
# By a set of eight lanes, a bit for each: the places of their bytes, and then those of the others.
_ORDERS = np.argsort(~np.arange(256)[:, None] >> np.arange(LANES) // 2 & 1, kind="stable")
_INSTRUCTIONS = {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.xor: "xor",
    operator.lshift: "shl",
    operator.rshift: "ashr",
}
# A comparison gives -1 where it holds, and 0 elsewhere.
_COMPARISONS = {
    operator.eq: "==",
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
}


class _LanesType(numba.types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _INTEGERS))


class _Operator(AbstractTemplate):
    def generic(self, kinds: Any, _: Any) -> Any:
        return _LANES(*kinds) if _LANES in kinds else None


def _shuffled(builder: Any, first: Any, second: Any, order: Any) -> Any:
    places = ir.VectorType(ir.IntType(32), len(order))(list(order))
    return builder.shuffle_vector(first, second, places)


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Lanes as they are, or an integer in every lane."""
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, numba.int16)
    first = builder.insert_element(_INTEGERS(None), number, ir.IntType(32)(0))
    return _shuffled(builder, first, first, [0] * LANES)


def _define(operation: Any) -> None:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pair = [_spread(context, builder, *one) for one in zip(signature.args, values, strict=True)]
        if operation in _COMPARISONS:
            return builder.sext(builder.icmp_signed(_COMPARISONS[operation], *pair), _INTEGERS)
        return getattr(builder, _INSTRUCTIONS[operation])(*pair)

    infer_global(operation)(_Operator)
    for kinds in ((_LANES, _LANES), (_LANES, numba.types.Integer), (numba.types.Integer, _LANES)):
        lower_builtin(operation, *kinds)(generate)


for _operation in (*_INSTRUCTIONS, *_COMPARISONS):
    _define(_operation)


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _read_lanes(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        narrow = ir.VectorType(context.get_data_type(array.dtype), LANES)
        address = _address(context, builder, array, values[0], values[1], narrow)
        return builder.sext(builder.load(address, align=1), _INTEGERS)

    return _LANES(array, numba.intp), generate


def _shuffles_widely(context: Any) -> bool:
    """With AVX-512 VBMI, one instruction picks among 64 bytes. Elsewhere, it picks among 16."""
    return "+avx512vbmi" in context.codegen().magic_tuple()[2]


def _look_up(_: Any, table: Any, places: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size = _LONGEST_TABLE if _shuffles_widely(context) else LANES
        chosen = builder.and_(
            builder.trunc(values[1], _BYTES), _BYTES([_LONGEST_TABLE - 1] * LANES)
        )
        within, found = builder.and_(chosen, _BYTES([size - 1] * LANES)), None
        for start in range(0, table.shape[0], size):
            offset, vector = (
                context.get_constant(numba.intp, start),
                ir.VectorType(_BYTES.element, size),
            )
            address = _address(context, builder, table, values[0], offset, vector)
            picked = _picked(builder, builder.load(address, align=1), within)
            is_here = builder.icmp_signed(">", chosen, _BYTES([start - 1] * LANES))
            found = picked if found is None else builder.select(is_here, picked, found)
        return builder.sext(found, _INTEGERS)

    return _LANES(table, places), generate


def _picked(builder: Any, entries: Any, places: Any) -> Any:
    if builder.module.triple.startswith(("aarch64", "arm64")):  # There LLVM aborts at the loop.
        kind = ir.FunctionType(_BYTES, [_BYTES, _BYTES])
        pick = get_or_insert_function(builder.module, kind, "llvm.aarch64.neon.tbl1.v16i8")
        return builder.call(pick, [entries, places])
    found = _BYTES(None)
    for lane in map(ir.IntType(32), range(LANES)):  # LLVM knows this loop for one instruction.
        entry = builder.extract_element(entries, builder.extract_element(places, lane))
        found = builder.insert_element(found, entry, lane)
    return found


def _append_lanes(_: Any, array: Any, start: Any, lanes: Any, chosen: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        out, end, vector, bits = values
        orders = context.insert_const_bytes(builder.module, _ORDERS.astype(np.int8).tobytes())
        for first in 0, LANES // 2:
            half = _shuffled(builder, vector, vector, range(first, first + LANES // 2))
            some = builder.and_(builder.lshr(bits, bits.type(first)), bits.type(255))
            order = builder.gep(builder.bitcast(orders, _BYTES.as_pointer()), [some])
            packed = _picked(builder, builder.bitcast(half, _BYTES), builder.load(order, align=1))
            builder.store(packed, _address(context, builder, array, out, end, _BYTES), align=1)
            end = builder.add(end, builder.ctpop(some))
        return end

    return numba.int64(array, numba.int64, lanes, numba.int64), generate


def _lane_at(_: Any, lanes: Any, lane: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.extract_element(*values), ir.IntType(64))

    return numba.int64(lanes, numba.intp), generate


def _least(_: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pair = [_spread(context, builder, *one) for one in zip(signature.args, values, strict=True)]
        return builder.select(builder.icmp_signed("<", *pair), *pair)

    return _LANES(first, second), generate


def _lane_numbers(_: Any) -> Any:
    return _LANES(), lambda *_: _INTEGERS(list(range(LANES)))


def _reversed_lanes(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffled(builder, values[0], values[0], range(LANES)[::-1])

    return _LANES(lanes), generate


def _lane_bits(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = builder.icmp_signed("!=", values[0], _INTEGERS(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return numba.int64(lanes), generate


def _write_ratios(_: Any, out: Any, start: Any, ratios: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        columns = []
        for kinds, pair in zip(ratios, unpack_tuple(builder, values[2]), strict=True):
            parts = zip(kinds, unpack_tuple(builder, pair), strict=True)
            whole = (_spread(context, builder, *part) for part in parts)
            columns.append(builder.fdiv(*(builder.sitofp(lanes, _FLOATS) for lanes in whole)))
        if len(columns) % 4 or _shuffles_widely(context):
            pieces = [(0, _interleaved(builder, columns))]
        else:
            pieces = list(_in_fours(builder, columns))
        for offset, piece in pieces:
            place = builder.add(values[1], values[1].type(offset))
            builder.store(
                piece, _address(context, builder, out, values[0], place, piece.type), align=1
            )

    return numba.void(out, numba.intp, ratios), generate


def _in_fours(builder: Any, columns: list[Any]) -> Iterator[tuple[int, Any]]:
    """`_interleaved` in pieces, each with its offset, by transposing blocks of four by four."""

    def in_blocks(first: Any, second: Any, *order: int) -> Any:
        places = [block + n % 4 + n // 4 * LANES for block in range(0, LANES, 4) for n in order]
        return _shuffled(builder, first, second, places)

    for field in range(0, len(columns), 4):
        a, b, c, d = columns[field : field + 4]
        for pair in 0, 2:
            order = pair, pair + 4, pair + 1, pair + 5
            halves = in_blocks(a, b, *order), in_blocks(c, d, *order)
            for row, at in (pair, 0), (pair + 1, 2):
                rows = in_blocks(*halves, at, at + 1, at + 4, at + 5)
                for block in range(0, LANES, 4):
                    piece = _shuffled(builder, rows, rows, range(block, block + 4))
                    yield (block + row) * len(columns) + field, piece


def _interleaved(builder: Any, columns: list[Any]) -> Any:
    """The first lane of each vector, then the second of each, and so on."""
    if len(columns) == 1:
        return columns[0]
    half = (len(columns) + 1) // 2
    padded = columns + columns[:1]  # since both sides of a shuffle have one length
    sides = (_interleaved(builder, padded[start : start + half]) for start in (0, half))
    order = [
        (column // half * LANES + lane) * half + column % half
        for lane in range(LANES)
        for column in range(len(columns))
    ]
    return _shuffled(builder, next(sides), next(sides), order)


# `array[start : start + LANES]`, of int8 or int16
read_lanes: Any = intrinsic(_read_lanes)
# `table[places & 63]`, for a record's field of int8, and anything at all past its end. It may read
# 64 bytes, so they must lie within the record.
look_up: Any = intrinsic(_look_up)
# Writes the lanes that have a bit in `chosen` from `array[start]` on, as int16, and returns where
# they end. It may spoil the eight places after that.
append_lanes: Any = intrinsic(_append_lanes)
# One lane, read as unsigned
lane_at: Any = intrinsic(_lane_at)
least: Any = intrinsic(_least)
# 0 to LANES - 1
lane_numbers: Any = intrinsic(_lane_numbers)
reversed_lanes: Any = intrinsic(_reversed_lanes)
# An integer with a bit for each lane that is not 0
lane_bits: Any = intrinsic(_lane_bits)
# `write_ratios(out, start, ((a, b), (c, d), ...))` writes a row of float32 for each lane:
# a / b, c / d, ...
write_ratios: Any = intrinsic(_write_ratios)
