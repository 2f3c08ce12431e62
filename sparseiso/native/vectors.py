"""Vectors of TILE int16 values that kernels can keep in registers.

numba vectorises only simple inner loops, through memory. The sieve's inner loop runs over pairs with a vector as
its running sum, so it is written with these. LLVM lowers them to whatever width the processor has.
"""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, models, register_model
from numpy.typing import DTypeLike, NDArray

TILE = 64
_LINE_PAIR = 128  # bytes: processors fetch cache lines in twos
_IR, _BYTES = ir.VectorType(ir.IntType(16), TILE), ir.VectorType(ir.IntType(8), TILE)


class VectorType(numba.types.Type):
    def __init__(self) -> None:
        super().__init__(name="sparseiso.vector")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _IR)


_vector, _int = VectorType(), numba.int64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """A table with cache lines of its own, so that no load straddles two and no other thread writes to one."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * _LINE_PAIR, np.uint8)
    start = -memory.ctypes.data % _LINE_PAIR
    return memory[start : start + size].view(dtype).reshape(shape)


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    """For intrinsics: a vector with `scalar` in every lane."""
    one = builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), lanes)(None))


def _spread(builder: Any, value: Any) -> Any:
    return splat(builder, builder.trunc(value, _IR.element), TILE)


def _address(context: Any, builder: Any, kind: Any, table: Any, start: Any, vector: Any = _IR) -> Any:
    return builder.bitcast(
        builder.gep(context.make_array(kind)(context, builder, table).data, [start]), vector.as_pointer()
    )


@intrinsic
def zeros(typing_context: Any) -> Any:
    return _vector(), lambda context, builder, signature, arguments: _IR(None)


@intrinsic
def where_at_most(typing_context: Any, table: Any, first: Any, second: Any, value: Any) -> Any:
    """`value` in the lanes where a uint8 table, from flat index `first`, is at most the same from `second`; else 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = (_address(context, builder, table, arguments[0], start, _BYTES) for start in arguments[1:3])
        holds = builder.icmp_unsigned("<=", *(builder.load(place, align=1) for place in places))
        return builder.select(holds, _spread(builder, arguments[3]), _IR(None))

    return _vector(table, _int, _int, _int), generate


@intrinsic
def add(typing_context: Any, a: Any, b: Any) -> Any:
    return _vector(a, b), lambda context, builder, signature, arguments: builder.add(*arguments)


@intrinsic
def maximum(typing_context: Any, a: Any, b: Any) -> Any:
    return _vector(a, b), lambda context, builder, signature, pair: builder.select(
        builder.icmp_signed(">", *pair), *pair
    )


@intrinsic
def lanes_at_most(typing_context: Any, vector: Any, value: Any) -> Any:
    """A bit for each lane that is at most `value`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(
            builder.icmp_signed("<=", arguments[0], _spread(builder, arguments[1])), ir.IntType(TILE)
        )

    return _int(vector, _int), generate


@intrinsic
def store(typing_context: Any, table: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, table, *arguments[:2]), align=2)
        return context.get_dummy_value()

    return numba.void(table, _int, vector), generate
