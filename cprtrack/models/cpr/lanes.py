"""Sixteen float32 numbers that are computed side by side, one for each restart.

A processor can add or multiply a whole row of numbers in one instruction. Each place in the row is a
*lane*. numba does not find this out by itself for loops as short as ours, so the kernels say it with the
operations below. Read a kernel as if it handled one pose: every `Lanes` value is 16 poses' worth.

Lanes also have `+`, `-`, `*`, `/` and `>`, in which a plain number stands for 16 copies of itself. The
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
from cprtrack.models.cpr.lanes_llvm import LANES, compiled_as

Lanes = np.ndarray  # (LANES,) float32 in Python; a vector register in compiled code

FLOAT32_BYTES = 4
_LANE_NUMBERS = np.arange(LANES)


@compiled_as(lanes_llvm.zeros)
def zeros() -> Lanes:
    return np.zeros(LANES, np.float32)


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


@compiled_as(lanes_llvm.load)
def load(array: np.ndarray, offset: int) -> Lanes:
    """The 16 elements from `offset` on, of a float32 or uint8 array."""
    return array.take(offset + _LANE_NUMBERS).astype(np.float32)


@compiled_as(lanes_llvm.store, returns_lanes=False)
def store(array: np.ndarray, offset: int, values: Lanes) -> None:
    """Write the 16 elements from `offset` on, of a float32 array."""
    array.put(offset + _LANE_NUMBERS, values)


@compiled_as(lanes_llvm.load_row)
def load_row(array: np.ndarray, row: int) -> Lanes:
    """One row of a float32 array (rows, 16)."""
    return load(array, int(row) * LANES)


@compiled_as(lanes_llvm.store_row, returns_lanes=False)
def store_row(array: np.ndarray, row: int, values: Lanes) -> None:
    """Write one row of a float32 array (rows, 16)."""
    store(array, int(row) * LANES, values)


@compiled_as(lanes_llvm.gather)
def gather(array: np.ndarray, offset: int, indices: Lanes) -> Lanes:
    """The elements at `offset + indices` of a uint8 array. No index may be negative."""
    return array.take(offset + indices.astype(np.intp)).astype(np.float32)


@compiled_as(lanes_llvm.lookup)
def lookup(array: np.ndarray, offset: int, indices: Lanes) -> Lanes:
    """The elements at `indices` of the table of 32 float32 numbers that begins at `offset`."""
    table = np.concatenate([load(array, offset), load(array, offset + LANES)])
    return table[indices.astype(np.intp)]


@helper
def aligned_rows(count: int) -> np.ndarray:
    """Zeros (count, 16) whose rows each fill one cache line. A load across two lines takes twice as long."""
    spare = np.zeros((count + 1) * LANES, np.float32)
    first = -(spare.ctypes.data // FLOAT32_BYTES) % LANES
    return spare[first : first + count * LANES].reshape(count, LANES)
