"""Random changes to a patch's pixels that leave its labels as they are: objects, light, focus and noise.

Each takes a square uint8 patch that is centred on its animal. `length` is the animal's, in the patch's
pixels. The functions named `add_...` draw on the patch in place.

The numbers are empirical. A pair is the range of a uniform draw, and a spread is the standard deviation
of a normal one. Sizes are in body lengths, unless they say otherwise.
"""

import cv2
import numpy as np

from cprtrack.pose.algebra import LOG_LENGTH, as_complex, axis, pixel
from cprtrack.records import WHITE

FLOOR_SAMPLE_STRIDE_PX = 8  # between the pixels whose median is the floor's grey

CABLE_PLACES = (0.1, 0.9)  # of the curve's three control points, as shares of the patch's side
CABLE_THICKNESSES = (0.01, 0.06)
CABLE_VERTICES = 12

# A wall and an arm are both thick bars that run out of the patch.
BAR_WIDTHS = (0.15, 1.0)
BAR_ANGLE_SPREAD_RAD = 0.6
WALL_GAPS = (0.15, 0.7)  # from the patch's centre to the wall's near edge
ARM_OFFSETS = (-0.3, 0.3)  # from the patch's centre to the arm's end
MAX_ARM_FADE = 0.4  # the share of the way from the animal's grey to the floor's
MAX_FINGERS = 4
FINGER_LENGTH = 0.5
FINGER_WIDTH = 0.2

COVER_OFFSET = 0.55  # ahead of the animal's centre, or behind it
COVER_PLACE_SPREAD = 0.1
COVER_RADII = (0.2, 0.45)
FLOOR_GREY_COVER_CHANCE = 0.6

FRAME_EDGE_DISTANCES = (0.03, 0.5)  # from the patch's centre
QUARTER_TURNS = 4

# Another animal has other fur, so blotches keep the ferns from learning this one's by heart.
BLOTCH_STRENGTH = 0.025  # as a share of the contrast between animal and floor
BLOTCHES_PER_LENGTH = (40, 14)  # fine and coarse: the body's length over the blur that makes them

LOG_GAMMA_SPREAD = 0.35
LOG_GAIN_MEAN = -0.05
LOG_GAIN_SPREAD = 0.2
GREY_OFFSET_SPREAD = 4  # grey levels
BLURS = (-0.9, 0.9)  # the share of a blurred copy that is mixed in; below zero, it sharpens


def add_cable(image: np.ndarray, length: float, animal_grey: float, rng: np.random.Generator) -> None:
    """Draw a thin curve: a tether, a bar or a neighbour's tail."""
    start, middle, end = len(image) * rng.uniform(*CABLE_PLACES, size=(3, 2))
    along = np.linspace(0, 1, CABLE_VERTICES)[:, None]
    curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * middle + along**2 * end  # Bezier's
    thickness = max(1, round(length * rng.uniform(*CABLE_THICKNESSES)))
    grey = _faded_to_floor(image, animal_grey, rng.random())
    cv2.polylines(image, [curve.astype(np.int32)], False, grey, thickness, cv2.LINE_AA)


def add_wall(image: np.ndarray, length: float, animal_grey: float, rng: np.random.Generator) -> None:
    """Draw a wall or a roof beside the animal."""
    direction = np.exp(2j * np.pi * rng.random())
    width = length * rng.uniform(*BAR_WIDTHS)
    grey = _faded_to_floor(image, animal_grey, rng.random())
    distance = width / 2 + length * rng.uniform(*WALL_GAPS)
    end = complex(*image.shape) / 2 + distance * direction
    _draw_bar(image, end, len(image) * direction, width, grey, rng)


def add_arm(image: np.ndarray, length: float, animal_grey: float, rng: np.random.Generator) -> None:
    """Draw an arm where an animal might be, on a patch that has none."""
    direction = np.exp(2j * np.pi * rng.random())
    width = length * rng.uniform(*BAR_WIDTHS)
    grey = _faded_to_floor(image, animal_grey, rng.random() * MAX_ARM_FADE)
    offset = length * rng.uniform(*ARM_OFFSETS)
    end = complex(*image.shape) / 2 + offset * direction
    fingers = rng.integers(MAX_FINGERS + 1)
    _draw_bar(image, end, len(image) * direction, width, grey, rng)
    finger_reach = FINGER_LENGTH * length + width / 2
    for _ in range(fingers):
        _draw_bar(image, end, -finger_reach * direction, FINGER_WIDTH * length, grey, rng)


