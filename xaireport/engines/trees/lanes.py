"""Steps that treat 8 or 64 neighbouring numbers at once, for use inside compiled kernels.

Numba vectorises loops, but cannot turn a vector into the bits of one word or back. These steps are therefore
given as LLVM vectors, which compile for any processor and give the same numbers on each. They take a C-ordered
array and a flat position in it, and check no bounds: the array must hold all the lanes from there on.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

from xaireport.compiled import compiled_in_place

LANES = 64
"""The rows that share one word of bits."""
FEW_LANES = 8

_NUMBER, _BIN, _WORD = ir.DoubleType(), ir.IntType(32), ir.IntType(64)


def aligned(count: int, kind: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros that begin on a line of the processor's cache, so that no vector straddles two."""
    zeros = np.zeros(count + 16, kind)
    return zeros[-zeros.ctypes.data % 64 // zeros.itemsize :][:count]


def whole_words(columns: NDArray[Any]) -> NDArray[Any]:
    """Features by rows, with the last row repeated until the rows fill whole words."""
    features, count = columns.shape
    padded = np.empty((features, count + -count % LANES), columns.dtype)
    padded[:, :count], padded[:, count:] = columns, columns[:, -1:]
    return padded


def _step(returns: Any, *takes: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes a kernel's step from a function that emits its code. In `takes`, None stands for an array."""

    def register(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            given = [
                context.cast(builder, value, own, wanted)
                if wanted
                else context.make_array(own)(context, builder, value).data
                for own, wanted, value in zip(
                    signature.args[0], takes, _members(builder, arguments[0]), strict=True
                )
            ]
            return emit(builder, *given) or context.get_dummy_value()

        def typed(_: Any, *arguments: Any) -> Any:
            return returns(types.StarArgTuple.from_types(arguments)), generate

        return intrinsic(typed)

    return register


def _members(builder: Any, packed: Any) -> list[Any]:
    return [builder.extract_value(packed, index) for index in range(len(packed.type))]


def _place(builder: Any, data: Any, start: Any, kind: Any, count: int) -> Any:
    return builder.bitcast(builder.gep(data, [start]), ir.VectorType(kind, count).as_pointer())


def _load(builder: Any, data: Any, start: Any, kind: Any, count: int = LANES) -> Any:
    return builder.load(_place(builder, data, start, kind, count), align=4)


def _picked(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_BIN, len(lanes)), lanes))


def _repeated(builder: Any, value: Any, count: int = LANES) -> Any:
    lone = builder.insert_element(ir.Constant(ir.VectorType(value.type, 1), None), value, _BIN(0))
    return _picked(builder, lone, [0] * count)


def _kept(builder: Any, bits: Any, vector: Any) -> Any:
    """The vector, with 0 in the lanes whose bit is not set."""
    count = vector.type.count
    flags = builder.bitcast(builder.trunc(bits, ir.IntType(count)), ir.VectorType(ir.IntType(1), count))
    return builder.select(flags, vector, ir.Constant(vector.type, None))


def _add(builder: Any, data: Any, start: Any, vector: Any) -> None:
    place = _place(builder, data, start, _NUMBER, vector.type.count)
    builder.store(builder.fadd(builder.load(place, align=8), vector), place, align=8)


@_step(types.uint64, None, types.int64, types.uint32, types.uint32)
def outside(builder: Any, bins: Any, start: Any, low: Any, span: Any) -> Any:
    """The bits of the 64 bins that are not between `low` and `low + span`."""
    offsets = builder.sub(_load(builder, bins, start, _BIN), _repeated(builder, low))
    return builder.bitcast(builder.icmp_unsigned(">", offsets, _repeated(builder, span)), _WORD)


@_step(types.uint64, None, types.int64, types.uint32)
def listed(builder: Any, bins: Any, start: Any, members: Any) -> Any:
    """The bits of the 64 bins whose remainder by 32 is a set bit of `members`."""
    remainders = builder.and_(_load(builder, bins, start, _BIN), _repeated(builder, _BIN(31)))
    moved = builder.lshr(_repeated(builder, members), remainders)
    return builder.bitcast(builder.trunc(moved, ir.VectorType(ir.IntType(1), LANES)), _WORD)


@_step(types.uint64, None, types.int64, types.uint32)
def disjoint(builder: Any, patterns: Any, start: Any, own: Any) -> Any:
    """The bits of the 64 patterns that share no bit with `own`."""
    shared = builder.and_(_load(builder, patterns, start, _BIN), _repeated(builder, own))
    return builder.bitcast(builder.icmp_unsigned("==", shared, ir.Constant(shared.type, None)), _WORD)


@_step(types.float64, None, types.int64, types.uint64)
def sum_where(builder: Any, numbers: Any, start: Any, bits: Any) -> Any:
    """The sum of those of 64 numbers whose bit is set, taken in a fixed order."""
    vector = _kept(builder, bits, _load(builder, numbers, start, _NUMBER))
    while half := vector.type.count // 2:
        vector = builder.fadd(*(_picked(builder, vector, list(range(first, first + half))) for first in (0, half)))
    return builder.extract_element(vector, _BIN(0))


def _adding_amount(count: int) -> Any:
    """The step that adds an amount to those of `count` numbers whose bit is set."""

    @_step(types.none, None, types.int64, types.uint64, types.float64)
    def add(builder: Any, numbers: Any, start: Any, bits: Any, amount: Any) -> None:
        _add(builder, numbers, start, _kept(builder, bits, _repeated(builder, amount, count)))

    return add


add_amount, add_amount_to_few = _adding_amount(LANES), _adding_amount(FEW_LANES)


@_step(types.none, None, types.int64, None, types.int64)
def add_few(builder: Any, numbers: Any, start: Any, others: Any, other_start: Any) -> None:
    """Adds to 8 numbers their counterparts in another array."""
    _add(builder, numbers, start, _load(builder, others, other_start, _NUMBER, FEW_LANES))


@_step(types.none, None, types.int64)
def clear_few(builder: Any, numbers: Any, start: Any) -> None:
    """Sets 8 numbers to 0."""
    place = _place(builder, numbers, start, _NUMBER, FEW_LANES)
    builder.store(ir.Constant(ir.VectorType(_NUMBER, FEW_LANES), None), place, align=8)


@_step(types.int64, types.uint64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""
    return builder.cttz(bits, ir.IntType(1)(0))


@_step(types.int64, types.uint64)
def bit_count(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_step(types.none, None, types.int64)
def _prefetch(builder: Any, array: Any, position: Any) -> None:
    """Asks for an entry to be brought to the processor's cache."""
    address = builder.bitcast(builder.gep(array, [position]), ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, _BIN, _BIN, _BIN])
    builder.call(
        builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind),
        [address, _BIN(0), _BIN(2), _BIN(1)],
    )


@compiled_in_place
def read_ahead(array: NDArray[Any], start: int, count: int) -> None:
    """Brings a stretch to the cache in order, which is several times quicker than missing it in scattered reads."""
    for position in range(start, start + count, 64 // array.itemsize):
        _prefetch(array, position)
