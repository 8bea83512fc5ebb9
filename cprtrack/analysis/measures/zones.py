"""When each animal is in each zone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cprtrack.analysis.measures.bouts import Bouts
from cprtrack.analysis.measures.hiding import NOT_HIDDEN
from cprtrack.analysis.measures.track import Track
from cprtrack.imaging.visits import find_visits
from cprtrack.imaging.zones import Zone
from cprtrack.tracking.measuring import Measuring, Thresholds

CENTRE = "centre"
WHOLE_BODY = "body"
INVESTIGATION = "investigation"
JUST_OUTSIDE_PX = -1e-3  # a depth at which no time counts, but a visit goes on


@dataclass(frozen=True)
class ZoneUse:
    point: str  # what had to be in the zone
    is_known: np.ndarray
    is_inside: np.ndarray
    is_visiting: np.ndarray  # from an entry until the animal is clearly outside

    @property
    def has_entered(self) -> np.ndarray:
        return self.is_visiting & np.diff(self.is_visiting, axis=0, prepend=False)

    def visits(self) -> Bouts:
        """Each lasts from its entry to the last frame inside."""
        visits = Bouts.where(self.is_visiting)
        rows = np.arange(len(self.is_inside))[:, None]
        last_inside = np.maximum.accumulate(np.where(self.is_inside, rows, 0))
        return Bouts(visits.animals, visits.firsts, last_inside[visits.stops - 1, visits.animals] + 1)

    def during(self, rows: slice) -> ZoneUse:
        return ZoneUse(self.point, self.is_known[rows], self.is_inside[rows], self.is_visiting[rows])


def point_of(zone: str, recipe: Measuring) -> str:
    if zone in recipe.zone_names("object_zones"):
        return INVESTIGATION
    point = recipe.zone_points.get(zone, recipe.point or CENTRE)
    return point.lower() if point.lower() in (CENTRE, WHOLE_BODY) else point


def keypoints_needed(recipe: Measuring) -> set[str]:
    return {point_of(zone, recipe) for zone in recipe.zone_names()} - {CENTRE, WHOLE_BODY, INVESTIGATION}


def use_of_zones(
    track: Track, zones: Mapping[str, Zone | None], hiding: np.ndarray, recipe: Measuring
) -> dict[str, ZoneUse]:
    """`hiding` is as `hiding_places` gives it. Nothing is known of a zone that is None."""
    hidden_zones = [zones[name] for name in recipe.zone_names("hidden_zones")]
    uses = {}
    for name, zone in zones.items():
        point = point_of(name, recipe)
        if zone is None:
            nothing = np.zeros(hiding.shape, bool)
            uses[name] = ZoneUse(point, nothing, nothing, nothing)
            continue
        depths_px, entry_depths_px = _depths_px(track, zone, point, recipe.thresholds)
        for index, hidden in enumerate(hidden_zones):
            # A hidden animal is in each zone that holds its hiding place, and in no other.
            is_within = (
                hidden is not None and point != INVESTIGATION and (hidden is zone or zone.holds(hidden))
            )
            depths_px[hiding == index] = entry_depths_px[hiding == index] = np.inf if is_within else -np.inf
        is_visiting = find_visits(depths_px, entry_depths_px, track.lengths_px)
        uses[name] = ZoneUse(point, ~np.isnan(entry_depths_px), is_visiting & (depths_px >= 0), is_visiting)
    return uses


def is_located(track: Track, hiding: np.ndarray) -> np.ndarray:
    return np.isfinite(track.centres) | (hiding != NOT_HIDDEN)


def _depths_px(track: Track, zone: Zone, point: str, thresholds: Thresholds) -> tuple[np.ndarray, np.ndarray]:
    """The depth by which the animal is inside, and that by which it enters."""
    if point == INVESTIGATION:
        depths_px = _investigation_depths_px(track, zone, thresholds)
        return depths_px, depths_px
    depths_px = zone.depth(track.points.get(point, track.centres))
    if point != WHOLE_BODY:
        return depths_px, depths_px
    return depths_px, np.minimum(depths_px, np.minimum(zone.depth(track.noses), zone.depth(track.tails)))


def _investigation_depths_px(track: Track, zone: Zone, thresholds: Thresholds) -> np.ndarray:
    """How far the nose is within reach of an object. An animal that faces away, or sits on it, is outside."""
    nose_depths_px = zone.depth(track.noses)
    # A step of one pixel forwards gains the cosine of the angle to the object's nearest edge.
    cosines = zone.depth(track.noses + np.exp(1j * track.headings)) - nose_depths_px
    faces_it = (nose_depths_px >= 0) | (cosines >= np.cos(np.radians(thresholds.facing_deg)))
    sits_on_it = zone.depth(track.centres) >= 0
    depths_px = nose_depths_px + thresholds.reach_lengths * track.usual_lengths_px
    return np.where(faces_it & ~sits_on_it, depths_px, np.minimum(depths_px, JUST_OUTSIDE_PX))
