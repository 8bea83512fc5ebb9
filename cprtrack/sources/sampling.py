"""Decode frames from across a video file, evenly in time and at a bounded cost.

A key frame can be decoded by itself. Any other frame costs all the frames since the key frame before it.
So a place takes a key frame if one is near, and otherwise decodes forward, within a budget.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path

import av
import numpy as np

from cprtrack.errors import InputError
from cprtrack.sources.common import TIME_ROUNDING, Span
from cprtrack.sources.decoding import Clock, Decoder, KeyFrame

# So much may be decoded only to reach the places. It takes about 1.5 s in H.264, on one core.
BUDGET_PIXELS = 1_000_000_000
MIN_PIXELS_PER_FRAME = 100_000  # a smaller frame takes about as long as one of this size
MIN_GAP_IN_SPACINGS = 0.5  # between two places, of which one has moved to a key frame
FIRST_FRAME = KeyFrame(time_s=0.0, seek_s=0.0)


@dataclass(frozen=True)
class _Place:
    key_frame: KeyFrame  # from which it is reached
    earliest_s: float  # the key frame's time, or the start of the span if that is later
    time_s: float

    @property
    def cost_s(self) -> float:
        """How much video is decoded to reach it."""
        return self.time_s - self.earliest_s


class Sampler:
    """Samples one file, whose frames have the (width, height) `size`. Times are on the file's own clock."""

    def __init__(self, path: Path, clock: Clock, size: tuple[int, int], on_damage: Callable[[str], None]):
        self._path = path
        self._clock = clock
        self._size = size
        self._on_damage = on_damage
        width, height = size
        self._budget_frames = BUDGET_PIXELS // max(width * height, MIN_PIXELS_PER_FRAME)

    def frames(self, span: Span, places: int, run: int) -> Iterator[av.VideoFrame]:
        """Up to `run` consecutive frames at each place, in order, and none of them twice."""
        _, end_s = span
        plan = self._plan(span, places)
        with Decoder(self._path, self._clock) as decoder:
            reading = _Reading(decoder, self._clock, span, self._budget_frames)
            for place in plan:
                try:
                    for decoded in islice(reading.frames_at(place), run):
                        if self._clock.time_of(decoded) >= end_s:
                            return
                        if (decoded.width, decoded.height) != self._size:
                            raise InputError("its size changes")
                        yield decoded
                except InputError, av.FFmpegError:
                    self._on_damage(f"near {place.time_s:.1f} s")
                    reading.give_up(place)

    def _plan(self, span: Span, count: int) -> list[_Place]:
        start_s, end_s = span
        with Decoder(self._path, self._clock) as decoder:
            can_seek = self._clock.duration_s > 0
            end_s = min(end_s, self._clock.duration_s if can_seek else self._reachable_s(decoder, start_s))
            if end_s <= start_s:
                return []
            targets_s, spacing_s = np.linspace(start_s, end_s, count, endpoint=False, retstep=True)

            places: list[_Place] = []
            key_frame = FIRST_FRAME
            for target_s in targets_s.tolist():
                if can_seek and target_s > 0:
                    key_frame = decoder.key_frame_before(target_s) or key_frame
                place = _Place(key_frame, max(key_frame.time_s, start_s), target_s)
                previous_s = places[-1].time_s if places else -np.inf
                places.append(_moved_towards_key_frame(place, previous_s, float(spacing_s)))
        return _within_budget(places, self._budget_frames / self._clock.rough_fps)

    def _reachable_s(self, decoder: Decoder, start_s: float) -> float:
        """Where a file that states no duration ends, or else where the budget does."""
        clock = self._clock
        most_frames = round(start_s * clock.rough_fps) + self._budget_frames
        stamps: list[int] = []
        try:
            stamps.extend(islice(decoder.stamps(), most_frames))
        except av.FFmpegError:
            self._on_damage(f"after frame {len(stamps)}")
        if not stamps or not clock.has_timestamps:
            return len(stamps) / clock.rough_fps
        return (max(stamps) - clock.first_stamp) * clock.tick_s + 1 / clock.rough_fps


def _moved_towards_key_frame(place: _Place, previous_s: float, spacing_s: float) -> _Place:
    """A key frame stands in for the place that follows it, unless it is close to the place before."""
    if place.cost_s >= spacing_s - TIME_ROUNDING:
        return place
    return replace(place, time_s=max(place.earliest_s, previous_s + MIN_GAP_IN_SPACINGS * spacing_s))


def _within_budget(places: list[_Place], budget_s: float) -> list[_Place]:
    """Draw the places of each key frame closer to it, until all of them can be reached."""
    groups = [list(group) for _, group in groupby(places, lambda place: place.key_frame.time_s)]
    max_cost_s = _fair_share([group[-1].cost_s for group in groups], budget_s)
    affordable = []
    for group in groups:
        cost_s = group[-1].cost_s  # the others lie on the way to the last
        scale = max_cost_s / cost_s if cost_s > max_cost_s else 1.0
        affordable += [replace(place, time_s=place.earliest_s + scale * place.cost_s) for place in group]
    return affordable


def _fair_share(costs: list[float], budget: float) -> float:
    """The highest limit on each cost that keeps their sum within the budget."""
    for paid, cost in enumerate(sorted(costs)):
        share = budget / (len(costs) - paid)
        if cost > share:
            return share
        budget -= cost
    return np.inf


class _Reading:
    """Moves forward through a file, from place to place."""

    def __init__(self, decoder: Decoder, clock: Clock, span: Span, budget_frames: int):
        self._decoder = decoder
        self._clock = clock
        self._start_s, _ = span
        self._coming = decoder.frames()
        self._reached_s = -np.inf
        # The plan assumes a steady rate. This count keeps to the budget where the rate varies.
        self._skips_left = budget_frames

    def frames_at(self, place: _Place) -> Iterator[av.VideoFrame]:
        """The frames from the one nearest to this place on, less those that were given before."""
        if place.key_frame.time_s > max(self._reached_s, 0):
            self._decoder.seek(place.key_frame.seek_s)
            self._coming = self._decoder.frames()
        half_a_frame_s = 0.5 / self._clock.rough_fps
        for decoded in self._coming:
            time_s = self._clock.time_of(decoded)
            if time_s < self._start_s or time_s <= self._reached_s:
                continue
            self._reached_s = time_s
            if time_s < place.time_s - half_a_frame_s and self._skips_left > 0:
                self._skips_left -= 1
            else:
                yield decoded

    def give_up(self, place: _Place) -> None:
        """After damage, go on from the next key frame."""
        self._reached_s = max(self._reached_s, place.time_s)
