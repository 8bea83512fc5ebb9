"""The density of votes, and its modes by mean shift.

A vote is a Gaussian over each part of the body, whose standard deviation in body lengths is
sqrt(growth * distance**2 + NEAR**2) / scale, where the distance is from the patch to the part, and
`scale` is the poster's covariance scale s. A plain Implicit Shape Model has no growth.

Places are complex numbers. A mode is a row of two: the head's end of the axis, and the tail's.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.models.voting.database import Votes

NEAR = 0.12
CELL, SECTORS = 0.3, 8  # of the accumulator that finds the starts; in body lengths, and round the circle
STEPS = 8
WIDE = 1.5  # while the whole body is sought, over the spread for a single part
FAINT = 12.0  # an exponent beyond which a vote counts for nothing


@helper
def _variance(offset: complex, growth: float, scale: float) -> float:
    return (growth * (offset.real**2 + offset.imag**2) + NEAR**2) / scale**2


@helper
def _squared(number: complex) -> float:
    return number.real**2 + number.imag**2


@kernel
def peaks(votes: Votes, length: float, count: int) -> np.ndarray:
    """Up to `count` starts (n, 2): the mean votes of the fullest cells of place and heading."""
    centres, cells = votes.places - votes.axes * votes.seats, np.empty(len(votes.axes), np.int64)
    for index, centre in enumerate(centres / (CELL * length)):
        sector = int(np.floor(np.angle(votes.axes[index]) / (2 * np.pi) * SECTORS + 0.5)) % SECTORS
        cells[index] = (int(np.floor(centre.real)) * 2**20 + int(np.floor(centre.imag))) * SECTORS + sector
    sums, used, last = np.zeros((len(cells), 3), np.complex128), -1, 0
    for index in np.argsort(cells, kind="mergesort"):
        used += used < 0 or cells[index] != last
        last, weight, half = cells[index], votes.weights[index] + 1e-12, votes.axes[index] / 2
        sums[used, 0] += weight * (centres[index] + half)
        sums[used, 1] += weight * (centres[index] - half)
        sums[used, 2] += weight
    fullest = sums[np.argsort(-sums[: used + 1, 2].real, kind="mergesort")[:count]]
    return fullest[:, :2] / fullest[:, 2:]


@helper
def _agreement(votes: Votes, index: int, head: complex, tail: complex, growth: float, scale: float) -> float:
    """The vote's density at a mode, less its normalising factor."""
    seat, place, axis = votes.seats[index], votes.places[index], votes.axes[index]
    ahead = _squared(place + axis * (0.5 - seat) - head) / _variance(0.5 - seat, growth, scale)
    behind = _squared(place - axis * (0.5 + seat) - tail) / _variance(0.5 + seat, growth, scale)
    exponent = (ahead + behind) / (2 * WIDE**2 * _squared(axis))
    return votes.weights[index] * np.exp(-exponent) if exponent < FAINT else 0.0


@helper
def _nearby(votes: Votes, head: complex, tail: complex) -> np.ndarray:
    return np.flatnonzero(np.abs(votes.places - (head + tail) / 2) < 1.5 * abs(head - tail))


@kernel
def climb(votes: Votes, starts: np.ndarray, growth: float, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The modes (n, 2) that mean shift reaches from `starts`, and the density (n,) at each."""
    modes, densities = starts.copy(), np.zeros(len(starts))
    for row in range(len(starts)):
        head, tail = starts[row, 0], starts[row, 1]
        nearby = _nearby(votes, head, tail)
        for _ in range(STEPS):
            heads, tails, head_mass, tail_mass, density = 0j, 0j, 0.0, 0.0, 0.0
            for index in nearby:
                weight = _agreement(votes, index, head, tail, growth, scale)
                if weight > 0:
                    seat, place, axis = votes.seats[index], votes.places[index], votes.axes[index]
                    ahead = weight / _variance(0.5 - seat, growth, scale)
                    behind = weight / _variance(0.5 + seat, growth, scale)
                    heads, head_mass = heads + ahead * (place + axis * (0.5 - seat)), head_mass + ahead
                    tails, tail_mass = tails + behind * (place - axis * (0.5 + seat)), tail_mass + behind
                    density += weight
            if density > 0:
                head, tail, densities[row] = heads / head_mass, tails / tail_mass, density
        modes[row, 0], modes[row, 1] = head, tail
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

    A part that nothing votes for is NaN.
    """
    parts = np.full((len(modes), shapes.shape[1]), np.nan + 0j)
    support, log_aspect = np.zeros(parts.shape), np.zeros(len(modes))
    for row in range(len(modes)):
        head, tail = modes[row, 0], modes[row, 1]
        nearby = _nearby(votes, head, tail)
        weights = np.array([_agreement(votes, index, head, tail, growth, scale) for index in nearby])
        nearby, weights = nearby[weights > 0], weights[weights > 0]
        if not len(nearby):
            continue
        log_aspect[row] = (weights * log_aspects[votes.owners[nearby]]).sum() / weights.sum()
        places, variances = np.empty(len(nearby), np.complex128), np.empty(len(nearby))
        for part in range(shapes.shape[1]):
            for k, index in enumerate(nearby):
                offset = shapes[votes.owners[index], part] - votes.seats[index]
                places[k] = votes.places[index] + votes.axes[index] * offset
                variances[k] = _variance(offset, growth, scale)
            for step in range(STEPS // 2):
                total, mass = 0j, 0.0
                for k in range(len(nearby)):
                    gap = _squared(places[k] - parts[row, part]) / _squared(head - tail) if step else 0.0
                    exponent = gap / (2 * variances[k])
                    if exponent < FAINT:  # false if the part is unlabelled
                        weight = weights[k] * np.exp(-exponent) / variances[k]
                        total, mass = total + weight * places[k], mass + weight
                if mass > 0:
                    parts[row, part], support[row, part] = total / mass, mass / scale**2
    return parts, support, log_aspect
