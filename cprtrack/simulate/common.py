"""What each kind of simulated animal provides (a figure and a gait), and the pieces to make them from."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

MIDLINE_POINT_COUNT = 25
ALONG = np.linspace(0, 1, MIDLINE_POINT_COUNT)  # each point of the midline, from snout (0) to rear end (1)
SIDES = (-1j, 1j)  # multiplying a direction by these turns it to the animal's left and right
DISC_CORNERS = 10

# A body's half width, as a share of the greatest, at some places along it. It is interpolated between them.
WidthProfile = dict[float, float]


class Stroke(NamedTuple):
    """A filled polygon. Later strokes replace earlier ones where they overlap."""

    outline: np.ndarray  # (n,) complex, in pixels
    grey: float  # 0 is the animal's grey, and 1 the floor's
    opacity: float


@dataclass(frozen=True)
class Figure:
    """One animal in one frame: its truth, and how to paint it."""

    pose: np.ndarray  # (D,)
    points: np.ndarray  # (N, 2), in the order of the species' `label_names`
    strokes: list[Stroke]


class Motion(NamedTuple):
    """What the animals do in one frame. Each array is (animals,)."""

    speed: np.ndarray  # forwards, in body lengths per second
    turn_rate: np.ndarray  # radians per second
    stretch: np.ndarray  # length, relative to the animal's own at rest
    head_bend: np.ndarray  # radians
    tail_bend: np.ndarray


class Gait(Protocol):
    """How a group of animals of one kind moves."""

    def step(self, step_s: float, wanted_turn: np.ndarray) -> Motion:
        """Advance by `step_s`. `wanted_turn` (animals,) is the angle from each heading to the wanted one."""


def ribbon(line: np.ndarray, half_widths: np.ndarray) -> np.ndarray:
    """The outline (2n,) of a band around a line (n,)."""
    directions = np.sign(np.gradient(line))  # the sign of a complex number is its direction
    across = 1j * directions * half_widths
    return np.concatenate([line + across, (line - across)[::-1]])


def disc(centre: complex, radius: float) -> np.ndarray:
    return centre + radius * np.exp(2j * np.pi * np.arange(DISC_CORNERS) / DISC_CORNERS)


def widths_along(profile: WidthProfile) -> np.ndarray:
    """A profile's value at each point of the midline."""
    return np.interp(ALONG, list(profile), list(profile.values()))


def oval_widths(bluntness: float) -> np.ndarray:
    """The same for an oval, whose ends look alike. With a `bluntness` of 0 it is an ellipse."""
    return np.sqrt(1 + bluntness - (2 * ALONG - 1) ** 2)


def change_towards(goal: np.ndarray, value: np.ndarray, step_s: float, lag_s: float) -> np.ndarray:
    """How much a value changes in `step_s`, if it follows its goal with the time constant `lag_s`."""
    return (goal - value) * -np.expm1(-step_s / lag_s)
