"""Compare poses with the labelled animals of their patch.

`animals` are rows (..., n, D) of `Batch.poses`: the patch's own animal, then its neighbours, then NaN.
"""

import numpy as np

from cprtrack.pose.bodies import Body

NO_ANIMAL_DISTANCE = 1e3  # the normalised distance to a row of NaN: far beyond any failure
SOFT_LIMIT_POWER = 4  # the higher, the more abruptly `softly_within` falls


def distances_to_animals(body: Body, animals: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """The normalised distance (..., n) from poses (..., D) to each animal."""
    return np.nan_to_num(body.distance(animals, poses[..., None, :]), nan=NO_ANIMAL_DISTANCE)


def is_on_neighbour(animals: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Whether the centre of each pose (..., D) is nearer to a neighbour than to the patch's own animal."""
    gaps = np.linalg.norm(animals[..., :2] - poses[..., None, :2], axis=-1)
    return np.nan_to_num(gaps, nan=np.inf).argmin(axis=-1) > 0


def softly_within(errors: np.ndarray, limit: float) -> np.ndarray:
    """A verifier's target: 1 for no error, a half at the limit, and soon 0 beyond it."""
    return 1 / (1 + (errors / limit) ** SOFT_LIMIT_POWER)
