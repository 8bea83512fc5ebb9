"""The behaviours of one animal by itself: freezing, rest, running, turns and circles."""

import numpy as np
from scipy.ndimage import median_filter

from cprtrack._util.compiling import kernel
from cprtrack.analysis.measures.bouts import Behaviour, Bouts
from cprtrack.analysis.measures.movement import ratio, smoothed
from cprtrack.analysis.measures.track import Track
from cprtrack.imaging.pixel_motion import INTERVAL_S
from cprtrack.pose.algebra import wrap
from cprtrack.tracking.measuring import Thresholds

# Brief and slight motion, such as a flicker of the video, does not end freezing.
MOTION_MEDIAN_S = 0.5
MAX_SLIGHT_MOTION = 5  # times the threshold

MIN_TURNING_DEG_PER_S = 45
MAX_STEP_DEG = 150  # a heading that changes more from one frame to the next is a head-tail error
MAX_TURNING_BACK = np.pi / 2  # a circle starts again if the animal turns back by this much
FULL_TURN = 2 * np.pi


def behaviours_alone(track: Track, speeds: np.ndarray, thresholds: Thresholds) -> dict[str, Behaviour]:
    """`speeds` are in body lengths per second."""
    clock = track.clock
    has_speed = np.isfinite(speeds)
    slow = Bouts.where(speeds < thresholds.immobile_lengths_per_s, clock)
    fast = Bouts.where(smoothed(speeds, track) > thresholds.running_lengths_per_s, clock)
    turns = heading_changes(track)
    has_heading = np.isfinite(track.headings)
    return {
        "freezing": _freezing(track, thresholds),
        "immobile": Behaviour(slow.lasting(thresholds.min_immobile_s, clock), has_speed),
        "running": Behaviour(fast.lasting(thresholds.min_running_s, clock), has_speed),
        "turning": Behaviour(_turns(track, turns, thresholds.turn_deg), has_heading),
        # The picture's y points down, so a growing angle is clockwise on the screen.
        "circling_clockwise": Behaviour(_circles(turns), has_heading),
        "circling_anticlockwise": Behaviour(_circles(-turns), has_heading),
    }


def heading_changes(track: Track) -> np.ndarray:
    """The turn from each frame to the next; NaN where it is not known."""
    turns = wrap(np.diff(track.headings, axis=0, append=np.nan))
    turns[np.abs(turns) > np.radians(MAX_STEP_DEG)] = 0
    turns[track.clock.gap_follows] = np.nan
    return turns


def _freezing(track: Track, thresholds: Thresholds) -> Behaviour:
    clock = track.clock
    # A frame's value tells of the time before it, so each frame takes that of a later one.
    later = np.minimum(np.arange(len(clock.frames)) + clock.frames_in(INTERVAL_S), len(clock.frames) - 1)
    motion = np.where(np.isfinite(track.centres), track.pixel_motion[later], np.nan)
    is_known = np.isfinite(motion)
    motion = np.where(is_known, motion, np.inf)
    size = clock.frames_in(MOTION_MEDIAN_S) | 1
    usual = np.array([median_filter(own, size, mode="nearest") for own in motion.T]).T
    limit = thresholds.freezing_percent
    is_still = (usual < limit) & (motion < MAX_SLIGHT_MOTION * limit)
    return Behaviour(Bouts.where(is_still, clock).lasting(thresholds.min_freezing_s, clock), is_known)


def _turns(track: Track, turns: np.ndarray, min_turn_deg: float) -> Bouts:
    rates_deg = np.degrees(ratio(smoothed(turns, track), track.clock.durations_s[:, None]))
    bouts = Bouts.joined([Bouts.where(way * rates_deg > MIN_TURNING_DEG_PER_S) for way in (1, -1)])
    angles_deg = np.degrees(bouts.sums(np.nan_to_num(turns)))
    return bouts.with_details(turn_deg=angles_deg).only(np.abs(angles_deg) >= min_turn_deg)


def _circles(turns: np.ndarray) -> Bouts:
    parts = []
    for animal in range(turns.shape[1]):
        firsts, stops = _full_turns(turns[:, animal].copy()).T
        parts.append(Bouts(np.full(len(firsts), animal), firsts, stops))
    return Bouts.joined(parts)


@kernel
def _full_turns(turns: np.ndarray) -> np.ndarray:
    """(n, 2): the rows from which, and up to which, the turns (frames,) add up to a whole circle."""
    found = np.empty((len(turns), 2), np.int64)
    count = 0
    first = 0
    angle = 0.0
    furthest = 0.0
    for row, turn in enumerate(turns):
        angle += turn
        furthest = max(furthest, angle)
        if angle >= FULL_TURN:
            found[count, 0] = first
            found[count, 1] = row + 1
            count += 1
            first = row + 1
            angle -= FULL_TURN
            furthest = angle
        elif not angle > max(0.0, furthest - MAX_TURNING_BACK):  # also if the turn is not known
            first = row + 1
            angle = 0.0
            furthest = 0.0
    return found[:count]
