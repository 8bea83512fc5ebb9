"""All that is measured in one arena, frame by frame, from the start of its trial to the end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cprtrack.analysis.measures.alone import behaviours_alone
from cprtrack.analysis.measures.bouts import Behaviour
from cprtrack.analysis.measures.hiding import NOT_HIDDEN, hiding_places
from cprtrack.analysis.measures.movement import distances_px, speeds_in_lengths
from cprtrack.analysis.measures.pairs import behaviours_in_pairs
from cprtrack.analysis.measures.shoals import Shoal, shoal_of
from cprtrack.analysis.measures.swimming import swimming
from cprtrack.analysis.measures.timing import automatic_start, frames_with_hand
from cprtrack.analysis.measures.track import Track
from cprtrack.analysis.measures.zones import ZoneUse, is_located, use_of_zones
from cprtrack.imaging.zones import Zone
from cprtrack.pose.species import SPECIES, Build
from cprtrack.records import Event
from cprtrack.tracking.recipe import Recipe


@dataclass(frozen=True)
class Measures:
    """Lengths are in the report's unit."""

    track: Track
    is_located: np.ndarray  # seen, or in a hidden zone
    distances: np.ndarray  # from each frame to the next
    zones: dict[str, ZoneUse]
    behaviours: dict[str, Behaviour]
    shoal: Shoal | None  # if the arena has several animals
    is_cut_short: bool  # whether the video ends before the trial's set time

    @cached_property
    def tracked_s(self) -> np.ndarray:
        """How long each frame lasts; 0 where the animal is absent."""
        return self.track.clock.durations_s[:, None] * np.isfinite(self.track.centres)


def measure_trial(
    track: Track,
    recipe: Recipe,
    zones: Mapping[str, Zone | None],
    events: Sequence[Event] = (),
    px_per_unit: float = 1.0,
) -> Measures | None:
    """`zones` are the recipe's, where they lie in this arena. It is None if the trial never begins."""
    has_hand = frames_with_hand(track, events)
    hidden_zones = [zones[name] for name in recipe.zone_names("hidden_zones")]
    hiding = hiding_places(track, hidden_zones, has_hand, is_in_at_first=recipe.start_s != "auto")

    clock = track.clock
    if recipe.start_s == "auto":
        first = automatic_start(track, hiding != NOT_HIDDEN, has_hand)
    else:
        first = int(clock.row_at(recipe.start_s))
    if first is None or first == len(clock.frames):
        return None
    end_s = clock.times_s[first] + (recipe.duration_s or np.inf)
    rows = slice(first, max(int(clock.row_at(end_s)), first + 1))
    is_cut_short = recipe.duration_s is not None and clock.end_s < end_s - clock.usual_step_s
    track = track.during(rows)
    hiding = hiding[rows]

    uses = use_of_zones(track, zones, hiding, recipe)
    if recipe.until_zone is not None:
        arrivals = np.flatnonzero(uses[recipe.until_zone].is_inside.any(axis=1))
        if len(arrivals):
            rows = slice(arrivals[0] + 1)
            track = track.during(rows)
            hiding = hiding[rows]
            uses = {name: use.during(rows) for name, use in uses.items()}
            is_cut_short = False

    steps_px = distances_px(track)
    return Measures(
        track=track,
        is_located=is_located(track, hiding),
        distances=steps_px / px_per_unit,
        zones=uses,
        behaviours=_behaviours(track, steps_px, recipe),
        shoal=shoal_of(track, px_per_unit) if len(track.animals) > 1 else None,
        is_cut_short=is_cut_short,
    )


def _behaviours(track: Track, steps_px: np.ndarray, recipe: Recipe) -> dict[str, Behaviour]:
    thresholds = recipe.thresholds
    speeds = speeds_in_lengths(track, steps_px)
    behaviours = behaviours_alone(track, speeds, thresholds) | behaviours_in_pairs(track, thresholds)
    if SPECIES[recipe.species].build is Build.SWIMMER:
        behaviours["swim"] = swimming(track, steps_px, speeds, thresholds)
    return behaviours
