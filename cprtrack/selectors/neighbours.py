"""Choose the candidates of tracks that are close together, a pair at a time.

Chosen one by one, two tracks would often take the same clear body and leave the other animal without a pose.
So a pair pays for overlapping, and gains by covering the foreground. All weights are empirical.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.imaging.grids import ANY_BLOB, cells_near
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, X, Y, has_bends
from cprtrack.pose.compare import (
    DISC_COLUMNS,
    SPINE_DISCS,
    clash,
    cover,
    lay_spine,
    left_uncovered,
    overlap,
    spines,
)
from cprtrack.records import NO_CANDIDATE

MAX_NEIGHBOUR_GAP_LENGTHS = 2  # between centres, as the sum of the gaps in x and y; a quick first test
NEIGHBOUR_ENLARGEMENT = 2.0  # bodies that meet when this much wider are chosen together
CONTACT_ENLARGEMENT = 1.15  # bodies that meet when this much wider are in contact
MAX_ROUNDS = 2  # over all pairs; one pair's choice may change what is best for the next

COVERAGE_GAIN = 20.0  # log odds, for covering one body's area of foreground that no other track covers
SWIMMER_COVERAGE_GAIN = 12.0  # less, since the foreground of a slender body is much wider than it
NO_POSE_COST = 8.0  # log odds, for leaving a track without a pose
BODY_AREA_SHARE = 0.6  # of length times width

MIN_DOUBLE_OVERLAP = 0.9  # of two poses that face the same way, and so may be of one animal
MAX_DOUBLE_SCORE = -1.0

WINDOW_SPINE_LENGTHS = 1.8  # the foreground counts up to this far from a pair's centre
MAX_CELLS = 256  # of foreground, for each pair; this bounds the work
EXPECTED_BODIES = 3  # cells are sampled so sparsely that this many bodies fit in MAX_CELLS
ROUND_UP = 0.99  # adding this and cutting off the fraction rounds up, but for the first hundredth
MIDDLE_DISC = SPINE_DISCS // 2


@kernel
def reconcile_neighbours(
    poses: np.ndarray, merits: np.ndarray, chosen: np.ndarray, labels: np.ndarray, step: int
) -> np.ndarray:
    """Change `chosen` (A,) so that no two tracks share a body and the foreground is explained.

    poses (A, K, D) and merits (A, K) are the candidates', and labels and step are the `Foreground`'s.
    Returns the pairs of tracks (n, 2) that then touch, each with the lower index first.
    """
    tracks, candidates, _ = poses.shape
    all_spines = np.full((tracks, candidates, SPINE_DISCS, DISC_COLUMNS), np.nan)
    for track in range(tracks):
        for candidate in range(candidates):
            if merits[track, candidate] > -np.inf or candidate == 0:
                lay_spine(poses[track, candidate], all_spines[track, candidate])
    pairs = _close_pairs(poses, all_spines, chosen)
    for _ in range(MAX_ROUNDS):
        changed = False
        for a, b in pairs:
            bystanders = _bystanders(a, b, pairs, all_spines, chosen)
            best_pose = poses[a, merits[a].argmax()]
            body_area = BODY_AREA_SHARE * np.exp(2 * best_pose[LOG_LENGTH] + best_pose[LOG_ASPECT])
            choice_a, choice_b = _best_pair(
                spines_a=all_spines[a],
                spines_b=all_spines[b],
                merits_a=merits[a],
                merits_b=merits[b],
                bystanders=bystanders,
                body_area=body_area,
                gain_per_body=SWIMMER_COVERAGE_GAIN if has_bends(best_pose) else COVERAGE_GAIN,
                labels=labels,
                step=step,
            )
            if choice_a != chosen[a] or choice_b != chosen[b]:
                changed = True
            chosen[a] = choice_a
            chosen[b] = choice_b
        if not changed:
            break
    return _touching(pairs, all_spines, chosen)


@kernel
def doubt_doubles(
    touching: np.ndarray, poses: np.ndarray, chosen: np.ndarray, scores: np.ndarray, support: np.ndarray
) -> None:
    """Lower the scores (A, 2) and support (A,) of the pairs (n, 2) whose chosen poses (A, K, D) coincide.

    One animal may lie under the other, so both keep their pose. But one body is evidence for only one.
    """
    for a, b in touching:
        spine_a = spines(poses[a, chosen[a] : chosen[a] + 1])[0]
        spine_b = spines(poses[b, chosen[b] : chosen[b] + 1])[0]
        face_one_way = np.cos(poses[a, chosen[a], ANGLE] - poses[b, chosen[b], ANGLE]) > 0
        if face_one_way and overlap(spine_a, spine_b, 1.0) > MIN_DOUBLE_OVERLAP:
            for track in (a, b):
                support[track] = 0.0
                for hypothesis in range(scores.shape[1]):
                    scores[track, hypothesis] = min(scores[track, hypothesis], MAX_DOUBLE_SCORE)


@helper
def _close_pairs(poses: np.ndarray, all_spines: np.ndarray, chosen: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of tracks whose chosen candidates are close, each with the lower index first."""
    pairs = []
    for b in range(len(chosen)):
        if chosen[b] == NO_CANDIDATE:
            continue
        max_gap = MAX_NEIGHBOUR_GAP_LENGTHS * np.exp(poses[b, chosen[b], LOG_LENGTH])
        for a in range(b):
            if chosen[a] == NO_CANDIDATE:
                continue
            gap_x = abs(poses[b, chosen[b], X] - poses[a, chosen[a], X])
            gap_y = abs(poses[b, chosen[b], Y] - poses[a, chosen[a], Y])
            if not gap_x + gap_y < max_gap:
                continue
            if overlap(all_spines[b, chosen[b]], all_spines[a, chosen[a]], NEIGHBOUR_ENLARGEMENT) > 0:
                pairs.append((a, b))
    return pairs


