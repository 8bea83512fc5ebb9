"""Spend by difficulty: a lone animal is tried with four of its restarts, and gets all 16 in any doubt.

Two of the four begin at the prediction, and two at the blob, facing both ways. They settle the matter only if
one of each kind ends on the same pose, and the verifier accepts that. The numbers are empirical.
"""

import numpy as np

from cprtrack._util.compiling import copy_row, helper, kernel
from cprtrack.estimators.blobs import is_alone_on
from cprtrack.estimators.search import Regressor
from cprtrack.estimators.seeding import GROUP_SIZE
from cprtrack.pose.compare import squared_distance
from cprtrack.records import Patches

STARTS_OF_EACH_KIND = 2
FEW_STARTS = np.array([0, 1, GROUP_SIZE, GROUP_SIZE + 1])
MIN_ACCEPTED_SCORE = 1.0  # log odds
MAX_AGREEING_DISTANCE = 1.5  # normalised


def regress_by_difficulty(
    model: Regressor, patches: Patches, starts: np.ndarray, own_blobs: np.ndarray, blob_sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `model.regress`, for each animal (A,) on its own blob. A restart that was not run scores -inf."""
    lone, few_starts = _lone_animals(starts, own_blobs, blob_sizes)
    few_poses, few_scores = model.regress(
        patches if len(lone) == len(starts) else patches.of(lone), few_starts
    )
    poses, scores, in_doubt = _accept(starts, lone, few_poses, few_scores, model.body.sigma_array)
    if len(in_doubt):
        poses[in_doubt], scores[in_doubt] = model.regress(patches.of(in_doubt), starts[in_doubt])
    return poses, scores


@kernel
def _lone_animals(
    starts: np.ndarray, own_blobs: np.ndarray, blob_sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The animals (n,) that have a blob to themselves, and their few starts (n, 4, D)."""
    animals, _, columns = starts.shape
    lone = np.empty(animals, np.int64)
    few_starts = np.empty((animals, len(FEW_STARTS), columns), np.float32)
    count = 0
    for animal, blob in enumerate(own_blobs):
        if is_alone_on(blob, own_blobs, blob_sizes):
            lone[count] = animal
            for index, start in enumerate(FEW_STARTS):
                copy_row(starts[animal, start], few_starts[count, index])
            count += 1
    return lone[:count], few_starts[:count]


@kernel
def _accept(
    starts: np.ndarray, lone: np.ndarray, few_poses: np.ndarray, few_scores: np.ndarray, sigmas: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Poses (A, K, D) and scores (A, K) of the lone animals that are settled, and all other animals (n,)."""
    animals, restarts, _ = starts.shape
    poses = np.empty_like(starts)
    scores = np.empty((animals, restarts), np.float32)
    in_doubt = np.empty(animals, np.int64)
    doubt_count = 0
    row = 0  # among the lone ones
    for animal in range(animals):
        is_lone = row < len(lone) and lone[row] == animal
        if is_lone and _is_settled(few_poses[row], few_scores[row], sigmas):
            for index in range(restarts):
                source = index % len(FEW_STARTS)  # the empty places hold copies
                scores[animal, index] = few_scores[row, source] if index == source else -np.inf
                copy_row(few_poses[row, source], poses[animal, index])
        else:
            in_doubt[doubt_count] = animal
            doubt_count += 1
        row += is_lone
    return poses, scores, in_doubt[:doubt_count]


@helper
def _is_settled(poses: np.ndarray, scores: np.ndarray, sigmas: np.ndarray) -> bool:
    """Whether the best of one animal's few poses (4, D) is good, and was reached from both kinds of start."""
    best = int(scores.argmax())
    from_prediction = from_blob = False
    for index in range(len(poses)):
        if squared_distance(poses, best, index, sigmas) < MAX_AGREEING_DISTANCE**2:
            from_prediction |= index < STARTS_OF_EACH_KIND
            from_blob |= index >= STARTS_OF_EACH_KIND
    return scores[best] > MIN_ACCEPTED_SCORE and from_prediction and from_blob
