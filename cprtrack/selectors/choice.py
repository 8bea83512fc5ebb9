"""Judge each track's candidates on their score, on the foreground, and on the predicted motion.

A candidate's *merit* is the evidence that it is an animal, less the cost of its being this track's animal.
All weights are empirical, and in log odds unless their names give another unit.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.imaging.grids import label_at
from cprtrack.pose.algebra import LOG_LENGTH, X, Y, wrap
from cprtrack.pose.bodies import blob_centre, head_direction
from cprtrack.pose.compare import DISC_COLUMNS, SPINE_DISCS, lay_spine
from cprtrack.records import NO_CANDIDATE

FOREGROUND_LOG_ODDS = 3.0  # gained by a pose that lies wholly on the foreground; lost by one wholly off it
SOLID_DISCS = SPINE_DISCS - 2  # those that must lie on it; the tail is too thin to count on

MIN_LOG_ODDS_TO_KEEP_TRACK = -3.5
MIN_LOG_ODDS_TO_START_TRACK = 2.0
EXTRA_LOG_ODDS_AT_EDGE = 2.5  # to start on a blob that reaches in from beyond the picture, as a hand does
# There, the size and place of a blob say less. In video they do not count, since a track can wait for the
# animal to come further in. In stills that lie far apart, it cannot.
MAX_SUPPORT_AT_EDGE_OF_STILL = 3.0
MIN_STILL_INTERVAL_S = 0.5

DEGREES_OF_FREEDOM = 4  # of the Student's t distribution of a prediction's errors; few, since animals dart
MAX_REVERSAL_COST = 3.0  # for facing backwards; it is small because `heading` has the last word
LOG_LENGTH_SIGMA = 0.1  # how much an animal's length changes from frame to frame
OTHER_BLOB_COST = 5.0  # for leaving the blob that lies under the prediction for another

HIGH_SCORE_SHARE = 0.2  # the share of a positive score that counts
MAX_DISCOUNTED_SCORE = 30.0  # keeps an exponential from overflowing


@kernel
def judge_candidates(
    poses: np.ndarray,
    scores: np.ndarray,
    support: np.ndarray,
    predicted: np.ndarray,
    position_variances: np.ndarray,
    heading_variances: np.ndarray,
    heading_costs: np.ndarray,
    labels: np.ndarray,
    step: int,
    elapsed_s: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each candidate's merit (A, K), and each track's best candidate or `NO_CANDIDATE` (A,).

    A candidate with too little evidence to be an animal has a merit of -inf.

    poses (A, K, D), scores and support (A, K) are the candidates'. labels and step are the `Foreground`'s.
    predicted (A, D) is NaN for a track that has not begun. The variances (A,) are those of a measurement
    about the prediction. heading_costs (A, 2) are `Headings.costs`. elapsed_s is since the frame before.
    """
    tracks, candidates = scores.shape
    merits = np.full((tracks, candidates), -np.inf)
    chosen = np.full(tracks, NO_CANDIDATE)
    spine = np.empty((SPINE_DISCS, DISC_COLUMNS))
    for track in range(tracks):
        expected = predicted[track]
        expected_centre = blob_centre(expected)
        expected_blob = label_at(labels, step, expected_centre.real, expected_centre.imag)
        squared_length = np.exp(2 * expected[LOG_LENGTH])
        prediction_is_tight = position_variances[track] < squared_length
        heading_certainty = abs(heading_costs[track, 0] - heading_costs[track, 1])
        best_merit = -np.inf
        for candidate in range(candidates):
            pose = poses[track, candidate]
            score = np.float64(scores[track, candidate])
            if score == -np.inf:
                continue
            lay_spine(pose, spine)
            centre = blob_centre(pose)
            blob = label_at(labels, step, centre.real, centre.imag)
            squared_gap = abs(centre - expected_centre) ** 2

            evidence = _with_foreground_evidence(score, spine, labels, step)
            if prediction_is_tight and squared_gap < squared_length:
                is_animal = evidence + support[track, candidate] > MIN_LOG_ODDS_TO_KEEP_TRACK
            else:
                is_animal = _can_start_track(evidence, support[track, candidate], labels, blob, elapsed_s)
            if not is_animal:
                continue

            motion_cost = 0.0
            if not np.isnan(squared_gap):
                motion_cost += _error_cost(squared_gap / position_variances[track], dimensions=2)
                motion_cost += _turn_cost(pose, expected, heading_variances[track], heading_certainty)
                motion_cost += _growth_cost(pose, expected)
                if blob > 0 and expected_blob > 0 and blob != expected_blob:
                    motion_cost += OTHER_BLOB_COST

            merit = evidence - (motion_cost + _high_score_discount(score))
            merits[track, candidate] = merit
            if merit > best_merit:
                best_merit = merit
                chosen[track] = candidate
    return merits, chosen


