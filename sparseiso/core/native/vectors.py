"""Vectors of TILE values, one a lane, that kernels can keep in registers.

numba vectorises only simple inner loops, through memory. The bounds' inner loops carry a vector from one pair of rows
to the next, so they are written with these. LLVM lowers them to whatever width the processor has. Whole numbers wrap,
unless a function says that it saturates. A comparison gives an int64 with a bit for each lane. A shorter vector, of
WORDS such int64, holds a bit for each lane of that many tiles.

A table is any C-ordered array, and `start` a flat index into it. The caller sees that TILE entries exist there.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import DTypeLike, NDArray

TILE = 64  # so that a flag for each lane fits in one int64
WORDS = 4  # 256 bits. Twice as many are no quicker to store, and leave more lanes idle
_LINE_PAIR = 128  # bytes: processors fetch cache lines in twos
_FLAGS = ir.VectorType(ir.IntType(1), TILE)
_HALVES = ir.VectorType(ir.IntType(16), 2 * TILE)
_int = numba.int64


class VectorType(numba.types.Type):
    def __init__(self, element: Any, length: int = TILE) -> None:
        self.element = element
        self.length = length
        self.is_float = isinstance(element, numba.types.Float)
        self.is_signed = self.is_float or element.signed
        super().__init__(name=f"sparseiso.vector({element}, {length})")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), kind.length))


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


def _address(context: Any, builder: Any, kind: Any, length: int, table: Any, start: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, table).data, [start])
    return builder.bitcast(first, context.get_value_type(VectorType(kind.dtype, length)).as_pointer())


def _loader(length: int) -> Any:
    @intrinsic
    def function(typing_context: Any, table: Any, start: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(_address(context, builder, table, length, *arguments), align=1)

        return VectorType(table.dtype, length)(table, _int), generate

    return function


load = _loader(TILE)
load_words = _loader(WORDS)


@intrinsic
def store(typing_context: Any, table: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, table, vector.length, *arguments[:2]), align=1)
        return context.get_dummy_value()

    return numba.void(table, _int, VectorType(table.dtype, vector.length)), generate


@intrinsic
def full(typing_context: Any, value: Any, dtype: Any) -> Any:
    """`value` in every lane, as a numpy scalar type such as np.int16."""
    element = dtype.instance_type

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return splat(builder, context.cast(builder, arguments[0], signature.args[0], element), TILE)

    return VectorType(element)(numba.types.unliteral(value), dtype), generate


@intrinsic
def convert(typing_context: Any, vector: Any, dtype: Any) -> Any:
    """To a wider whole number; from a signed one to a float; or from a float to a signed one, toward 0."""
    result = VectorType(dtype.instance_type)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        widen = builder.sext if vector.is_signed else builder.zext
        instruction = builder.sitofp if result.is_float else builder.fptosi if vector.is_float else widen
        return instruction(arguments[0], context.get_value_type(result))

    return result(vector, dtype), generate


@intrinsic
def where(typing_context: Any, lanes: Any, vector: Any) -> Any:
    """`vector` in the lanes that have their bit set, and else 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.bitcast(arguments[0], _FLAGS), arguments[1], arguments[1].type(None))

    return vector(_int, vector), generate


def _shuffle(builder: Any, a: Any, b: Any, places: Iterable[int]) -> Any:
    chosen = list(places)
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(chosen))(chosen))


@intrinsic
def pair_up(typing_context: Any, a: Any, b: Any) -> Any:
    """Two vectors of bytes as the halves of one of int32, for `dot_halves`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, second = arguments
        both = _shuffle(builder, first, second, (lane + side for lane in range(TILE) for side in (0, TILE)))
        return builder.bitcast(builder.zext(both, _HALVES), ir.VectorType(ir.IntType(32), TILE))

    return VectorType(numba.int32)(a, a), generate


def _of_two(operation: Callable[[Any, Any, Any, Any], Any], result: Any = None) -> Any:
    """An intrinsic on two vectors of one kind, from ``operation(builder, kind, a, b)``."""

    @intrinsic
    def function(typing_context: Any, a: Any, b: Any) -> Any:
        return (result or a)(a, a), lambda context, builder, signature, arguments: operation(builder, a, *arguments)

    return function


def _at_most(builder: Any, kind: Any, a: Any, b: Any) -> Any:
    compare = (
        builder.fcmp_ordered if kind.is_float else builder.icmp_signed if kind.is_signed else builder.icmp_unsigned
    )
    return compare("<=", a, b)


def _saturating(name: str) -> Any:
    def operation(builder: Any, kind: Any, a: Any, b: Any) -> Any:
        symbol = f"llvm.{name}.sat.v{TILE}i{kind.element.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(a.type, [a.type, a.type]), symbol)
        return builder.call(function, [a, b])

    return _of_two(operation)


def _average(builder: Any, kind: Any, a: Any, b: Any) -> Any:
    wide = ir.VectorType(ir.IntType(2 * kind.element.bitwidth), TILE)
    ones = wide([1] * TILE)
    return builder.trunc(
        builder.lshr(builder.add(builder.add(builder.zext(a, wide), builder.zext(b, wide)), ones), ones), a.type
    )


def _dot_halves(builder: Any, kind: Any, a: Any, b: Any) -> Any:
    wide = ir.VectorType(ir.IntType(32), 2 * TILE)
    products = builder.mul(*(builder.sext(builder.bitcast(vector, _HALVES), wide) for vector in (a, b)))
    return builder.add(*(_shuffle(builder, products, products, range(half, 2 * TILE, 2)) for half in (0, 1)))


add = _of_two(lambda builder, kind, a, b: (builder.fadd if kind.is_float else builder.add)(a, b))
subtract = _of_two(lambda builder, kind, a, b: (builder.fsub if kind.is_float else builder.sub)(a, b))
multiply = _of_two(lambda builder, kind, a, b: (builder.fmul if kind.is_float else builder.mul)(a, b))
divide = _of_two(lambda builder, kind, a, b: builder.fdiv(a, b))  # of floats
minimum = _of_two(lambda builder, kind, a, b: builder.select(_at_most(builder, kind, a, b), a, b))
maximum = _of_two(lambda builder, kind, a, b: builder.select(_at_most(builder, kind, a, b), b, a))
lanes_at_most = _of_two(
    lambda builder, kind, a, b: builder.bitcast(_at_most(builder, kind, a, b), ir.IntType(TILE)), _int
)
dot_halves = _of_two(_dot_halves)  # of int32, each taken as two int16: the sum of the two products
# These three are for unsigned numbers. The average rounds up.
add_saturating = _saturating("uadd")
subtract_saturating = _saturating("usub")
average = _of_two(_average)
# These four are on bits.
both = _of_two(lambda builder, kind, a, b: builder.and_(a, b))
either = _of_two(lambda builder, kind, a, b: builder.or_(a, b))
just_one = _of_two(lambda builder, kind, a, b: builder.xor(a, b))
without = _of_two(lambda builder, kind, a, b: builder.and_(a, builder.not_(b)))
