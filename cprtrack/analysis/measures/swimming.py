"""A fish's swim bouts, each with its turn and its tail beats."""

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.analysis.measures.alone import heading_changes
from cprtrack.analysis.measures.bouts import Behaviour, Bouts
from cprtrack.analysis.measures.track import Track
from cprtrack.tracking.measuring import Thresholds

MAX_STEP_FOR_TAIL_S = 0.0105  # from 100 frames a second, the tail tells a bout from the glide after it
SWING_S = 0.01  # the tail is at work if it swings by half a beat's threshold in this time
MAX_PAUSE_S = 0.06  # a shorter one does not end a bout
MIN_BOUT_LENGTHS = 0.1  # a bout takes the fish at least this far
# A tail beat is measured only where the video shows it clearly. A slow video would give a false one.
MIN_TURNING_POINTS = 4
MIN_FRAMES_PER_BEAT = 5


def swimming(track: Track, distances_px: np.ndarray, speeds: np.ndarray, thresholds: Thresholds) -> Behaviour:
    """`speeds` are in body lengths per second."""
    clock = track.clock
    tail_bends_deg = np.degrees(track.tail_bends)
    if clock.usual_step_s <= MAX_STEP_FOR_TAIL_S and np.isfinite(tail_bends_deg).any():
        is_active = _swings_deg(tail_bends_deg, clock.frames_in(SWING_S / 2)) > thresholds.tail_beat_deg / 2
    else:
        is_active = speeds > thresholds.swimming_lengths_per_s

    is_known = np.isfinite(speeds)
    pauses = Bouts.where(~is_active)
    is_between = (pauses.firsts > 0) & (pauses.stops < len(clock.frames))
    is_active |= pauses.only(is_between & (pauses.durations_s(clock) < MAX_PAUSE_S)).flags(is_active.shape)
    bouts = Bouts.where(is_active & is_known, clock)
    bouts = bouts.only(bouts.sums(distances_px) >= MIN_BOUT_LENGTHS * track.usual_lengths_px[bouts.animals])

    turns = heading_changes(track)
    turns_deg = np.degrees(bouts.sums(np.nan_to_num(turns)))
    turns_deg[bouts.sums(np.isfinite(turns)) == 0] = np.nan
    frequencies_hz, amplitudes_deg = _tail_beats(
        np.ascontiguousarray(tail_bends_deg),
        clock.times_s.copy(),
        np.stack([bouts.animals, bouts.firsts, bouts.stops], axis=-1),
        thresholds.tail_beat_deg,
    )
    bouts = bouts.with_details(
        interval_s=_intervals_s(bouts, track),
        turn_deg=turns_deg,
        tail_beat_hz=frequencies_hz,
        tail_amplitude_deg=amplitudes_deg,
    )
    return Behaviour(bouts, is_known)


def _swings_deg(bends_deg: np.ndarray, frames: int) -> np.ndarray:
    """How much the bend changes from so many frames before each to so many after."""
    padded = np.pad(bends_deg, ((frames, frames), (0, 0)), mode="edge")
    return np.abs(padded[2 * frames :] - padded[: -2 * frames])


def _intervals_s(bouts: Bouts, track: Track) -> np.ndarray:
    """From the end of the bout before. It is NaN for the first, and where a bout may have been missed."""
    clock = track.clock
    rests = Bouts(bouts.animals[1:], bouts.stops[:-1] - 1, bouts.firsts[1:])
    was_watched = rests.sums(np.isnan(track.centres) | clock.gap_follows[:, None]) == 0
    is_sure = (bouts.animals[1:] == bouts.animals[:-1]) & was_watched
    intervals_s = np.full(len(bouts.firsts), np.nan)
    intervals_s[1:][is_sure] = (clock.times_s[bouts.firsts[1:]] - bouts.ends_s(clock)[:-1])[is_sure]
    return intervals_s


@kernel
def _tail_beats(
    bends_deg: np.ndarray, times_s: np.ndarray, bouts: np.ndarray, min_swing_deg: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each bout's frequency and amplitude. `bouts` (n, 3) has each one's animal, first row and stop."""
    frequencies_hz = np.full(len(bouts), np.nan)
    amplitudes_deg = np.full(len(bouts), np.nan)
    for index, (animal, first, stop) in enumerate(bouts):
        bends = bends_deg[first:stop, animal]
        turning_points = _turning_points(bends, min_swing_deg)
        if len(turning_points) < MIN_TURNING_POINTS or np.isnan(bends).any():
            continue
        beats = (len(turning_points) - 1) / 2
        if turning_points[-1] - turning_points[0] < MIN_FRAMES_PER_BEAT * beats:
            continue
        seconds = times_s[first + turning_points[-1]] - times_s[first + turning_points[0]]
        frequencies_hz[index] = beats / seconds
        swings_deg = 0.0
        for swing in range(1, len(turning_points)):
            swings_deg += abs(bends[turning_points[swing]] - bends[turning_points[swing - 1]])
        amplitudes_deg[index] = swings_deg / (len(turning_points) - 1) / 2
    return frequencies_hz, amplitudes_deg


@kernel
def _turning_points(values: np.ndarray, min_swing: float) -> np.ndarray:
    """The indices of the peaks and troughs that have a swing of `min_swing` both before and after."""
    found = np.empty(len(values), np.int64)
    count = 0
    way = 0.0  # 1 while the values rise and -1 while they fall, once that is clear
    extreme = 0
    for index in range(len(values)):
        change = values[index] - values[extreme]
        if way * change > 0:
            extreme = index
        elif abs(change) >= min_swing:
            found[count] = extreme
            count += way != 0
            way = np.sign(change)
            extreme = index
    return found[:count]
