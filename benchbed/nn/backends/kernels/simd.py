"""Vectors of 16 float32 lanes, as values in Numba code.

They are generic LLVM vectors: one register with AVX-512, several with AVX2 or NEON. A *tile* is 8
vectors. A *block* is as many as stay in registers, and is enough independent work to keep the
multiply-add units busy. `+ - * /` work on all of them, and repeat the narrower operand. Arrays are
C-contiguous, positions count their elements, and nothing checks bounds.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
TILE = 8
# A whole tile would fill every register of AVX2 or NEON, and spill.
BLOCK = TILE if "+avx512f" in get_host_cpu_features() else TILE // 2

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
_FUSE = ("contract",)


class _Vectors(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Vectors({count})")


@register_model(_Vectors)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vectors) -> None:
        super().__init__(manager, kind, ir.ArrayType(_FLOATS, kind.count))


_VECTOR, _BLOCK, _TILE = _Vectors(1), _Vectors(BLOCK), _Vectors(TILE)


def aligned_zeros(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    padded = np.zeros(size + LANES, np.float32)
    skip = -padded.ctypes.data // padded.itemsize % LANES
    return padded[skip : skip + size].reshape(shape)


def _shuffle(builder: Any, left: Any, right: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(left, right, _INTS(list(lanes)))


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), number, _INT(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _emit(result: Any, kinds: Sequence[Any], body: Callable[..., Any]) -> tuple[Any, Any]:
    """An intrinsic. `body` sees vectors as lists, arrays as pointers and floats as float32."""

    def operand(context: Any, builder: Any, value: Any, kind: Any) -> Any:
        if isinstance(kind, _Vectors | types.UniTuple):
            return cgutils.unpack_tuple(builder, value, kind.count)
        if isinstance(kind, types.Array):
            return context.make_array(kind)(context, builder, value).data
        wanted = types.intp if isinstance(kind, types.Integer) else types.float32
        return context.cast(builder, value, kind, wanted)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        answer = body(builder, *(operand(context, builder, *pair) for pair in pairs))
        if answer is None:
            return context.get_dummy_value()
        return cgutils.pack_array(builder, answer) if isinstance(answer, list) else answer

    return result(*kinds), generate


def _lanewise(kinds: Sequence[Any], formula: Callable[..., Any]) -> tuple[Any, Any]:
    count = max(getattr(kind, "count", 1) for kind in kinds)

    def body(builder: Any, *operands: Any) -> Any:
        lists = [each if isinstance(each, list) else [_splat(builder, each)] for each in operands]
        return [formula(builder, *(each[i % len(each)] for each in lists)) for i in range(count)]

    return _emit(_Vectors(count), kinds, body)


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    def formula(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=_FUSE)

    def typer(left: Any, right: Any) -> Any:
        if isinstance(left, _Vectors) or isinstance(right, _Vectors):
            return _lanewise((left, right), formula)[0].return_type
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(signature.args, formula)[1](context, builder, signature, values)

    type_callable(function)(lambda _: typer)
    for pair in (_Vectors, _Vectors), (_Vectors, types.Float), (types.Float, _Vectors):
        lower_builtin(function, *pair)(lower)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(builder: Any, data: Any, at: Any, index: int = 0) -> Any:
    vectors = builder.bitcast(builder.gep(data, [at]), _FLOATS.as_pointer())
    return builder.gep(vectors, [_INT(index)])


def _loader(kind: _Vectors) -> Any:
    def body(builder: Any, data: Any, at: Any) -> Any:
        return [builder.load(_address(builder, data, at, i), align=4) for i in range(kind.count)]

    return intrinsic(lambda _, array, at: _emit(kind, (array, at), body))


load = _loader(_VECTOR)
load_block = _loader(_BLOCK)
load_tile = _loader(_TILE)


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def body(builder: Any, data: Any, at: Any, vectors: Any) -> None:
        for i, vector in enumerate(vectors):
            builder.store(vector, _address(builder, data, at, i), align=4)

    return _emit(types.void, (array, at, value), body)


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """A vector with `number` in each lane."""
    return _lanewise((number,), lambda _, vector: vector)


@intrinsic
def repeated(_: Any, vector: Any) -> Any:
    """A block of copies."""
    return _emit(_BLOCK, (vector,), lambda _, vectors: vectors * BLOCK)


@intrinsic
def spread(_: Any, array: Any, starts: Any, offset: Any) -> Any:
    """For each of the tuple `starts`, a vector with `array[start + offset]` in every lane."""

    def body(builder: Any, data: Any, starts: Any, offset: Any) -> Any:
        cells = [builder.gep(builder.gep(data, [start]), [offset]) for start in starts]
        return [_splat(builder, builder.load(cell)) for cell in cells]

    return _emit(_Vectors(starts.count), (array, starts, offset), body)


@intrinsic
def load_each(_: Any, array: Any, starts: Any, offset: Any) -> Any:
    """For each of the tuple `starts`, the vector at `start + offset`."""

    def body(builder: Any, data: Any, starts: Any, offset: Any) -> Any:
        shifted = builder.gep(data, [offset])
        return [builder.load(_address(builder, shifted, start), align=4) for start in starts]

    return _emit(_Vectors(starts.count), (array, starts, offset), body)


@intrinsic
def store_each(_: Any, array: Any, starts: Any, offset: Any, value: Any) -> Any:
    def body(builder: Any, data: Any, starts: Any, offset: Any, vectors: Any) -> None:
        for start, vector in zip(starts, vectors, strict=True):
            builder.store(vector, _address(builder, builder.gep(data, [offset]), start), align=4)

    return _emit(types.void, (array, starts, offset, value), body)


@intrinsic
def transposed(_: Any, array: Any, upper: Any, lower: Any) -> Any:
    """The 8 columns of the 16 rows that begin at the two tuples of positions, as a tile."""

    def body(builder: Any, data: Any, upper: Any, lower: Any) -> Any:
        half = ir.VectorType(ir.FloatType(), TILE).as_pointer()
        rows = [
            builder.load(builder.bitcast(builder.gep(data, [start]), half), align=4)
            for start in upper + lower
        ]
        tile = [_shuffle(builder, rows[i], rows[i + TILE], range(LANES)) for i in range(TILE)]
        for gap in (1, 2, 4):
            low = [lane + LANES - gap if lane & gap else lane for lane in range(LANES)]
            high = [lane + gap for lane in low]
            tile = [
                _shuffle(builder, tile[i & ~gap], tile[i | gap], high if i & gap else low)
                for i in range(TILE)
            ]
        return tile

    return _emit(_TILE, (array, upper, lower), body)


@intrinsic
def dot(_: Any, left: Any, right: Any, onto: Any) -> Any:
    """The vector `onto + sum(left[i] * right[i])`, for equally many vectors."""

    def body(builder: Any, left: Any, right: Any, onto: Any) -> Any:
        products = [builder.fmul(*pair, flags=_FUSE) for pair in zip(left, right, strict=True)]
        # Two chains halve the latency.
        chains = [onto[0], products[0]]
        for i, product in enumerate(products[1:]):
            chains[i % 2] = builder.fadd(product, chains[i % 2], flags=_FUSE)
        return [builder.fadd(*chains)]

    return _emit(_VECTOR, (left, right, onto), body)


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def body(builder: Any, vectors: Any) -> Any:
        total = vectors[0]
        for gap in (8, 4, 2, 1):
            swapped = _shuffle(builder, total, total, [lane ^ gap for lane in range(LANES)])
            total = builder.fadd(total, swapped)
        return builder.extract_element(total, _INT(0))

    return _emit(types.float32, (vector,), body)


@intrinsic
def lane_sums(_: Any, first: Any, second: Any) -> Any:
    """The 16 lane sums of two tiles, as one vector, for 3 instructions each."""
    # Neighbours are added within each four lanes, and then the fours: the cheapest shuffles.
    within = [four + lane for four in range(0, LANES, 4) for lane in (0, 2, LANES, LANES + 2)]
    across = [four + lane for four in range(0, 2 * LANES, 8) for lane in range(4)]

    def body(builder: Any, first: Any, second: Any) -> Any:
        vectors = first + second
        for lanes, gap in (within, 1), (within, 1), (across, 4), (across, 4):
            neighbours = [lane + gap for lane in lanes]
            vectors = [
                builder.fadd(_shuffle(builder, a, b, lanes), _shuffle(builder, a, b, neighbours))
                for a, b in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors

    return _emit(_VECTOR, (first, second), body)


@intrinsic
def head(_: Any, vector: Any, count: Any) -> Any:
    """`vector` with zeros from lane `count` on."""

    def body(builder: Any, vectors: Any, count: Any) -> Any:
        limit = _splat(builder, builder.sitofp(count, ir.FloatType()))
        kept = builder.fcmp_ordered("<", _FLOATS([float(lane) for lane in range(LANES)]), limit)
        return [builder.select(kept, vectors[0], _FLOATS(None))]

    return _emit(_VECTOR, (vector, count), body)


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, lane by lane; or on numbers of one type."""

    def formula(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    kinds = (left, right, then, otherwise)
    if any(isinstance(kind, _Vectors) for kind in kinds):
        return _lanewise(kinds, formula)
    common = types.float64 if types.float64 in kinds else types.float32
    return common(*[common] * 4), lambda _, builder, __, values: formula(builder, *values)


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    def formula(builder: Any, vector: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
        return builder.call(root, [vector])

    return _lanewise((value,), formula)


@intrinsic
def split_power_of_two(_: Any, exponent: Any) -> Any:
    """`2 ** whole` and `exponent - whole`, for the nearest whole number. Range: -126 to 0."""

    def body(builder: Any, vectors: Any) -> Any:
        whole = builder.fptosi(builder.fsub(vectors[0], _FLOATS([0.5] * LANES)), _INTS)
        bits = builder.shl(builder.add(whole, _INTS([127] * LANES)), _INTS([23] * LANES))
        parts = (
            builder.bitcast(bits, _FLOATS),
            builder.fsub(*vectors, builder.sitofp(whole, _FLOATS)),
        )
        return [cgutils.pack_array(builder, [part]) for part in parts]

    return _emit(types.UniTuple(_VECTOR, 2), (exponent,), body)
