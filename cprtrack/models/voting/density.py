"""The density of votes, and its modes by mean shift.

A vote is a Gaussian over each part of the body. Its standard deviation, in body lengths, is

    sqrt(growth * distance**2 + MIN_SPREAD**2) / scale

where the distance is from the patch to the part, and `scale` is the poster's covariance scale s. So a
patch is surest of the parts near it. A plain Implicit Shape Model has no growth.

Places are complex numbers. A mode is a row of two places: the head's end of the axis, and the tail's.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.models.voting.database import Votes

HEAD = 0  # the columns of a mode
TAIL = 1

MIN_SPREAD = 0.12  # in body lengths, before scaling: that of a vote for a part right under its patch
WHOLE_BODY_WIDENING = 1.5  # of the spread while the whole body is sought, rather than a single part
MAX_EXPONENT = 12.0  # a vote whose Gaussian has fallen by more e-folds counts for nothing
MAX_VOTE_DISTANCE = 1.5  # in body lengths from a mode's centre: features further away are not asked
BODY_STEPS = 8  # of mean shift
PART_STEPS = 4

# Mean shift starts from the fullest bins of a histogram over place and heading.
BIN_SIDE = 0.3  # body lengths
HEADING_BINS = 8
BINS_PER_COLUMN = 2**20  # more than any image needs, so that each bin has a number of its own
TINY_WEIGHT = 1e-12  # keeps a bin of weightless votes from dividing by zero


@kernel
def peaks(votes: Votes, length_px: float, count: int) -> np.ndarray:
    """Up to `count` starts (n, 2) for `climb`: the mean votes of the fullest bins of place and heading."""
    centres = votes.places - votes.axes * votes.body_places
    bins = np.empty(len(centres), np.int64)
    for index, centre_in_bins in enumerate(centres / (BIN_SIDE * length_px)):
        bins[index] = _bin_number(centre_in_bins, votes.axes[index])

    # Sorting brings each bin's votes together, so only the bins that have any need a row.
    end_sums = np.zeros((len(bins), 2), np.complex128)
    weight_sums = np.zeros((len(bins), 1), np.complex128)  # complex, to divide the ends by
    row = -1
    previous_bin = 0
    for vote in np.argsort(bins, kind="mergesort"):
        if row < 0 or bins[vote] != previous_bin:
            row += 1
            previous_bin = bins[vote]
        weight = votes.weights[vote] + TINY_WEIGHT
        half_axis = votes.axes[vote] / 2
        end_sums[row, HEAD] += weight * (centres[vote] + half_axis)
        end_sums[row, TAIL] += weight * (centres[vote] - half_axis)
        weight_sums[row, 0] += weight

    fullest = np.argsort(-weight_sums[: row + 1, 0].real, kind="mergesort")[:count]
    return end_sums[fullest] / weight_sums[fullest]


@helper
def _bin_number(centre_in_bins: complex, axis: complex) -> int:
    column = int(np.floor(centre_in_bins.real))
    row = int(np.floor(centre_in_bins.imag))
    heading = int(np.floor(np.angle(axis) / (2 * np.pi) * HEADING_BINS + 0.5)) % HEADING_BINS
    return (column * BINS_PER_COLUMN + row) * HEADING_BINS + heading


@kernel
def climb(votes: Votes, starts: np.ndarray, growth: float, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The modes (n, 2) that mean shift reaches from `starts` (n, 2), and the density (n,) at each."""
    modes = starts.copy()
    densities = np.zeros(len(starts))
    for mode in range(len(starts)):
        head = starts[mode, HEAD]
        tail = starts[mode, TAIL]
        nearby = _nearby_votes(votes, head, tail)
        for _ in range(BODY_STEPS):
            # Each end moves to the mean of its votes, weighted by their agreement and their precision.
            head_sum = tail_sum = 0j
            head_weight_sum = tail_weight_sum = density = 0.0
            for vote in nearby:
                agreement = _agreement(votes, vote, head, tail, growth, scale)
                if agreement > 0:
                    body_place = votes.body_places[vote]
                    place = votes.places[vote]
                    axis = votes.axes[vote]
                    ahead = 0.5 - body_place
                    behind = 0.5 + body_place
                    head_weight = agreement / _variance(ahead, growth, scale)
                    tail_weight = agreement / _variance(behind, growth, scale)
                    head_sum += head_weight * (place + axis * ahead)
                    tail_sum += tail_weight * (place - axis * behind)
                    head_weight_sum += head_weight
                    tail_weight_sum += tail_weight
                    density += agreement
            if density > 0:
                head = head_sum / head_weight_sum
                tail = tail_sum / tail_weight_sum
                densities[mode] = density
        modes[mode, HEAD] = head
        modes[mode, TAIL] = tail
    return modes, densities


