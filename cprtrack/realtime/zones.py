"""Follow the animals' visits to zones, frame by frame, for triggers.

`cprtrack.imaging.visits` says when a visit begins and ends. A trigger is on during a visit, except while
the animal is lost: nothing may stay switched on for an animal that nobody sees.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, isnan

import numpy as np

from cprtrack.imaging.arenas import Shape
from cprtrack.imaging.moves import NO_MOVE, CameraMove
from cprtrack.imaging.visits import is_visiting
from cprtrack.imaging.zones import Floor, in_pixels, place_zones
from cprtrack.pose.algebra import LOG_LENGTH, X, as_complex
from cprtrack.records import Event

LOST_S = 0.2  # the triggers of an animal that is unseen for this long turn off

Visit = tuple[str, int]  # the zone's name, and the animal


@dataclass(frozen=True)
class ZoneEvent:
    """`kind` is "enter", "exit" or "lost". Only "enter" turns a trigger on.

    "lost" interrupts a visit. When the animal is seen again, "enter" says that the visit goes on, or
    "exit" that it is over. So the entries that a report counts are the "enter"s that do not follow a "lost".
    """

    time_s: float
    zone: str
    animal: int
    kind: str


class Zones:
    """`texts` are NAME=SHAPE, and `floors` the arenas. An animal is where its centre is."""

    def __init__(self, texts: Sequence[str], floors: Sequence[Floor] = ()):
        if len(in_pixels(texts)) == len(texts):
            floors = ()  # all arenas then have the same zones
        self._zones_by_arena = [place_zones(texts, floor) for floor in floors] or [place_zones(texts, None)]
        self._names = list(self._zones_by_arena[0])
        self._back_to_first_frame = NO_MOVE
        self._visits: set[Visit] = set()
        self._last_seen_s: dict[Visit, float] = {}  # of the visits whose animal is not lost

    @property
    def borders(self) -> list[tuple[str, Shape]]:
        """Each shape to draw, with the name of its zone."""
        zones = [named for zones in self._zones_by_arena for named in zones.items()]
        return [(name, shape) for name, zone in zones for shape in zone.borders]

    @property
    def occupied(self) -> frozenset[Visit]:
        """The pairs of zone and animal whose trigger is on."""
        return frozenset(self._last_seen_s)

    def follow_camera(self, events: Sequence[Event]) -> None:
        for event in events:
            if event.knock is not None:
                self._back_to_first_frame = CameraMove(*event.knock).undone()

    def update(self, time_s: float, poses: np.ndarray) -> list[ZoneEvent]:
        """Take one frame's poses (A, D), which are NaN where absent, and return what has changed."""
        if not self._names:
            return []
        places = self._back_to_first_frame.apply(as_complex(poses))
        depths_px: dict[str, list[float]] = {name: [] for name in self._names}
        places_by_arena = places.reshape(len(self._zones_by_arena), -1)
        for zones, own_places in zip(self._zones_by_arena, places_by_arena, strict=True):
            for name, placed in zones.items():
                depths_px[name] += placed.depth(own_places).tolist()

        events = []
        for animal, pose in enumerate(poses.tolist()):
            if isnan(pose[X]):
                continue
            length_px = exp(pose[LOG_LENGTH])
            for zone in self._names:
                kind = self._see((zone, animal), time_s, depths_px[zone][animal], length_px)
                if kind is not None:
                    events.append(ZoneEvent(time_s, zone, animal, kind))
        return events + self.expire(time_s)

    def expire(self, time_s: float, after_s: float = LOST_S) -> list[ZoneEvent]:
        """Turn off the triggers of animals that have been unseen for `after_s`."""
        lost = [visit for visit, seen_s in self._last_seen_s.items() if time_s - seen_s >= after_s]
        for visit in lost:
            del self._last_seen_s[visit]
        return [ZoneEvent(time_s, zone, animal, "lost") for zone, animal in lost]

    def _see(self, visit: Visit, time_s: float, depth_px: float, length_px: float) -> str | None:
        """Note one sighting of an animal, for one zone. Return the kind of event that it causes, if any."""
        was_visiting = visit in self._visits
        trigger_was_on = self._last_seen_s.pop(visit, None) is not None
        if is_visiting(depth_px, length_px, was_visiting=was_visiting):
            self._visits.add(visit)
            self._last_seen_s[visit] = time_s
            return None if trigger_was_on else "enter"
        if was_visiting:
            self._visits.remove(visit)
            return "exit"
        return None
