"""Compiled comparisons between single poses, for choosing among restarts.

To tell how bodies lie on each other, a pose is turned into a *spine*: a row of discs along its midline.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.pose.algebra import (
    ANGLE,
    HEAD_BEND,
    LOG_ASPECT,
    LOG_LENGTH,
    TAIL_BEND,
    X,
    Y,
    has_bends,
    unit,
    wrap,
)
from cprtrack.pose.bodies import JOINT_LENGTHS, Body

# These two are normalised distances, as `Body.distance` gives them.
BLEND_DISTANCE = 1.5  # the width of the Gaussian over which agreeing restarts are averaged
MAX_SAME_POSE_DISTANCE = 2.0  # poses that are closer count as one
TINY_WEIGHT = 1e-30  # keeps a sum of weights above zero

SPINE_DISCS = 7
RADIUS = 2  # a disc's columns are X, Y and RADIUS
DISC_COLUMNS = 3
END_DISC_LENGTHS = 0.4  # from the body's centre to that of its first or last disc
TAPER = 3.5  # how fast discs shrink towards the ends; 4 would follow the ellipse exactly
COVER_AREA_FACTOR = 1.1  # a disc covers a little more than its own area

# Animals do climb on each other, so some overlap is free. Both numbers are empirical.
MAX_FREE_OVERLAP = 0.3
OVERLAP_COST = 12.0  # negative log odds for each unit of overlap beyond that


@helper
def squared_distance(poses: np.ndarray, a: int, b: int, sigmas: np.ndarray) -> float:
    """`Body.distance`, squared, between two rows of poses (K, D). It takes the sigmas of x and y as equal."""
    squared_gap = (poses[a, X] - poses[b, X]) ** 2 + (poses[a, Y] - poses[b, Y]) ** 2
    total = squared_gap * np.exp(-2 * poses[a, LOG_LENGTH]) / (sigmas[X] * sigmas[Y])
    total += (wrap(poses[a, ANGLE] - poses[b, ANGLE]) / sigmas[ANGLE]) ** 2
    for column in range(LOG_LENGTH, len(sigmas)):
        total += ((poses[a, column] - poses[b, column]) / sigmas[column]) ** 2
    return total / len(sigmas)


@kernel
def densest(poses: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """For poses (A, K, D), each animal's restart (A,) with the most others near it.

    Nearness is a Gaussian (Parzen) window with a width of 1 in normalised distance.
    """
    animals, restarts, _ = poses.shape
    density = np.zeros((animals, restarts))
    for animal in range(animals):
        for restart in range(restarts):
            for other in range(restarts):
                if other != restart:
                    squared = squared_distance(poses[animal], restart, other, sigmas)
                    density[animal, restart] += np.exp(-squared / 2)
    return np.array([row.argmax() for row in density])


@kernel
def blend(poses: np.ndarray, scores: np.ndarray, chosen: int, sigmas: np.ndarray) -> np.ndarray:
    """The mean (D,) of the poses (K, D) that agree with the chosen one.

    A pose counts for less the further it is from the chosen one, and the worse it scores.
    """
    restarts, columns = poses.shape
    blended = np.zeros(columns)  # at first, the weighted sum of the differences from the chosen pose
    total_weight = TINY_WEIGHT
    for other in range(restarts):
        if np.isnan(poses[other, X]) or scores[other] == -np.inf:  # an empty place
            continue
        log_nearness = -squared_distance(poses, chosen, other, sigmas) / (2 * BLEND_DISTANCE**2)
        log_quality = min(0.0, scores[other] - scores[chosen]) / 2
        weight = np.exp(log_nearness + log_quality)
        total_weight += weight
        for column in range(columns):
            difference = poses[other, column] - poses[chosen, column]
            blended[column] += weight * (wrap(difference) if column == ANGLE else difference)
    for column in range(columns):
        blended[column] = poses[chosen, column] + blended[column] / total_weight
    blended[ANGLE] = wrap(blended[ANGLE])
    return blended


def distinct(body: Body, poses: np.ndarray, scores: np.ndarray, count: int) -> list[int]:
    """The indices of up to `count` of the poses (K, D), best first, no two of them the same."""
    order = np.argsort(-scores, kind="stable")
    return order[_first_distinct(np.asarray(poses[order], float), body.sigma_array, count)].tolist()


@kernel
def _first_distinct(poses: np.ndarray, sigmas: np.ndarray, most: int) -> np.ndarray:
    kept = np.empty(len(poses), np.int64)
    count = 0
    for index in range(len(poses)):
        is_new = count < most
        for earlier in kept[:count]:
            is_new = is_new and squared_distance(poses, earlier, index, sigmas) > MAX_SAME_POSE_DISTANCE**2
        if is_new:
            kept[count] = index
            count += 1
    return kept[:count]


@kernel
def spines(poses: np.ndarray) -> np.ndarray:
    """For poses (n, D), discs along each body from head to tail: (n, SPINE_DISCS, 3) x, y and radius."""
    discs = np.empty((len(poses), SPINE_DISCS, DISC_COLUMNS))
    for index in range(len(poses)):
        lay_spine(poses[index], discs[index])
    return discs


@helper
def lay_spine(pose: np.ndarray, discs: np.ndarray) -> None:
    """Fill `discs` (SPINE_DISCS, 3) for one pose (D,)."""
    # Each part's direction is a complex number, one body length long.
    trunk = head = tail = np.exp(pose[LOG_LENGTH]) * unit(pose[ANGLE])
    if has_bends(pose):
        head = trunk * unit(pose[HEAD_BEND])
        tail = trunk * unit(pose[TAIL_BEND])
    half_width = np.exp(pose[LOG_LENGTH] + pose[LOG_ASPECT]) / 2
    for disc in range(SPINE_DISCS):
        forward = END_DISC_LENGTHS - 2 * END_DISC_LENGTHS * disc / (SPINE_DISCS - 1)
        along_trunk = min(max(forward, -JOINT_LENGTHS), JOINT_LENGTHS)
        end = head if forward > 0 else tail
        offset = along_trunk * trunk + (forward - along_trunk) * end
        discs[disc, X] = pose[X] + offset.real
        discs[disc, Y] = pose[Y] + offset.imag
        discs[disc, RADIUS] = half_width * np.sqrt(1 - TAPER * forward**2)


@kernel
def overlap(a: np.ndarray, b: np.ndarray, reach: float = 1.0) -> float:
    """How much two spines (SPINE_DISCS, 3) lie on each other, from 0 (not touching) to 1 (one body).

    It is the mean depth of one's discs in the other, whichever way round is more.
    `reach` is a factor that enlarges the discs.
    """
    half_spacing = np.sqrt((a[0, X] - a[1, X]) ** 2 + (a[0, Y] - a[1, Y]) ** 2) / 2
    coinciding_gap = 0.5 * half_spacing
    most = 0.0
    for own, other in ((a, b), (b, a)):
        total_depth = 0.0
        for i in range(SPINE_DISCS):
            depth = 0.0
            for j in range(SPINE_DISCS):
                squared_gap = (own[i, X] - other[j, X]) ** 2 + (own[i, Y] - other[j, Y]) ** 2
                # A thin body's discs are enlarged until they meet, so that nothing can pass between them.
                touching_gap = reach * max(own[i, RADIUS] + other[j, RADIUS], 2 * half_spacing)
                if squared_gap < touching_gap**2:
                    depth = max(
                        depth, (touching_gap - np.sqrt(squared_gap)) / (touching_gap - coinciding_gap)
                    )
            total_depth += min(depth, 1.0)
        if total_depth == 0:
            break
        most = max(most, total_depth / SPINE_DISCS)
    return most


@helper
def clash(shared: float) -> float:
    """The negative log odds that two animals `overlap` this much."""
    return OVERLAP_COST * max(0.0, shared - MAX_FREE_OVERLAP)


@helper
def cover(spine: np.ndarray, x: np.ndarray, y: np.ndarray, covered: np.ndarray) -> None:
    """Set `covered` (n,) to 1 for the places x (n,), y (n,) that lie on a spine's discs."""
    spacing = complex(spine[0, X] - spine[1, X], spine[0, Y] - spine[1, Y])
    squared_half_spacing = (spacing.real / 2) ** 2 + (spacing.imag / 2) ** 2
    for disc in range(SPINE_DISCS):
        centre_x = spine[disc, X]
        centre_y = spine[disc, Y]
        # The second term fills the notches between neighbouring discs.
        squared_reach = COVER_AREA_FACTOR * spine[disc, RADIUS] ** 2 + squared_half_spacing
        for place in range(len(x)):
            covered[place] |= (x[place] - centre_x) ** 2 + (y[place] - centre_y) ** 2 < squared_reach


@helper
def left_uncovered(x: np.ndarray, y: np.ndarray, covered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places that `cover` has not marked. They are moved to the front of x (n,) and y (n,)."""
    count = 0
    for place in range(len(x)):
        if not covered[place]:
            x[count] = x[place]
            y[count] = y[place]
            count += 1
    return x[:count], y[:count]
