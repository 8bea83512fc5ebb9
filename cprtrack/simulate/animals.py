"""The kinds of simulated animal, and how any of them is painted.

`KINDS` is the only place in the simulator that depends on the species.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from cprtrack.imaging.grids import to_pixels
from cprtrack.pose.algebra import ANGLE, X, Y, as_points
from cprtrack.pose.species import Build
from cprtrack.simulate.common import Figure, Gait, Stroke
from cprtrack.simulate.fish import FishGait, fish_figure
from cprtrack.simulate.mouse import MouseGait, mouse_figure

OVERSAMPLING = 2  # strokes are painted this much larger and then averaged, which smooths their edges
EDGE_BLUR_PX = 0.6
EDGE_MARGIN_PX = 3  # room around the strokes for that blur
SHADOW_DARKNESS = 0.28  # the share of the light that a shadow takes away
_FRACTION_BITS = 4  # OpenCV draws between pixels if given integers whose lowest bits are the fraction


@dataclass(frozen=True)
class Kind:
    """How animals of one `Build` look and move."""

    figure: Callable[..., Figure]  # takes the arguments of `mouse_figure`
    gait: Callable[[int, np.random.Generator], Gait]  # takes the number of animals
    yielding_per_s: float  # how quickly bodies that overlap are pushed apart
    shadow_offset_lengths: float


KINDS = {
    Build.RODENT: Kind(mouse_figure, MouseGait, yielding_per_s=9.0, shadow_offset_lengths=0.09),
    # Fish yield less, since they can also pass over each other.
    Build.SWIMMER: Kind(fish_figure, FishGait, yielding_per_s=1.5, shadow_offset_lengths=0.06),
}


def paint(
    image: np.ndarray, figure: Figure, greys: tuple[float, float], fur: np.ndarray, shadow: complex
) -> None:
    """Paint a figure onto a float32 image.

    `greys` are the animal's and the floor's. `fur` is a texture that is added to the body and turns with it.
    `shadow` is how far the shadow falls from the animal, in pixels; with 0 there is none.
    """
    corners = np.concatenate([stroke.outline for stroke in figure.strokes])
    margin = EDGE_MARGIN_PX + 2 * abs(shadow)
    left = max(0, int(corners.real.min() - margin))
    top = max(0, int(corners.imag.min() - margin))
    right = max(0, int(corners.real.max() + margin))
    bottom = max(0, int(corners.imag.max() + margin))
    window = image[top:bottom, left:right]
    if not window.size:
        return

    origin = complex(left, top)
    weighted_grey, opacity = _render(figure.strokes, greys, origin, window.shape)
    if shadow:
        window *= 1 - SHADOW_DARKNESS * _cast_shadow(opacity, shadow)
    window *= 1 - opacity
    window += weighted_grey + opacity * _turned_with_body(fur, figure.pose, origin, window.shape)


def _render(
    strokes: list[Stroke], greys: tuple[float, float], origin: complex, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Two images of the strokes, in a window that starts at `origin`: grey times opacity, and opacity."""
    animal_grey, floor_grey = greys
    height, width = shape
    layers = np.zeros((OVERSAMPLING * height, OVERSAMPLING * width, 2), np.float32)
    for stroke in strokes:
        corners = to_pixels(as_points(stroke.outline - origin), OVERSAMPLING)
        fixed_point = np.rint(corners * 2**_FRACTION_BITS).astype(np.int32)
        grey = animal_grey + stroke.grey * (floor_grey - animal_grey)
        cv2.fillPoly(layers, [fixed_point], (grey * stroke.opacity, stroke.opacity), shift=_FRACTION_BITS)
    averaged = cv2.resize(layers, (width, height), interpolation=cv2.INTER_AREA)
    weighted_grey, opacity = cv2.split(cv2.GaussianBlur(averaged, (0, 0), EDGE_BLUR_PX))
    return weighted_grey, opacity


def _cast_shadow(opacity: np.ndarray, offset: complex) -> np.ndarray:
    """How much each pixel is shaded, from 0 to 1. A shadow that falls further off is softer."""
    height, width = opacity.shape
    shift = np.array([[1, 0, offset.real], [0, 1, offset.imag]])
    shifted = cv2.warpAffine(opacity, shift, (width, height))
    return cv2.GaussianBlur(shifted, (0, 0), abs(offset) / 2)


def _turned_with_body(
    fur: np.ndarray, pose: np.ndarray, origin: complex, shape: tuple[int, ...]
) -> np.ndarray:
    """The texture, repeated to fill a window that starts at `origin`."""
    height, width = shape
    cos = np.cos(pose[ANGLE])
    sin = np.sin(pose[ANGLE])
    to_window = np.array([[cos, -sin, pose[X] - origin.real], [sin, cos, pose[Y] - origin.imag]])
    return cv2.warpAffine(fur, to_window, (width, height), borderMode=cv2.BORDER_WRAP)


def texture(shape: tuple[int, int], grain_px: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth float32 noise with a standard deviation of 1."""
    noise = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), grain_px)
    return noise / noise.std()
