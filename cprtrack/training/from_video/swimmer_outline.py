"""Read a swimmer's midline: follow its ridge both ways from the thickest place, which is behind the eyes.

Sizes are in body widths unless their names say otherwise. The numbers are empirical.
"""

import cv2
import numpy as np

from cprtrack.pose.species import MIDLINE_POINTS
from cprtrack.training.from_video.outlines import MAX_CUE, Outline, region_at, values_at

TRUNK_BLUR = 0.2
TRUNK_OPACITY = 0.2
MASS_BLUR = 0.5
FINE_BLUR = 0.1
MIN_BLUR_PX = 0.6

# The tail leaves the thickest place along the most opaque of these rays.
ALL_ROUND = np.exp(2j * np.pi * np.arange(48) / 48)
TAIL_REACHES = np.linspace(0.5, 2.5, 9)
MAX_COUNTED_OPACITY = 0.5  # so that a long, faint tail outweighs a short, dark head

# Tracing the tail.
STRIDE = 0.5
MIN_STRIDE_PX = 1.5
MIN_STEPS = 4
MAX_STEPS = 40
FAN_RAD = np.linspace(-0.9, 0.9, 19)
TURN_COST = 0.2  # the share of a ray's opacity that it loses, for each squared radian
LOOK_AHEAD_STRIDES = np.linspace(0.5, 1.5, 5)
BEST_RAYS_SHARE = 0.6
MIN_TAIL_OPACITY = 0.05
NOISE_MULTIPLE = 3  # of the window's median opacity; a fainter tail has faded into the noise
TIP_STRIDES = np.linspace(-1, 1, 9)
MAX_TIP_RETREAT_STRIDES = 0.9
TIP_BLUR_PX = MIN_BLUR_PX  # blur carries a faint trace of the tail this far past its tip

# The head is read on slices across it.
HEAD_REACHES = np.linspace(0, 2.5, 51)
HEAD_SLICE = np.linspace(-0.6, 0.6, 13)
SNOUT_OPACITY_SHARE = 0.4  # of the head's
END_POINTS = 3  # whose masses are compared, to see which way the body tapers
TYPICAL_TAPER = 1 / 3


def read_swimmer(opacity: np.ndarray, centre: complex, width: float) -> Outline | None:
    """None unless there is a body with a tail near `centre`. `width` is the usual one."""
    trunk = region_at((_blurred(opacity, TRUNK_BLUR * width) > TRUNK_OPACITY).astype(np.uint8), centre)
    if trunk is None:
        return None
    mass = _blurred(opacity, MASS_BLUR * width)
    row, column = np.unravel_index((mass * trunk).argmax(), opacity.shape)
    thickest = complex(column, row)

    fine = _blurred(opacity, max(MIN_BLUR_PX, FINE_BLUR * width))
    on_rays = values_at(fine, thickest + ALL_ROUND[:, None] * width * TAIL_REACHES)
    backward = ALL_ROUND[on_rays.clip(0, MAX_COUNTED_OPACITY).sum(axis=1).argmax()]
    tail = _trace(fine, thickest, backward, width)
    if len(tail) < MIN_STEPS:
        return None
    snout = _snout(fine, thickest, np.sign(tail[0] - tail[2]), width)
    if snout is None:
        return None

    line = np.append(snout, tail[1:])
    line[1:-1] = (line[:-2] + 2 * line[1:-1] + line[2:]) / 4
    distances = np.append(0, np.cumsum(np.abs(np.diff(line))))
    even = np.interp(np.linspace(0, distances[-1], len(MIDLINE_POINTS)), distances, line)

    masses = values_at(mass, even)
    taper = (masses[:END_POINTS].sum() - masses[-END_POINTS:].sum()) / masses.sum()
    cues = np.full(2, taper / TYPICAL_TAPER)
    return Outline(np.array([even, even[::-1]]), width, cues.clip(-MAX_CUE, MAX_CUE))


def _snout(opacity: np.ndarray, start: complex, forward: complex, width: float) -> complex | None:
    """The head is stiff and blunt. Find where it ends, and centre that between its flanks."""
    spine = start + forward * width * HEAD_REACHES
    across = 1j * forward * width * HEAD_SLICE
    slices = values_at(opacity, spine[:, None] + across).clip(0)
    end = int(np.argmax(slices.max(axis=1) < SNOUT_OPACITY_SHARE * slices.max()))
    if not end:
        return None
    front = slices[end // 2 : end]
    return spine[end] + (front * across).sum() / front.sum()


def _trace(opacity: np.ndarray, start: complex, direction: complex, width: float) -> np.ndarray:
    """Step along the ridge, looking ahead over a fan of directions, until it fades."""
    stride = max(MIN_STRIDE_PX, STRIDE * width)
    faintest = max(MIN_TAIL_OPACITY, NOISE_MULTIPLE * float(np.median(np.abs(opacity[::2, ::2]))))
    line = [start]
    while len(line) < MAX_STEPS:
        rays = direction * np.exp(1j * FAN_RAD)
        ahead = values_at(opacity, line[-1] + rays[:, None] * stride * LOOK_AHEAD_STRIDES)
        seen = ahead.mean(axis=1) * (1 - TURN_COST * FAN_RAD**2)
        if seen.max() < faintest:
            break
        weights = np.maximum(0, seen - BEST_RAYS_SHARE * seen.max())
        direction = np.sign(np.sum(rays * weights))
        line.append(line[-1] + stride * direction)

    # Move the last point to where the tail really ends.
    around_tip = values_at(opacity, line[-1] + direction * stride * TIP_STRIDES)
    spacing = TIP_STRIDES[1] - TIP_STRIDES[0]
    beyond = TIP_STRIDES[0] + (np.count_nonzero(around_tip > faintest) - 0.5) * spacing
    line[-1] += direction * stride * max(-MAX_TIP_RETREAT_STRIDES, beyond)
    line[-1] -= direction * TIP_BLUR_PX
    return np.array(line)


def _blurred(image: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma_px)