def _draw_bar(
    image: np.ndarray, start: complex, reach: complex, width: float, grey: float, rng: np.random.Generator
) -> None:
    """Draw a line from `start`, as long as `reach` and roughly in its direction."""
    tip = start + reach * np.exp(1j * rng.normal(0, BAR_ANGLE_SPREAD_RAD))
    cv2.line(image, pixel(start), pixel(tip), grey, max(1, round(width)), cv2.LINE_AA)


def add_cover(image: np.ndarray, pose: np.ndarray, rng: np.random.Generator) -> None:
    """Draw a disc over one end of the animal, often of the floor's own grey."""
    end = rng.choice([-COVER_OFFSET, COVER_OFFSET])
    scatter = complex(*rng.normal(0, COVER_PLACE_SPREAD, 2))
    centre = complex(as_complex(pose) + axis(pose) * (end + scatter))
    grey = rng.uniform(0, WHITE)
    if rng.random() < FLOOR_GREY_COVER_CHANCE:
        grey = _faded_to_floor(image, grey, 1.0)
    radius = round(np.exp(pose[LOG_LENGTH]) * rng.uniform(*COVER_RADII))
    cv2.circle(image, pixel(centre), radius, grey, cv2.FILLED, cv2.LINE_AA)


def add_frame_edge(image: np.ndarray, length: float, rng: np.random.Generator) -> None:
    """Put the frame's edge close by, on any side. Beyond that edge, a patch repeats the last pixels."""
    turned_view = np.rot90(image, int(rng.integers(QUARTER_TURNS)))
    edge = round(len(image) / 2 + length * rng.uniform(*FRAME_EDGE_DISTANCES))
    turned_view[edge:] = turned_view[edge]


def _faded_to_floor(image: np.ndarray, grey: float, share: float) -> float:
    """The grey that lies `share` of the way from `grey` to the floor's."""
    floor_grey = float(np.median(image[::FLOOR_SAMPLE_STRIDE_PX, ::FLOOR_SAMPLE_STRIDE_PX]))
    return grey + share * (floor_grey - grey)


def noise_fields(side: int, length: float, contrast: float, rng: np.random.Generator) -> np.ndarray:
    """The noise (3, 2 side, 2 side) that `relit` takes pieces of: a sensor's grain, then the blotches."""
    fields = rng.standard_normal((1 + len(BLOTCHES_PER_LENGTH), 2 * side, 2 * side), np.float32)
    for blotches, per_length in zip(fields[1:], BLOTCHES_PER_LENGTH, strict=True):
        blotches[...] = cv2.GaussianBlur(blotches, (0, 0), length / per_length)
        blotches *= BLOTCH_STRENGTH * contrast / blotches.std()
    return fields


def relit(image: np.ndarray, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of the patch with another gamma, gain, focus, fur and grain. `noise` is from `noise_fields`."""
    gamma = float(np.exp(rng.normal(0, LOG_GAMMA_SPREAD)))
    gain = float(np.exp(rng.normal(LOG_GAIN_MEAN, LOG_GAIN_SPREAD)))
    offset = rng.normal(0, GREY_OFFSET_SPREAD)
    tone_curve = WHITE * (np.arange(WHITE + 1, dtype=np.float32) / WHITE) ** gamma
    greys = cv2.LUT(image, tone_curve * gain + offset)

    blur = rng.uniform(*BLURS)
    greys = cv2.addWeighted(greys, 1 - blur, cv2.GaussianBlur(greys, (3, 3), 0), blur, 0)

    side = len(image)
    top, left = rng.integers(side, size=2)
    grain, *blotches_by_size = noise[:, top : top + side, left : left + side]
    blotches = blotches_by_size[rng.integers(len(blotches_by_size))]
    greys = cv2.addWeighted(greys, 1, blotches, rng.exponential(), 0)
    return cv2.addWeighted(greys, 1, grain, rng.exponential(), 0, dtype=cv2.CV_8U)
