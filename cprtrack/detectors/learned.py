"""A detector learned from the labels, for stills and for video that offers no background."""

import cv2
import numpy as np

from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.grids import to_pixels
from cprtrack.imaging.patches import FINDER_BODY_PX, shrink, shrink_factor
from cprtrack.models.cpr.model import CprModel
from cprtrack.pose.algebra import BASE_COLUMNS, LOG_LENGTH, X, Y
from cprtrack.records import Detections, Frame, Patches

WINDOW_SPACING_LENGTHS = 0.14  # the finder scores a window at every such step, in body lengths
MIN_SEPARATION_WINDOWS = 2  # two detections are further apart than this
MIN_LOG_ODDS = -4.0  # a window that scores no more than this is no detection
# Each score is averaged with its neighbours'. The amount is empirical.
SMOOTHING_SIZE_WINDOWS = (3, 3)
SMOOTHING_SIGMA_WINDOWS = 0.6


class LearnedDetector:
    """Slides the model's finder over a shrunken frame and reports its `count` best places."""

    def __init__(self, model: CprModel, length_px: float, count: int, arenas: Arenas | None = None):
        assert model.finder is not None
        self.finder = model.finder
        self.length_px = length_px
        self.count = count
        self.arenas = arenas

    def detect(self, frame: Frame) -> Detections:
        windows = self._windows_over(frame)
        scores = self.finder.score(self._as_one_patch(frame), windows.reshape(1, -1, BASE_COLUMNS))
        scores = scores.reshape(windows.shape[:2])
        scores = cv2.GaussianBlur(scores, SMOOTHING_SIZE_WINDOWS, SMOOTHING_SIGMA_WINDOWS)
        if self.arenas is not None:
            scores[~self.arenas.contain(windows[..., X], windows[..., Y])] = -np.inf
        return Detections(self._best_positions(windows, scores))

    def _windows_over(self, frame: Frame) -> np.ndarray:
        """Poses (rows, columns, D) of the animal's length, evenly spaced over the frame."""
        height, width = frame.image.shape
        spacing_px = WINDOW_SPACING_LENGTHS * self.length_px
        x = np.arange(0, width, spacing_px)
        y = np.arange(0, height, spacing_px)
        windows = np.zeros((len(y), len(x), BASE_COLUMNS), np.float32)
        windows[..., X] = x
        windows[..., Y] = y[:, None]
        windows[..., LOG_LENGTH] = np.log(self.length_px)
        return windows

    def _as_one_patch(self, frame: Frame) -> Patches:
        """The whole frame, shrunk until an animal has the size that the finder was trained at."""
        step = shrink_factor(self.length_px, FINDER_BODY_PX)
        image = frame.grey(shrink(frame.image, step))
        first_centre_px = to_pixels(0, step)
        placement = np.array([[first_centre_px, first_centre_px, step]], np.float32)
        return Patches(np.array(image[None]), placement)

    def _best_positions(self, windows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Positions (n, 2), the best first. The scores around each are erased as it is taken."""
        positions: list[np.ndarray] = []
        while len(positions) < self.count and scores.max() > MIN_LOG_ODDS:
            row, column = divmod(int(scores.argmax()), scores.shape[1])
            positions.append(windows[row, column, :2])
            cv2.circle(scores, (column, row), MIN_SEPARATION_WINDOWS, -np.inf, cv2.FILLED)
        return np.array(positions, float).reshape(-1, 2)
