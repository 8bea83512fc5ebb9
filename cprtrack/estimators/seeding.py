"""Where an animal's restarts begin: at its prediction, at that turned round, and at its blob.

If all began at the prediction, their agreement would say nothing, and a mistake would last.
The starts follow a fixed pattern, so that a run can be repeated exactly. Its numbers are empirical.
"""

import numpy as np

from cprtrack._util.compiling import copy_row, helper, kernel
from cprtrack.estimators.blobs import NO_BLOB, is_alone_on
from cprtrack.pose.algebra import ANGLE, BASE_COLUMNS, LOG_ASPECT, LOG_LENGTH, X, Y, unit
from cprtrack.pose.bodies import blob_lead

GROUP_SIZE = 8  # starts come in groups: one at the prediction, then one at the blob
FORWARD_STARTS = 6  # of a group at the prediction; the rest face backwards
GOLDEN_ANGLE_RAD = 2.4  # a spiral with this turn between its points covers a disc evenly
WOBBLE_STEP_RAD = 5.0  # the sines of its multiples are spread irregularly between -1 and 1

# Starts at the prediction.
MIN_SCATTER_LENGTHS = 0.06  # the prediction's own spread is added to this
MAX_SCATTER_LENGTHS = 0.3
PREDICTION_WOBBLE_RAD = 0.3
PULL_TO_TYPICAL_SIZE = 0.3  # how far a start's size moves to the typical one, so that errors do not add up

# Starts at the blob.
LONE_BLOB_SCATTER_LENGTHS = 0.1
SHARED_BLOB_SCATTER_LENGTHS = 0.3
BLOB_WOBBLE_RAD = 0.4
LOG_LENGTH_STEP = 0.1  # they are in turn this much shorter than usual, as usual, and this much longer

MAX_STEP_TO_SHARED_BLOB_LENGTHS = 0.25
MAX_GROUP_GAP_LENGTHS = 0.5  # between the two groups, so that one patch holds both
TINY_PX = 1e-9  # stands in for zero in a division


@kernel
def seed_restarts(
    predicted: np.ndarray,
    spread_px: np.ndarray,
    own_blobs: np.ndarray,
    blob_positions: np.ndarray,
    blob_angles: np.ndarray,
    blob_sizes: np.ndarray,
    typical: np.ndarray,
    restarts: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts (A, K, D), and the centres (A, 2) of the patches that hold them.

    predicted (A, D) and spread_px (A,) are the `Prediction`'s, and own_blobs (A,) is each animal's blob.
    typical (D,) is the usual pose. An animal with no prediction gets that as a placeholder.
    """
    starts = np.empty((len(predicted), restarts, len(typical)), np.float32)
    centres = np.zeros((len(predicted), 2))
    length = np.exp(typical[LOG_LENGTH])
    for animal, pose in enumerate(predicted):
        if np.isnan(pose[X]):
            for start in starts[animal]:
                copy_row(typical, start)
            continue
        blob = own_blobs[animal]
        predicted_place = complex(pose[X], pose[Y])
        blob_place = predicted_place
        is_alone = is_alone_on(blob, own_blobs, blob_sizes)
        if blob != NO_BLOB:
            blob_place = complex(blob_positions[blob, X], blob_positions[blob, Y])
        predicted_place, blob_place = _drawn_together(predicted_place, blob_place, is_alone, length)
        centres[animal, X] = (predicted_place.real + blob_place.real) / 2
        centres[animal, Y] = (predicted_place.imag + blob_place.imag) / 2

        scatter_px = min(MIN_SCATTER_LENGTHS * length + spread_px[animal], MAX_SCATTER_LENGTHS * length)
        blob_scatter_lengths = LONE_BLOB_SCATTER_LENGTHS if is_alone else SHARED_BLOB_SCATTER_LENGTHS
        # A blob of several animals has an axis, but it is not that of any one of them.
        blob_angle = blob_angles[blob] if is_alone else np.nan
        for index in range(restarts):
            start = starts[animal, index]
            if index % (2 * GROUP_SIZE) < GROUP_SIZE:
                _vary_prediction(start, index, pose, typical)
                place = predicted_place + _spiral(index) * scatter_px
            else:
                _vary_typical(start, index, typical, blob_angle, pose[ANGLE])
                place = blob_place + _spiral(index) * length * blob_scatter_lengths
                place -= blob_lead(typical) * length * unit(start[ANGLE])
            start[X] = place.real
            start[Y] = place.imag
    return starts, centres


@helper
def _drawn_together(
    predicted_place: complex, blob_place: complex, is_alone: bool, length: float
) -> tuple[complex, complex]:
    """The centres of the two groups of starts. Whichever place is less trusted moves towards the other."""
    gap = abs(blob_place - predicted_place)
    if not is_alone:
        # The centre of several animals is no one animal's, so look only a little way towards it.
        share = min(1.0, MAX_STEP_TO_SHARED_BLOB_LENGTHS * length / (gap + TINY_PX))
        blob_place = predicted_place + (blob_place - predicted_place) * share
    elif gap > MAX_GROUP_GAP_LENGTHS * length:
        predicted_place = blob_place + (predicted_place - blob_place) * MAX_GROUP_GAP_LENGTHS * length / gap
    return predicted_place, blob_place


@helper
def _spiral(index: int) -> complex:
    """A start's offset within the unit disc. A group runs from its centre to its rim."""
    radius = np.sqrt(index % GROUP_SIZE / (GROUP_SIZE - 1))
    return unit(GOLDEN_ANGLE_RAD * index) * radius


@helper
def _vary_prediction(start: np.ndarray, index: int, predicted: np.ndarray, typical: np.ndarray) -> None:
    """Fill `start` (D,) with a variant of the predicted heading and shape."""
    copy_row(predicted, start)
    turn = PREDICTION_WOBBLE_RAD * np.sin(WOBBLE_STEP_RAD * index)
    if index % GROUP_SIZE >= FORWARD_STARTS:
        turn += np.pi
    start[ANGLE] += turn
    if index % 2 == 0:
        start[BASE_COLUMNS:] = 0  # every other start has no bends
    for column in (LOG_LENGTH, LOG_ASPECT):
        start[column] += PULL_TO_TYPICAL_SIZE * (typical[column] - start[column])


@helper
def _vary_typical(
    start: np.ndarray, index: int, typical: np.ndarray, blob_angle: float, predicted_heading: float
) -> None:
    """Fill `start` (D,) with a variant of the typical shape.

    A group faces both ways along the blob's axis, or all round if `blob_angle` is NaN.
    """
    copy_row(typical, start)
    if np.isnan(blob_angle):
        start[ANGLE] = predicted_heading + (index + 0.5) * 2 * np.pi / GROUP_SIZE
    else:
        half_turns = index % 2
        start[ANGLE] = blob_angle + BLOB_WOBBLE_RAD * np.sin(WOBBLE_STEP_RAD * index) + np.pi * half_turns
    start[LOG_LENGTH] += LOG_LENGTH_STEP * (index % 3 - 1)