@kernel
def place_parts(
    votes: Votes,
    modes: np.ndarray,
    shapes: np.ndarray,
    log_aspects: np.ndarray,
    growth: float,
    scale: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each mode, its parts (n, M), the votes' support for each (n, M), and its log aspect (n,).

    `shapes` and `log_aspects` are the database's. A part that nothing votes for is NaN.
    """
    parts = np.full((len(modes), shapes.shape[1]), np.nan + 0j)
    support = np.zeros(parts.shape)
    mode_log_aspects = np.zeros(len(modes))
    for mode in range(len(modes)):
        head = modes[mode, HEAD]
        tail = modes[mode, TAIL]
        nearby = _nearby_votes(votes, head, tail)
        agreements = np.array([_agreement(votes, vote, head, tail, growth, scale) for vote in nearby])
        agreeing = nearby[agreements > 0]
        weights = agreements[agreements > 0]
        if not len(agreeing):
            continue
        mode_log_aspects[mode] = (weights * log_aspects[votes.pose_indices[agreeing]]).sum() / weights.sum()

        places = np.empty(len(agreeing), np.complex128)
        variances = np.empty(len(agreeing))
        for part in range(shapes.shape[1]):
            for row, vote in enumerate(agreeing):
                patch_to_part = shapes[votes.pose_indices[vote], part] - votes.body_places[vote]
                places[row] = votes.places[vote] + votes.axes[vote] * patch_to_part
                variances[row] = _variance(patch_to_part, growth, scale)
            place, weight_sum = _climb_to_part(places, variances, weights, _squared_length(head - tail))
            parts[mode, part] = place
            support[mode, part] = weight_sum / scale**2
    return parts, support, mode_log_aspects


@helper
def _climb_to_part(
    places: np.ndarray, variances: np.ndarray, weights: np.ndarray, squared_body_length: float
) -> tuple[complex, float]:
    """Mean shift over the votes for one part: its place, and their total weight there.

    The first step has no place to measure from, and takes the mean of them all.
    """
    place = np.nan + 0j
    final_weight_sum = 0.0
    for step in range(PART_STEPS):
        place_sum = 0j
        weight_sum = 0.0
        for vote in range(len(places)):
            squared_gap = _squared_length(places[vote] - place) / squared_body_length if step else 0.0
            exponent = squared_gap / (2 * variances[vote])
            if exponent < MAX_EXPONENT:  # false for NaN, where the vote's pose has no label for this part
                weight = weights[vote] * np.exp(-exponent) / variances[vote]
                place_sum += weight * places[vote]
                weight_sum += weight
        if weight_sum > 0:
            place = place_sum / weight_sum
            final_weight_sum = weight_sum
    return place, final_weight_sum


@helper
def _nearby_votes(votes: Votes, head: complex, tail: complex) -> np.ndarray:
    """The indices of the votes whose features are close enough to a mode to matter."""
    centre = (head + tail) / 2
    return np.flatnonzero(np.abs(votes.places - centre) < MAX_VOTE_DISTANCE * abs(head - tail))


@helper
def _agreement(votes: Votes, vote: int, head: complex, tail: complex, growth: float, scale: float) -> float:
    """One vote's density at a mode, without the Gaussian's normalising factor."""
    body_place = votes.body_places[vote]
    place = votes.places[vote]
    axis = votes.axes[vote]
    # How far the head lies ahead of the patch, and the tail behind it, in the body's frame.
    ahead = 0.5 - body_place
    behind = 0.5 + body_place
    head_misfit = _squared_length(place + axis * ahead - head) / _variance(ahead, growth, scale)
    tail_misfit = _squared_length(place - axis * behind - tail) / _variance(behind, growth, scale)
    exponent = (head_misfit + tail_misfit) / (2 * WHOLE_BODY_WIDENING**2 * _squared_length(axis))
    return votes.weights[vote] * np.exp(-exponent) if exponent < MAX_EXPONENT else 0.0


@helper
def _variance(patch_to_part: complex, growth: float, scale: float) -> float:
    """The variance of a vote, in squared body lengths."""
    return (growth * _squared_length(patch_to_part) + MIN_SPREAD**2) / scale**2


@helper
def _squared_length(vector: complex) -> float:
    return vector.real**2 + vector.imag**2
