"""Background subtraction on a grid so coarse that an animal is a few cells wide."""

import cv2
import numpy as np

from cprtrack.detectors.blobs import find_blobs
from cprtrack.detectors.scene import THRESHOLD, Scene, bridged, thin_lines
from cprtrack.detectors.subtraction import subtract
from cprtrack.imaging.arenas import OUTSIDE, Arenas
from cprtrack.imaging.grids import grid_shape
from cprtrack.records import WHITE, Detections, Foreground, Frame
from cprtrack.stages import State

CELLS_PER_ANIMAL = 60  # the grid is chosen so that an animal covers about this many
TILE_LENGTHS = 2.5  # light is taken to be even over a tile this many animals long
MIN_TILE_CELLS = 16  # along a tile's side
LINE_WIDTH_CELLS = 3  # an animal is joined up across lines on the floor that are thinner than this
MAX_UPDATE_SHARE = 0.05  # how far the background may move towards one frame, even after a long gap

# Erosion cuts off tails and tethers, but would leave too little of a narrow animal.
MIN_WIDTH_TO_ERODE_CELLS = 4.5
EROSION_LOSS_CELLS = 1.5  # about how much it takes off a blob's width, and off its length

# The sizes of blobs are areas, counted in animals.
MIN_BLOB_SIZE = 0.15  # smaller blobs are droppings and noise
MAX_BLOB_SIZE_PER_ANIMAL = 1.8  # a blob larger than all of them together is an arm or a shadow


def _grey_table(limited_range: bool) -> np.ndarray:
    """For each value that a frame may hold, the grey that it means, (256,) uint8."""
    every_value = np.arange(WHITE + 1, dtype=np.uint8)[None]
    return Frame(0, 0, every_value, limited_range).grey()[0]


_LIMITED_RANGE_GREYS = _grey_table(limited_range=True)
_FULL_RANGE_GREYS = _grey_table(limited_range=False)


class BackgroundDetector:
    """Finds what differs from the empty scene.

    It follows sudden changes of light at once, and other changes of the floor within `memory_s`.
    """

    def __init__(self, scene: Scene, arenas: Arenas | None = None, memory_s: float = 30.0):
        self.scene = scene
        self.memory_s = memory_s
        self._time_s = np.nan  # of the frame before

        # The scene is on a grid already. Ours is coarser by a whole factor.
        factor = max(1, round(np.sqrt(scene.area_px / CELLS_PER_ANIMAL) / scene.step))
        self.step = factor * scene.step
        shape = grid_shape(scene.background.shape, factor)
        self._background = _cell_middles(scene.background, factor, shape)

        self._threshold = THRESHOLD * scene.full_contrast(self._background)
        if arenas is not None:
            self._threshold[arenas.grid(shape, self.step) == OUTSIDE] = np.inf
        self._lines = thin_lines(scene, self._background, LINE_WIDTH_CELLS)
        self._tile_cells = max(MIN_TILE_CELLS, round(TILE_LENGTHS * scene.length_px / self.step))

        self._erode = scene.width_px / self.step >= MIN_WIDTH_TO_ERODE_CELLS
        self._animal_cells = scene.area_px / self.step**2
        if self._erode:
            self._animal_cells *= _share_left_by_erosion(scene, self.step)
        max_blob_size = 1 + MAX_BLOB_SIZE_PER_ANIMAL * (scene.animals or np.inf)
        self._min_blob_cells = MIN_BLOB_SIZE * self._animal_cells
        self._max_blob_cells = max_blob_size * self._animal_cells

    def detect(self, frame: Frame) -> Detections:
        labels, positions, angles, sizes = find_blobs(
            self._subtract_background(frame),
            self._erode,
            self.step,
            self._animal_cells,
            self._min_blob_cells,
            self._max_blob_cells,
        )
        return Detections(positions, angles, sizes, Foreground(labels, self.step))

    def _subtract_background(self, frame: Frame) -> np.ndarray:
        """The mask (rows, columns) of the cells that look like an animal. The others update the floor."""
        elapsed_s = frame.time_s - self._time_s
        self._time_s = frame.time_s
        update_share = min(elapsed_s / self.memory_s, MAX_UPDATE_SHARE) if elapsed_s > 0 else 0.0
        mask = subtract(
            sampled=_cell_middles(frame.image, self.step, self._background.shape),
            grey_table=_LIMITED_RANGE_GREYS if frame.limited_range else _FULL_RANGE_GREYS,
            background=self._background,
            threshold=self._threshold,
            tile=self._tile_cells,
            sign=float(self.scene.sign),
            update_share=update_share,
        )
        if self._lines is None:
            return mask
        return bridged(mask, self._lines, LINE_WIDTH_CELLS)

    def state(self) -> State:
        return {"background": self._background.copy(), "time_s": np.array(self._time_s)}

    def restore(self, state: State) -> None:
        self._background[...] = state["background"]
        self._time_s = float(state["time_s"])


def _cell_middles(image: np.ndarray, step: int, shape: tuple[int, ...]) -> np.ndarray:
    """The value in the middle of each of (rows, columns) cells, which is far cheaper than their means."""
    rows, columns = shape
    return cv2.resize(image[: rows * step, : columns * step], (columns, rows))


def _share_left_by_erosion(scene: Scene, step: int) -> float:
    """The share of an animal's area that remains."""
    width_cells = scene.width_px / step
    width_left = 1 - EROSION_LOSS_CELLS / width_cells
    length_left = 1 - EROSION_LOSS_CELLS * step / scene.length_px
    return width_left * length_left
