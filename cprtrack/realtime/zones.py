"""Entries to zones and exits from them, for triggers."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp

import numpy as np

from cprtrack.imaging.arenas import HYSTERESIS, named_shapes
from cprtrack.pose.algebra import LOG_LENGTH

LOST_S = 0.2  # an animal that is unseen for this long is in no zone


@dataclass(frozen=True)
class ZoneEvent:
    time_s: float
    zone: str
    animal: int
    kind: str  # "enter", "exit", or "lost": an exit because tracking was


class Zones:
    """`texts` are NAME=SHAPE. Zones may overlap. An animal is where its centre is."""

    def __init__(self, texts: Sequence[str]):
        self.shapes = named_shapes(texts)
        self._seen_s: dict[tuple[str, int], float] = {}

    @property
    def occupied(self) -> frozenset[tuple[str, int]]:
        """Pairs of zone and animal."""
        return frozenset(self._seen_s)

    def update(self, time_s: float, poses: np.ndarray) -> list[ZoneEvent]:
        """Take poses (A, D), NaN where absent."""
        events, depths = [], {zone: shape.depth(*poses.T[:2]) for zone, shape in self.shapes.items()}
        for animal, pose in enumerate(poses.tolist() if self.shapes else ()):
            for zone in self.shapes if not np.isnan(pose[0]) else ():
                depth, was_in = depths[zone][animal], self._seen_s.pop((zone, animal), None) is not None
                if is_in := depth >= (-HYSTERESIS * exp(pose[LOG_LENGTH]) if was_in else 0):
                    self._seen_s[zone, animal] = time_s
                if is_in != was_in:
                    events.append(ZoneEvent(time_s, zone, animal, "enter" if is_in else "exit"))
        return events + self.expire(time_s)

    def expire(self, time_s: float, after_s: float = LOST_S) -> list[ZoneEvent]:
        lost = [key for key, seen_s in self._seen_s.items() if time_s - seen_s >= after_s]
        for key in lost:
            del self._seen_s[key]
        return [ZoneEvent(time_s, *key, "lost") for key in lost]
