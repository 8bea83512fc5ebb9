"""What one animal does with another: approach, nose to nose, and following."""

from dataclasses import replace
from itertools import permutations

import numpy as np

from cprtrack.analysis.measures.bouts import Behaviour, Bouts
from cprtrack.analysis.measures.movement import ratio, smoothed
from cprtrack.analysis.measures.track import Track
from cprtrack.tracking.measuring import Thresholds

MAX_ANIMALS = 4  # a larger group is a shoal, and its pairs are too many to list
MIN_WALKING_LENGTHS_PER_S = 0.5
MIN_APPROACH_LENGTHS = 0.5  # an approach goes at least this far towards the other
MET_LENGTHS = 1.5  # and ends with their centres this close
MIN_MEETING_S = 0.1
MIN_FOLLOWING_S = 0.5


def behaviours_in_pairs(track: Track, thresholds: Thresholds) -> dict[str, Behaviour]:
    """Each bout belongs to the animal that acts, and names the other as its `partner`."""
    count = len(track.animals)
    if not 1 < count <= MAX_ANIMALS:
        return {}
    pairs = _Pairs(track, thresholds)
    is_placed = np.isfinite(track.centres) & np.isfinite(track.usual_lengths_px)
    has_pose = np.isfinite(track.noses)
    return {
        "approach": Behaviour(pairs.by_actor(pairs.approaches()), _with_another(is_placed)),
        "nose_to_nose": Behaviour(pairs.by_actor(pairs.meetings()), _with_another(has_pose)),
        "following": Behaviour(pairs.by_actor(pairs.following()), _with_another(has_pose)),
    }


def _with_another(flags: np.ndarray) -> np.ndarray:
    return flags & (flags.sum(axis=1, keepdims=True) > 1)


class _Pairs:
    """Arrays are (frames, pairs), with each pair both ways round. Places are in the pair's mean length."""

    def __init__(self, track: Track, thresholds: Thresholds):
        self._track = track
        self._thresholds = thresholds
        self._min_cosine = np.cos(np.radians(thresholds.facing_deg))
        self._actors, self._partners = np.array(list(permutations(range(len(track.animals)), 2))).T
        self._lengths_px = (track.usual_lengths_px[self._actors] + track.usual_lengths_px[self._partners]) / 2

        steps = np.diff(track.squared(track.centres), axis=0, append=np.nan)
        steps[track.clock.gap_follows] = np.nan
        velocities = ratio(smoothed(steps, track), track.clock.durations_s[:, None])
        self._own_velocities = ratio(velocities[:, self._actors], self._lengths_px)
        self._partners_velocities = ratio(velocities[:, self._partners], self._lengths_px)
        self._to_partner = self._from_to(track.centres, track.centres)

    def approaches(self) -> Bouts:
        """Walking towards the other, up to the moment that they have met."""
        clock = self._track.clock
        is_apart = np.abs(self._to_partner) > MET_LENGTHS
        goes_towards = self._walks(self._own_velocities, towards=self._to_partner)
        bouts = Bouts.where(goes_towards & is_apart, clock)
        steps = np.nan_to_num(np.abs(self._own_velocities)) * clock.durations_s[:, None]
        next_rows = np.minimum(bouts.stops, len(clock.frames) - 1)
        have_met = np.abs(self._to_partner[next_rows, bouts.animals]) <= MET_LENGTHS
        return bouts.only(have_met & (bouts.sums(steps) >= MIN_APPROACH_LENGTHS))

    def meetings(self) -> Bouts:
        track = self._track
        are_near = np.abs(self._from_to(track.noses, track.noses)) <= self._thresholds.reach_lengths
        are_opposed = np.cos(track.headings[:, self._actors] - track.headings[:, self._partners]) < 0
        return Bouts.where(are_near & are_opposed, track.clock).lasting(MIN_MEETING_S, track.clock)

    def following(self) -> Bouts:
        track = self._track
        is_near = np.abs(self._from_to(track.noses, track.tails)) <= self._thresholds.following_lengths
        goes_after = self._walks(self._own_velocities, towards=self._to_partner)
        partner_goes_away = self._walks(self._partners_velocities, towards=self._to_partner)
        bouts = Bouts.where(is_near & goes_after & partner_goes_away, track.clock)
        return bouts.lasting(MIN_FOLLOWING_S, track.clock)

    def by_actor(self, bouts: Bouts) -> Bouts:
        """From bouts of pairs to those of animals."""
        partners = self._track.animals[self._partners[bouts.animals]]
        return Bouts.joined(
            [replace(bouts, animals=self._actors[bouts.animals]).with_details(partner=partners)]
        )

    def _from_to(self, own: np.ndarray, others: np.ndarray) -> np.ndarray:
        return ratio(self._track.squared(others[:, self._partners] - own[:, self._actors]), self._lengths_px)

    def _walks(self, velocities: np.ndarray, towards: np.ndarray) -> np.ndarray:
        cosines = np.cos(np.angle(velocities) - np.angle(towards))
        return (np.abs(velocities) > MIN_WALKING_LENGTHS_PER_S) & (cosines >= self._min_cosine)
