"""The compiled steps before and after the keypoint cascade.

That cascade works on *keypoint poses* (5 + 2N columns): an ellipse of aspect 1, followed by each point's
place in it, forward and rightward in body lengths. Here a place in the image is the complex number x + iy.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.pose.algebra import ANGLE, BASE_COLUMNS, LOG_ASPECT, LOG_LENGTH, X, Y
from cprtrack.pose.bodies import along_midline

# The columns of a located point, after X and Y. Only training needs the last two, to calibrate.
CONFIDENCE = 2
LOG_SPREAD = 3  # of the places that the starts gave, in body lengths
VERIFIER_SCORE = 4  # the mean log odds over the starts, or 0 if the verifier was not asked
LOCATED_COLUMNS = 5

# The log odds that a point is right is a weighted sum of these terms. The first is the constant 1.
CALIBRATION_TERMS = 4
CONSTANT_TERM, POSE_LOG_ODDS_TERM, LOG_SPREAD_TERM, VERIFIER_TERM = range(CALIBRATION_TERMS)

LOG_WEIGHT_PER_LOG_ODDS = 1.5  # how strongly the verifier's score favours a start; empirical
MEDIAN_STEPS = 4

# A midline has slid off its pose if its first points, which are on the head, are this far off on average.
HEAD_POINTS = 3
MAX_SLIDE_LENGTHS = 0.07
SLID_CONFIDENCE_SHARE = 0.5

# These keep divisions and logarithms finite.
GAP_FLOOR_LENGTHS = 0.01
SPREAD_FLOOR_LENGTHS = 1e-3
LENGTH_FLOOR_PX = 1e-6
MIN_CHANCE = 1e-3


@kernel
def jittered_starts(poses: np.ndarray, shape: np.ndarray, jitter: np.ndarray) -> np.ndarray:
    """Keypoint poses (A, K, 5 + 2N): the mean `shape` (N, 2) on each of the poses (A, D), moved a little.

    `jitter` (K, 4) has a step for the first four columns of a pose.
    """
    starts = np.zeros((len(poses), len(jitter), BASE_COLUMNS + shape.size), np.float32)
    for animal in range(len(poses)):
        along = np.exp(poses[animal, LOG_LENGTH] + 1j * poses[animal, ANGLE])
        for index in range(len(jitter)):
            start = starts[animal, index]
            shift = along * complex(jitter[index, X], jitter[index, Y])
            start[X] = poses[animal, X] + shift.real
            start[Y] = poses[animal, Y] + shift.imag
            start[ANGLE] = poses[animal, ANGLE] + jitter[index, ANGLE]
            start[LOG_LENGTH] = poses[animal, LOG_LENGTH] + jitter[index, LOG_LENGTH]
            for point in range(len(shape)):
                start[BASE_COLUMNS + 2 * point + X] = shape[point, X]
                start[BASE_COLUMNS + 2 * point + Y] = shape[point, Y]
    return starts


@kernel
def combine_starts(
    found: np.ndarray, scores: np.ndarray, confidence: np.ndarray, calibration: np.ndarray
) -> np.ndarray:
    """Locate each point (A, N, 5) at the geometric median of the places that the starts gave it.

    found        (A, K, 5 + 2N) keypoint poses
    scores       (A, K, N) the verifier's log odds; or empty, and then the starts weigh the same
    confidence   (A,) of the poses
    calibration  (N, CALIBRATION_TERMS)
    """
    animal_count, start_count = found.shape[:2]
    point_count = len(calibration)
    points = np.empty((animal_count, point_count, LOCATED_COLUMNS))
    places = np.empty((point_count, start_count), np.complex128)
    shares = np.full(start_count, 1 / start_count)
    for animal in range(animal_count):
        _place_in_image(found, animal, places)
        length = np.exp(found[animal, 0, LOG_LENGTH])
        chance = min(max(confidence[animal], MIN_CHANCE), 1 - MIN_CHANCE)
        pose_log_odds = np.log(chance / (1 - chance))
        for point in range(point_count):
            score = 0.0
            if scores.size:
                score = _weigh_starts(scores[animal, :, point], shares)
            median, spread = _geometric_median(places, point, shares, length)
            log_spread = np.log(spread + SPREAD_FLOOR_LENGTHS)
            log_odds = (
                calibration[point, CONSTANT_TERM]
                + calibration[point, POSE_LOG_ODDS_TERM] * pose_log_odds
                + calibration[point, LOG_SPREAD_TERM] * log_spread
                + calibration[point, VERIFIER_TERM] * score
            )
            points[animal, point, X] = median.real
            points[animal, point, Y] = median.imag
            points[animal, point, CONFIDENCE] = 1 / (1 + np.exp(-log_odds))
            points[animal, point, LOG_SPREAD] = log_spread
            points[animal, point, VERIFIER_SCORE] = score
    return points


@helper
def _weigh_starts(scores: np.ndarray, shares: np.ndarray) -> float:
    """Fill `shares` (K,) from the scores (K,) of one point's starts, and return their mean score."""
    best_score = -np.inf
    total_score = total_share = 0.0
    for score in scores:
        best_score = max(best_score, score)
        total_score += score
    for start, score in enumerate(scores):
        shares[start] = np.exp(LOG_WEIGHT_PER_LOG_ODDS * (score - best_score))
        total_share += shares[start]
    for start in range(len(shares)):
        shares[start] /= total_share
    return total_score / len(scores)


