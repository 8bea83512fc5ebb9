"""A simulated fish: its shape, and how it moves. Sizes are in body lengths, from snout to tail tip."""

from typing import NamedTuple

import numpy as np

from cprtrack.pose.algebra import as_points
from cprtrack.pose.bodies import three_part_from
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


class Layer(NamedTuple):
    """A stroke that covers the body from the snout, for `point_count` points of the midline."""

    point_count: int
    grey: float
    opacity: float


# The body. Greys are as in `Stroke`, and points are those of the midline.
HALF_WIDTH = 0.08
WIDTH_PROFILE: WidthProfile = {0: 0.3, 0.05: 0.75, 0.15: 1, 0.3: 0.95, 0.5: 0.65, 0.8: 0.3, 1: 0.3}
JOINT_SMOOTHING_POINTS = 5  # the midline is averaged over this many, which rounds its joints
LABELLED_POINT_STRIDE = 4  # the truth gives every so many points of the midline
LAYERS = (  # each is shorter and more solid than the one before, so that the tail fades
    Layer(point_count=25, grey=0.2, opacity=0.35),
    Layer(point_count=21, grey=0.2, opacity=0.55),
    Layer(point_count=17, grey=0.15, opacity=0.8),
    Layer(point_count=12, grey=0.1, opacity=1.0),
)
EYE_POINT = 2
EYE_OFFSET = 0.05  # from the midline
EYE_RADIUS = 0.028
EYE_GREY = -0.1

# Diving.
STRETCH_AT_START_OF_DIVE = 0.95
STRETCH_LOST_IN_FULL_DIVE = 0.15
DIVING_BLUNTNESS = 0.05
DIVING_GREY = 0.15  # of the whole body, and of the eyes


def fish_figure(
    place: complex, heading: float, length: float, stretch: float, head_bend: float, tail_bend: float
) -> Figure:
    """A fish of `length` pixels when level, in three equal parts. The other arguments are as in `Motion`.

    A diving fish is foreshortened, and hides its eyes, so that its ends look alike.
    """
    dive = float(np.clip((STRETCH_AT_START_OF_DIVE - stretch) / STRETCH_LOST_IN_FULL_DIVE, 0, 1))
    seen_length = length * stretch
    part_angles = heading + np.array([head_bend, 0, tail_bend])
    head, middle, tail = seen_length / 3 * np.exp(1j * part_angles)  # each points forwards
    joints = place + np.array([middle / 2 + head, middle / 2, -middle / 2, -middle / 2 - tail])
    midline = _smooth_line_through(joints)

    half_widths = HALF_WIDTH * seen_length * widths_along(WIDTH_PROFILE)
    diving_half_widths = HALF_WIDTH * seen_length * oval_widths(DIVING_BLUNTNESS)
    half_widths += dive * (diving_half_widths - half_widths)

    strokes = []
    for layer in LAYERS:
        outline = ribbon(midline[: layer.point_count], half_widths[: layer.point_count])
        grey = layer.grey + dive * (DIVING_GREY - layer.grey)
        opacity = layer.opacity + dive * (1 - layer.opacity)
        strokes.append(Stroke(outline, grey, opacity))
    eye_grey = EYE_GREY + dive * (DIVING_GREY - EYE_GREY)
    for side in SIDES:
        eye = midline[EYE_POINT] + side * np.sign(head) * EYE_OFFSET * seen_length
        strokes.append(Stroke(disc(eye, EYE_RADIUS * seen_length), eye_grey, opacity=1.0))

    pose = three_part_from(as_points(joints), aspect=2 * HALF_WIDTH)
    return Figure(pose, as_points(midline[::LABELLED_POINT_STRIDE]), strokes)


def _smooth_line_through(joints: np.ndarray) -> np.ndarray:
    line = np.interp(ALONG, np.linspace(0, 1, len(joints)), joints)
    weights = np.full(JOINT_SMOOTHING_POINTS, 1 / JOINT_SMOOTHING_POINTS)
    end_count = JOINT_SMOOTHING_POINTS // 2  # the points at each end that stay as they are
    line[end_count:-end_count] = np.convolve(line, weights, "valid")
    return line


