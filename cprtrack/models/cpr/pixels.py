"""Read the pixels at control points that are fixed to a pose, for a block of 16 poses at a time.

`kernels` gives the shapes of the cascade's arrays. The poses of all patches are numbered in one series, so a
block may span several patches, and no lane is wasted where each has few poses. A block is worked on in these
arrays, which have one lane for each pose:

    state    (columns, 16)    the poses, each in its patch's own pixels
    frames   (4 * parts, 16)  where each part of the body lies; see `JOINT_X`
    origins  (1, 16) int32    where each pose's patch begins, in pixels after the block's first patch
    indices  (P, 16) int32    the pixel at each control point, counted likewise
    pixels   (P, 16) int16    its grey level

The helpers take whole arrays with indices, and not slices: a slice costs a reference count.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.models.cpr.lanes import (
    FEW_LANES,
    LANES,
    Lanes,
    aligned_rows,
    as_indices,
    at_least,
    at_most,
    gather,
    gather_few,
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
def fill_state(
    state: np.ndarray, origins: np.ndarray, poses: np.ndarray, placement: np.ndarray, first: int, area: int
) -> None:
    """Load 16 poses from number `first` on; the last pads a short block. A patch has `area` pixels."""
    patch_count, pose_count, columns = poses.shape
    for lane in range(LANES):
        patch, pose = divmod(min(first + lane, patch_count * pose_count - 1), pose_count)
        step = placement[patch, PLACEMENT_STEP]
        for column in range(len(state)):
            state[column, lane] = poses[patch, pose, column] if column < columns else 0
        state[X, lane] = (state[X, lane] - placement[patch, X]) / step
        state[Y, lane] = (state[Y, lane] - placement[patch, Y]) / step
        state[LOG_LENGTH, lane] -= np.log(step)
        origins[0, lane] = (patch - first // pose_count) * area


@helper
def drain_state(state: np.ndarray, poses: np.ndarray, placement: np.ndarray, first: int) -> None:
    """The inverse of `fill_state`: write the block into `poses`, in the frame's pixels."""
    patch_count, pose_count, columns = poses.shape
    for lane in range(min(LANES, patch_count * pose_count - first)):
        patch, pose = divmod(first + lane, pose_count)
        step = placement[patch, PLACEMENT_STEP]
        for column in range(columns):
            poses[patch, pose, column] = state[column, lane]
        poses[patch, pose, X] = state[X, lane] * step + placement[patch, X]
        poses[patch, pose, Y] = state[Y, lane] * step + placement[patch, Y]
        poses[patch, pose, ANGLE] = wrap(state[ANGLE, lane])
        poses[patch, pose, LOG_LENGTH] += np.log(step)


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
    first_patch: int,
    origins: np.ndarray,
    frames: np.ndarray,
    aspect: Lanes,
    points: np.ndarray,
    phase: int,
    count: int,
    poses_in_block: int,
    indices: np.ndarray,
    pixels: np.ndarray,
) -> None:
    """Fill `pixels` with the nearest pixel of the patch to each of the phase's first `count` points."""
    height, width = images.shape[1:]
    origin = load_row(origins, 0)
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
        store_row(indices, point, origin + as_indices(nearest(y) * width + nearest(x)))
    # Fetching the pixels takes the most time, so it is left out for the padding of a very short block.
    first_pixel = first_patch * height * width
    if poses_in_block <= FEW_LANES:
        for point in range(count):
            store_row(pixels, point, gather_few(images, first_pixel, indices, point))
    else:
        for point in range(count):
            store_row(pixels, point, gather(images, first_pixel, indices, point))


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
    _, pose_count, columns = poses.shape
    point_count = points.shape[1]
    found = np.empty((rows.size, point_count), np.uint8)
    state = aligned_rows(columns)
    frames = aligned_rows(FRAME_ROWS * len(parts))
    origins = aligned_rows(1, np.int32)
    indices = aligned_rows(point_count, np.int32)
    pixels = aligned_rows(point_count, np.int16)
    flat_rows = rows.reshape(-1)
    for first in range(0, rows.size, LANES):
        fill_state(state, origins, poses, placement, first, images.shape[1] * images.shape[2])
        _, _, aspect = place_parts(state, parts, frames)
        read_points(
            images,
            first // pose_count,
            origins,
            frames,
            aspect,
            points,
            0,
            point_count,
            LANES,
            indices,
            pixels,
        )
        for lane in range(min(LANES, rows.size - first)):
            row = found[flat_rows[first + lane]]
            for point in range(len(row)):
                row[point] = pixels[point, lane]
    return found
