"""The paper's ways of choosing, which use no time: for comparison, and for unrelated frames."""

from collections.abc import Callable

import numpy as np

from cprtrack.pose.bodies import Body
from cprtrack.pose.compare import densest
from cprtrack.records import Candidates, Poses, Prediction, Status, calibrated

LEAST_SCORE = -5.0  # where every restart scores less, there is no animal


class FirstRestart:
    """CPR-1. It predicts nothing, so animals have no identity from frame to frame."""

    def __init__(self, body: Body, animals: int):
        self.body, self.animals = body, animals

    def choose(self, candidates: Candidates) -> np.ndarray:
        """Each animal's restart."""
        return np.zeros(self.animals, int)

    def predict(self, time_s: float) -> Prediction:
        return Prediction(np.full((self.animals, self.body.columns), np.nan), np.full(self.animals, np.inf))

    def select(self, candidates: Candidates) -> list[Poses]:
        chosen, absent = (
            (np.arange(self.animals), self.choose(candidates)),
            candidates.scores.max(axis=1) < LEAST_SCORE,
        )
        poses = np.where(absent[:, None], np.nan, candidates.poses[chosen].astype(float))
        confidence = np.where(absent, 0.0, calibrated(candidates.scores[chosen], candidates.calibration))
        status = np.where(absent, Status.ABSENT, Status.TRACKED)
        return [
            Poses(candidates.frame, candidates.time_s, poses, status, confidence, None, candidates.patches)
        ]

    def flush(self) -> list[Poses]:
        return []


class Clustering(FirstRestart):
    """CPR-16-Clust: the restart with the most others near it."""

    def choose(self, candidates: Candidates) -> np.ndarray:
        return densest(candidates.poses, np.array(self.body.sigmas))


class Oracle(FirstRestart):
    """CPR-16-Best, for evaluation: the restart nearest to `truth(frame)`, which is (A, D)."""

    def __init__(self, body: Body, animals: int, truth: Callable[[int], np.ndarray]):
        super().__init__(body, animals)
        self.truth = truth

    def choose(self, candidates: Candidates) -> np.ndarray:
        distances = self.body.distance(self.truth(candidates.frame), candidates.poses[:, :, None])
        return np.nan_to_num(distances, nan=np.inf).min(axis=-1).argmin(axis=-1)
