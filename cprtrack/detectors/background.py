"""Background subtraction on a grid so coarse that an animal is a few cells wide."""

import cv2
import numpy as np

from cprtrack.detectors.blobs import label, subtract
from cprtrack.detectors.scene import THRESHOLD, Scene, bridged, thin_lines
from cprtrack.imaging.arenas import Arenas
from cprtrack.records import Detections, Foreground, Frame
from cprtrack.stages import State

CELLS = 60  # to an animal
TILE_LENGTHS = 2.5  # light is taken to be even over a tile this many animals long
LEAST_SIZE = 0.15  # of an animal: smaller blobs are droppings and noise
MOST_SIZE = 1.8  # per animal: a blob larger than all of them together is an arm or a shadow
_RAMP = np.arange(256, dtype=np.uint8)[None]
GREYS = {limited: Frame(0, 0, _RAMP, limited).grey()[0] for limited in (False, True)}


def _sampled(image: np.ndarray, step: int, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """The middle of each cell, which is far cheaper than its mean."""
    rows, columns = shape or (max(1, size // step) for size in image.shape)
    return cv2.resize(image[: rows * step, : columns * step], (columns, rows))


class BackgroundDetector:
    """Follows sudden changes of light at once, and other changes of the floor within `memory_s`."""

    def __init__(self, scene: Scene, arenas: Arenas | None = None, memory_s: float = 30.0):
        self.scene, self.memory_s = scene, memory_s
        factor = max(1, round(np.sqrt(scene.area_px / CELLS) / scene.step))
        self.step = factor * scene.step
        self._background = _sampled(scene.background, factor)
        self._threshold = THRESHOLD * scene.full_contrast(self._background)
        if arenas is not None:
            self._threshold[arenas.grid(self._threshold.shape, self.step) == 0] = np.inf
        self._lines = thin_lines(scene, self._background, 3)
        self._tile = max(16, round(TILE_LENGTHS * scene.length_px / self.step))
        # Erosion cuts off tails and tethers, unless it would leave too little of the animal.
        cells = scene.width_px / self.step
        self._erode = cells >= 4.5
        self._area = (
            scene.area_px
            / self.step**2
            * ((1 - 1.5 / cells) * (1 - 1.5 * self.step / scene.length_px) if self._erode else 1)
        )
        self._most_area, self._time_s = (1 + MOST_SIZE * (scene.animals or np.inf)) * self._area, np.nan

    def detect(self, frame: Frame) -> Detections:
        sampled, greys = _sampled(frame.image, self.step, self._background.shape), GREYS[frame.limited_range]
        elapsed_s, self._time_s = frame.time_s - self._time_s, frame.time_s
        rate = min(elapsed_s / self.memory_s, 0.05) if elapsed_s > 0 else 0.0
        mask = subtract(
            sampled, greys, self._background, self._threshold, self._tile, float(self.scene.sign), rate
        )
        if self._lines is not None:
            mask = bridged(mask, self._lines, 3)
        labels, positions, angles, sizes = label(
            mask, self._erode, self.step, self._area, LEAST_SIZE * self._area, self._most_area
        )
        return Detections(positions, angles, sizes, Foreground(labels, self.step))

    def state(self) -> State:
        return {"background": self._background.copy(), "time_s": np.array(self._time_s)}

    def restore(self, state: State) -> None:
        self._background[...], self._time_s = state["background"], float(state["time_s"])
