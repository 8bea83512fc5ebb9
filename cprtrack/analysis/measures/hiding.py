"""Tell when an animal that is not seen is in a hidden zone, such as a box with a lid."""

from collections.abc import Sequence

import numpy as np

from cprtrack.analysis.measures.bouts import Bouts
from cprtrack.analysis.measures.track import Track
from cprtrack.imaging.zones import Zone

MAX_DISTANCE_LENGTHS = 0.75  # it vanishes, and comes out again, with its centre this near to the zone
MIN_HIDING_S = 0.5  # a shorter loss is the tracker's
NOT_HIDDEN = -1


def hiding_places(
    track: Track, zones: Sequence[Zone | None], has_hand: np.ndarray, is_in_at_first: bool
) -> np.ndarray:
    """The index of the zone that hides each animal, or `NOT_HIDDEN`.

    It hides from when it vanishes beside a zone until it is seen beside that zone again. A hand
    (`has_hand`, by frame) or an end of the video can stand for one of the two, since it may have been put
    in or taken out. The video's start can do so only if the animal `is_in_at_first`.
    """
    hiding = np.full(track.centres.shape, NOT_HIDDEN, np.int16)
    if not zones:
        return hiding
    is_absent = np.isnan(track.centres)
    is_sighting = ~is_absent & ~has_hand[:, None]
    gaps = Bouts.where(is_absent & ~has_hand[:, None]).lasting(MIN_HIDING_S, track.clock)

    # For each gap, how deep the animal is in each zone just before it and just after.
    last_row = len(hiding) - 1
    rows = np.array([gaps.firsts - 1, gaps.stops]).clip(0, last_row)
    was_seen = is_sighting[rows, gaps.animals]
    places = track.centres[rows, gaps.animals]
    depths_px = np.array([zone.depth(places) if zone else np.full(places.shape, -np.inf) for zone in zones])
    least_depths_px = np.where(was_seen, depths_px, np.inf).min(axis=1)
    reach_px = MAX_DISTANCE_LENGTHS * np.nan_to_num(track.usual_lengths_px[gaps.animals])
    is_hidden = was_seen.any(axis=0) & (least_depths_px.max(axis=0) >= -reach_px)
    if not is_in_at_first:
        is_hidden &= gaps.firsts > 0

    nearest_zones = least_depths_px.argmax(axis=0)
    for gap in np.flatnonzero(is_hidden):
        hiding[gaps.firsts[gap] : gaps.stops[gap], gaps.animals[gap]] = nearest_zones[gap]
    hiding[track.is_marked_wrong] = NOT_HIDDEN
    return hiding
