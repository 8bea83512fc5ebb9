"""Lift the animals off their floor, pixel by pixel.

A pixel's *opacity* is 0 where it shows the floor, and about 1 where it shows an animal's coat. Self-training
reads outlines from it. It also gives a plain picture of an animal that grey alone would not show: one that
differs from the floor only in colour, or is lighter than one part of it and darker than another.
"""

from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np

from cprtrack.detectors.cells import GREY, NEUTRAL_CHROMA
from cprtrack.detectors.subtraction import GREY_OFFSET
from cprtrack.imaging.grids import to_cells, to_pixels
from cprtrack.imaging.patches import cut
from cprtrack.records import Frame

MIN_CONTRAST_SHARE = (
    0.4  # of the usual contrast; where the floor is more like the coat, noise is not enlarged
)
LIGHT_STRIDE_PX = 3  # between the pixels from which a window's light is measured
PICTURE_WINDOW_LENGTHS = 3.0


class View(Enum):
    """A plain picture of the animals, by the greys of its floor and of its animals."""

    DARK_ON_LIGHT = (210, 35)
    LIGHT_ON_DARK = (35, 210)


@dataclass(frozen=True, eq=False)
class Matte:
    background: np.ndarray  # (planes, rows, columns) float32
    step: int
    coat: np.ndarray  # (planes,) the animals' usual colour
    contrast: float  # their usual distance from the floor's colour
    is_pied: bool  # whether they have several colours, so that any change from the floor counts
    shows_in_grey: bool  # whether they are plainly darker than the floor everywhere, or plainly lighter
    to_background: np.ndarray | None = None  # (2, 3) from the frame's pixels, once the camera has moved

    def opacity(
        self, frame: Frame, centre: np.ndarray, length_px: float, side: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The opacity of the patch that `cut` would give around a place (2,), and its placement (3,)."""
        patches = cut(frame, centre[None], length_px, side)
        placement = patches.placement[0]
        planes = [patches.images[0]]
        size = len(planes[0])
        if len(self.background) > 1:
            neutral = np.full((1, 1), NEUTRAL_CHROMA, np.uint8)
            for chroma in frame.chroma() or (neutral, neutral):
                planes.append(_window(chroma, frame.image.shape[1] / chroma.shape[1], placement, size))
        pixels = np.array(planes, np.float32)
        floor = self.floor_under(placement, size)

        few = (GREY, slice(None, None, LIGHT_STRIDE_PX), slice(None, None, LIGHT_STRIDE_PX))
        gain = np.median((pixels[few] + GREY_OFFSET) / (floor[few] + GREY_OFFSET))
        pixels[GREY] = (pixels[GREY] + GREY_OFFSET) / gain - GREY_OFFSET
        return self.opacity_of(pixels, floor), placement

    def opacity_of(self, pixels: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Of pixels (planes, ...) that are in the light of the floor (planes, ...) under them."""
        change = pixels - floor
        if self.is_pied:
            return np.linalg.norm(change, axis=0) / np.float32(self.contrast)
        to_coat = (self.coat - floor.T).T
        distance = np.linalg.norm(to_coat, axis=0) + np.float32(1)
        towards_coat = (change * to_coat).sum(axis=0) / distance
        return towards_coat / np.maximum(distance, np.float32(MIN_CONTRAST_SHARE * self.contrast))

    def floor_under(self, placement: np.ndarray, size: int) -> np.ndarray:
        """(planes, size, size) the background, for a patch with this placement."""
        return np.array(
            [_window(plane, self.step, placement, size, self.to_background) for plane in self.background]
        )

    def picture(self, frame: Frame, positions: np.ndarray, length_px: float, view: View) -> Frame:
        """A frame of plain floor, with what lies around the positions (n, 2) lifted onto it."""
        floor_grey, coat_grey = view.value
        image = np.full(frame.image.shape, floor_grey, np.uint8)
        for position in positions:
            opacity, (x, y, step) = self.opacity(frame, position, length_px, PICTURE_WINDOW_LENGTHS)
            window = cv2.addWeighted(opacity, coat_grey - floor_grey, opacity, 0, floor_grey, dtype=cv2.CV_8U)
            window = cv2.resize(window, None, fx=int(step), fy=int(step), interpolation=cv2.INTER_NEAREST)
            left, top = (round(first - to_pixels(0, step)) for first in (x, y))
            seen = image[max(top, 0) : top + len(window), max(left, 0) : left + len(window)]
            seen[...] = window[max(-top, 0) :, max(-left, 0) :][: seen.shape[0], : seen.shape[1]]
        return Frame(frame.index, frame.time_s, image, pixel_aspect=frame.pixel_aspect)


def _window(
    plane: np.ndarray, step: float, placement: np.ndarray, size: int, moved: np.ndarray | None = None
) -> np.ndarray:
    """The part of a plane, whose values are `step` pixels apart, that lies under a patch."""
    x, y, patch_step = placement.tolist()
    to_frame = np.array([[patch_step, 0, x], [0, patch_step, y], [0, 0, 1]])
    in_pixels = to_frame[:2] if moved is None else moved @ to_frame
    matrix = np.column_stack([in_pixels[:, :2] / step, to_cells(in_pixels[:, 2], step)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
