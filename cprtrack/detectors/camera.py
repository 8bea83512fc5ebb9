"""Notice when the camera is knocked. Measuring its motion is slow, so it is done only with cause."""

import cv2
import numpy as np

from cprtrack.imaging.grids import to_cells, to_pixels
from cprtrack.imaging.moves import distance_between
from cprtrack.imaging.registration import camera_motion
from cprtrack.records import Frame
from cprtrack.stages import State

STILL = np.eye(2, 3)  # the motion of a camera that is where it was
UNREST_MEMORY_FRAMES = 30
UNREST_FACTOR = 1.5  # the cause is a rise of the unrest by this factor, and by so many cells
MIN_UNREST_RISE_CELLS = 12
MIN_CHECK_INTERVAL_S = 0.25
MIN_KNOCK_PX = 1.0


class CameraWatch:
    """`motion` (2, 3) takes a place in the `reference` frame, which may be shrunk, to the latest frame."""

    def __init__(self, reference: np.ndarray):
        self._reference = reference
        self.motion = STILL.copy()
        self._usual_unrest = -np.inf  # so that the first frame is checked
        self._checked_s = -np.inf

    def is_knocked(self, frame: Frame, unrest: int) -> bool:
        """Whether the picture has just moved. `unrest` counts the cells that changed with no animal."""
        usual = self._usual_unrest
        if unrest <= UNREST_FACTOR * usual + MIN_UNREST_RISE_CELLS:
            self._usual_unrest += (unrest - usual) / UNREST_MEMORY_FRAMES
            return False
        if abs(frame.time_s - self._checked_s) < MIN_CHECK_INTERVAL_S:
            return False
        self._checked_s = frame.time_s
        motion = motion_since(self._reference, frame)
        if distance_between(motion, self.motion, frame.image.shape) < MIN_KNOCK_PX:
            self._usual_unrest = unrest
            return False
        self.motion = motion
        self._usual_unrest = max(usual, 0)
        return True

    def state(self) -> State:
        return {"motion": self.motion.copy(), "unrest": np.array([self._usual_unrest, self._checked_s])}

    def restore(self, state: State) -> None:
        self.motion = state["motion"].copy()
        self._usual_unrest, self._checked_s = state["unrest"].tolist()


def motion_since(reference: np.ndarray, frame: Frame) -> np.ndarray:
    """(2, 3) in the frame's pixels. The reference is smaller than the frame by a whole factor."""
    step = frame.image.shape[1] // reference.shape[1]
    rows, columns = reference.shape
    image = frame.grey(cv2.resize(frame.image[: rows * step, : columns * step], (columns, rows)))
    motion = camera_motion(reference, image)
    return STILL.copy() if motion is None else on_grid(motion, 1 / step)


def on_grid(motion: np.ndarray, step: float) -> np.ndarray:
    """The same motion (2, 3), for places that are counted in cells of `step` pixels."""
    first_cell = np.full(2, to_pixels(0.0, step))
    return np.column_stack([motion[:, :2], to_cells(motion[:, :2] @ first_cell + motion[:, 2], step)])


def moved(plane: np.ndarray, motion: np.ndarray, step: float) -> np.ndarray:
    """A plane of cells, as it is after a motion (2, 3) in pixels."""
    return cv2.warpAffine(plane, on_grid(motion, step), plane.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
