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
from cprtrack.models.cpr.lanes import (
    HALF_LANES,
    LANES,
    Lanes,
    aligned_rows,
    load_halves,
    load_row,
    store_row,
    whole_zeros,
    zeros,
)
from cprtrack.models.cpr.pixels import FRAME_ROWS, drain_state, fill_state, place_parts, read_points
from cprtrack.pose.algebra import X, Y

MAX_DEPTH = 5  # tests in a fern
BINS = 2**MAX_DEPTH
MAX_OUTPUTS = np.iinfo(np.int16).max // BINS  # so that a leaf's place in its fern fits in int16
POSES_AT_ONCE = 4  # whose leaves are summed side by side


class CascadeTables(NamedTuple):
    """A cascade, arranged so that it runs fast."""

    parts: np.ndarray  # (parts, 3); see `Body.part_table`
    points: np.ndarray  # (T, P, 3), with the points that some fern reads first
    points_used: np.ndarray  # (T,) how many those are
    pairs: np.ndarray  # (T, M, S, 2)
    thresholds: np.ndarray  # (T, M, S) int16, rounded down, which is the same test for whole greys
    leaves: np.ndarray  # (T + 1, M, 32, O); the last phase is padding, which `_sum_leaves` reads into


@kernel
def run_cascade(
    images: np.ndarray,
    placement: np.ndarray,
    poses: np.ndarray,
    columns: int,
    parts: np.ndarray,
    points: np.ndarray,
    points_used: np.ndarray,
    pairs: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
) -> np.ndarray:
    """Take each pose through every phase (equation 3), and return (G, K, columns).

    The ferns move the last O of the `columns`. Those beyond the poses' own D start at zero.
    The arguments from `parts` on are `CascadeTables`, which numba takes faster one by one.
    """
    patch_count, pose_count = poses.shape[:2]
    _, ferns, _, outputs = leaves.shape
    result = np.empty((patch_count, pose_count, columns), np.float32)
    state = aligned_rows(columns)
    frames = aligned_rows(FRAME_ROWS * len(parts))
    origins = aligned_rows(1, np.int32)
    indices = aligned_rows(points.shape[1], np.int32)
    pixels = aligned_rows(points.shape[1], np.int16)
    bins = aligned_rows(ferns, np.int16)
    sums = aligned_rows(HALF_LANES)
    steps = aligned_rows(outputs)
    for first in range(0, patch_count * pose_count, LANES):
        fill_state(state, origins, poses, placement, first, images.shape[1] * images.shape[2])
        patch = first // pose_count
        in_block = min(LANES, patch_count * pose_count - first)
        for phase in range(len(points)):
            axis_x, axis_y, aspect = place_parts(state, parts, frames)
            read_points(
                images,
                patch,
                origins,
                frames,
                aspect,
                points,
                phase,
                points_used[phase],
                in_block,
                indices,
                pixels,
            )
            _find_bins(pixels, pairs, thresholds, phase, outputs, bins)
            _sum_leaves(leaves, phase, bins, in_block, sums, steps)
            for output in range(outputs):
                _take_step(state, columns - outputs + output, load_row(steps, output), axis_x, axis_y)
        drain_state(state, result, placement, first)
    return result


@helper
def _find_bins(
    pixels: np.ndarray, pairs: np.ndarray, thresholds: np.ndarray, phase: int, outputs: int, bins: np.ndarray
) -> None:
    """Fill `bins` (M, 16) with the bin that each fern of the phase gives each pose, times `outputs`."""
    for fern in range(len(bins)):
        bin_number = whole_zeros()
        for test in range(MAX_DEPTH):
            first_point = pairs[phase, fern, test, 0]
            second_point = pairs[phase, fern, test, 1]
            difference = load_row(pixels, first_point) - load_row(pixels, second_point)
            passed = difference > thresholds[phase, fern, test]
            bin_number = bin_number + bin_number + passed
        store_row(bins, fern, bin_number * outputs)


@helper
def _sum_leaves(
    leaves: np.ndarray, phase: int, bins: np.ndarray, poses_in_block: int, sums: np.ndarray, steps: np.ndarray
) -> None:
    """Fill `steps` (O, 16) with the sum of the leaves that the phase's ferns have picked.

    Here the lanes hold eight outputs of one pose and eight of the next, since a leaf's outputs lie side by
    side in memory. `sums` (8, 16) is room for eight outputs of all the poses, in that order.
    """
    _, ferns, _, outputs = leaves.shape
    for first_output in range(0, outputs, HALF_LANES):
        for lane in range(0, poses_in_block, POSES_AT_ONCE):
            first_two = zeros()
            last_two = zeros()
            table = phase * ferns * BINS * outputs + first_output
            for fern in range(ferns):
                leaf_a = table + int(bins[fern, lane])
                leaf_b = table + int(bins[fern, lane + 1])
                leaf_c = table + int(bins[fern, lane + 2])
                leaf_d = table + int(bins[fern, lane + 3])
                first_two += load_halves(leaves, leaf_a, leaf_b)
                last_two += load_halves(leaves, leaf_c, leaf_d)
                table += BINS * outputs
            store_row(sums, lane // 2, first_two)
            store_row(sums, lane // 2 + 1, last_two)
        for output in range(min(HALF_LANES, outputs - first_output)):
            for lane in range(poses_in_block):
                steps[first_output + output, lane] = sums[lane // 2, lane % 2 * HALF_LANES + output]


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
