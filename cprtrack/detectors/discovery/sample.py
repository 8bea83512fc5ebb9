"""Frames from across a video, kept in memory, and the same on coarse grids."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from cprtrack._util.threads import map_on_threads
from cprtrack.detectors.camera import STILL, moved, on_grid
from cprtrack.detectors.cells import GREY, NEUTRAL_CHROMA, read_cells
from cprtrack.detectors.subtraction import TILE_CELLS, change_between, relit
from cprtrack.imaging.arenas import OUTSIDE, Arenas
from cprtrack.imaging.grids import grid_shape
from cprtrack.imaging.registration import camera_motion
from cprtrack.records import WHITE, Frame
from cprtrack.sources.common import spread

MAX_KEPT_PIXELS = 2_200_000  # larger frames are kept at a whole fraction of their size
FRAMES_CHECKED_FOR_KNOCKS = 6
MIN_CHROMA_SPREAD = 4  # between the extremes of a frame's chroma; with less, the video is grey
COLOUR_CHECK_CELLS = 64  # along the picture's longer side

FRAMES_FOR_LIGHT = 9  # whose median gives the light that all the frames are put in
NOISE_FACTOR = 1.7  # on the median change between two frames; three quarters of a camera's noise is less
MIN_NOISE = 1.5  # grey levels
MOTION_NOISE_MULTIPLE = 3  # a change counts as motion as far as it exceeds so many times the noise


class Sample:
    """`frames` are copies, and smaller than the video's by the factor `shrunk_by`.

    Every `step` is in the video's own pixels, and is a multiple of that factor.
    """

    def __init__(self, frames: Iterable[Frame], arenas: Arenas | None = None, empty: Frame | None = None):
        self.arenas = arenas or Arenas()
        self.frames: list[Frame] = []
        self.shape = (0, 0)  # of the video's own frames
        self.shrunk_by = 1
        self._grids: dict[int, Grid] = {}
        for frame in frames:
            self.shape = frame.image.shape
            self.shrunk_by = int(np.ceil(np.sqrt(frame.image.size / MAX_KEPT_PIXELS)))
            self.frames.append(self.kept_copy(frame))
        self._motions = [STILL] * len(self.frames)
        self._steady_frames()
        self.empty = None
        if empty is not None and self.frames:
            self.empty, _ = _steadied(self.kept_copy(empty), self.frames[0])
        self.in_colour = any(frame.read_chroma for frame in self.frames)

    def _steady_frames(self) -> None:
        """Undo any motion of the camera. A knock lasts, so a few frames show whether there was one."""

        def steadied(frame: Frame) -> tuple[Frame, np.ndarray]:
            return _steadied(frame, self.frames[0])

        few = [self.frames[index] for index in spread(len(self.frames), FRAMES_CHECKED_FOR_KNOCKS, 1)]
        if any(steadied(frame)[1] is not STILL for frame in few):
            for index, result in enumerate(list(map_on_threads(steadied, self.frames))):
                self.frames[index], self._motions[index] = result

    def steadied_places(self, frame: int, places: np.ndarray) -> np.ndarray:
        """Where places (n, 2) of the video lie in one of the sample's frames, in the video's pixels."""
        motion = on_grid(self._motions[frame], 1 / self.shrunk_by)
        return places @ motion[:, :2].T + motion[:, 2]

    def kept_copy(self, frame: Frame) -> Frame:
        """A frame at the sample's size that holds on to nothing of its source."""
        grey = np.array(read_cells(frame, self.shrunk_by, in_colour=False)[GREY])
        chroma = frame.chroma()
        if chroma is None or not _is_coloured(chroma):
            return Frame(frame.index, frame.time_s, grey)
        half_size = grid_shape(grey.shape, 2)[::-1]
        blue, red = (cv2.resize(plane, half_size) for plane in chroma)
        return Frame(frame.index, frame.time_s, grey, read_chroma=lambda: (blue, red))

    def cells_of(self, kept: Frame, step: int) -> np.ndarray:
        return read_cells(kept, step // self.shrunk_by, self.in_colour)

    def nearest_step(self, step: float) -> int:
        return self.shrunk_by * max(1, round(step / self.shrunk_by))

    def grid(self, step: int) -> Grid:
        if step not in self._grids:
            self._grids[step] = Grid(self, step)
        return self._grids[step]

    def forget_grids(self) -> None:
        self._grids.clear()


class Grid:
    """A sample on one grid. `cells` is (frames, planes, rows, columns) uint8, all in the same light."""

    def __init__(self, sample: Sample, step: int):
        self.step = step
        self.cells = np.array([sample.cells_of(frame, step) for frame in sample.frames])
        self.shape = self.cells.shape[2:]
        self.arena_count = sample.arenas.count
        self.arena_of_cell = sample.arenas.grid(self.shape, step)
        self.is_inside = self.arena_of_cell != OUTSIDE

        few = self.cells[:: -(-len(self.cells) // FRAMES_FOR_LIGHT)]
        light = ranked(few)[..., len(few) // 2].astype(np.float32)
        for cells in self.cells:
            cells[...] = in_light_of(light, cells)
        self.empty = None  # the cells of the user's picture of the empty arena
        if sample.empty is not None:
            self.empty = in_light_of(light, sample.cells_of(sample.empty, step))

    def partner_of(self, frame: int) -> int:
        """The frame that one is compared with to see what moves: a third of the video away."""
        return (frame + max(1, len(self.cells) // 3)) % len(self.cells)

    @cached_property
    def noise(self) -> float:
        """How much a cell usually differs between two frames."""
        changes = [self._change_to_partner(frame) for frame in range(0, len(self.cells), FRAMES_FOR_LIGHT)]
        medians = [np.median(change[self.is_inside][::3]) for change in changes]
        return max(MIN_NOISE, NOISE_FACTOR * float(np.median(medians)))

    @cached_property
    def motion(self) -> np.ndarray:
        """(frames, rows, columns) uint8: how far each frame differs from its partner, beyond the noise."""
        motion = np.empty((len(self.cells), *self.shape), np.uint8)
        for frame in range(len(self.cells)):
            excess = self._change_to_partner(frame) - np.float32(MOTION_NOISE_MULTIPLE * self.noise)
            motion[frame] = np.clip(excess, 0, WHITE) * self.is_inside
        return motion

    def _change_to_partner(self, frame: int) -> np.ndarray:
        own, other = self.cells[[frame, self.partner_of(frame)]].astype(np.float32)
        return change_between(own, other)


def in_light_of(background: np.ndarray, cells: np.ndarray, tile: int = TILE_CELLS) -> np.ndarray:
    """`relit`, rounded to uint8."""
    return np.clip(relit(cells, background, tile) + np.float32(0.5), 0, WHITE).astype(np.uint8)


def ranked(pictures: np.ndarray | Sequence[np.ndarray]) -> np.ndarray:
    """The values of n pictures of any one shape, in order at each place: (*shape, n) int16."""
    by_place = cv2.transpose(np.reshape(pictures, (len(pictures), -1))).astype(np.int16)
    by_place.sort(axis=-1)
    return by_place.reshape(*pictures[0].shape, -1)


def _steadied(frame: Frame, first: Frame) -> tuple[Frame, np.ndarray]:
    """The frame as the camera would have seen it from where it began, and the motion (2, 3) that does so."""
    motion = None if frame is first else camera_motion(first.image, frame.image)
    if motion is None:
        return frame, STILL
    back = cv2.invertAffineTransform(motion)
    steadied = Frame(frame.index, frame.time_s, moved(frame.image, back, 1))
    chroma = frame.chroma()
    if chroma is None:
        return steadied, back
    blue, red = (moved(plane, back, 2) for plane in chroma)
    return replace(steadied, read_chroma=lambda: (blue, red)), back


def _is_coloured(chroma: tuple[np.ndarray, np.ndarray]) -> bool:
    stride = max(1, max(chroma[0].shape) // COLOUR_CHECK_CELLS)
    tints = np.array([plane[::stride, ::stride] for plane in chroma], np.int16) - NEUTRAL_CHROMA
    return bool(np.abs(tints).max() >= MIN_CHROMA_SPREAD)
