"""Machine operations that numba has no spelling for. They are plain LLVM, so they compile for any processor.

A pointer indexes without the test for negative indices that arrays pay for. A quad is four float64 in one register.

Each operation is called at compile time with numba's typing context and its arguments' types, and returns its signature
and a function that emits its code. Kernels call it without the first argument.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

Pointer = Any
Quad = Any

CACHE_LINE = 64  # bytes

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_PAIR = ir.VectorType(ir.DoubleType(), 2)
_QUAD = ir.VectorType(ir.DoubleType(), 4)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _QuadType(types.Type):
    pass


_quad = _QuadType("quad")
register_model(_QuadType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _QUAD))


def _operation(signature: Any, build: Callable[..., Any]) -> Any:
    """What `intrinsic` expects, from a function of an LLVM builder and the arguments."""
    return signature, lambda _context, builder, _signature, arguments: build(builder, *arguments)


def _address(builder: Any, base: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(base, [index]), kind.as_pointer())


@_intrinsic
def pointer(_typing: Any, source: Any, index: Any) -> Any:
    """The address of an item, counted flat, of an array in C order or from another pointer."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        base, offset = arguments
        if isinstance(source, types.Array):
            base = context.make_array(source)(context, builder, base).data
        return builder.gep(base, [offset])

    return types.CPointer(source.dtype)(source, types.int64), generate


@_intrinsic
def spread(_typing: Any, value: Any) -> Any:
    """A quad with the value in every lane."""

    def build(builder: Any, value: Any) -> Any:
        first = builder.insert_element(_QUAD(None), value, _INT32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT32, 4)(None))

    return _operation(_quad(types.float64), build)


@_intrinsic
def load(_typing: Any, base: Any, index: Any) -> Any:
    """The quad `base[index : index + 4]`."""

    def build(builder: Any, base: Any, index: Any) -> Any:
        return builder.load(_address(builder, base, index, _QUAD), align=8)

    return _operation(_quad(base, types.int64), build)


@_intrinsic
def load_counted(_typing: Any, base: Any, index: Any) -> Any:
    """The quad (base[index], base[index + 1], 1, 0)."""

    def build(builder: Any, base: Any, index: Any) -> Any:
        pair = builder.load(_address(builder, base, index, _PAIR), align=8)
        return builder.shuffle_vector(pair, _PAIR([1.0, 0.0]), ir.VectorType(_INT32, 4)([0, 1, 2, 3]))

    return _operation(_quad(base, types.int64), build)


@_intrinsic
def store(_typing: Any, base: Any, index: Any, value: Any) -> Any:
    """Write a quad to `base[index : index + 4]`."""

    def build(builder: Any, base: Any, index: Any, value: Any) -> None:
        builder.store(value, _address(builder, base, index, _QUAD), align=8)

    return _operation(types.void(base, types.int64, _quad), build)


@_intrinsic
def plus(_typing: Any, first: Any, second: Any) -> Any:
    return _operation(_quad(_quad, _quad), ir.IRBuilder.fadd)


@_intrinsic
def times(_typing: Any, first: Any, second: Any) -> Any:
    return _operation(_quad(_quad, _quad), ir.IRBuilder.fmul)


@_intrinsic
def lane(_typing: Any, quad: Any, index: Any) -> Any:
    """One of a quad's four numbers."""
    return _operation(types.float64(_quad, types.int32), ir.IRBuilder.extract_element)


@_intrinsic
def take_flags(_typing: Any, flags: Any, index: Any) -> Any:
    """Take 64 bytes: a word with a bit for each that was set, leaving them all cleared."""

    def build(builder: Any, flags: Any, index: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), 64)
        address = _address(builder, flags, index, kind)
        are_set = builder.icmp_unsigned("!=", builder.load(address, align=1), kind(None))
        builder.store(kind(None), address, align=1)
        return builder.bitcast(are_set, _INT64)

    return _operation(types.int64(flags, types.int64), build)


@_intrinsic
def lowest_bit(_typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that has one."""

    def build(builder: Any, word: Any) -> Any:
        is_never_zero = ir.IntType(1)(1)
        return builder.cttz(word, is_never_zero)

    return _operation(types.int64(types.int64), build)
