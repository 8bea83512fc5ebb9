"""Compiled comparisons between single poses, for choosing among restarts."""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.pose.algebra import ANGLE, HEAD_BEND, LOG_ASPECT, LOG_LENGTH, TAIL_BEND, X, Y, wrap
from cprtrack.pose.bodies import Body

BLEND_DISTANCE = 1.5  # the width of the kernel over which agreeing restarts are averaged
SAME_POSE = 2.0  # normalised distance
OVERLAP_COST, FREE_OVERLAP = 12.0, 0.3
SPINE = 7  # points along the midline


@helper
def squared_distance(poses: np.ndarray, a: int, b: int, sigmas: np.ndarray) -> float:
    """`Body.distance`, squared, between two rows. It takes the two position sigmas as equal."""
    gap = (poses[a, X] - poses[b, X]) ** 2 + (poses[a, Y] - poses[b, Y]) ** 2
    total = gap * np.exp(-2 * poses[a, LOG_LENGTH]) / (sigmas[X] * sigmas[Y])
    total += (wrap(poses[a, ANGLE] - poses[b, ANGLE]) / sigmas[ANGLE]) ** 2
    for column in range(LOG_LENGTH, len(sigmas)):
        total += ((poses[a, column] - poses[b, column]) / sigmas[column]) ** 2
    return total / len(sigmas)


@kernel
def densest(poses: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """For poses (A, K, D), the restart where a Parzen window of width 1 finds most of the others."""
    density = np.zeros(poses.shape[:2])
    for animal in range(len(poses)):
        for a in range(poses.shape[1]):
            for b in range(poses.shape[1]):
                if a != b:
                    density[animal, a] += np.exp(-squared_distance(poses[animal], a, b, sigmas) / 2)
    return np.array([row.argmax() for row in density])


@kernel
def blend(poses: np.ndarray, scores: np.ndarray, chosen: int, sigmas: np.ndarray) -> np.ndarray:
    """The mean of the poses (K, D) that agree with the chosen one, weighted by their scores."""
    offset, total = np.zeros(poses.shape[1]), 1e-30
    for other in range(len(poses)):
        nearness = -squared_distance(poses, chosen, other, sigmas) / (2 * BLEND_DISTANCE**2)
        weight = np.exp(nearness + min(0.0, scores[other] - scores[chosen]) / 2)
        total += weight
        for column in range(poses.shape[1]):
            difference = poses[other, column] - poses[chosen, column]
            offset[column] += weight * (wrap(difference) if column == ANGLE else difference)
    for column in range(poses.shape[1]):
        offset[column] = poses[chosen, column] + offset[column] / total
    offset[ANGLE] = wrap(offset[ANGLE])
    return offset


@kernel
def spines(poses: np.ndarray) -> np.ndarray:
    """For poses (n, D), discs along each body from head to tail: (n, SPINE, 3) x, y and radius."""
    discs = np.empty((len(poses), SPINE, 3))
    for index in range(len(poses)):
        pose, bent = poses[index], poses.shape[1] > TAIL_BEND
        along = np.exp(pose[LOG_LENGTH] + 1j * pose[ANGLE])
        head = along * np.exp(1j * pose[HEAD_BEND]) if bent else along
        tail = along * np.exp(1j * pose[TAIL_BEND]) if bent else along
        half_width = np.exp(pose[LOG_LENGTH] + pose[LOG_ASPECT]) / 2
        for point in range(SPINE):
            forward = 0.4 - 0.8 * point / (SPINE - 1)
            middle = min(max(forward, -1 / 6), 1 / 6)
            place = middle * along + (forward - middle) * (head if forward > 0 else tail)
            discs[index, point, 0], discs[index, point, 1] = pose[X] + place.real, pose[Y] + place.imag
            discs[index, point, 2] = half_width * np.sqrt(1 - 3.5 * forward**2)
    return discs


@kernel
def overlap(a: np.ndarray, b: np.ndarray, reach: float = 1.0) -> float:
    """How much two spines (SPINE, 3) lie on each other, from 0 (not touching) to 1 (one body).

    `reach` enlarges the discs.
    """
    spacing = np.hypot(a[0, 0] - a[1, 0], a[0, 1] - a[1, 1]) / 2
    best = 0.0
    for first, second in ((a, b), (b, a)):
        total = 0.0
        for i in range(SPINE):
            deepest = 0.0
            for j in range(SPINE):
                gap = np.sqrt((first[i, 0] - second[j, 0]) ** 2 + (first[i, 1] - second[j, 1]) ** 2)
                touch = reach * max(first[i, 2] + second[j, 2], 2 * spacing)
                deepest = max(deepest, (touch - gap) / (touch - 0.5 * spacing))
            total += min(deepest, 1.0)
        best = max(best, total / SPINE)
    return best


@helper
def clash(shared: float) -> float:
    """The negative log odds that two animals `overlap` this much."""
    return OVERLAP_COST * max(0.0, shared - FREE_OVERLAP)


def distinct(body: Body, poses: np.ndarray, scores: np.ndarray, count: int) -> list[int]:
    """The indices of up to `count` poses, best first, no two of them the same."""
    kept, left = list[int](), np.argsort(-scores, kind="stable")
    while len(left) and len(kept) < count:
        kept.append(left[0])
        left = left[body.distance(poses[left[0]], poses[left]) > SAME_POSE]
    return kept


@helper
def cover(body: np.ndarray, x: np.ndarray, y: np.ndarray, covered: np.ndarray) -> None:
    """Set `covered` (n,) to 1 for the places that lie on a spine's discs."""
    spacing = ((body[0, X] - body[1, X]) ** 2 + (body[0, Y] - body[1, Y]) ** 2) / 4
    for point in range(SPINE):
        middle_x, middle_y, reach = body[point, X], body[point, Y], 1.1 * body[point, 2] ** 2 + spacing
        for place in range(len(x)):
            covered[place] |= (x[place] - middle_x) ** 2 + (y[place] - middle_y) ** 2 < reach
