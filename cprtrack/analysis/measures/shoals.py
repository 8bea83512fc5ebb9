"""How the animals of one arena are arranged in each frame."""

from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.analysis.measures.movement import ratio
from cprtrack.analysis.measures.track import Track


class Shoal(NamedTuple):
    """Each is NaN with fewer than two animals in view. All but the first are (frames,)."""

    nearest_neighbour: np.ndarray
    mean_distance: np.ndarray  # over all pairs
    polarisation: np.ndarray
    rotation: np.ndarray


def shoal_of(track: Track, px_per_unit: float) -> Shoal:
    places = np.ascontiguousarray(track.squared(track.centres) / px_per_unit)
    nearest, mean_distance = _spacing(places)
    directions = np.exp(1j * track.headings)
    outwards = np.sign(places - mean_of_several(places)[:, None])
    around_the_middle = (directions * outwards.conj()).imag
    return Shoal(
        nearest_neighbour=np.where(np.isinf(nearest), np.nan, nearest),
        mean_distance=mean_distance,
        polarisation=np.abs(mean_of_several(directions)),
        rotation=np.abs(mean_of_several(around_the_middle)),
    )


def mean_of_several(values: np.ndarray) -> np.ndarray:
    """(frames,) the mean of each frame's known values; NaN if it has fewer than two."""
    counts = np.isfinite(values).sum(axis=1)
    return ratio(np.nansum(values, axis=1), counts * (counts > 1))


@kernel
def _spacing(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For places (frames, A): the distance to each one's nearest neighbour, and the mean over all pairs."""
    nearest = np.full(places.shape, np.inf)
    mean = np.empty(len(places))
    for frame in range(len(places)):
        total = 0.0
        pairs = 0.0  # a float, so that a frame with no pair gets NaN
        for animal in range(places.shape[1]):
            for other in range(animal):
                offset = places[frame, animal] - places[frame, other]
                distance = np.sqrt(offset.real**2 + offset.imag**2)
                if not np.isnan(distance):
                    nearest[frame, animal] = min(nearest[frame, animal], distance)
                    nearest[frame, other] = min(nearest[frame, other], distance)
                    total += distance
                    pairs += 1
        mean[frame] = total / pairs
    return nearest, mean