@helper
def _place_in_image(found: np.ndarray, animal: int, places: np.ndarray) -> None:
    """Fill `places` (N, K) with the points of one animal's keypoint poses."""
    point_count, start_count = places.shape
    for start in range(start_count):
        pose = found[animal, start]
        centre = complex(pose[X], pose[Y])
        along = np.exp(complex(pose[LOG_LENGTH], pose[ANGLE]))
        for point in range(point_count):
            in_body = complex(pose[BASE_COLUMNS + 2 * point + X], pose[BASE_COLUMNS + 2 * point + Y])
            places[point, start] = centre + along * in_body


@helper
def _geometric_median(
    places: np.ndarray, point: int, shares: np.ndarray, length: float
) -> tuple[complex, float]:
    """The weighted median of one point's places, and their mean distance from it in body lengths.

    This is Weiszfeld's method: take the mean again and again, with less weight on places far from the last.
    """
    start_count = len(shares)
    median = 0j
    for start in range(start_count):
        median += shares[start] * places[point, start]
    total_gap = 0.0
    for _ in range(MEDIAN_STEPS):
        weighted_sum = 0j
        total_weight = 0.0
        total_gap = 0.0
        for start in range(start_count):
            apart = places[point, start] - median
            gap = np.sqrt(apart.real**2 + apart.imag**2) / length
            weight = shares[start] / (gap + GAP_FLOOR_LENGTHS)
            weighted_sum += weight * places[point, start]
            total_weight += weight
            total_gap += gap
        median = weighted_sum / total_weight
    return median, total_gap / start_count


@kernel
def ellipses_on_ends(poses: np.ndarray, points: np.ndarray, end_weights: np.ndarray) -> np.ndarray:
    """Ellipses (A, 5) as wide as `poses`, whose axes join the head and tail of `points` (A, N, 2 or more).

    `end_weights` (2, N) average the points into the head and the tail.
    """
    moved = poses.copy()
    for animal in range(len(poses)):
        head = 0j
        tail = 0j
        for point in range(points.shape[1]):
            place = complex(points[animal, point, X], points[animal, point, Y])
            head += end_weights[0, point] * place
            tail += end_weights[1, point] * place
        log_length = np.log(abs(head - tail) + LENGTH_FLOOR_PX)
        pose = moved[animal]
        pose[LOG_ASPECT] += pose[LOG_LENGTH] - log_length
        pose[X] = (head + tail).real / 2
        pose[Y] = (head + tail).imag / 2
        pose[ANGLE] = np.angle(head - tail)
        pose[LOG_LENGTH] = log_length
    return moved


@kernel
def hold_to_poses(poses: np.ndarray, is_touching: np.ndarray, points: np.ndarray) -> None:
    """Put midlines, points (A, N, 3 or more), back on poses (A, D) that they slid off in a contact (A,).

    The poses were chosen together. The cascade sees one at a time, and is drawn to the clearer fish.
    """
    point_count = points.shape[1]
    line = np.empty(point_count, np.complex128)
    for animal in np.flatnonzero(is_touching):
        slide_px = 0.0
        for point in range(point_count):
            line[point], _ = along_midline(poses[animal], 0.5 - point / (point_count - 1))
            if point < HEAD_POINTS:
                slide_px += abs(line[point] - complex(points[animal, point, X], points[animal, point, Y]))
        if slide_px / HEAD_POINTS > MAX_SLIDE_LENGTHS * np.exp(poses[animal, LOG_LENGTH]):
            for point in range(point_count):
                points[animal, point, X] = line[point].real
                points[animal, point, Y] = line[point].imag
                points[animal, point, CONFIDENCE] *= SLID_CONFIDENCE_SHARE
