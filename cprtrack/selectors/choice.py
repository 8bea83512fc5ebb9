"""Choose one restart per animal, all animals together, on appearance, motion and foreground."""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.imaging.grids import cells_near, label_at
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, X, Y, wrap
from cprtrack.pose.bodies import blob_centre
from cprtrack.pose.compare import SPINE, clash, cover, overlap, spines

# All costs are negative log odds.
FOREGROUND = 3.0  # gained by a pose that lies wholly on the foreground, and lost by one wholly off it
KEEP, ACQUIRE = -3.5, 2.0  # the evidence that it takes to continue a track, and to begin one
INTRUDER = 2.5  # more, to begin on a blob that reaches in from beyond the picture, as a hand does
REVERSAL = 3.0  # the most that a restart pays for facing backwards; `heading` has the last word
CLARITY = 0.2  # the share of a positive score that counts
OTHER_BLOB = 5.0  # of leaving the blob that lies under the prediction for another
LENGTH_CHANGE = 0.1  # from frame to frame, as a log ratio
EXPLAINED = 12.0  # gained by covering an animal's area of foreground that no other covers
UNSEEN = 8.0  # of leaving an animal without a pose
NEAR, TOUCH = 2.0, 1.15  # bodies this much enlarged that meet are chosen together, or are in contact
MOST_CELLS = 256
NONE = -1


@helper
def _surprise(squared_sigmas: float, dimensions: int) -> float:
    """Student's t with 4 degrees of freedom: animals dart."""
    return (4 + dimensions) / 2 * np.log1p(squared_sigmas / 4)


@helper
def _at_edge(labels: np.ndarray, blob: int) -> bool:
    across = (labels[0] == blob).any() or (labels[-1] == blob).any()
    return bool(across or (labels[:, 0] == blob).any() or (labels[:, -1] == blob).any())


