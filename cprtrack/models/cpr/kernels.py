"""Pose-indexed pixels and the evaluation of a cascade (figure 3 of the paper), 16 poses at a time.

Dimensions: G patches, K poses per patch, D columns of a pose, T phases, P control points per phase,
M ferns per phase, S tests per fern.

    images     (G, side, side) uint8
    placement  (G, 3)          frame x and y of a patch's first pixel, and frame pixels per patch pixel
    poses      (G, K, D)       in the frame's pixels
    parts      (parts, 3)      see `Body.part_table`
    points     (T, P, 3)       part, forward in body lengths, rightward in body widths
    pairs      (T, M, S, 2)    the control points that a test subtracts
    thresholds (T, M, S)
    leaves     (T, M, moved, 32) the step of each bin, for the pose's last `moved` columns
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.models.cpr.lanes import (
    WIDTH,
    Lanes,
    at_least,
    at_most,
    gather,
    load,
    lookup,
    nearest,
    store,
    zeros,
)
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, X, Y, wrap

MAX_DEPTH = 5
BINS = 2**MAX_DEPTH


@helper
def _exp(x: Lanes) -> Lanes:
    """Good to 1e-4 for the logarithms of lengths and aspects, -4 to 8."""
    x = x * (1 / 16)
    square = x * x
    y = (1 + x) + square * ((1 / 2 + x * (1 / 6)) + square * ((1 / 24 + x * (1 / 120)) + square * (1 / 720)))
    y *= y
    y *= y
    y *= y
    return y * y


@helper
def _cos_sin(angle: Lanes) -> tuple[Lanes, Lanes]:
    half = (angle - nearest(angle * (0.5 / np.pi)) * (2 * np.pi)) * 0.5
    x2 = half * half
    x4 = x2 * x2
    cos = (1 - x2 * (1 / 2)) + x4 * ((1 / 24 - x2 * (1 / 720)) + x4 * (1 / 40320))
    sin = half * ((1 - x2 * (1 / 6)) + x4 * ((1 / 120 - x2 * (1 / 5040)) + x4 * (1 / 362880)))
    return cos * cos - sin * sin, 2 * sin * cos


@helper
def _fill(state: np.ndarray, poses: np.ndarray, placement: np.ndarray, patch: int, first: int) -> None:
    """Put 16 poses side by side, in the patch's pixels. The last pose pads a short block."""
    step = placement[patch, 2]
    log_step = np.log(step)
    for lane in range(WIDTH):
        pose = min(first + lane, poses.shape[1] - 1)
        for column in range(poses.shape[2]):
            state[column, lane] = poses[patch, pose, column]
        state[X, lane] = (state[X, lane] - placement[patch, X]) / step
        state[Y, lane] = (state[Y, lane] - placement[patch, Y]) / step
        state[LOG_LENGTH, lane] -= log_step


@helper
def _read(
    images: np.ndarray,
    patch: int,
    state: np.ndarray,
    parts: np.ndarray,
    points: np.ndarray,
    phase: int,
    count: int,
    frames: np.ndarray,
    pixels: np.ndarray,
) -> tuple[Lanes, Lanes]:
    """Fill `pixels` (P, 16) with the nearest pixel to each control point. Return the body's axis."""
    length, aspect = _exp(load(state, LOG_LENGTH * WIDTH)), _exp(load(state, LOG_ASPECT * WIDTH))
    cos, sin = _cos_sin(load(state, ANGLE * WIDTH))
    axis_x, axis_y = length * cos, length * sin
    for part in range(len(parts)):
        forward, rightward = zeros() + parts[part, 0], zeros()
        bend, shift = int(parts[part, 1]), int(parts[part, 2])
        if shift >= 0:
            forward, rightward = load(state, shift * WIDTH), load(state, (shift + 1) * WIDTH)
        along_x, along_y = axis_x, axis_y
        if bend >= 0:
            cos, sin = _cos_sin(load(state, bend * WIDTH))
            along_x, along_y = axis_x * cos - axis_y * sin, axis_y * cos + axis_x * sin
        at = 4 * WIDTH * part
        store(frames, at, load(state, X * WIDTH) + axis_x * forward - axis_y * rightward)
        store(frames, at + WIDTH, load(state, Y * WIDTH) + axis_y * forward + axis_x * rightward)
        store(frames, at + 2 * WIDTH, along_x)
        store(frames, at + 3 * WIDTH, along_y)
    height, width = images.shape[1:]
    for point in range(count):
        at = 4 * WIDTH * int(points[phase, point, 0])
        forward, rightward = points[phase, point, 1], aspect * points[phase, point, 2]
        along_x, along_y = load(frames, at + 2 * WIDTH), load(frames, at + 3 * WIDTH)
        x = load(frames, at) + along_x * forward - along_y * rightward
        y = load(frames, at + WIDTH) + along_y * forward + along_x * rightward
        x, y = at_most(at_least(x, 0), width - 1), at_most(at_least(y, 0), height - 1)
        store(pixels, point * WIDTH, nearest(y) * width + nearest(x))
    for point in range(count):
        store(pixels, point * WIDTH, gather(images, patch * height * width, load(pixels, point * WIDTH)))
    return axis_x, axis_y


