"""Doubt a blob that is only the end of something large which reaches in from beyond the picture.

Cell by cell, a glove of the animal's own colour cannot be told from the animal.
"""

import numpy as np

from cprtrack._util.compiling import helper
from cprtrack.detectors.bands import Changed
from cprtrack.detectors.blobs import BLOB_SCORE, collect_blob

AS_STRONG_SHARE = 0.7  # of the weakest blob's mean change; such a cell may belong to the same thing
MIN_EXCESS_SIZE = 1.5  # in animals: how much of that thing must lie outside all blobs
DOUBT = 0.55  # the factor on such a blob's score


@helper
def doubt_intruders(
    blobs: np.ndarray, labels: np.ndarray, changed: list[Changed], animal_cells: float
) -> None:
    """Lower scores in the table of `blobs`."""
    flat_labels = labels.ravel()
    totals = np.zeros(len(blobs) + 1)  # of the change, by label
    counts = np.zeros(len(blobs) + 1)
    for index, change, _ in changed:
        totals[flat_labels[index]] += change
        counts[flat_labels[index]] += 1
    min_excess = MIN_EXCESS_SIZE * animal_cells
    if not len(blobs) or counts[0] < min_excess:
        return
    weakest = np.inf
    for label in range(1, len(blobs) + 1):
        if counts[label]:
            weakest = min(weakest, totals[label] / counts[label])

    is_strong = np.zeros(labels.shape, np.uint8)
    flat_strong = is_strong.ravel()
    for index, change, _ in changed:
        flat_strong[index] = change > AS_STRONG_SHARE * weakest
    members = np.empty(len(changed), np.int32)
    is_doubted = np.zeros(len(blobs) + 1, np.bool_)  # by label
    for index, _, _ in changed:
        if flat_strong[index] and flat_labels[index]:
            thing = members[: collect_blob(is_strong, index, members)]
            if _is_intruder(thing, labels, min_excess):
                for member in thing:
                    is_doubted[flat_labels[member]] = True
    for blob in range(len(blobs)):
        if is_doubted[blob + 1]:
            blobs[blob, BLOB_SCORE] *= DOUBT


@helper
def _is_intruder(thing: np.ndarray, labels: np.ndarray, min_excess: float) -> bool:
    rows, columns = labels.shape
    excess = 0
    reaches_border = False
    for member in thing:
        row, column = divmod(member, columns)
        excess += labels[row, column] == 0
        reaches_border |= row in (0, rows - 1) or column in (0, columns - 1)
    return reaches_border and excess >= min_excess
