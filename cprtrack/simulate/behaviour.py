"""How simulated mice and fish move."""

from dataclasses import dataclass

import numpy as np

from cprtrack.pose.algebra import wrap
from cprtrack.pose.species import Build
from cprtrack.simulate.scenario import Scenario

WALK, FREEZE, BACK_UP, SPIN, HUNCH = range(5)
_CHANCES = (0.4, 0.14, 0.12, 0.12, 0.22)
_SECONDS = np.array([1.6, 1.8, 0.7, 0.3, 1.2])
_SPEEDS = np.array([1.6, 0.0, -0.7, 0.2, 0.0])  # body lengths per second


@dataclass(frozen=True)
class Movement:
    """Each array is (frames, animals)."""

    place: np.ndarray  # complex, in pixels
    heading: np.ndarray
    stretch: np.ndarray  # length, relative to the scenario's
    head_bend: np.ndarray
    tail_bend: np.ndarray


def move(scenario: Scenario, rng: np.random.Generator) -> Movement:
    count, step_s, length = scenario.animals, 1 / scenario.fps, scenario.length_px
    margin = scenario.wall_px + 0.45 * length
    far = np.array(scenario.size) - margin
    place = rng.uniform(margin, far[0], count) + 1j * rng.uniform(margin, far[1], count)
    if scenario.sitting:
        place += 0.6 * (complex(*scenario.size) / 2 - place) / count
    heading, sizes = rng.uniform(-np.pi, np.pi, count), np.exp(rng.normal(0, 0.05, count))
    animals = _Mice(count, rng) if scenario.build is Build.RODENT else _Fish(count, rng)
    history = []
    for frame in range(scenario.frame_count):
        speed, turn, *posture = animals.step(
            step_s, wrap(_wish(scenario, place, heading, frame, margin) - heading)
        )
        if frame < scenario.sitting * scenario.frame_count:
            speed, turn = 0 * speed, 0 * turn
        heading = wrap(heading + turn * step_s)
        place = (
            place
            + (speed * np.exp(1j * heading) + animals.yielding * _push(place / length)) * length * step_s
        )
        place = np.clip(place.real, margin, far[0]) + 1j * np.clip(place.imag, margin, far[1])
        history.append((place, heading, sizes * posture[0], posture[1], posture[2]))
    return Movement(*(np.array(column) for column in zip(*history, strict=True)))


def _wish(
    scenario: Scenario, place: np.ndarray, heading: np.ndarray, frame: int, margin: float
) -> np.ndarray:
    """Where each animal would like to head: off the walls, to the others, and at times to the shelter."""
    forward, middle = np.exp(1j * heading), complex(*scenario.size) / 2
    ahead = place + 0.6 * scenario.length_px * forward - middle
    blocked = (np.abs(ahead.real) > middle.real - margin) | (np.abs(ahead.imag) > middle.imag - margin)
    company = np.sign(place.mean() - place)
    wish = forward + 2 * blocked * np.sign(middle - place) + scenario.sociability * company
    if scenario.shelter and 0.3 < frame / scenario.frame_count < 0.6:
        wish = complex(*np.reshape(scenario.shelter_box, (2, 2)).mean(axis=0)) - place
    return np.angle(wish)


def _push(place: np.ndarray) -> np.ndarray:
    """Bodies give way to each other."""
    apart = place[:, None] - place
    return (np.sign(apart) * np.maximum(0, 0.7 - np.abs(apart))).sum(axis=1)


class _Mice:
    yielding = 9.0

    def __init__(self, count: int, rng: np.random.Generator):
        self.rng, self.act, self.left_s = rng, np.zeros(count, int), np.zeros(count)
        self.vigour, self.side = np.ones(count), np.ones(count)
        self.now = np.zeros((5, count))  # speed, turn, stretch - 1, head bend, tail bend

    def step(self, step_s: float, wanted_turn: np.ndarray) -> tuple[np.ndarray, ...]:
        rng, count = self.rng, len(self.act)
        self.left_s -= step_s
        for mouse in np.flatnonzero(self.left_s <= 0):
            self.act[mouse], self.side[mouse] = rng.choice(len(_CHANCES), p=_CHANCES), rng.choice([-1, 1])
            self.left_s[mouse], self.vigour[mouse] = rng.uniform(0.5, 1.5, 2) * (_SECONDS[self.act[mouse]], 1)
        speed, awake = _SPEEDS[self.act] * self.vigour, self.act != FREEZE
        whim = rng.standard_normal((3, count)) * awake / np.sqrt(step_s)
        turn = np.select(
            [self.act == WALK, self.act == SPIN], [3 * wanted_turn, 10 * self.side * self.vigour]
        )
        stretch = np.where(self.act == HUNCH, -0.22 * self.vigour, 0.05 * speed)
        goal = (
            speed,
            turn + 0.35 * whim[0],
            stretch,
            0.07 * turn + 0.2 * whim[1],
            -0.15 * turn + 0.5 * whim[2],
        )
        lag_s = np.array([0.12, 0.07, 0.2, 0.2, 0.5])[:, None]
        self.now[:2] += (goal[:2] - self.now[:2]) * -np.expm1(-step_s / lag_s[:2])
        self.now[2:] += (goal[2:] - self.now[2:]) * -np.expm1(-step_s / lag_s[2:]) * awake
        return (
            self.now[0].copy(),
            self.now[1].copy(),
            1 + self.now[2],
            self.now[3].clip(-0.9, 0.9),
            self.now[4].clip(-1.6, 1.6),
        )


class _Fish:
    """Burst and glide: a few tail beats with a turn, then coasting."""

    yielding = 1.5  # they also pass over each other

    def __init__(self, count: int, rng: np.random.Generator):
        self.rng, self.age_s, self.period_s = rng, rng.uniform(0, 0.5, count), np.full(count, 0.5)
        self.speed, self.swerve, self.power = np.zeros(count), np.zeros(count), np.ones(count)
        self.diving, self.pitch = np.zeros(count), np.zeros(count)  # the share of its length that is lost

    def step(self, step_s: float, wanted_turn: np.ndarray) -> tuple[np.ndarray, ...]:
        rng, burst_s = self.rng, 0.2
        self.age_s += step_s
        for fish in np.flatnonzero(self.age_s > self.period_s):
            sharp, self.diving[fish] = rng.random() < 0.15, rng.uniform(0.15, 0.3) * (rng.random() < 0.3)
            self.swerve[fish] = (
                rng.choice([-1, 1]) * rng.uniform(1.2, 2.4)
                if sharp
                else 0.7 * wanted_turn[fish] + rng.normal(0, 0.3)
            )
            self.age_s[fish], self.period_s[fish], self.power[fish] = rng.uniform(
                (0, 0.3, 0.5), (step_s, 1.1, 1.3)
            )
        self.pitch += (self.diving - self.pitch) * -np.expm1(-step_s / 0.1)
        effort = np.sin(np.pi * np.minimum(self.age_s / burst_s, 1))
        self.speed += step_s * (30 * self.power * effort - self.speed / 0.35)
        curl, beat = (
            np.tanh(0.7 * self.swerve) * effort,
            np.sin(2 * np.pi * 9 * self.age_s) * effort * self.power,
        )
        turn = self.swerve * effort * np.pi / (2 * burst_s)
        return self.speed.copy(), turn, 1 - self.pitch, 0.75 * curl + 0.1 * beat, -0.9 * curl + 0.5 * beat