@helper
def scratch(rows: int) -> np.ndarray:
    """Zeros whose rows each fill one cache line: a load across two takes twice as long."""
    spare = np.zeros((rows + 1) * WIDTH, np.float32)
    first = -(spare.ctypes.data // 4) % WIDTH
    return spare[first : first + rows * WIDTH].reshape(rows, WIDTH)


@kernel
def read_pixels(
    images: np.ndarray,
    placement: np.ndarray,
    poses: np.ndarray,
    parts: np.ndarray,
    points: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """The first phase's control points, (G * K, P) uint8, with pose (g, k) in row `rows[g, k]`."""
    found = np.empty((rows.size, points.shape[1]), np.uint8)
    state, frames, pixels = scratch(poses.shape[2]), scratch(4 * len(parts)), scratch(points.shape[1])
    for patch in range(len(poses)):
        for first in range(0, poses.shape[1], WIDTH):
            _fill(state, poses, placement, patch, first)
            _read(images, patch, state, parts, points, 0, points.shape[1], frames, pixels)
            for lane in range(min(WIDTH, poses.shape[1] - first)):
                row = found[rows[patch, first + lane]]
                for point in range(len(row)):
                    row[point] = np.uint8(pixels[point, lane])
    return found


@kernel
def run_cascade(
    images: np.ndarray,
    placement: np.ndarray,
    poses: np.ndarray,
    columns: int,
    parts: np.ndarray,
    points: np.ndarray,
    used: np.ndarray,
    pairs: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
) -> np.ndarray:
    """Take each pose through every phase (equation 3). Columns beyond D start at zero: (G, K, columns).

    Only each phase's first `used` (T,) points are read, and the leaves come as (T, moved, M, 32).
    """
    phases, moved, ferns = leaves.shape[:3]
    result = np.empty((len(poses), poses.shape[1], columns), np.float32)
    state, frames, pixels = scratch(columns), scratch(4 * len(parts)), scratch(points.shape[1])
    bins = scratch(ferns)
    for patch in range(len(poses)):
        for first in range(0, poses.shape[1], WIDTH):
            state[:] = 0
            _fill(state, poses, placement, patch, first)
            for phase in range(phases):
                axis_x, axis_y = _read(
                    images, patch, state, parts, points, phase, used[phase], frames, pixels
                )
                for fern in range(ferns):
                    code = zeros()
                    for test in range(pairs.shape[2]):
                        a, b = pairs[phase, fern, test, 0], pairs[phase, fern, test, 1]
                        difference = load(pixels, a * WIDTH) - load(pixels, b * WIDTH)
                        code = code + code + (difference > thresholds[phase, fern, test])
                    store(bins, fern * WIDTH, code)
                for output in range(moved):
                    step, column, tables = zeros(), columns - moved + output, (phase * moved + output) * ferns
                    for fern in range(ferns):
                        step += lookup(leaves, (tables + fern) * BINS, load(bins, fern * WIDTH))
                    if column > Y:
                        store(state, column * WIDTH, load(state, column * WIDTH) + step)
                    else:
                        dx, dy = (axis_x, axis_y) if column == X else (0 - axis_y, axis_x)
                        store(state, X * WIDTH, load(state, X * WIDTH) + dx * step)
                        store(state, Y * WIDTH, load(state, Y * WIDTH) + dy * step)
            _drain(state, result, placement, patch, first)
    return result


@helper
def _drain(state: np.ndarray, poses: np.ndarray, placement: np.ndarray, patch: int, first: int) -> None:
    """The inverse of `_fill`."""
    step = placement[patch, 2]
    log_step = np.log(step)
    for lane in range(min(WIDTH, poses.shape[1] - first)):
        for column in range(poses.shape[2]):
            poses[patch, first + lane, column] = state[column, lane]
        poses[patch, first + lane, X] = state[X, lane] * step + placement[patch, X]
        poses[patch, first + lane, Y] = state[Y, lane] * step + placement[patch, Y]
        poses[patch, first + lane, ANGLE] = wrap(state[ANGLE, lane])
        poses[patch, first + lane, LOG_LENGTH] += log_step
