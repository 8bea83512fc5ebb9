"""Hold the model's poses to the detector's blobs.

The model and the detector judge by different evidence. A pose that slides off a plain, lone blob is wrong,
whatever the model thinks of it. One that lies on such a blob is on an animal, even if the model dislikes it.
Sizes are areas, counted in animals. The weights are empirical, and in log odds unless their names say more.
"""

import numpy as np

from cprtrack._util.compiling import copy_row, helper, kernel
from cprtrack.estimators.blobs import MIN_SIZE_OF_SEVERAL, is_alone_on
from cprtrack.imaging.grids import label_at
from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, X, Y
from cprtrack.pose.bodies import blob_centre, blob_lead, has_bends

# A blob is trusted as far as the detector is sure of it, and it is large enough for an animal.
TRUSTED_SCORES = (0.55, 0.8)
TRUSTED_SIZES = (0.3, 0.6)

# How far a pose's centre may be from its blob's, in body lengths.
FREE_OFFSET_LENGTHS = 0.12
FREE_OFFSET_PER_LOG_SIZE = 0.5  # a blob of another size lacks a part of the animal, or has something more
SWIMMER_OFFSET_ALONG_LENGTHS = 0.25  # in addition, since its blob may be only its head
LOST_OFFSET_LENGTHS = 0.15  # so much further off, a pose has lost the blob's support
OFF_BLOB_COST = 6.0

LONE_BLOB_SUPPORT = 5.5
SHARED_BLOB_SUPPORT = 2.5
OFF_BLOB_DOUBT = 1.5
MAX_EXCESS_SIZE = 0.6  # a blob that is so much larger than all the animals together may be a hand
OVERSIZED_BLOB_COST = 5.0
DOUBTFUL_BLOB_COST = 4.5  # it takes back what the selector gives for lying on the foreground
BLOB_POSE_SCORE = -4.0  # of a pose that is only the blob's centre and axis


@kernel
def anchor(
    poses: np.ndarray,
    scores: np.ndarray,
    own_blobs: np.ndarray,
    positions: np.ndarray,
    angles: np.ndarray,
    sizes: np.ndarray,
    blob_scores: np.ndarray,
    typical: np.ndarray,
) -> None:
    """Lower the scores (G, K) of poses (G, K, D) that lie off their row's blob (G,), if it holds one animal.

    Where all of a row's poses have left it, the blob's own axis takes the places of the worst two.
    """
    for row, blob in enumerate(own_blobs):
        if not is_alone_on(blob, own_blobs, sizes):
            continue
        trust = _trust(blob_scores[blob], sizes[blob])
        place = complex(positions[blob, X], positions[blob, Y])
        for index in range(poses.shape[1]):
            if scores[row, index] > -np.inf:
                share_off = _share_off(poses[row, index], place, sizes[blob])
                scores[row, index] -= OFF_BLOB_COST * trust * share_off
        best = scores[row].argmax()
        is_off = _share_off(poses[row, best], place, sizes[blob]) > 0
        if (
            trust < 1
            or np.isnan(angles[blob])
            or not is_off
            or not -np.inf < scores[row, best] < BLOB_POSE_SCORE
        ):
            continue
        for heading in (angles[blob], angles[blob] + np.pi):
            worst = scores[row].argmin()
            centre = place - blob_lead(typical) * np.exp(complex(typical[LOG_LENGTH], heading))
            copy_row(typical, poses[row, worst])
            poses[row, worst, X] = centre.real
            poses[row, worst, Y] = centre.imag
            poses[row, worst, ANGLE] = heading
            scores[row, worst] = BLOB_POSE_SCORE


@kernel
def blob_support(
    poses: np.ndarray,
    scores: np.ndarray,
    labels: np.ndarray,
    step: int,
    positions: np.ndarray,
    sizes: np.ndarray,
    blob_scores: np.ndarray,
    animals_per_arena: int,
) -> np.ndarray:
    """(A, K) the detector's evidence that each of the poses (A, K, D) lies on an animal.

    It is 0 where the score (A, K) marks an empty place.
    """
    support = np.zeros(poses.shape[:2], np.float32)
    for animal in range(len(poses)):
        for index in range(poses.shape[1]):
            if scores[animal, index] == -np.inf:
                continue
            pose = poses[animal, index]
            centre = blob_centre(pose)
            blob = label_at(labels, step, centre.real, centre.imag) - 1
            if not 0 <= blob < len(sizes):
                support[animal, index] = -OFF_BLOB_DOUBT
                continue
            weight = SHARED_BLOB_SUPPORT
            if sizes[blob] > animals_per_arena + MAX_EXCESS_SIZE:
                weight = -OVERSIZED_BLOB_COST
            if sizes[blob] < MIN_SIZE_OF_SEVERAL:
                place = complex(positions[blob, X], positions[blob, Y])
                share_off = _share_off(pose, place, sizes[blob])
                weight = LONE_BLOB_SUPPORT * (1 - share_off) - OFF_BLOB_DOUBT * share_off
            trust = _trust(blob_scores[blob], sizes[blob])
            support[animal, index] = weight * trust - DOUBTFUL_BLOB_COST * (1 - trust)
    return support


@helper
def _trust(score: float, size: float) -> float:
    """From 0 to 1."""
    return _ramp(score, *TRUSTED_SCORES) * _ramp(size, *TRUSTED_SIZES)


@helper
def _share_off(pose: np.ndarray, blob_place: complex, size: float) -> float:
    """0 for a pose (D,) that is centred on a blob as nearly as can be expected, rising to 1."""
    offset = (blob_place - blob_centre(pose)) / np.exp(complex(pose[LOG_LENGTH], pose[ANGLE]))
    along = abs(offset.real)
    if has_bends(pose):
        along = max(0.0, along - SWIMMER_OFFSET_ALONG_LENGTHS)
    free = FREE_OFFSET_LENGTHS + FREE_OFFSET_PER_LOG_SIZE * abs(np.log(size))
    return _ramp(np.hypot(along, offset.imag), free, free + LOST_OFFSET_LENGTHS)


@helper
def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
