"""Machine instructions that numba has no name for. They can be called only from kernels."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from sparseiso.native.vectors import splat

LANES = 32


@intrinsic
def lowest_bit(typing_context: Any, word: Any) -> Any:
    """The position of the lowest set bit of a non-zero int64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, True))

    return numba.int64(numba.int64), generate


def _lane_test(test: Callable[[Any, Any, Any], Any]) -> Any:
    """``f(table, start, value)``: a bit for each of LANES entries of a C-ordered integer table, from flat index start.

    LLVM lowers the vectors to whatever width the processor has. The caller sees that the entries exist.
    """

    @intrinsic
    def lanes(typing_context: Any, table: Any, start: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = ir.VectorType(context.get_data_type(table.dtype), LANES)
            first = builder.gep(context.make_array(table)(context, builder, arguments[0]).data, [arguments[1]])
            entries = builder.load(builder.bitcast(first, vector.as_pointer()), align=1)
            scalar = context.cast(builder, arguments[2], numba.int64, table.dtype)
            spread = splat(builder, scalar, LANES)
            return builder.zext(builder.bitcast(test(builder, entries, spread), ir.IntType(LANES)), ir.IntType(64))

        return numba.int64(table, numba.int64, numba.int64), generate

    return lanes


at_least = _lane_test(lambda builder, entries, value: builder.icmp_signed(">=", entries, value))
at_most = _lane_test(lambda builder, entries, value: builder.icmp_signed("<=", entries, value))
sharing_a_bit = _lane_test(
    lambda builder, entries, value: builder.icmp_signed("!=", builder.and_(entries, value), value.type(None))
)
