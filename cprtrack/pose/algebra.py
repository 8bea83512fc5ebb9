"""The arithmetic of poses: taking a step from a pose, and finding the step between two.

A pose is the last axis of an array: x, y, angle, log length, log aspect, then any further numbers. The
aspect is the width over the length. Every function broadcasts over the leading axes.

A step has the same columns. Its x and y are forward and rightward in body lengths, so that it means the
same wherever the animal is, however large, and whichever way it faces. Its other columns simply add. The
step that changes nothing is all zeros. This makes poses a group (section 2 of the CPR paper).

A place or a direction is often the complex number x + iy, which one multiplication turns and scales.
"""

import numpy as np

from cprtrack._util.compiling import helper

X, Y, ANGLE, LOG_LENGTH, LOG_ASPECT, HEAD_BEND, TAIL_BEND = range(7)
BASE_COLUMNS = 5  # the number of columns that every pose has


@helper
def has_bends(poses: np.ndarray) -> bool:
    """Whether an animal's poses (..., D) have HEAD_BEND and TAIL_BEND. With a body, ask `Body.bends`."""
    return poses.shape[-1] > BASE_COLUMNS


@helper
def wrap(angle):  # type: ignore[no-untyped-def]
    """The same direction in (-pi, pi], for a number or an array."""
    return angle - 2 * np.pi * np.ceil(angle / (2 * np.pi) - 0.5)


@helper
def unit(angle: float) -> complex:
    """The direction at this angle. It compiles and runs faster than `np.exp(1j * angle)`."""
    return complex(np.cos(angle), np.sin(angle))


def as_complex(points: np.ndarray) -> np.ndarray:
    """Points (..., 2), or the positions of poses (..., D), as complex numbers (...)."""
    return points[..., X] + 1j * points[..., Y]


def as_points(numbers: np.ndarray) -> np.ndarray:
    """Complex numbers (...) as points (..., 2)."""
    return np.stack([numbers.real, numbers.imag], axis=-1)


def pixel(place: complex) -> tuple[int, int]:
    """The x and y of the nearest pixel."""
    return round(place.real), round(place.imag)


def axis(pose: np.ndarray) -> np.ndarray:
    """The vector from tail to head, as a complex number."""
    return np.exp(pose[..., LOG_LENGTH] + 1j * pose[..., ANGLE])


def _with_position(pose: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Set the position of a new pose in place, and wrap its angle."""
    pose[..., X] = position.real
    pose[..., Y] = position.imag
    pose[..., ANGLE] = wrap(pose[..., ANGLE])
    return pose


def compose(pose: np.ndarray, step: np.ndarray) -> np.ndarray:
    """The pose after taking a step."""
    position = as_complex(pose) + axis(pose) * as_complex(step)
    return _with_position(pose + step, position)


def inverse(pose: np.ndarray) -> np.ndarray:
    """The step that takes a pose to all zeros."""
    position = -as_complex(pose) * axis(-pose)
    return _with_position(-pose, position)


def between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The step that takes `start` to `end`: `compose(inverse(start), end)`, without its rounding."""
    # Multiplying by the axis of the negated pose divides by the pose's axis.
    position = (as_complex(end) - as_complex(start)) * axis(-start)
    return _with_position(end - start, position)


def to_body(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Image points (..., N, 2) in the frame of `pose`: forward and rightward, in body lengths."""
    centre = as_complex(pose)[..., None]
    return as_points((as_complex(points) - centre) * axis(-pose)[..., None])


def to_image(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The inverse of `to_body`."""
    centre = as_complex(pose)[..., None]
    return as_points(centre + axis(pose)[..., None] * as_complex(points))


def from_ends(head: np.ndarray, tail: np.ndarray, aspect: np.ndarray | float) -> np.ndarray:
    """The ellipse (..., 5) whose axis joins two points (..., 2)."""
    centre = as_complex(head + tail) / 2
    along = as_complex(head - tail)
    columns = [centre.real, centre.imag, np.angle(along), np.log(np.abs(along)), np.log(aspect)]
    return np.stack(np.broadcast_arrays(*columns), axis=-1)
