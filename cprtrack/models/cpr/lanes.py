"""Sixteen numbers that are computed side by side, one for each pose.

A processor can add or multiply a whole row of numbers in one instruction. Each place in the row is a
*lane*. numba does not find this out by itself for loops as short as ours, so the kernels say it with the
operations below. Read a kernel as if it handled one pose: every `Lanes` value is 16 poses' worth.

Lanes hold float32, or whole numbers: int16 for greys and bins, and int32 for indices. Lanes of one type have
`+`, `-`, `*` and `>`, and floats have `/`. A plain number stands for 16 copies of itself, in that type. The
result of `>` counts as 1 or 0.

Each function here is plain numpy, and defines what the operation means. It is what runs when Python
calls it, as under `NUMBA_DISABLE_JIT=1`. A compiled kernel gets the vector instructions of `lanes_llvm`
in its place. The two differ in two ways:

- The last digit may differ. Compiled code fuses a multiplication and an addition where it can, and it
  stays in float32 where numpy would widen to float64.
- Compiled code checks nothing. Arrays must be C-contiguous, and every element must lie inside them.

An `offset` counts elements from the start of the array, whatever its shape.
"""

import numpy as np

from cprtrack._util.compiling import helper
from cprtrack.models.cpr import lanes_llvm
from cprtrack.models.cpr.lanes_llvm import (
    FEW_LANES,
    HALF_LANES,
    INT16_LANES,
    INT32_LANES,
    LANES,
    NOTHING,
    compiled_as,
    lanes_of_array,
)

Lanes = np.ndarray  # (LANES,) in Python; a vector register in compiled code

CACHE_LINE_BYTES = 64
_LANE_NUMBERS = np.arange(LANES)


@compiled_as(lanes_llvm.zeros)
def zeros() -> Lanes:
    return np.zeros(LANES, np.float32)


@compiled_as(lanes_llvm.zeros, gives=INT16_LANES)
def whole_zeros() -> Lanes:
    return np.zeros(LANES, np.int16)


@compiled_as(lanes_llvm.as_floats)
def as_floats(whole_numbers: Lanes) -> Lanes:
    return whole_numbers.astype(np.float32)


@compiled_as(lanes_llvm.as_indices, gives=INT32_LANES)
def as_indices(floats: Lanes) -> Lanes:
    return floats.astype(np.int32)


@compiled_as(lanes_llvm.nearest)
def nearest(values: Lanes) -> Lanes:
    """Round to whole numbers. Halves go to the even neighbour."""
    return np.rint(values)


@compiled_as(lanes_llvm.multiply_add)
def multiply_add(first: Lanes, second: Lanes, addend: Lanes) -> Lanes:
    """`first * second + addend`. In a sum of two products, this says which of them is fused."""
    return first * second + addend


@compiled_as(lanes_llvm.at_least)
def at_least(values: Lanes, bound: Lanes | float) -> Lanes:
    """The larger of the two. NaN gives the bound, so that a clamped coordinate is always a safe index."""
    return np.where(values > bound, values, bound).astype(np.float32)


@compiled_as(lanes_llvm.at_most)
def at_most(values: Lanes, bound: Lanes | float) -> Lanes:
    """The smaller of the two. NaN gives the bound."""
    return np.where(values < bound, values, bound).astype(np.float32)


@compiled_as(lanes_llvm.load, gives=lanes_of_array)
def load(array: np.ndarray, offset: int) -> Lanes:
    """The 16 elements from `offset` on. Those of a uint8 array become int16."""
    values = array.take(offset + _LANE_NUMBERS)
    return values.astype(np.int16) if array.dtype == np.uint8 else values


@compiled_as(lanes_llvm.store, gives=NOTHING)
def store(array: np.ndarray, offset: int, values: Lanes) -> None:
    """Write the 16 elements from `offset` on, of an array of the lanes' type."""
    array.put(offset + _LANE_NUMBERS, values)


@compiled_as(lanes_llvm.load_row, gives=lanes_of_array)
def load_row(array: np.ndarray, row: int) -> Lanes:
    """One row of an array (rows, 16) that is not uint8."""
    return load(array, int(row) * LANES)


@compiled_as(lanes_llvm.store_row, gives=NOTHING)
def store_row(array: np.ndarray, row: int, values: Lanes) -> None:
    """Write one row of an array (rows, 16)."""
    store(array, int(row) * LANES, values)


@compiled_as(lanes_llvm.load_halves)
def load_halves(array: np.ndarray, first_offset: int, second_offset: int) -> Lanes:
    """Eight elements of a float32 array from each offset on."""
    half = _LANE_NUMBERS[:HALF_LANES]
    return array.take(np.concatenate([first_offset + half, second_offset + half]))


@compiled_as(lanes_llvm.gather, gives=INT16_LANES)
def gather(array: np.ndarray, offset: int, indices: np.ndarray, row: int) -> Lanes:
    """The elements at `offset + indices[row]` of a uint8 array. The indices are int32, and not negative."""
    return array.take(offset + indices[row].astype(np.intp)).astype(np.int16)


@compiled_as(lanes_llvm.gather_few, gives=INT16_LANES)
def gather_few(array: np.ndarray, offset: int, indices: np.ndarray, row: int) -> Lanes:
    """The same for the first four lanes. The others are 0."""
    return gather(array, offset, indices, row) * (_LANE_NUMBERS < FEW_LANES)


@helper
def aligned_rows(count: int, dtype: type = np.float32) -> np.ndarray:
    """Zeros (count, 16) that begin on a cache line. A load across two lines takes twice as long."""
    spare: np.ndarray = np.zeros(count * LANES + CACHE_LINE_BYTES, dtype)
    first = -np.intp(spare.ctypes.data) % CACHE_LINE_BYTES // spare.itemsize
    return spare[first : first + count * LANES].reshape(count, LANES)
