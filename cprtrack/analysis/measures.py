"""Measures of behaviour in each frame. `cprtrack.analysis.tables` sums them over time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack._util.text import unguarded
from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Shape
from cprtrack.imaging.zones import find_entries
from cprtrack.pose.algebra import LOG_LENGTH, as_complex
from cprtrack.results.table import Results
from cprtrack.sources.gaps import longest_step_s

MIN_STEP_LENGTHS = 0.05  # in body lengths: a smaller move is taken for jitter
MIN_POSITION_STEP_PX = 1.0  # the same, at least, for an animal with only a position, which jitters more
MAX_IMMOBILE_LENGTHS_PER_S = 0.25  # an animal that is slower than this may be immobile
MIN_IMMOBILE_BOUT_S = 0.5  # a shorter pause is not immobility
NO_CORNER = -1
NECK = 1  # of the ends of a fish's three parts


class Group(NamedTuple):
    """The animals of an arena that has several."""

    animals: np.ndarray  # (members,) their identities
    nearest_neighbour: np.ndarray  # (frames, members); infinite for one that is absent or alone
    mean_distance: np.ndarray  # (frames,) over all pairs; NaN with fewer than two animals in view
    polarisation: np.ndarray  # (frames,) likewise


class ZoneVisits(NamedTuple):
    """Both arrays are (frames, animals)."""

    inside: np.ndarray
    entered: np.ndarray


class _Timing(NamedTuple):
    """Both arrays are (frames,)."""

    durations_s: np.ndarray
    gap_follows: np.ndarray  # also true of the last frame


@dataclass(frozen=True)
class Measures:
    """Each measure is computed when it is first used, and then kept.

    Arrays are (frames, animals) unless they say otherwise, and distances are in `unit`.
    A place is a complex number, x + iy.
    """

    results: Results
    px_per_cm: float | None = None
    zones: Mapping[str, Shape] = field(default_factory=dict)
    point: str | None = None  # the keypoint that must be in a zone, in place of the centre

    @property
    def unit(self) -> str:
        return "cm" if self.px_per_cm else "px"

    @property
    def frame_durations_s(self) -> np.ndarray:
        """(frames,) the time to the next frame. A frame before a gap lasts as long as frames usually do."""
        return self._timing.durations_s

    @cached_property
    def places(self) -> np.ndarray:
        """The centres, in pixels; NaN where absent."""
        return as_complex(self.results.array("x", "y").astype(float))

    @cached_property
    def usual_lengths_px(self) -> np.ndarray:
        """(animals,) NaN where neither the rows nor the record give a length."""
        return self.results.usual_lengths_px

    @cached_property
    def tracked_s(self) -> np.ndarray:
        """How long each frame lasts; 0 where absent."""
        return self.frame_durations_s[:, None] * np.isfinite(self.places)

    @cached_property
    def distances(self) -> np.ndarray:
        """How far the animal goes from each frame to the next."""
        measured_places = np.where(self.results.has_status("predicted"), np.nan, self._steady_places)
        measured_places = self._squared(measured_places)
        path_goes_on = np.isfinite(self.places) & ~self._timing.gap_follows[:, None]
        # Copies are contiguous and writable, so that one compiled kernel serves every result.
        times_s = self.results.times_s.copy()
        distances_px = []
        for animal, min_step_px in enumerate(self._min_steps_px):
            path_px = _distances_along_path(
                places=measured_places[:, animal].copy(),
                path_goes_on=path_goes_on[:, animal].copy(),
                times_s=times_s,
                min_step=min_step_px,
            )
            distances_px.append(path_px)
        return np.array(distances_px).T / self._px_per_unit

    @cached_property
    def immobile(self) -> np.ndarray:
        """Whether the frame belongs to a long enough bout of slow movement.

        It is false throughout for an animal whose length is not known.
        """
        max_speeds = MAX_IMMOBILE_LENGTHS_PER_S * self.usual_lengths_px / self._px_per_unit
        immobile = self.distances < max_speeds * self.tracked_s
        elapsed_s = np.append(0, self.frame_durations_s.cumsum())
        for animal in range(self.results.animals):
            starts, stops = _runs_of_true(immobile[:, animal])
            too_short = elapsed_s[stops] - elapsed_s[starts] < MIN_IMMOBILE_BOUT_S
            for start, stop in zip(starts[too_short], stops[too_short], strict=True):
                immobile[start:stop, animal] = False
        return immobile

    @cached_property
    def groups(self) -> dict[str, Group]:
        """By the name of their arena."""
        arena_of_animal = np.array(self.results.arenas)
        groups = {}
        for arena in dict.fromkeys(self.results.arenas):
            animals = np.flatnonzero(arena_of_animal == arena)
            if len(animals) > 1:
                groups[arena] = self._group_of(animals)
        return groups

    @cached_property
    def point_places(self) -> np.ndarray:
        """The places, in pixels, that put an animal in a zone; NaN where unknown."""
        if self.point is None:
            return self.places
        names, points = self.results.points()
        plain_names = [unguarded(name) for name in names]
        folded_names = [name.casefold() for name in plain_names]
        if self.point in plain_names:  # two names may differ only in case
            index = plain_names.index(self.point)
        elif self.point.casefold() in folded_names:
            index = folded_names.index(self.point.casefold())
        else:
            raise InputError(
                f"{self.results.path}: has no point {self.point!r}; use one of {', '.join(plain_names)}"
            )
        return as_complex(points[:, :, index])

    @cached_property
    def zone_visits(self) -> dict[str, ZoneVisits]:
        """By the name of their zone."""
        if not self.zones:
            return {}
        # These are the lengths that a live run sees, which differ from the file's if pixels are not square.
        lengths_px = np.exp(self.results.poses()[..., LOG_LENGTH])
        lengths_px = np.where(np.isnan(lengths_px), self.usual_lengths_px, lengths_px)
        visits = {}
        for name, shape in self.zones.items():
            depths_px = shape.depth(self.point_places.real, self.point_places.imag)
            visits[name] = ZoneVisits(inside=depths_px >= 0, entered=find_entries(depths_px, lengths_px))
        return visits

    @property
    def _px_per_unit(self) -> float:
        return self.px_per_cm or 1

    @property
    def _steady_places(self) -> np.ndarray:
        """As `places`, but a fish is at its neck, which is near its centre of mass and does not swing."""
        body = self.results.body
        if not body.bends:
            return self.places
        necks = as_complex(body.midline(self.results.poses())[:, :, NECK])
        return np.where(self.results.lacks_pose, self.places, necks)

    def _squared(self, places: np.ndarray) -> np.ndarray:
        """With x in the unit of y, so that a step is as long in every direction."""
        return places.real * self.results.pixel_aspect + 1j * places.imag

    @property
    def _min_steps_px(self) -> np.ndarray:
        """(animals,) the shortest move that is not taken for jitter."""
        least_px = np.where(self.results.lacks_pose.any(axis=0), MIN_POSITION_STEP_PX, 0)
        return np.fmax(MIN_STEP_LENGTHS * self.usual_lengths_px, least_px)

    @cached_property
    def _timing(self) -> _Timing:
        steps_s = np.diff(self.results.times_s)
        usual_step_s = float(np.median(steps_s)) if len(steps_s) else 0.0
        gap_follows = np.append(steps_s > longest_step_s(usual_step_s), True)
        durations_s = np.where(gap_follows, usual_step_s, np.append(steps_s, usual_step_s))
        return _Timing(durations_s, gap_follows)

    def _group_of(self, animals: np.ndarray) -> Group:
        places = self._squared(self.places[:, animals]) / self._px_per_unit
        nearest_neighbour, mean_distance = _spacing(places.copy())
        headings_deg = self.results.column("heading_deg")[:, animals]
        return Group(animals, nearest_neighbour, mean_distance, _polarisation(headings_deg))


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


def _polarisation(headings_deg: np.ndarray) -> np.ndarray:
    """For headings (frames, A): the length of their mean vector; NaN with fewer than two."""
    directions = np.exp(1j * np.radians(headings_deg))
    counts = np.isfinite(directions).sum(axis=1)
    return np.abs(np.nansum(directions, axis=1)) / np.where(counts > 1, counts, np.nan)


def _runs_of_true(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index at which each run of true values starts, and the index after its last value."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return changes[::2], changes[1::2]
