"""A simulated animal that does what it is told, so that its path and its bouts are known exactly."""

from typing import NamedTuple, Self

import numpy as np

from cprtrack.pose.algebra import wrap
from cprtrack.simulate.behaviour import Movement

TURN_DEG_PER_S = 240
GROOMING_HZ = 3
GROOMING_BEND = 0.45  # radians of the head, to each side


class Act(NamedTuple):
    name: str
    start_s: float
    end_s: float


class Script:
    """Each act adds frames, and returns the script. A place is x + iy, and NaN before the animal is in."""

    def __init__(self, place: complex, heading_deg: float = 0, fps: int = 30):
        self.fps = fps
        self.acts: list[Act] = []
        self._place = place
        self._heading = float(np.radians(heading_deg))
        self._parts: list[Movement] = []

    @property
    def seconds(self) -> float:
        return self.acts[-1].end_s if self.acts else 0.0

    def seconds_of(self, name: str) -> float:
        return sum(act.end_s - act.start_s for act in self.acts if act.name == name)

    def movement(self) -> Movement:
        """Its arrays are (frames, 1)."""
        return Movement(*(np.concatenate(arrays)[:, None] for arrays in zip(*self._parts, strict=True)))

    def be_absent(self, seconds: float) -> Self:
        return self._add("absent", self._progress(seconds), place=np.nan)

    def freeze(self, seconds: float) -> Self:
        return self._add("freeze", self._progress(seconds))

    def groom(self, seconds: float) -> Self:
        progress = self._progress(seconds)
        bend = GROOMING_BEND * np.sin(2 * np.pi * GROOMING_HZ * seconds * progress)
        return self._add("groom", progress, head_bend=bend)

    def turn(self, degrees: float) -> Self:
        """On the spot. Clockwise on the screen is positive."""
        progress = self._progress(abs(degrees) / TURN_DEG_PER_S)
        headings = self._heading + np.radians(degrees) * progress
        self._heading += np.radians(degrees)
        return self._add("turn", progress, heading=headings)

    def walk_to(self, goal: complex, px_per_s: float) -> Self:
        """It first turns to face the goal."""
        step = goal - self._place
        self.turn(np.degrees(wrap(np.angle(step) - self._heading)))
        progress = self._progress(abs(step) / px_per_s)
        places = self._place + step * progress
        self._place = goal
        return self._add("walk", progress, place=places)

    def swim(
        self, px: float, seconds: float, beats_per_s: float, amplitude_deg: float, turn_deg: float
    ) -> Self:
        """One bout of a fish."""
        progress = self._progress(seconds)
        headings = self._heading + np.radians(turn_deg) * progress
        places = self._place + np.cumsum(np.exp(1j * headings)) * px / len(progress)
        self._place = places[-1]
        self._heading = headings[-1]
        bend = np.radians(amplitude_deg) * np.sin(2 * np.pi * beats_per_s * seconds * progress)
        return self._add("swim", progress, place=places, heading=headings, tail_bend=bend)

    def _progress(self, seconds: float) -> np.ndarray:
        """For each frame of an act, the share of it that is done."""
        frames = round(seconds * self.fps)
        return np.arange(1, frames + 1) / max(frames, 1)

    def _add(self, name: str, progress: np.ndarray, **changing: np.ndarray | float) -> Self:
        if len(progress):
            at_rest = {
                "place": self._place,
                "heading": self._heading,
                "stretch": 1,
                "head_bend": 0,
                "tail_bend": 0,
            }
            arrays = {key: value + 0 * progress for key, value in (at_rest | changing).items()}
            self._parts.append(Movement(**arrays))
            self.acts.append(Act(name, self.seconds, self.seconds + len(progress) / self.fps))
        return self
