"""Vectors of float32 that numba's loops keep in registers. Their length is a constant of the loop.

LLVM maps them onto the processor's own instructions. Left to itself, it does not vectorise loops
as short as a head's features. Nothing here checks an index. Numba notices only changes to a
loop's own file, so after a change here, touch the files that import this one.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

# Numba's annotations of it do not fit a call from a compiled loop.
intrinsic: Any = extending.intrinsic
FLOAT, INDEX = ir.FloatType(), ir.IntType(32)
CACHE_LINE = 64
ANY_ORDER = ("reassoc", "contract")


class Vector(types.Type):
    def __init__(self, size: int) -> None:
        super().__init__(f"Vector({size})")
        self.size, self.machine_type = size, ir.VectorType(FLOAT, size)


@extending.register_model(Vector)
class VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.machine_type)


def address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Vector) -> Any:
    """Of the vector that starts at an index of an array, which are the first two arguments."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    index = cgutils.unpack_tuple(builder, arguments[1])
    start = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(start, vector.machine_type.as_pointer())


@intrinsic(prefer_literal=True)
def zeros(typing: Any, size: Any) -> Any:
    vector = Vector(size.literal_value)
    return vector(size), lambda *_: vector.machine_type(None)


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, index: Any, size: Any) -> Any:
    vector = Vector(size.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, signature, arguments, vector), align=4)

    return vector(array, index, size), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], address(context, builder, signature, arguments, vector), 4)

    return types.void(array, index, vector), emit


@intrinsic(prefer_literal=True)
def prefetch(typing: Any, array: Any, index: Any, size: Any) -> Any:
    """Start to bring a vector into the cache. The index may lie outside the array."""
    vector = Vector(size.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = address(context, builder, signature, arguments, vector)
        start = builder.bitcast(start, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INDEX, INDEX, INDEX])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, 4 * vector.size, CACHE_LINE):
            # To be read, into the second level, as data.
            builder.call(fetch, [builder.gep(start, [INDEX(offset)]), *map(INDEX, (0, 2, 1))])

    return types.void(array, index, size), emit


@intrinsic
def add_scaled(typing: Any, total: Any, factor: Any, vector: Any) -> Any:
    """`total + factor * vector`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(vector.machine_type(None), arguments[1], INDEX(0))
        repeated = builder.shuffle_vector(first, first, ir.VectorType(INDEX, vector.size)(None))
        product = builder.fmul(repeated, arguments[2], flags=ANY_ORDER)
        return builder.fadd(arguments[0], product, flags=ANY_ORDER)

    return vector(total, types.float32, vector), emit


@intrinsic
def dot(typing: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(FLOAT, [FLOAT, left.machine_type])
        name = f"llvm.vector.reduce.fadd.v{left.size}f32"
        total = cgutils.get_or_insert_function(builder.module, kind, name)
        products = builder.fmul(*arguments, flags=ANY_ORDER)
        return builder.call(total, [FLOAT(-0.0), products], fastmath=ANY_ORDER)

    return types.float32(left, right), emit
