"""Poses as a group (section 2 of the paper).

A pose is the last axis of an array: x, y, angle, log length, log aspect, then any further numbers.
The first four compose as a similarity, so that a step is in the animal's own frame and in body lengths.
The others add. The identity is all zeros. Every function broadcasts over the leading axes.
"""

import numpy as np

from cprtrack._util.compiling import helper

X, Y, ANGLE, LOG_LENGTH, LOG_ASPECT, HEAD_BEND, TAIL_BEND = range(7)
BASE = 5  # the numbers that every pose has


@helper
def wrap(angle):  # type: ignore[no-untyped-def]
    """The same direction in (-pi, pi], for a number or an array."""
    return angle - 2 * np.pi * np.ceil(angle / (2 * np.pi) - 0.5)


def as_complex(points: np.ndarray) -> np.ndarray:
    return points[..., X] + 1j * points[..., Y]


def as_points(numbers: np.ndarray) -> np.ndarray:
    return np.stack([numbers.real, numbers.imag], axis=-1)


def pixel(place: complex) -> tuple[int, int]:
    return round(place.real), round(place.imag)


def axis(pose: np.ndarray) -> np.ndarray:
    """The vector from tail to head, as a complex number."""
    return np.exp(pose[..., LOG_LENGTH] + 1j * pose[..., ANGLE])


def _with_position(pose: np.ndarray, position: np.ndarray) -> np.ndarray:
    pose[..., X], pose[..., Y], pose[..., ANGLE] = position.real, position.imag, wrap(pose[..., ANGLE])
    return pose


def compose(pose: np.ndarray, step: np.ndarray) -> np.ndarray:
    return _with_position(pose + step, as_complex(pose) + axis(pose) * as_complex(step))


def inverse(pose: np.ndarray) -> np.ndarray:
    return _with_position(-pose, -as_complex(pose) * axis(-pose))


def between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The step that takes `start` to `end`: `compose(inverse(start), end)`, without its rounding."""
    return _with_position(end - start, (as_complex(end) - as_complex(start)) * axis(-start))


def to_body(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Image points (..., N, 2) in the frame of `pose`: forward and rightward, in body lengths."""
    return as_points((as_complex(points) - as_complex(pose)[..., None]) * axis(-pose)[..., None])


def to_image(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The inverse of `to_body`."""
    return as_points(as_complex(pose)[..., None] + axis(pose)[..., None] * as_complex(points))


def from_ends(head: np.ndarray, tail: np.ndarray, aspect: np.ndarray | float) -> np.ndarray:
    """The ellipse whose axis joins two points (..., 2)."""
    centre, along = as_complex(head + tail) / 2, as_complex(head - tail)
    columns = centre.real, centre.imag, np.angle(along), np.log(np.abs(along)), np.log(aspect)
    return np.stack(np.broadcast_arrays(*columns), axis=-1)
