"""Which pixels of an example are its animal: the mask to paste it with, and its width.

Both come from each pixel's likeness: 1 at the animal's own grey, and 0 at that of its surroundings.
Places on the body are in body lengths from its centre. The numbers are empirical.
"""

from dataclasses import replace

import cv2
import numpy as np

from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH, to_image
from cprtrack.pose.bodies import Body
from cprtrack.training.crops import Example

# The animal's grey is read along its spine, and the surroundings' on an ellipse around it.
_SPINE = np.stack([np.linspace(-0.3, 0.3, 13), np.zeros(13)], axis=-1)
_ANGLES = np.linspace(0, 2 * np.pi, 48)
_SURROUNDINGS = np.stack([0.75 * np.cos(_ANGLES), 0.5 * np.sin(_ANGLES)], axis=-1)

OPAQUE = 255  # a mask's value on the animal
MASK_BAND_WIDTHS = 1.3  # the mask keeps within a band along the midline, of this many body widths
MIN_MASK_LIKENESS = 0.3
MIN_JOINTED_MASK_LIKENESS = 0.05  # a fish's tail is faint
MASK_SOFTNESS = 0.1  # a pixel is opaque at this much more than twice the least likeness
_HOLE_FILLER = np.ones((5, 5), np.uint8)

# The width is read on five lines across the middle of the body.
WIDTH_SAMPLES_PER_LENGTH = 100
WIDTH_SAMPLES_PER_SIDE = 60
_WIDTH_REACH = WIDTH_SAMPLES_PER_SIDE / WIDTH_SAMPLES_PER_LENGTH
_ALONG = np.linspace(-0.2, 0.1, 5)
_ACROSS = np.linspace(-_WIDTH_REACH, _WIDTH_REACH, 2 * WIDTH_SAMPLES_PER_SIDE + 1)
_CROSS_SECTIONS = np.stack(np.meshgrid(_ALONG, _ACROSS, indexing="ij"), axis=-1)
MIN_WIDTH_LIKENESS = 0.6
TYPICAL_WIDTH_LIMITS = (0.08, 1)  # body lengths
MIN_WIDTH_RATIO = 0.8  # of one animal to the typical one
MAX_WIDTH_RATIO = 1.25


def with_mask(example: Example, body: Body) -> Example:
    """Add the first animal's silhouette: what looks like it, near its midline."""
    pose = example.poses[0]
    width = np.exp(pose[LOG_LENGTH] + pose[LOG_ASPECT])
    midline = np.rint(body.midline(pose)).astype(np.int32)
    band = np.zeros_like(example.image)
    cv2.polylines(band, [midline], False, OPAQUE, max(1, round(MASK_BAND_WIDTHS * width)))

    min_likeness = MIN_JOINTED_MASK_LIKENESS if body.bends else MIN_MASK_LIKENESS
    opacity = np.clip((_likeness(example) - min_likeness) / (MASK_SOFTNESS + min_likeness), 0, 1)
    mask = (opacity * band).astype(np.uint8)
    return replace(example, mask=cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _HOLE_FILLER))


def set_measured_widths(animals: list[Example]) -> None:
    """Set the aspect of every pose, in place, from the silhouettes. Labelled points say nothing of width.

    The animal that an example is centred on gets its own width, and its neighbours get the typical one.
    """
    widths = [_measured_width(example) for example in animals]
    typical = np.clip(np.median(widths), *TYPICAL_WIDTH_LIMITS)
    plausible_widths = np.clip(widths, MIN_WIDTH_RATIO * typical, MAX_WIDTH_RATIO * typical)
    for example, width in zip(animals, plausible_widths, strict=True):
        example.poses[:, LOG_ASPECT] = np.log(typical * example.length) - example.poses[:, LOG_LENGTH]
        example.poses[0, LOG_ASPECT] += np.log(width / typical)


def _measured_width(example: Example) -> float:
    """The width of the first animal's silhouette, in lengths of a typical animal."""
    pose = example.poses[0]
    likeness = _values_at(_likeness(example), to_image(pose, _CROSS_SECTIONS.reshape(-1, 2)))
    is_inside = likeness.reshape(len(_ALONG), len(_ACROSS)) > MIN_WIDTH_LIKENESS
    to_right = _leading_run_lengths(is_inside[:, WIDTH_SAMPLES_PER_SIDE + 1 :])
    to_left = _leading_run_lengths(is_inside[:, WIDTH_SAMPLES_PER_SIDE::-1])
    aspect = np.median(to_right + to_left) / WIDTH_SAMPLES_PER_LENGTH
    return aspect * np.exp(pose[LOG_LENGTH]) / example.length


def _leading_run_lengths(rows: np.ndarray) -> np.ndarray:
    """How many values of each row are true before the first false one."""
    return np.cumprod(rows, axis=1).sum(axis=1)


def _likeness(example: Example) -> np.ndarray:
    """The crop, with the first animal's grey at 1 and its surroundings' at 0."""
    image = cv2.blur(example.image, (3, 3)).astype(np.float32)
    pose = example.poses[0]
    animal_grey = np.median(_values_at(image, to_image(pose, _SPINE)))
    floor_grey = np.median(_values_at(image, to_image(pose, _SURROUNDINGS)))
    contrast = animal_grey - floor_grey
    return 1 + (image - animal_grey) / (contrast if abs(contrast) > 1 else 1)


def _values_at(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The pixels (n,) of a square image that are nearest to points (n, 2)."""
    columns, rows = np.clip(np.rint(points), 0, len(image) - 1).astype(int).T
    return image[rows, columns]
