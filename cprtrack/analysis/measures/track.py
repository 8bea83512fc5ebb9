"""One arena's poses as arrays, in the pixels of the first frame."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from cprtrack._util.text import unguarded
from cprtrack.errors import InputError
from cprtrack.imaging.moves import CameraMove
from cprtrack.pose.algebra import LOG_LENGTH, as_complex
from cprtrack.pose.columns import BEND_COLUMNS, MOTION_COLUMN
from cprtrack.records import Event
from cprtrack.results.table import TIME_PRECISION_S, Results
from cprtrack.sources.gaps import longest_step_s

NECK = 1  # of the ends of a fish's three parts
KNOCK_DELAY_S = 0.3  # a knock may be noticed this late, so no distance is taken from the frames before


@dataclass(frozen=True)
class Clock:
    """All arrays are (frames,)."""

    frames: np.ndarray
    times_s: np.ndarray
    durations_s: np.ndarray  # to the next frame; one before a gap lasts as long as frames usually do
    gap_follows: np.ndarray
    usual_step_s: float

    @classmethod
    def of(cls, results: Results) -> Clock:
        steps_s = np.diff(results.times_s)
        usual_step_s = float(np.median(steps_s)) if len(steps_s) else 0.0
        gap_follows = np.append(steps_s > longest_step_s(usual_step_s), True)
        durations_s = np.where(gap_follows, usual_step_s, np.append(steps_s, usual_step_s))
        return cls(results.frames, results.times_s, durations_s, gap_follows, usual_step_s)

    def during(self, rows: slice) -> Clock:
        arrays = (self.frames, self.times_s, self.durations_s, self.gap_follows)
        frames, times_s, durations_s, gap_follows = (array[rows] for array in arrays)
        return Clock(frames, times_s, durations_s, gap_follows, self.usual_step_s)

    @property
    def end_s(self) -> float:
        return float(self.times_s[-1] + self.durations_s[-1])

    def row_at(self, time_s: np.ndarray | float) -> np.ndarray:
        """The first row at or after each time."""
        return np.asarray(np.searchsorted(self.times_s, time_s - TIME_PRECISION_S))

    def frames_in(self, seconds: float) -> int:
        """How many frames usually take so long; at least one."""
        return max(1, round(seconds / self.usual_step_s)) if self.usual_step_s else 1


@dataclass(frozen=True)
class Track:
    """What is not known is NaN. Angles are in radians, and are those of the real animal."""

    arena: str
    animals: np.ndarray  # (animals,) their identities
    usual_lengths_px: np.ndarray  # (animals,)
    clock: Clock
    pixel_aspect: float
    points: dict[str, np.ndarray]  # the keypoints that were asked for
    is_measured: np.ndarray
    is_marked_wrong: np.ndarray  # by a person; it is then neither seen nor hidden
    centres: np.ndarray
    path: np.ndarray  # as measured; a fish is at its neck, which does not swing with its tail
    noses: np.ndarray
    tails: np.ndarray  # the other end of the body
    headings: np.ndarray  # a fish's is that of its head
    lengths_px: np.ndarray
    tail_bends: np.ndarray
    pixel_motion: np.ndarray

    def during(self, rows: slice) -> Track:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: value[rows] for name, value in values.items() if getattr(value, "ndim", 0) == 2}
        points = {name: places[rows] for name, places in self.points.items()}
        return replace(self, clock=self.clock.during(rows), points=points, **arrays)

    def squared(self, places: np.ndarray) -> np.ndarray:
        """With x in the unit of y, so that a step is as long in every direction."""
        if self.pixel_aspect == 1:
            return places
        return places.real * self.pixel_aspect + 1j * places.imag


def tracks_of(
    results: Results, events: Sequence[Event] = (), points: Collection[str] = ()
) -> Iterator[Track]:
    """One for each arena."""
    clock = Clock.of(results)
    arena_of_animal = np.array(results.arenas)
    for arena in dict.fromkeys(results.arenas):
        animals = np.flatnonzero(arena_of_animal == arena)
        track = _track_of(results.of_animals(animals), arena, animals, clock, points)
        _undo_knocks(track, events)
        yield track


def _track_of(
    results: Results, arena: str, animals: np.ndarray, clock: Clock, points: Collection[str]
) -> Track:
    """`results` holds only these animals."""

    def column(name: str) -> np.ndarray:
        if name not in results.table:
            return np.full(centres.shape, np.nan)
        return results.column(name).astype(float)

    poses = results.poses()
    centres = as_complex(poses)
    joints = as_complex(results.body.midline(poses))
    path = np.where(results.lacks_pose, centres, joints[..., NECK]) if results.body.bends else centres
    head_bend, tail_bend = BEND_COLUMNS
    usual_lengths_px = results.usual_lengths_px
    wrong = results.marked_wrong
    # These are the lengths that a live run sees, which differ from the file's if pixels are not square.
    lengths_px = np.exp(poses[..., LOG_LENGTH])
    return Track(
        arena=arena,
        animals=animals,
        usual_lengths_px=usual_lengths_px,
        clock=clock,
        pixel_aspect=results.pixel_aspect,
        points={name: _point_places(results, name) for name in points},
        is_measured=results.has_status("tracked", "contact") & np.isfinite(centres),
        is_marked_wrong=np.zeros(centres.shape, bool) if wrong is None else wrong,
        centres=centres,
        path=np.where(results.has_status("predicted"), np.nan, path),
        noses=joints[..., 0].copy(),
        tails=joints[..., -1].copy(),
        headings=np.radians(column("heading_deg") + np.nan_to_num(column(head_bend))),
        lengths_px=np.where(np.isnan(lengths_px), usual_lengths_px, lengths_px),
        tail_bends=np.radians(column(tail_bend)),
        pixel_motion=column(MOTION_COLUMN),
    )


def _point_places(results: Results, point: str) -> np.ndarray:
    names, points = results.points()
    plain_names = [unguarded(name) for name in names]
    folded_names = [name.casefold() for name in plain_names]
    if point in plain_names:  # two names may differ only in case
        index = plain_names.index(point)
    elif point.casefold() in folded_names:
        index = folded_names.index(point.casefold())
    else:
        raise InputError(f"{results.path}: has no point {point!r}; use one of {', '.join(plain_names)}")
    return as_complex(points[:, :, index])


def _undo_knocks(track: Track, events: Sequence[Event]) -> None:
    """This changes the track's arrays."""
    clock = track.clock
    knocks = sorted((event.start_s, CameraMove(*event.knock)) for event in events if event.knock)
    firsts = [int(clock.row_at(time_s)) for time_s, _ in knocks]
    for (time_s, knock), first, stop in zip(knocks, firsts, [*firsts[1:], None], strict=False):
        back = knock.undone()
        for places in (track.centres, track.path, track.noses, track.tails, *track.points.values()):
            places[first:stop] = back.apply(places[first:stop])
        track.headings[first:stop] += np.radians(back.turn_deg)
        track.lengths_px[first:stop] *= back.zoom
        track.path[int(clock.row_at(time_s - KNOCK_DELAY_S)) : first] = np.nan
