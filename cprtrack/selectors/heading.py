"""Tell head from tail over time: a Viterbi search over the two ways round of each chosen pose."""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, X, wrap
from cprtrack.pose.bodies import blob_centre, turned_round
from cprtrack.pose.compare import blend
from cprtrack.selectors.choice import NONE

# All costs are negative log odds.
FLIP_COST, FLIP_S = 24.0, 0.5  # of half a turn in no time; it halves when the animal has FLIP_S to turn in
LOOK_S, LOOK_LENGTHS = 0.35, 0.15  # views this far apart in time, or in place, count as independent
MISLED = 0.01  # the chance that the verifier rejects a right pose outright
TRAVEL = 6.0  # for each body length moved head first
FASTEST = 4.0  # body lengths per second; more is a jump, and says no more
UNSEEN_SCORE = -6.0  # of a way round that no restart found


@helper
def _belief(score: float) -> float:
    return np.log(MISLED + 1 / (1 + np.exp(-score)))


@kernel
def weigh_headings(
    poses: np.ndarray,
    scores: np.ndarray,
    merits: np.ndarray,
    chosen: np.ndarray,
    sigmas: np.ndarray,
    last: np.ndarray,
    costs: np.ndarray,
    unseen_s: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Extend both paths by a frame. Returns their poses (A, 2, D), scores (A, 2) and origins (A, 2).

    `last` (A, 2, D) and `costs` (A, 2) are each path's latest pose and total, and are updated.
    `unseen_s` (A,) is the time since then. An animal with no choice gets NaN poses.
    """
    animals = len(chosen)
    ways, looks = np.full((animals, 2, poses.shape[2]), np.nan), np.full((animals, 2), -np.inf)
    origins, totals = np.empty((animals, 2), np.int8), np.empty(2)
    for animal in range(animals):
        origins[animal, 0], origins[animal, 1], first = 0, 1, chosen[animal]
        if first == NONE:
            continue
        own, way, second = poses[animal], ways[animal], NONE
        length = np.exp(own[first, LOG_LENGTH])
        for k in range(len(own)):
            same_place = abs(blob_centre(own[k]) - blob_centre(own[first])) < 0.3 * length
            opposite = same_place and abs(wrap(own[k, ANGLE] - own[first, ANGLE])) > 0.75 * np.pi
            if opposite and merits[animal, k] > (-np.inf if second == NONE else merits[animal, second]):
                second = k
        way[0], looks[animal, 0] = blend(own, scores[animal], first, sigmas), scores[animal, first]
        if second == NONE:
            way[1], looks[animal, 1] = turned_round(way[0]), min(UNSEEN_SCORE, looks[animal, 0])
        else:
            way[1], looks[animal, 1] = blend(own, scores[animal], second, sigmas), scores[animal, second]
        elapsed_s, fresh = unseen_s[animal], np.isnan(last[animal, 0, X])
        # A frozen animal shows the same view again, and a misleading one must not add up.
        shift = abs(blob_centre(way[0]) - blob_centre(last[animal, 0])) / length
        novelty = 1.0 if fresh else min(1.0, elapsed_s / LOOK_S + shift / LOOK_LENGTHS)
        lead = novelty * (_belief(looks[animal, 0]) - _belief(looks[animal, 1]))
        for now in range(2):
            totals[now] = 0.0 if fresh else np.inf
            for before in range(0 if fresh else 2):
                old = last[animal, before]
                turn = wrap(way[now, ANGLE] - old[ANGLE]) / np.pi
                moved = (blob_centre(way[now]) - blob_centre(old)) / length
                near = abs(moved) < 1 and elapsed_s < FLIP_S
                forward = (moved * np.exp(-1j * way[now, ANGLE])).real if near else 0.0
                total = costs[animal, before] - TRAVEL / 2 * min(
                    max(forward, -FASTEST * elapsed_s), FASTEST * elapsed_s
                )
                total += FLIP_COST * turn**2 / (1 + elapsed_s / FLIP_S + (2 * abs(moved)) ** 4)
                if total < totals[now]:
                    totals[now], origins[animal, now] = total, before
        totals[0] -= lead
        costs[animal], last[animal] = totals - totals.min(), way
    return ways, looks, origins


@kernel
def trace_back(origins: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The way round (frames, A) on the best path, from origins (frames, A, 2)."""
    path = np.empty(origins.shape[:2], np.intp)
    for animal in range(len(costs)):
        way = costs[animal].argmin()
        for frame in range(len(origins) - 1, -1, -1):
            path[frame, animal], way = way, origins[frame, animal, way]
    return path