@kernel
def judge(
    poses: np.ndarray,
    scores: np.ndarray,
    predicted: np.ndarray,
    variances: np.ndarray,
    heading_costs: np.ndarray,
    labels: np.ndarray,
    step: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each restart's merit (A, K), which is -inf if it is no animal, and each animal's best or NONE (A,).

    variances (A, 2) are those of a measured position and heading.
    """
    merits, chosen = np.empty(scores.shape), np.full(len(scores), NONE)
    for animal in range(len(scores)):
        expected, bodies = predicted[animal], spines(poses[animal])
        reversal = min(REVERSAL, abs(heading_costs[animal, 0] - heading_costs[animal, 1]))
        there = blob_centre(expected)
        own_blob = label_at(labels, step, there.real, there.imag)
        for k in range(scores.shape[1]):
            pose, evidence, cost = poses[animal, k], np.float64(scores[animal, k]), 0.0
            for point in range(SPINE - 2 if labels.size else 0):  # the tail is too thin to count on
                on = label_at(labels, step, bodies[k, point, X], bodies[k, point, Y]) > 0
                evidence += (1 if on else -1) * FOREGROUND / (SPINE - 2)
            place = blob_centre(pose)
            gap, blob = abs(place - there) ** 2, label_at(labels, step, place.real, place.imag)
            if not np.isnan(gap):
                turn = abs(wrap(pose[ANGLE] - expected[ANGLE]))
                ahead, behind = turn**2 / variances[animal, 1], (np.pi - turn) ** 2 / variances[animal, 1]
                cost = _surprise(gap / variances[animal, 0], 2) + min(
                    _surprise(ahead, 1), _surprise(behind, 1) + reversal
                )
                cost += _surprise(((pose[LOG_LENGTH] - expected[LOG_LENGTH]) / LENGTH_CHANGE) ** 2, 1)
                cost += OTHER_BLOB * (0 < blob != own_blob > 0)
            reach = np.exp(2 * expected[LOG_LENGTH])
            needed = KEEP if gap < reach and variances[animal, 0] < reach else ACQUIRE
            if needed == ACQUIRE and evidence > needed and blob > 0 and _at_edge(labels, blob):
                needed += INTRUDER
            # Past even odds, a plainer view is hardly more of an animal: it must not lure tracks off a heap.
            cost += (1 - CLARITY) * np.log1p(np.exp(min(scores[animal, k], 30.0)))
            merits[animal, k] = evidence - cost if evidence > needed else -np.inf
            if merits[animal, k] > (-np.inf if chosen[animal] == NONE else merits[animal, chosen[animal]]):
                chosen[animal] = k
    return merits, chosen


@kernel
def reconcile(
    poses: np.ndarray, merits: np.ndarray, chosen: np.ndarray, labels: np.ndarray, step: int
) -> np.ndarray:
    """Change `chosen` so that no two animals share a body and the foreground is explained.

    Returns the pairs (n, 2) that then touch.
    """
    bodies = spines(poses.reshape(-1, poses.shape[2])).reshape(*merits.shape, SPINE, 3)
    pairs = [(0, 0) for _ in range(0)]
    for a in range(len(chosen)):
        for b in range(a if chosen[a] != NONE else 0):
            first, second = poses[a, chosen[a]], poses[b, chosen[b]]
            if (
                chosen[b] != NONE
                and abs(first[X] - second[X]) + abs(first[Y] - second[Y]) < 2 * np.exp(first[LOG_LENGTH])
                and overlap(bodies[a, chosen[a]], bodies[b, chosen[b]], NEAR) > 0
            ):
                pairs.append((b, a))
    for _ in range(2):
        before = chosen.copy()
        for a, b in pairs:
            others = [p + q - own for p, q in pairs for own in (a, b) if own in (p, q) and (p, q) != (a, b)]
            fixed = [bodies[other, chosen[other]] for other in others if chosen[other] != NONE]
            area = 0.6 * np.exp(
                2 * poses[a, merits[a].argmax(), LOG_LENGTH] + poses[a, merits[a].argmax(), LOG_ASPECT]
            )
            chosen[a], chosen[b] = _best_pair(
                bodies[a], bodies[b], merits[a], merits[b], fixed, area, labels, step
            )
        if (chosen == before).all():
            break
    touching, count = np.empty((len(pairs), 2), np.intp), 0
    for a, b in pairs:
        if (
            min(chosen[a], chosen[b]) != NONE
            and overlap(bodies[a, chosen[a]], bodies[b, chosen[b]], TOUCH) > 0
        ):
            touching[count], count = (a, b), count + 1
    return touching[:count]


@helper
def _clash(a: np.ndarray, b: np.ndarray) -> float:
    return clash(overlap(a, b, 1.0))


@kernel
def _best_pair(
    first: np.ndarray,
    second: np.ndarray,
    first_merits: np.ndarray,
    second_merits: np.ndarray,
    fixed: list[np.ndarray],
    area: float,
    labels: np.ndarray,
    step: int,
) -> tuple[int, int]:
    """Two animals' best restarts together, beside the `fixed` bodies. Either may go without."""
    restarts, stride = len(first), max(1, int(np.sqrt(3 * area / MOST_CELLS) / step + 0.99))
    centre = (first[first_merits.argmax(), SPINE // 2] + second[second_merits.argmax(), SPINE // 2]) / 2
    reach = 1.8 * np.hypot(first[0, 1:, X] - first[0, :-1, X], first[0, 1:, Y] - first[0, :-1, Y]).sum()
    x, y = cells_near(labels, step, centre[X], centre[Y], reach, stride, 0)
    taken = np.zeros(len(x), np.uint8)
    for body in fixed:
        cover(body, x, y, taken)
    x, y = x[taken == 0][:MOST_CELLS], y[taken == 0][:MOST_CELLS]
    values, covered, cells = (
        np.empty((2, restarts + 1)),
        np.zeros((2, restarts + 1, len(x)), np.uint8),
        len(x),
    )
    for side, (bodies, merits) in enumerate(((first, first_merits), (second, second_merits))):
        values[side, restarts] = min(merits.max(), 0.0) - UNSEEN
        for k in range(restarts):
            values[side, k] = merits[k]
            cover(bodies[k], x, y, covered[side, k])
            for body in fixed:
                values[side, k] -= _clash(bodies[k], body)
    best, pair = -np.inf, (NONE, NONE)
    for i in range(restarts + 1):
        for j in range(restarts + 1):
            union = 0
            for cell in range(cells):
                union += covered[0, i, cell] | covered[1, j, cell]
            total = values[0, i] + values[1, j] + EXPLAINED * union * (stride * step) ** 2 / area
            if total > best and i < restarts and j < restarts:
                total -= _clash(first[i], second[j])
            if total > best:
                best, pair = total, (i if i < restarts else NONE, j if j < restarts else NONE)
    return pair
