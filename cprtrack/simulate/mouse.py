"""A simulated mouse: its shape, and how it moves. Sizes are in body lengths, without the tail."""

from typing import NamedTuple

import numpy as np

from cprtrack.pose.algebra import as_points, from_ends
from cprtrack.simulate.common import (
    ALONG,
    SIDES,
    Figure,
    Motion,
    Stroke,
    WidthProfile,
    change_towards,
    disc,
    oval_widths,
    ribbon,
    widths_along,
)

# The body.
HALF_WIDTH = 0.2
WIDENING_EXPONENT = 0.7  # how much wider a body gets as it shortens
WIDTH_PROFILE: WidthProfile = {
    0: 0.05,
    0.06: 0.3,
    0.2: 0.6,
    0.3: 0.66,
    0.5: 0.9,
    0.7: 1,
    0.85: 0.85,
    0.95: 0.5,
    1: 0.12,
}
HEAD_BEND_REACH = 0.6  # the share of the body, from the snout, that follows the head's bend
HEAD_BEND_EXPONENT = 1.5  # above 1, most of the bend is near the snout
COUNTER_BEND = 0.25  # the whole body turns the other way by this share of the head's bend
RUMP_BEND = 0.2  # the rump follows the tail's bend by this share

# Hunching.
STRETCH_AT_START_OF_HUNCH = 0.97
STRETCH_LOST_IN_FULL_HUNCH = 0.22
HUNCHED_ROUNDNESS = 0.85  # how far the outline changes to an oval
HUNCHED_BLUNTNESS = 0.01
HUNCHED_TAIL_FADING = 0.75  # the opacity that a lifted tail loses

# The tail, ears and paws. Greys are as in `Stroke`, and points are those of the midline.
TAIL_LENGTH = 0.8
TAIL_BASE_HALF_WIDTH = 0.028
TAIL_TIP_HALF_WIDTH = 0.01
TAIL_GREY = 0.4
TAIL_OPACITY = 0.9
EAR_POINT = 5
EAR_OFFSET = 0.115  # from the midline
EAR_RADIUS = 0.05
EAR_GREY = 0.22
PAW_POINTS = (8, 19)
PAW_RADIUS = 0.03
PAW_GREY = 0.55
PAW_OPACITY = 0.8


def mouse_figure(
    place: complex, heading: float, length: float, stretch: float, head_bend: float, tail_bend: float
) -> Figure:
    """A mouse of `length` pixels at rest. The other arguments are as in `Motion`.

    A hunched mouse is rounder, hides its ears and lifts its tail, so that its ends look alike.
    """
    hunch = float(np.clip((STRETCH_AT_START_OF_HUNCH - stretch) / STRETCH_LOST_IN_FULL_HUNCH, 0, 1))
    directions = _midline_directions(heading, head_bend, tail_bend)
    midline = -np.cumsum(directions) * length * stretch / (len(ALONG) - 1)
    midline += place - (midline[0] + midline[-1]) / 2
    half_width = HALF_WIDTH * length / stretch**WIDENING_EXPONENT
    half_widths = half_width * _relative_widths(hunch)
    ears = midline[EAR_POINT] + np.array(SIDES) * directions[EAR_POINT] * EAR_OFFSET * length

    strokes = []
    for point in PAW_POINTS:
        for side in SIDES:
            paw = midline[point] + side * directions[point] * half_widths[point]
            strokes.append(Stroke(disc(paw, PAW_RADIUS * length), PAW_GREY, PAW_OPACITY))
    tail = _tail_outline(midline, directions[-1], length, tail_bend)
    strokes.append(Stroke(tail, TAIL_GREY, TAIL_OPACITY - HUNCHED_TAIL_FADING * hunch))
    strokes.append(Stroke(ribbon(midline, half_widths), grey=0.0, opacity=1.0))
    for ear in ears:
        strokes.append(Stroke(disc(ear, EAR_RADIUS * length), EAR_GREY * (1 - hunch), opacity=1.0))

    snout = midline[0]
    tail_base = midline[-1]
    points = as_points(np.array([snout, *ears, tail_base]))
    aspect = 2 * half_width / abs(snout - tail_base)
    return Figure(from_ends(points[0], points[-1], aspect), points, strokes)


def _midline_directions(heading: float, head_bend: float, tail_bend: float) -> np.ndarray:
    """At each point of the midline, the way towards the snout, as a complex number of length 1."""
    nearness_to_snout = np.clip(1 - ALONG / HEAD_BEND_REACH, 0, 1)
    front_angles = head_bend * (nearness_to_snout**HEAD_BEND_EXPONENT - COUNTER_BEND)
    rear_angles = RUMP_BEND * tail_bend * ALONG**2
    return np.exp(1j * (heading + front_angles + rear_angles))


def _relative_widths(hunch: float) -> np.ndarray:
    pointed = widths_along(WIDTH_PROFILE)
    rounded = oval_widths(HUNCHED_BLUNTNESS)
    return pointed + HUNCHED_ROUNDNESS * hunch * (rounded - pointed)


def _tail_outline(midline: np.ndarray, rump_direction: complex, length: float, bend: float) -> np.ndarray:
    directions = rump_direction * np.exp(1j * bend * ALONG)
    line = midline[-1] - np.cumsum(directions) * TAIL_LENGTH * length / len(ALONG)
    line = np.append(midline[-2], line)  # it starts under the body, so that no gap shows
    half_widths = length * np.linspace(TAIL_BASE_HALF_WIDTH, TAIL_TIP_HALF_WIDTH, len(line))
    return ribbon(line, half_widths)


