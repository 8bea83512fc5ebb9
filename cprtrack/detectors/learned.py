"""A detector learned from the labels, for stills and for video that offers no background."""

import cv2
import numpy as np

from cprtrack.imaging.patches import FINDER_BODY_PX, shrink, shrink_factor
from cprtrack.models.cpr.model import CprModel
from cprtrack.pose.algebra import BASE, LOG_LENGTH
from cprtrack.records import Detections, Frame, Patches

SPACING = 0.14  # between windows, in body lengths
APART = 2  # windows between two detections, at least
LEAST_SCORE = -4.0


class LearnedDetector:
    """Slides the model's finder over a shrunken frame and reports its `count` best places."""

    def __init__(self, model: CprModel, length_px: float, count: int):
        assert model.finder is not None
        self.finder, self.length_px, self.count = model.finder, length_px, count

    def detect(self, frame: Frame) -> Detections:
        step, spacing = shrink_factor(self.length_px, FINDER_BODY_PX), SPACING * self.length_px
        image = np.array(frame.grey(shrink(frame.image, step))[None])
        rows, columns = (np.arange(0, size, spacing) for size in frame.image.shape)
        windows = np.zeros((len(rows), len(columns), BASE), np.float32)
        windows[..., 0], windows[..., 1], windows[..., LOG_LENGTH] = (
            columns,
            rows[:, None],
            np.log(self.length_px),
        )
        patches = Patches(image, np.array([[(step - 1) / 2, (step - 1) / 2, step]], np.float32))
        scores = self.finder.score(patches, windows.reshape(1, -1, BASE)).reshape(windows.shape[:2])
        scores, positions = cv2.GaussianBlur(scores, (3, 3), 0.6), list[np.ndarray]()
        while len(positions) < self.count and scores.max() > LEAST_SCORE:
            row, column = divmod(int(scores.argmax()), len(columns))
            positions.append(windows[row, column, :2])
            cv2.circle(scores, (column, row), APART, -np.inf, cv2.FILLED)
        return Detections(np.array(positions, float).reshape(-1, 2))
