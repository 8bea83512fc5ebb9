"""The paper's selectors, which use no time. They are for comparison, and for frames that are unrelated."""

from collections.abc import Callable

import numpy as np

from cprtrack.pose.bodies import Body
from cprtrack.pose.compare import densest
from cprtrack.records import NO_CANDIDATE, Candidates, Poses, Prediction

MIN_ANIMAL_SCORE = -5.0  # log odds; where every restart scores less, there is no animal


class FirstRestart:
    """The paper's CPR-1. It predicts nothing, so animals have no identity from frame to frame."""

    def __init__(self, body: Body, animals: int):
        self.body = body
        self.animals = animals

    def choose(self, candidates: Candidates) -> np.ndarray:
        """(A,) the index of each animal's restart."""
        return np.zeros(self.animals, int)

    def predict(self, time_s: float) -> Prediction:
        no_poses = np.full((self.animals, self.body.columns), np.nan)
        return Prediction(no_poses, spread_px=np.full(self.animals, np.inf))

    def select(self, candidates: Candidates) -> list[Poses]:
        is_absent = candidates.scores.max(axis=1) < MIN_ANIMAL_SCORE
        indices = np.where(is_absent, NO_CANDIDATE, self.choose(candidates))
        return [candidates.choose(indices)]

    def flush(self) -> list[Poses]:
        return []


class Clustering(FirstRestart):
    """The paper's CPR-16-Clust: the restart with the most others near it."""

    def choose(self, candidates: Candidates) -> np.ndarray:
        return densest(candidates.poses, self.body.sigma_array)


class Oracle(FirstRestart):
    """The paper's CPR-16-Best, for evaluation: the restart nearest to any pose of `truth(frame)` (A, D)."""

    def __init__(self, body: Body, animals: int, truth: Callable[[int], np.ndarray]):
        super().__init__(body, animals)
        self.truth = truth

    def choose(self, candidates: Candidates) -> np.ndarray:
        true_poses = self.truth(candidates.frame)
        distances = self.body.distance(true_poses, candidates.poses[:, :, None])  # (A, K, true poses)
        nearest_distances = np.nan_to_num(distances, nan=np.inf).min(axis=-1)
        return nearest_distances.argmin(axis=-1)