@kernel
def support_of_chosen(support: np.ndarray, chosen: np.ndarray, least: float) -> np.ndarray:
    """(A,) of the support (A, K), that of each track's chosen candidate, or `least`; 0 if it has none."""
    result = np.zeros(len(chosen))
    for track, choice in enumerate(chosen):
        if choice != NO_CANDIDATE:
            result[track] = max(support[track, choice], least)
    return result


@helper
def _with_foreground_evidence(score: float, spine: np.ndarray, labels: np.ndarray, step: int) -> float:
    """The score, raised for each disc on the foreground and lowered for each off it, if there is one."""
    evidence = score
    if labels.size:
        for disc in range(SOLID_DISCS):
            if label_at(labels, step, spine[disc, X], spine[disc, Y]) > 0:
                evidence += FOREGROUND_LOG_ODDS / SOLID_DISCS
            else:
                evidence -= FOREGROUND_LOG_ODDS / SOLID_DISCS
    return evidence


@helper
def _can_start_track(
    evidence: float, support: float, labels: np.ndarray, blob: int, elapsed_s: float
) -> bool:
    """Whether the evidence is enough for a pose that no prediction supports. `blob` is the label under it."""
    if not evidence + support > MIN_LOG_ODDS_TO_START_TRACK:
        return False
    max_support_at_edge = MAX_SUPPORT_AT_EDGE_OF_STILL if elapsed_s > MIN_STILL_INTERVAL_S else 0.0
    evidence_at_edge = evidence + min(support, max_support_at_edge)
    if blob == 0 or evidence_at_edge > MIN_LOG_ODDS_TO_START_TRACK + EXTRA_LOG_ODDS_AT_EDGE:
        return True
    return not _touches_edge(labels, blob)


@helper
def _touches_edge(labels: np.ndarray, blob: int) -> bool:
    """Whether the blob with this label reaches the edge of the picture."""
    rows, columns = labels.shape
    for column in range(columns):
        if labels[0, column] == blob or labels[-1, column] == blob:
            return True
    for row in range(rows):  # noqa: SIM110  (numba cannot compile a generator)
        if labels[row, 0] == blob or labels[row, -1] == blob:
            return True
    return False


@helper
def _error_cost(squared_sigmas: float, dimensions: int) -> float:
    """The negative log likelihood, under Student's t, of an error of so many standard deviations."""
    return (DEGREES_OF_FREEDOM + dimensions) / 2 * np.log1p(squared_sigmas / DEGREES_OF_FREEDOM)


@helper
def _turn_cost(pose: np.ndarray, expected: np.ndarray, variance: float, heading_certainty: float) -> float:
    """The cost of a turn from the predicted heading, which may itself be the wrong way round."""
    angle = abs(wrap(head_direction(pose) - head_direction(expected)))
    cost_as_it_is = _error_cost(angle**2 / variance, dimensions=1)
    cost_reversed = _error_cost((np.pi - angle) ** 2 / variance, dimensions=1)
    return min(cost_as_it_is, cost_reversed + min(MAX_REVERSAL_COST, heading_certainty))


@helper
def _growth_cost(pose: np.ndarray, expected: np.ndarray) -> float:
    sigmas = (pose[LOG_LENGTH] - expected[LOG_LENGTH]) / LOG_LENGTH_SIGMA
    return _error_cost(sigmas**2, dimensions=1)


@helper
def _high_score_discount(score: float) -> float:
    """Discount high scores, so that a hidden animal's track does not jump to a clearer neighbour."""
    positive_part = np.log1p(np.exp(min(score, MAX_DISCOUNTED_SCORE)))  # a smooth max(0, score)
    return (1 - HIGH_SCORE_SHARE) * positive_part
