"""Sixteen integers that a kernel works on at once, with Python's operators.

Numba vectorises only long, plain loops. These are LLVM's own vectors, so they compile to the widest
instructions that a processor has, and to plain ones where it has none. Bounds are never checked.
"""

import operator
from typing import Any

import numba
from llvmlite import ir
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

LANES = 16

_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INSTRUCTIONS = {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.and_: "and_",
    operator.rshift: "ashr",
}
_COMPARISONS = {operator.eq: "==", operator.lt: "<"}  # A lane is -1 where true, and else 0.


class _LanesType(numba.types.Type):  # type: ignore[misc,name-defined]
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
    number = context.cast(builder, value, kind, numba.int32)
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
        address = _address(context, builder, array, *values, narrow)
        return builder.sext(builder.load(address, align=1), _INTEGERS)

    return _LANES(array, numba.intp), generate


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


def _write_ratios(_: Any, out: Any, start: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        ratios = []
        for kinds, pair in zip((first, second), values[2:], strict=True):
            parts = (builder.extract_value(pair, part) for part in range(2))
            whole = (_spread(context, builder, *one) for one in zip(kinds, parts, strict=True))
            ratios.append(builder.fdiv(*(builder.sitofp(lanes, _FLOATS) for lanes in whole)))
        by_turns = [lane + side for lane in range(LANES) for side in (0, LANES)]
        both = _shuffled(builder, ratios[0], ratios[1], by_turns)
        builder.store(both, _address(context, builder, out, *values[:2], both.type), align=1)

    return numba.void(out, numba.intp, first, second), generate


# `array[start : start + LANES]`, of int8 or int16
read_lanes: Any = intrinsic(_read_lanes)
# 0 to LANES - 1
lane_numbers: Any = intrinsic(_lane_numbers)
reversed_lanes: Any = intrinsic(_reversed_lanes)
# An integer with a bit for each lane that is not 0
lane_bits: Any = intrinsic(_lane_bits)
# `write_ratios(out, start, (a, b), (c, d))` writes a / b and c / d by turns, as 2 * LANES float32
write_ratios: Any = intrinsic(_write_ratios)