class Act(NamedTuple):
    """Something that a mouse does for a while."""

    chance: float  # of being chosen next
    usual_duration_s: float
    speed: float  # body lengths per second


WALK, FREEZE, BACK_UP, SPIN, HUNCH = range(5)
ACTS = {
    WALK: Act(chance=0.4, usual_duration_s=1.6, speed=1.6),
    FREEZE: Act(chance=0.14, usual_duration_s=1.8, speed=0.0),
    BACK_UP: Act(chance=0.12, usual_duration_s=0.7, speed=-0.7),
    SPIN: Act(chance=0.12, usual_duration_s=0.3, speed=0.2),
    HUNCH: Act(chance=0.22, usual_duration_s=1.2, speed=0.0),
}
ACT_VARIATION = (0.5, 1.5)  # each act's duration and vigour are multiplied by numbers in this range

STEERING_PER_S = 3  # a walking mouse's turn rate, for each radian that it is off course
SPIN_RADIANS_PER_S = 10
STRETCH_PER_SPEED = 0.05  # a running mouse is longer
# In a turn the head leads and the tail trails. These are radians of bend per unit of turn rate.
HEAD_BEND_PER_TURN_RATE = 0.07
TAIL_BEND_PER_TURN_RATE = -0.15
MAX_HEAD_BEND = 0.9
MAX_TAIL_BEND = 1.6
# The strengths of random fidgeting.
TURN_NOISE = 0.35
HEAD_NOISE = 0.2
TAIL_NOISE = 0.5
# The time that each quantity takes to follow the mouse's intention.
SPEED_LAG_S = 0.12
TURN_LAG_S = 0.07
STRETCH_LAG_S = 0.2
HEAD_LAG_S = 0.2
TAIL_LAG_S = 0.5

_ACT_CHANCES = [act.chance for act in ACTS.values()]
_ACT_SPEEDS = np.array([act.speed for act in ACTS.values()])


class MouseGait:
    """Each mouse goes from one randomly chosen act to the next. All arrays are (animals,)."""

    def __init__(self, count: int, rng: np.random.Generator):
        self._rng = rng
        self._act = np.full(count, WALK)
        self._time_left_s = np.zeros(count)
        self._vigour = np.ones(count)
        self._spin_direction = np.ones(count)

        self._speed = np.zeros(count)
        self._turn_rate = np.zeros(count)
        self._extra_stretch = np.zeros(count)
        self._head_bend = np.zeros(count)
        self._tail_bend = np.zeros(count)

    def step(self, step_s: float, wanted_turn: np.ndarray) -> Motion:
        self._time_left_s -= step_s
        for mouse in np.flatnonzero(self._time_left_s <= 0).tolist():
            self._start_act(mouse)
        self._follow_acts(step_s, wanted_turn)
        return Motion(
            speed=self._speed.copy(),
            turn_rate=self._turn_rate.copy(),
            stretch=1 + self._extra_stretch,
            head_bend=self._head_bend.clip(-MAX_HEAD_BEND, MAX_HEAD_BEND),
            tail_bend=self._tail_bend.clip(-MAX_TAIL_BEND, MAX_TAIL_BEND),
        )

    def _start_act(self, mouse: int) -> None:
        rng = self._rng
        act = rng.choice(len(ACTS), p=_ACT_CHANCES)
        self._act[mouse] = act
        self._spin_direction[mouse] = rng.choice([-1, 1])
        self._time_left_s[mouse] = rng.uniform(*ACT_VARIATION) * ACTS[act].usual_duration_s
        self._vigour[mouse] = rng.uniform(*ACT_VARIATION)

    def _follow_acts(self, step_s: float, wanted_turn: np.ndarray) -> None:
        """Work out what each mouse intends, and move its body part of the way there."""
        is_active = self._act != FREEZE  # a frozen mouse does not fidget, and holds its posture
        noise = self._rng.standard_normal((3, len(self._act))) * is_active / np.sqrt(step_s)
        turn_noise, head_noise, tail_noise = noise

        speed = _ACT_SPEEDS[self._act] * self._vigour
        steering = STEERING_PER_S * wanted_turn
        spinning = SPIN_RADIANS_PER_S * self._spin_direction * self._vigour
        steady_turn_rate = np.select([self._act == WALK, self._act == SPIN], [steering, spinning], default=0)
        turn_rate = steady_turn_rate + TURN_NOISE * turn_noise
        hunching = -STRETCH_LOST_IN_FULL_HUNCH * self._vigour
        stretch = np.where(self._act == HUNCH, hunching, STRETCH_PER_SPEED * speed)
        head_bend = HEAD_BEND_PER_TURN_RATE * steady_turn_rate + HEAD_NOISE * head_noise
        tail_bend = TAIL_BEND_PER_TURN_RATE * steady_turn_rate + TAIL_NOISE * tail_noise

        self._speed += change_towards(speed, self._speed, step_s, SPEED_LAG_S)
        self._turn_rate += change_towards(turn_rate, self._turn_rate, step_s, TURN_LAG_S)
        self._extra_stretch += change_towards(stretch, self._extra_stretch, step_s, STRETCH_LAG_S) * is_active
        self._head_bend += change_towards(head_bend, self._head_bend, step_s, HEAD_LAG_S) * is_active
        self._tail_bend += change_towards(tail_bend, self._tail_bend, step_s, TAIL_LAG_S) * is_active
