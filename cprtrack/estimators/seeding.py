"""Where an animal's restarts begin: at its prediction, at that turned round, and at its blob."""

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.imaging.grids import cells_near, label_at
from cprtrack.pose.algebra import ANGLE, BASE, LOG_ASPECT, LOG_LENGTH, X, Y
from cprtrack.pose.bodies import blob_lead
from cprtrack.pose.compare import cover, overlap, spines

REACH = 1.0  # body lengths, and three standard deviations, within which a blob may be an animal's own
UNEXPLAINED = 0.08  # of length times width: this much bare foreground may be an animal that was missed
NO_BLOB = -1


@kernel
def own_blobs(
    predicted: np.ndarray,
    spread: np.ndarray,
    arena_of_animal: np.ndarray,
    positions: np.ndarray,
    lie_in: np.ndarray,
    labels: np.ndarray,
    step: float,
) -> np.ndarray:
    """For each predicted pose, the blob under most of its axis, or else the nearest in reach in its arena."""
    blobs, votes = np.full(len(predicted), NO_BLOB), np.zeros(len(positions) + 1, np.int64)
    for animal, pose in enumerate(predicted):
        if np.isnan(pose[X]) or not len(positions):
            continue
        along, votes[:] = np.exp(complex(pose[LOG_LENGTH], pose[ANGLE])), 0
        for forward in (-0.2, -0.1, 0.0, 0.1, 0.2, 0.3):
            under = label_at(labels, step, pose[X] + forward * along.real, pose[Y] + forward * along.imag)
            votes[min(under, len(positions))] += 1
        if votes[1:].max() > 1:
            blobs[animal] = votes[1:].argmax()
            continue
        nearest = (REACH * abs(along) + 3 * spread[animal]) ** 2
        for blob in range(len(positions)):
            gap = (positions[blob, X] - pose[X]) ** 2 + (positions[blob, Y] - pose[Y]) ** 2
            if gap < nearest and lie_in[blob] == arena_of_animal[animal]:
                blobs[animal], nearest = blob, gap
    return blobs


@kernel
def seed(
    predicted: np.ndarray,
    spread: np.ndarray,
    blobs: np.ndarray,
    positions: np.ndarray,
    angles: np.ndarray,
    sizes: np.ndarray,
    typical: np.ndarray,
    restarts: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Starts (A, K, D), and the centres (A, 2) of the patches that hold them.

    If all started from the prediction, their agreement would say nothing, and a mistake would last.
    """
    starts, centres = (
        np.empty((len(predicted), restarts, len(typical)), np.float32),
        np.zeros((len(predicted), 2)),
    )
    length = np.exp(typical[LOG_LENGTH])
    for animal, pose in enumerate(predicted):
        blob, here = blobs[animal], complex(pose[X], pose[Y])
        if np.isnan(pose[X]):
            starts[animal] = typical
            continue
        there = here if blob == NO_BLOB else complex(positions[blob, X], positions[blob, Y])
        alone = blob != NO_BLOB and sizes[blob] < 1.5 and ((blobs == blob).sum() == 1)
        if not alone:  # the centre of several animals is nobody's: look only a little way towards it
            there = here + (there - here) * min(1.0, 0.25 * length / (abs(there - here) + 1e-9))
        elif abs(there - here) > 0.5 * length:
            here = there + (here - there) * 0.5 * length / abs(there - here)
        centres[animal, X], centres[animal, Y] = (here + there).real / 2, (here + there).imag / 2
        for k in range(restarts):
            start, scatter = starts[animal, k], np.exp(2.4j * k) * np.sqrt(k % 8 / 7)
            wobble = np.sin(5.0 * k)
            if k % 16 < 8:
                start[:] = pose
                place = here + scatter * min(0.06 * length + spread[animal], 0.3 * length)
                start[ANGLE] += 0.3 * wobble + (np.pi if k % 16 >= 6 else 0)
                start[BASE:] *= k % 2
                for column in (LOG_LENGTH, LOG_ASPECT):  # or an error of size would feed on itself
                    start[column] += 0.3 * (typical[column] - start[column])
            else:
                start[:] = typical
                place = there + scatter * length * (0.1 if alone else 0.3)
                known = alone and not np.isnan(angles[blob])
                start[ANGLE] = (
                    angles[blob] + 0.4 * wobble + np.pi * (k % 2)
                    if known
                    else pose[ANGLE] + (k + 0.5) * np.pi / 4
                )
                start[LOG_LENGTH] += 0.1 * (k % 3 - 1)
                place -= blob_lead(typical) * length * np.exp(1j * start[ANGLE])
            start[X], start[Y] = place.real, place.imag
    return starts, centres


@kernel
def doubled(best: np.ndarray, blobs: np.ndarray) -> np.ndarray:
    """(A,) how much each of the `best` poses (A, D) lies on another of its blob, from 0 to 1."""
    bodies, most = spines(best), np.zeros(len(best))
    for animal, blob in enumerate(blobs):
        for other in np.flatnonzero(blobs == blob):
            if blob != NO_BLOB and other != animal:
                most[animal] = max(most[animal], overlap(bodies[animal], bodies[other], 1.0))
    return most


@kernel
def unexplained(best: np.ndarray, blobs: np.ndarray, labels: np.ndarray, step: int) -> np.ndarray:
    """Places (n, 2) in blobs that several animals share, where none of their `best` poses (A, D) lies."""
    bodies, places, count = spines(best), np.empty((len(best), 2)), 0
    for animal, blob in enumerate(blobs):
        sharing = np.flatnonzero(blobs == blob)
        if blob == NO_BLOB or len(sharing) < 2:
            continue
        length = np.exp(best[animal, LOG_LENGTH])
        x, y = cells_near(labels, step, best[animal, X], best[animal, Y], 0.9 * length, 1, blob + 1)
        taken = np.zeros(len(x), np.uint8)
        for other in sharing:
            cover(bodies[other], x, y, taken)
        cells = (x + 1j * y)[taken == 0]
        if len(cells) * step**2 < UNEXPLAINED * length**2 * np.exp(best[animal, LOG_ASPECT]):
            continue
        place = cells[np.argmax(np.array([(np.abs(cells - cell) < 0.2 * length).sum() for cell in cells]))]
        place = cells[np.abs(cells - place) < 0.35 * length].mean()
        if (np.hypot(places[:count, X] - place.real, places[:count, Y] - place.imag) > 0.3 * length).all():
            places[count], count = (place.real, place.imag), count + 1
    return places[:count]