@helper
def _bystanders(
    a: int, b: int, pairs: list[tuple[int, int]], all_spines: np.ndarray, chosen: np.ndarray
) -> list[np.ndarray]:
    """The chosen spines of the other tracks close to a or b. One that is close to both is listed twice."""
    bystanders = []
    for first, second in pairs:
        first_is_ours = first in (a, b)
        second_is_ours = second in (a, b)
        if first_is_ours != second_is_ours:
            other = second if first_is_ours else first
            if chosen[other] != NO_CANDIDATE:
                bystanders.append(all_spines[other, chosen[other]])
    return bystanders


@helper
def _touching(pairs: list[tuple[int, int]], all_spines: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Those of the pairs (n, 2) whose chosen candidates are in contact."""
    touching = np.empty((len(pairs), 2), np.intp)
    count = 0
    for a, b in pairs:
        if chosen[a] == NO_CANDIDATE or chosen[b] == NO_CANDIDATE:
            continue
        if overlap(all_spines[a, chosen[a]], all_spines[b, chosen[b]], CONTACT_ENLARGEMENT) > 0:
            touching[count, 0] = a
            touching[count, 1] = b
            count += 1
    return touching[:count]


@kernel
def _best_pair(
    spines_a: np.ndarray,
    spines_b: np.ndarray,
    merits_a: np.ndarray,
    merits_b: np.ndarray,
    bystanders: list[np.ndarray],
    body_area: float,
    gain_per_body: float,
    labels: np.ndarray,
    step: int,
) -> tuple[int, int]:
    """Try every candidate of one track with every candidate of the other. Either may go without."""
    stride = max(1, int(np.sqrt(EXPECTED_BODIES * body_area / MAX_CELLS) / step + ROUND_UP))
    cell_area = (stride * step) ** 2
    middle_a = spines_a[merits_a.argmax(), MIDDLE_DISC]
    middle_b = spines_b[merits_b.argmax(), MIDDLE_DISC]
    x, y = cells_near(
        labels=labels,
        step=step,
        x=(middle_a[X] + middle_b[X]) / 2,
        y=(middle_a[Y] + middle_b[Y]) / 2,
        reach_px=WINDOW_SPINE_LENGTHS * _length_of(spines_a[0]),
        stride=stride,
        label=ANY_BLOB,
    )
    x, y = _unclaimed_cells(x, y, bystanders)
    values_a, covered_a = _options(spines_a, merits_a, bystanders, x, y)
    values_b, covered_b = _options(spines_b, merits_b, bystanders, x, y)

    no_pose = len(spines_a)  # the last option
    best_total = -np.inf
    best_a = best_b = no_pose
    for i in range(no_pose + 1):
        for j in range(no_pose + 1):
            if values_a[i] + values_b[j] == -np.inf:
                continue
            covered_cells = np.int16(0)  # in so small a type, many cells are counted at once
            for cell in range(len(x)):
                covered_cells = np.int16(covered_cells + (covered_a[i, cell] | covered_b[j, cell]))
            coverage_gain = gain_per_body * covered_cells * cell_area / body_area
            total = values_a[i] + values_b[j] + coverage_gain
            # The overlap is slow to measure and can only lower the total, so it is left until it matters.
            if total > best_total and i != no_pose and j != no_pose:
                total -= clash(overlap(spines_a[i], spines_b[j], 1.0))
            if total > best_total:
                best_total = total
                best_a = i
                best_b = j
    choice_a = NO_CANDIDATE if best_a == no_pose else best_a
    choice_b = NO_CANDIDATE if best_b == no_pose else best_b
    return choice_a, choice_b


@helper
def _length_of(spine: np.ndarray) -> float:
    """From the centre of the first disc to that of the last, along the midline."""
    length = 0.0
    for disc in range(1, SPINE_DISCS):
        length += np.hypot(spine[disc, X] - spine[disc - 1, X], spine[disc, Y] - spine[disc - 1, Y])
    return length


@helper
def _unclaimed_cells(
    x: np.ndarray, y: np.ndarray, bystanders: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Up to MAX_CELLS of the cells at x (n,), y (n,), leaving out those that a bystander covers."""
    claimed = np.zeros(len(x), np.uint8)
    for bystander in bystanders:
        cover(bystander, x, y, claimed)
    x, y = left_uncovered(x, y, claimed)
    return x[:MAX_CELLS], y[:MAX_CELLS]


@helper
def _options(
    own_spines: np.ndarray, merits: np.ndarray, bystanders: list[np.ndarray], x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One track's options, which are its K candidates and then going without a pose.

    Returns each one's value (K + 1,), and which of the cells at x (n,), y (n,) it covers (K + 1, n).
    """
    candidates = len(own_spines)
    values = np.empty(candidates + 1)
    covered = np.zeros((candidates + 1, len(x)), np.uint8)
    for candidate in range(candidates):
        values[candidate] = merits[candidate]
        if merits[candidate] == -np.inf:
            continue
        cover(own_spines[candidate], x, y, covered[candidate])
        for bystander in bystanders:
            values[candidate] -= clash(overlap(own_spines[candidate], bystander, 1.0))
    values[candidates] = min(merits.max(), 0.0) - NO_POSE_COST
    return values, covered
