"""Run a cascade (figure 3 of the paper), on 16 poses at a time.

The package's `__init__.py` explains the method and the letters. The input is:

    images      (G, side, side) uint8
    placement   (G, 3)          the frame's x and y of a patch's first pixel, and frame pixels per pixel
    poses       (G, K, D)       in the frame's pixels

A cascade is stored as:

    points      (T, P, 3)       part, forward in body lengths, rightward in body widths
    pairs       (T, M, S, 2)    a test takes the first control point's pixel minus the second's,
    thresholds  (T, M, S)       and passes if that is above its threshold
    leaves      (T, M, O, 32)   each bin's step, for the pose's last O columns

A fern's bin is the results of its tests read as a binary number, with the first test as the highest digit.
"""

from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.models.cpr.lanes import LANES, Lanes, aligned_rows, load_row, lookup, store_row, zeros
from cprtrack.models.cpr.pixels import FRAME_ROWS, drain_state, fill_state, place_parts, read_points
from cprtrack.pose.algebra import X, Y

MAX_DEPTH = 5  # tests in a fern; `lookup` takes no larger a table
BINS = 2**MAX_DEPTH


class CascadeTables(NamedTuple):
    """A cascade, arranged so that it runs fast."""

    parts: np.ndarray  # (parts, 3); see `Body.part_table`
    points: np.ndarray  # (T, P, 3), with the points that some fern reads first
    points_used: np.ndarray  # (T,) how many those are
    pairs: np.ndarray  # (T, M, S, 2)
    thresholds: np.ndarray  # (T, M, S)
    leaves: np.ndarray  # (T, O, M, 32), which is the order in which they are read


@kernel
def run_cascade(
    images: np.ndarray, placement: np.ndarray, poses: np.ndarray, columns: int, tables: CascadeTables
) -> np.ndarray:
    """Take each pose through every phase (equation 3), and return (G, K, columns).

    The ferns move the last O of the `columns`. Those beyond the poses' own D start at zero.
    """
    parts, points, points_used, pairs, thresholds, leaves = tables
    patch_count, pose_count = poses.shape[:2]
    phases, outputs, ferns = leaves.shape[:3]
    result = np.empty((patch_count, pose_count, columns), np.float32)
    state = aligned_rows(columns)
    frames = aligned_rows(FRAME_ROWS * len(parts))
    pixels = aligned_rows(points.shape[1])
    bins = aligned_rows(ferns)
    for patch in range(patch_count):
        for first in range(0, pose_count, LANES):
            state[:] = 0
            fill_state(state, poses, placement, patch, first)
            for phase in range(phases):
                axis_x, axis_y, aspect = place_parts(state, parts, frames)
                read_points(
                    images, patch, frames, aspect, points, phase, count=points_used[phase], pixels=pixels
                )
                _find_bins(pixels, pairs, thresholds, phase, bins)
                for output in range(outputs):
                    step = _sum_leaves(leaves, phase, output, bins)
                    _take_step(state, columns - outputs + output, step, axis_x, axis_y)
            drain_state(state, result, placement, patch, first)
    return result


@helper
def _find_bins(
    pixels: np.ndarray, pairs: np.ndarray, thresholds: np.ndarray, phase: int, bins: np.ndarray
) -> None:
    """Fill `bins` (M, 16) with the bin that each fern of the phase gives each pose."""
    for fern in range(len(bins)):
        bin_number = zeros()
        for test in range(pairs.shape[2]):
            first_point = pairs[phase, fern, test, 0]
            second_point = pairs[phase, fern, test, 1]
            difference = load_row(pixels, first_point) - load_row(pixels, second_point)
            passed = difference > thresholds[phase, fern, test]
            bin_number = bin_number + bin_number + passed
        store_row(bins, fern, bin_number)


@helper
def _sum_leaves(leaves: np.ndarray, phase: int, output: int, bins: np.ndarray) -> Lanes:
    """One output's step: the sum of the leaves that the phase's ferns have picked."""
    outputs = leaves.shape[1]
    ferns = len(bins)
    first_table = (phase * outputs + output) * ferns
    step = zeros()
    for fern in range(ferns):
        step += lookup(leaves, (first_table + fern) * BINS, load_row(bins, fern))
    return step


@helper
def _take_step(state: np.ndarray, column: int, step: Lanes, axis_x: Lanes, axis_y: Lanes) -> None:
    """Move one column of the poses. A step in X is forward and one in Y is rightward, in body lengths."""
    if column > Y:
        store_row(state, column, load_row(state, column) + step)
        return
    if column == X:
        direction_x = axis_x
        direction_y = axis_y
    else:
        direction_x = 0 - axis_y  # lanes have no unary minus
        direction_y = axis_x
    store_row(state, X, load_row(state, X) + direction_x * step)
    store_row(state, Y, load_row(state, Y) + direction_y * step)
