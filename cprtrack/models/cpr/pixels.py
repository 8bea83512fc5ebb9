"""Read the pixels at control points that are fixed to a pose, for a block of 16 poses at a time.

`kernels` gives the shapes of the cascade's arrays. A block is worked on in three more, which have one
lane for each pose:

    state   (columns, 16)    the poses, in the patch's own pixels
    frames  (4 * parts, 16)  where each part of the body lies; see `JOINT_X`
    pixels  (P, 16)          the grey level at each control point

The helpers take whole arrays with indices, and not slices: a slice costs a reference count.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.models.cpr.lanes import (
    LANES,
    Lanes,
    aligned_rows,
    at_least,
    at_most,
    gather,
    load_row,
    multiply_add,
    nearest,
    store_row,
    zeros,
)
from cprtrack.models.cpr.lanes_maths import cos_sin, exp
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, X, Y, wrap
from cprtrack.pose.bodies import PART_BEND_COLUMN, PART_JOINT, PART_SHIFT_COLUMN
from cprtrack.records import PLACEMENT_STEP

# The columns of a control point: its part, and its place from that part's joint. Forward is in body
# lengths, and rightward in body widths.
POINT_FIELDS = 3
POINT_PART, POINT_FORWARD, POINT_RIGHTWARD = range(POINT_FIELDS)

# The rows of `frames` for one part: its joint, and a vector along it that is one body length long.
FRAME_ROWS = 4
JOINT_X, JOINT_Y, ALONG_X, ALONG_Y = range(FRAME_ROWS)


@helper
def fill_state(state: np.ndarray, poses: np.ndarray, placement: np.ndarray, patch: int, first: int) -> None:
    """Put a patch's 16 poses from `first` on into `state`. The last pose pads a short block."""
    step = placement[patch, PLACEMENT_STEP]
    log_step = np.log(step)
    for lane in range(LANES):
        pose = min(first + lane, poses.shape[1] - 1)
        for column in range(poses.shape[2]):
            state[column, lane] = poses[patch, pose, column]
        state[X, lane] = (state[X, lane] - placement[patch, X]) / step
        state[Y, lane] = (state[Y, lane] - placement[patch, Y]) / step
        state[LOG_LENGTH, lane] -= log_step


@helper
def drain_state(state: np.ndarray, poses: np.ndarray, placement: np.ndarray, patch: int, first: int) -> None:
    """The inverse of `fill_state`: write the block into `poses`, in the frame's pixels."""
    step = placement[patch, PLACEMENT_STEP]
    log_step = np.log(step)
    for lane in range(min(LANES, poses.shape[1] - first)):
        pose = first + lane
        for column in range(poses.shape[2]):
            poses[patch, pose, column] = state[column, lane]
        poses[patch, pose, X] = state[X, lane] * step + placement[patch, X]
        poses[patch, pose, Y] = state[Y, lane] * step + placement[patch, Y]
        poses[patch, pose, ANGLE] = wrap(state[ANGLE, lane])
        poses[patch, pose, LOG_LENGTH] += log_step


@helper
def place_parts(state: np.ndarray, parts: np.ndarray, frames: np.ndarray) -> tuple[Lanes, Lanes, Lanes]:
    """Fill `frames`. Return the x and y of the body's axis, from tail to head, and its aspect."""
    length = exp(load_row(state, LOG_LENGTH))
    aspect = exp(load_row(state, LOG_ASPECT))
    cos, sin = cos_sin(load_row(state, ANGLE))
    axis_x = length * cos
    axis_y = length * sin
    for part in range(len(parts)):
        forward = zeros() + parts[part, PART_JOINT]
        rightward = zeros()
        bend_column = int(parts[part, PART_BEND_COLUMN])
        shift_column = int(parts[part, PART_SHIFT_COLUMN])
        if shift_column >= 0:
            forward = load_row(state, shift_column)
            rightward = load_row(state, shift_column + 1)

        along_x = axis_x
        along_y = axis_y
        if bend_column >= 0:
            cos, sin = cos_sin(load_row(state, bend_column))
            along_x = axis_x * cos - axis_y * sin
            # Left to the compiler, the rounding of this sum would change with edits to the code around it.
            along_y = multiply_add(axis_y, cos, axis_x * sin)

        frame = FRAME_ROWS * part
        store_row(frames, frame + JOINT_X, load_row(state, X) + axis_x * forward - axis_y * rightward)
        store_row(frames, frame + JOINT_Y, load_row(state, Y) + axis_y * forward + axis_x * rightward)
        store_row(frames, frame + ALONG_X, along_x)
        store_row(frames, frame + ALONG_Y, along_y)
    return axis_x, axis_y, aspect


@helper
def read_points(
    images: np.ndarray,
    patch: int,
    frames: np.ndarray,
    aspect: Lanes,
    points: np.ndarray,
    phase: int,
    count: int,
    pixels: np.ndarray,
) -> None:
    """Fill `pixels` with the nearest pixel of the patch to each of the phase's first `count` points."""
    height, width = images.shape[1:]
    # The first loop leaves each pixel's index in `pixels`, and the second replaces it with its grey level.
    for point in range(count):
        frame = FRAME_ROWS * int(points[phase, point, POINT_PART])
        forward = points[phase, point, POINT_FORWARD]
        rightward = aspect * points[phase, point, POINT_RIGHTWARD]
        along_x = load_row(frames, frame + ALONG_X)
        along_y = load_row(frames, frame + ALONG_Y)
        x = load_row(frames, frame + JOINT_X) + along_x * forward - along_y * rightward
        y = load_row(frames, frame + JOINT_Y) + along_y * forward + along_x * rightward
        x = at_most(at_least(x, 0), width - 1)
        y = at_most(at_least(y, 0), height - 1)
        store_row(pixels, point, nearest(y) * width + nearest(x))
    for point in range(count):
        store_row(pixels, point, gather(images, patch * height * width, load_row(pixels, point)))


@kernel
def read_pixels(
    images: np.ndarray,
    placement: np.ndarray,
    poses: np.ndarray,
    parts: np.ndarray,
    points: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """For training: the first phase's pixels, (G * K, P) uint8, with pose (g, k) in row `rows[g, k]`."""
    patch_count, pose_count, columns = poses.shape
    point_count = points.shape[1]
    found = np.empty((rows.size, point_count), np.uint8)
    state = aligned_rows(columns)
    frames = aligned_rows(FRAME_ROWS * len(parts))
    pixels = aligned_rows(point_count)
    for patch in range(patch_count):
        for first in range(0, pose_count, LANES):
            fill_state(state, poses, placement, patch, first)
            _, _, aspect = place_parts(state, parts, frames)
            read_points(images, patch, frames, aspect, points, phase=0, count=point_count, pixels=pixels)
            for lane in range(min(LANES, pose_count - first)):
                row = found[rows[patch, first + lane]]
                for point in range(len(row)):
                    row[point] = np.uint8(pixels[point, lane])
    return found
