"""Sets as bits, tables of records, and machine instructions that numba has no name for.

A set is an int64 array with a bit for each possible member. The intrinsics can be called only from kernels.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from sparseiso.core.native.vectors import splat

LANES = 32  # entries compared at once, and so the children of a node in exact/isotonic/tree.py; a power of two

Records = NDArray[Any]  # an array whose dtype comes from `record`
Record = Any  # one entry of it: a view, so setting a field writes to the array


def record(**fields: type) -> np.dtype[Any]:
    """A dtype with named fields, which kernels read as ``table[i].name``.

    A call between kernels copies every array's header, so one table of records is cheaper than an array a field.
    """
    return np.dtype(list(fields.items()), align=True)


def _word_and_mask(context: Any, builder: Any, kind: Any, members: Any, member: Any) -> tuple[Any, Any]:
    """The address of the word that holds a member of a set, and its bit in that word."""
    words = context.make_array(kind)(context, builder, members).data
    address = builder.gep(words, [builder.lshr(member, member.type(6))])
    return address, builder.shl(member.type(1), builder.and_(member, member.type(63)))


@intrinsic
def has_bit(typing_context: Any, members: Any, member: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, mask = _word_and_mask(context, builder, members, *arguments)
        return builder.icmp_unsigned("!=", builder.and_(builder.load(address), mask), mask.type(0))

    return numba.boolean(members, numba.int64), generate


@intrinsic
def set_bit(typing_context: Any, members: Any, member: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, mask = _word_and_mask(context, builder, members, *arguments)
        builder.store(builder.or_(builder.load(address), mask), address)
        return context.get_dummy_value()

    return numba.void(members, numba.int64), generate


@intrinsic
def clear_bit(typing_context: Any, members: Any, member: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, mask = _word_and_mask(context, builder, members, *arguments)
        builder.store(builder.and_(builder.load(address), builder.not_(mask)), address)
        return context.get_dummy_value()

    return numba.void(members, numba.int64), generate


@intrinsic
def lowest_bit(typing_context: Any, word: Any) -> Any:
    """The position of the lowest set bit of an int64; 64 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.int64), generate


@intrinsic
def count_bits(typing_context: Any, word: Any) -> Any:
    """The number of set bits of an int64."""
    return numba.int64(numba.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def prefetch(typing_context: Any, table: Any, start: Any) -> Any:
    """Ask for an entry of a C-ordered table, by its flat index, that will soon be read. It need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        entry = builder.gep(context.make_array(table)(context, builder, arguments[0]).data, [arguments[1]])
        whole, address = ir.IntType(32), builder.bitcast(entry, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, whole(0), whole(2), whole(1)])  # to read, soon, as data
        return context.get_dummy_value()

    return numba.void(table, numba.int64), generate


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