# A cycle is one burst of tail beats and the glide after it. Pairs are ranges to draw from.
BURST_S = 0.2
FIRST_CYCLE_S = 0.5
CYCLE_S = (0.3, 1.1)
BURST_POWER = (0.5, 1.3)
THRUST_LENGTHS_PER_S2 = 30  # at the height of a burst of power 1
GLIDE_LAG_S = 0.35  # the time constant with which the water slows a fish
TAIL_BEATS_PER_S = 9

# Each burst makes one turn.
SHARP_TURN_CHANCE = 0.15
SHARP_TURN_RADIANS = (1.2, 2.4)
STEERING = 0.7  # the share of the wanted turn that any other burst makes
TURN_NOISE_RADIANS = 0.3

# A fish may dive for a cycle, which foreshortens it.
DIVE_CHANCE = 0.3
DIVE_SHORTENING = (0.15, 0.3)  # the share of its length that is lost
DIVE_LAG_S = 0.1

# The body curls into a turn, and wags with the tail beat. These give its bends, in radians.
CURL_PER_TURN = 0.7
HEAD_BEND_PER_CURL = 0.75
TAIL_BEND_PER_CURL = -0.9
HEAD_BEND_PER_BEAT = 0.1
TAIL_BEND_PER_BEAT = 0.5


class FishGait:
    """Burst and glide: a few tail beats with a turn, then coasting. All arrays are (animals,)."""

    def __init__(self, count: int, rng: np.random.Generator):
        self._rng = rng
        self._time_in_cycle_s = rng.uniform(0, FIRST_CYCLE_S, count)
        self._cycle_s = np.full(count, FIRST_CYCLE_S)
        self._power = np.ones(count)
        self._turn = np.zeros(count)  # the angle that this cycle's burst turns through
        self._wanted_shortening = np.zeros(count)

        self._speed = np.zeros(count)
        self._shortening = np.zeros(count)

    def step(self, step_s: float, wanted_turn: np.ndarray) -> Motion:
        self._time_in_cycle_s += step_s
        for fish in np.flatnonzero(self._time_in_cycle_s > self._cycle_s).tolist():
            self._start_cycle(fish, step_s, wanted_turn[fish])
        self._shortening += change_towards(self._wanted_shortening, self._shortening, step_s, DIVE_LAG_S)

        # Effort rises from 0 to 1 and falls again during the burst.
        effort = np.sin(np.pi * np.minimum(self._time_in_cycle_s / BURST_S, 1))
        thrust = THRUST_LENGTHS_PER_S2 * self._power * effort
        drag = self._speed / GLIDE_LAG_S
        self._speed += step_s * (thrust - drag)

        curl = np.tanh(CURL_PER_TURN * self._turn) * effort
        beat = np.sin(2 * np.pi * TAIL_BEATS_PER_S * self._time_in_cycle_s) * effort * self._power
        return Motion(
            speed=self._speed.copy(),
            turn_rate=self._turn * effort * np.pi / (2 * BURST_S),  # over the burst, this adds up to the turn
            stretch=1 - self._shortening,
            head_bend=HEAD_BEND_PER_CURL * curl + HEAD_BEND_PER_BEAT * beat,
            tail_bend=TAIL_BEND_PER_CURL * curl + TAIL_BEND_PER_BEAT * beat,
        )

    def _start_cycle(self, fish: int, step_s: float, wanted_turn: float) -> None:
        rng = self._rng
        turns_sharply = rng.random() < SHARP_TURN_CHANCE
        shortening = rng.uniform(*DIVE_SHORTENING)
        dives = rng.random() < DIVE_CHANCE
        self._wanted_shortening[fish] = shortening if dives else 0.0
        if turns_sharply:
            self._turn[fish] = rng.choice([-1, 1]) * rng.uniform(*SHARP_TURN_RADIANS)
        else:
            self._turn[fish] = STEERING * wanted_turn + rng.normal(0, TURN_NOISE_RADIANS)
        self._time_in_cycle_s[fish] = rng.uniform(0, step_s)  # the burst began between two frames
        self._cycle_s[fish] = rng.uniform(*CYCLE_S)
        self._power[fish] = rng.uniform(*BURST_POWER)
