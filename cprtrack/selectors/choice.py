"""Choose one restart per animal, all animals together, on appearance, motion and foreground."""

import numpy as np

from cprtrack.compiled import helper, kernel
from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, X, Y, wrap
from cprtrack.pose.compare import SPINE, label_at, overlap, spines

# All costs are negative log odds.
FOREGROUND = 3.0  # gained by a pose that lies wholly on the foreground, and lost by one wholly off it
KEEP, ACQUIRE = -3.5, 2.0  # the evidence that it takes to continue a track, and to begin one
OVERLAP_COST, FREE_OVERLAP = 20.0, 0.3
TOUCH = 1.15  # bodies this much enlarged that meet are in contact
NONE = -1


@helper
def _surprise(squared_sigmas: float, dimensions: int) -> float:
    """Student's t with 4 degrees of freedom: animals dart."""
    return (4 + dimensions) / 2 * np.log1p(squared_sigmas / 4)


@kernel
def choose(
    poses: np.ndarray,
    scores: np.ndarray,
    predicted: np.ndarray,
    variances: np.ndarray,
    labels: np.ndarray,
    step: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each animal's restart or NONE (A,), whom it touches or NONE (A,), and all restarts' merits (A, K).

    variances (A, 2) are those of a measured position and heading. A pose costs the same turned round.
    """
    animals, restarts = scores.shape
    bodies = spines(poses.reshape(-1, poses.shape[2])).reshape(animals, restarts, SPINE, 3)
    merits, floors = np.empty((animals, restarts)), np.empty(animals)
    for animal in range(animals):
        expected, known = predicted[animal], not np.isnan(predicted[animal, X])
        for k in range(restarts):
            pose, evidence, cost = poses[animal, k], np.float64(scores[animal, k]), 0.0
            if labels.size:
                for point in range(SPINE - 2):  # the tail is too thin to count on
                    on = label_at(labels, step, bodies[animal, k, point, X], bodies[animal, k, point, Y]) > 0
                    evidence += (1 if on else -1) * FOREGROUND / (SPINE - 2)
            gap = (pose[X] - expected[X]) ** 2 + (pose[Y] - expected[Y]) ** 2
            if known:
                cost = _surprise(gap / variances[animal, 0], 2)
                cost += _surprise(
                    (wrap(2 * (pose[ANGLE] - expected[ANGLE])) / 2) ** 2 / variances[animal, 1], 1
                )
            near = known and max(gap, variances[animal, 0]) < np.exp(2 * expected[LOG_LENGTH])
            merits[animal, k] = evidence - cost if evidence > (KEEP if near else ACQUIRE) else -np.inf
        floors[animal] = min(merits[animal].max(), 2.0) - (1 - FREE_OVERLAP) * OVERLAP_COST * 0.8
    chosen = np.array([row.argmax() if row.max() > -np.inf else NONE for row in merits])
    near_pairs = _near_pairs(poses, chosen)
    for _ in range(2):
        for a, b in near_pairs:
            _settle_pair(a, b, bodies, merits, floors, chosen, near_pairs)
    touching = np.full(animals, NONE)
    for a, b in near_pairs:
        if (
            min(chosen[a], chosen[b]) != NONE
            and overlap(bodies[a, chosen[a]], bodies[b, chosen[b]], TOUCH) > 0
        ):
            touching[a], touching[b] = b, a
    return chosen, touching, merits


@helper
def _near_pairs(poses: np.ndarray, chosen: np.ndarray) -> list[tuple[int, int]]:
    pairs = [(0, 0) for _ in range(0)]
    for a in range(len(chosen)):
        for b in range(a if chosen[a] != NONE else 0):
            first, second = poses[a, chosen[a]], poses[b, chosen[b]]
            gap = (first[X] - second[X]) ** 2 + (first[Y] - second[Y]) ** 2
            if chosen[b] != NONE and gap < 1.5 * np.exp(first[LOG_LENGTH] + second[LOG_LENGTH]):
                pairs.append((a, b))
    return pairs


@helper
def _clash(a: np.ndarray, b: np.ndarray) -> float:
    return OVERLAP_COST * max(0.0, overlap(a, b, 1.0) - FREE_OVERLAP)


@kernel
def _settle_pair(
    a: int,
    b: int,
    bodies: np.ndarray,
    merits: np.ndarray,
    floors: np.ndarray,
    chosen: np.ndarray,
    pairs: list[tuple[int, int]],
) -> None:
    """Give two animals their best restarts together, with the others fixed. One may go without."""
    restarts = merits.shape[1]
    values = np.empty((2, restarts + 1))
    for side, animal in enumerate((a, b)):
        values[side, :restarts], values[side, restarts] = merits[animal], floors[animal]
        for first, second in pairs:
            other = first + second - animal
            if animal in (first, second) and other != a and other != b and chosen[other] != NONE:
                for k in range(restarts):
                    values[side, k] -= _clash(bodies[animal, k], bodies[other, chosen[other]])
    best, order = -np.inf, np.argsort(-values[1])
    for i in np.argsort(-values[0]):
        for j in order:
            total = values[0, i] + values[1, j]
            if total <= best:
                break
            if i < restarts and j < restarts:
                total -= _clash(bodies[a, i], bodies[b, j])
            if total > best:
                best, chosen[a], chosen[b] = total, i if i < restarts else NONE, j if j < restarts else NONE
