"""How far and how fast each animal goes."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from cprtrack._util.compiling import kernel
from cprtrack.analysis.measures.track import Track

MIN_STEP_LENGTHS = 0.05  # in body lengths: a smaller move is taken for jitter
MIN_POSITION_STEP_PX = 1.0  # the same, at least, for an animal with only a position, which jitters more
SMOOTHING_S = 0.2
NO_CORNER = -1


def distances_px(track: Track) -> np.ndarray:
    """How far the animal goes from each frame to the next."""
    places = track.squared(track.path)
    is_present = np.isfinite(track.centres)
    path_goes_on = is_present & ~track.clock.gap_follows[:, None]
    lacks_pose = (is_present & np.isnan(track.noses)).any(axis=0)
    min_steps_px = np.fmax(MIN_STEP_LENGTHS * track.usual_lengths_px, MIN_POSITION_STEP_PX * lacks_pose)
    # Copies are contiguous and writable, so that one compiled kernel serves every result.
    times_s = track.clock.times_s.copy()
    columns = [
        _distances_along_path(places[:, animal].copy(), path_goes_on[:, animal].copy(), times_s, min_step_px)
        for animal, min_step_px in enumerate(min_steps_px)
    ]
    return np.array(columns).T


def speeds_in_lengths(track: Track, distances_px: np.ndarray) -> np.ndarray:
    """Per second, to the next frame. NaN where the animal is absent, or if its length is not known."""
    seconds = np.where(np.isfinite(track.centres), track.clock.durations_s[:, None], 0)
    return ratio(distances_px / track.usual_lengths_px, seconds)


def smoothed(values: np.ndarray, track: Track) -> np.ndarray:
    """The mean over `SMOOTHING_S` around each frame, real or complex. What was unknown stays so."""
    is_known = np.isfinite(values)
    size = track.clock.frames_in(SMOOTHING_S) | 1  # odd, so that nothing is shifted
    sums = uniform_filter1d(np.where(is_known, values, 0), size, axis=0, mode="constant")
    shares = uniform_filter1d(is_known.astype(float), size, axis=0, mode="constant")
    return ratio(sums, is_known * shares)


def ratio(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """NaN where the denominator is 0."""
    with np.errstate(invalid="ignore"):
        return numerators / np.where(denominators > 0, denominators, np.nan)


@kernel
def _distances_along_path(
    places: np.ndarray, path_goes_on: np.ndarray, times_s: np.ndarray, min_step: float
) -> np.ndarray:
    """One animal's distance from each frame to the next. All arrays are (frames,).

    The path has a corner at each place that is `min_step` or more from the last corner, and is straight
    between corners. It skips places that are NaN, and ends at a frame where `path_goes_on` is false.
    """
    distances = np.zeros(len(places))
    corner = NO_CORNER
    for frame in range(len(places)):
        is_measured = not np.isnan(places[frame].real)
        if is_measured and corner == NO_CORNER:
            corner = frame
        elif is_measured:
            step = abs(places[frame] - places[corner])
            if step >= min_step and times_s[frame] > times_s[corner]:
                speed = step / (times_s[frame] - times_s[corner])
                for between in range(corner, frame):
                    distances[between] = speed * (times_s[between + 1] - times_s[between])
                corner = frame
        if not path_goes_on[frame]:
            corner = NO_CORNER
    return distances
