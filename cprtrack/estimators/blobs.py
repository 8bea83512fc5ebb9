"""The detections as the restart estimator sees them, and which one each animal is on.

Every detection is called a *blob* here, whichever detector made it. A blob may hold several animals.
"""

from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.estimators.arena_map import ArenaMap
from cprtrack.imaging.grids import label_at
from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, X, Y
from cprtrack.records import Detections, Frame

NO_BLOB = -1
MIN_SIZE_OF_SEVERAL = 1.5  # a blob with this area, in animals, holds more than one

# A predicted pose is on the blob that lies under most of these places on its axis.
AXIS_PLACES_LENGTHS = (-0.2, -0.1, 0.0, 0.1, 0.2, 0.3)  # ahead of its centre
MIN_PLACES_ON_BLOB = 2
# Failing that, it takes the nearest blob within the sum of these two distances.
REACH_LENGTHS = 1.0
REACH_SIGMAS = 3  # of the predicted position


class Blobs(NamedTuple):
    """One frame's detections, with what the detector left out filled in."""

    positions: np.ndarray  # (n, 2)
    angles: np.ndarray  # (n,) of the long axis; NaN if it is not known
    sizes: np.ndarray  # (n,) area, in animals
    arenas: np.ndarray  # (n,) the arena that each lies in
    scores: np.ndarray | None  # (n,)
    have_outlines: bool  # whether they come from a foreground, so that a position is a body's centre

    @classmethod
    def of(cls, detections: Detections, frame: Frame, arena_map: ArenaMap) -> Blobs:
        positions = np.ascontiguousarray(detections.positions, float).reshape(-1, 2)
        count = len(positions)
        angles = detections.headings if detections.angles is None else detections.angles
        if angles is None:
            angles = np.full(count, np.nan)
        angles = np.asarray(angles, float)
        sizes = np.ones(count) if detections.sizes is None else np.asarray(detections.sizes, float)
        scores = None if detections.scores is None else np.asarray(detections.scores, float)
        if len(angles) != count or len(sizes) != count or (scores is not None and len(scores) != count):
            raise ValueError("detections need one angle, heading, size and score for each position, or none")
        return cls(
            positions,
            angles,
            sizes,
            arena_map.at(frame, positions),
            scores,
            detections.foreground is not None,
        )


@kernel
def find_own_blobs(
    predicted: np.ndarray,
    spread_px: np.ndarray,
    arena_of_animal: np.ndarray,
    blob_positions: np.ndarray,
    blob_arenas: np.ndarray,
    labels: np.ndarray,
    step: float,
) -> np.ndarray:
    """(A,) the blob that each predicted pose (A, D) is on, or else the nearest in its arena, or `NO_BLOB`.

    labels and step are the `Foreground`'s.
    """
    own_blobs = np.full(len(predicted), NO_BLOB)
    votes = np.zeros(len(blob_positions), np.int64)
    for animal, pose in enumerate(predicted):
        if np.isnan(pose[X]) or not len(blob_positions):
            continue
        axis = np.exp(complex(pose[LOG_LENGTH], pose[ANGLE]))
        votes[:] = 0
        for forward in AXIS_PLACES_LENGTHS:
            label = label_at(labels, step, pose[X] + forward * axis.real, pose[Y] + forward * axis.imag)
            if label > 0:
                votes[min(label, len(votes)) - 1] += 1  # a detector's stray label must not overrun the array
        if votes.max() >= MIN_PLACES_ON_BLOB:
            own_blobs[animal] = votes.argmax()
        else:
            reach_px = REACH_LENGTHS * abs(axis) + REACH_SIGMAS * spread_px[animal]
            arena = arena_of_animal[animal]
            own_blobs[animal] = _nearest_blob(pose, reach_px, arena, blob_positions, blob_arenas)
    return own_blobs


@helper
def is_alone_on(blob: int, own_blobs: np.ndarray, blob_sizes: np.ndarray) -> bool:
    """Whether this is a blob of one animal's size, which only one of the animals (A,) is on."""
    return blob != NO_BLOB and blob_sizes[blob] < MIN_SIZE_OF_SEVERAL and occupants_of(blob, own_blobs) == 1


@helper
def occupants_of(blob: int, own_blobs: np.ndarray) -> int:
    count = 0
    for animal in range(len(own_blobs)):
        count += own_blobs[animal] == blob
    return count


@helper
def _nearest_blob(
    pose: np.ndarray, reach_px: float, arena: int, blob_positions: np.ndarray, blob_arenas: np.ndarray
) -> int:
    nearest = NO_BLOB
    least_squared_gap = reach_px**2
    for blob in range(len(blob_positions)):
        squared_gap = (blob_positions[blob, X] - pose[X]) ** 2 + (blob_positions[blob, Y] - pose[Y]) ** 2
        if squared_gap < least_squared_gap and blob_arenas[blob] == arena:
            nearest = blob
            least_squared_gap = squared_gap
    return nearest
