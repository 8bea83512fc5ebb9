"""Where simulated animals go: round the arena, to each other and to the shelter.

How they get there is up to each kind's gait.
"""

from typing import NamedTuple

import numpy as np

from cprtrack.pose.algebra import wrap
from cprtrack.simulate.animals import KINDS
from cprtrack.simulate.scenario import Scenario

LOG_SIZE_SPREAD = 0.05  # the standard deviation of the log of the animals' lengths
WALL_CLEARANCE_LENGTHS = 0.45  # an animal's centre comes no nearer than this to a wall
LOOK_AHEAD_LENGTHS = 0.6  # it turns away if it could not go this much further
WALL_AVOIDANCE = 2  # the strength of that wish, where the wish to go straight on is 1
MIN_SPACING_LENGTHS = 0.7  # animals whose centres are nearer than this push each other apart
SITTING_PULL = 0.6  # a lone animal that is to sit still starts this share of the way towards the middle
SHELTER_VISIT = (0.3, 0.6)  # the animals seek the shelter between these shares of the recording


class Movement(NamedTuple):
    """Each array is (frames, animals), or (animals,) for a single frame."""

    place: np.ndarray  # complex, in pixels
    heading: np.ndarray
    stretch: np.ndarray  # length, relative to the scenario's
    head_bend: np.ndarray
    tail_bend: np.ndarray


def move(scenario: Scenario, rng: np.random.Generator) -> Movement:
    """Simulate the animals' movement through the whole recording."""
    kind = KINDS[scenario.build]
    step_s = 1 / scenario.fps
    length_px = scenario.length_px
    left, top, right, bottom = _reachable_box(scenario)

    places = _starting_places(scenario, rng)
    headings = rng.uniform(-np.pi, np.pi, scenario.animals)
    sizes = np.exp(rng.normal(0, LOG_SIZE_SPREAD, scenario.animals))
    gait = kind.gait(scenario.animals, rng)

    history = []
    for frame in range(scenario.frame_count):
        wanted_headings = _wanted_headings(scenario, places, headings, frame)
        motion = gait.step(step_s, wrap(wanted_headings - headings))
        if frame < scenario.sitting * scenario.frame_count:
            still = np.zeros(scenario.animals)
            motion = motion._replace(speed=still, turn_rate=still)

        headings = wrap(headings + motion.turn_rate * step_s)
        own_velocities = motion.speed * np.exp(1j * headings)
        pushes = kind.yielding_per_s * _overlaps(places / length_px)
        places = places + (own_velocities + pushes) * length_px * step_s
        places = np.clip(places.real, left, right) + 1j * np.clip(places.imag, top, bottom)
        history.append(Movement(places, headings, sizes * motion.stretch, motion.head_bend, motion.tail_bend))

    each_field_over_time = zip(*history, strict=True)
    return Movement(*map(np.array, each_field_over_time))


def _margin_px(scenario: Scenario) -> float:
    """How near an animal's centre may come to the edge of the frame."""
    return scenario.wall_px + WALL_CLEARANCE_LENGTHS * scenario.length_px


def _reachable_box(scenario: Scenario) -> tuple[float, float, float, float]:
    """Left, top, right and bottom."""
    width, height = scenario.size
    margin = _margin_px(scenario)
    return margin, margin, width - margin, height - margin


def _middle(scenario: Scenario) -> complex:
    return complex(*scenario.size) / 2


def _starting_places(scenario: Scenario, rng: np.random.Generator) -> np.ndarray:
    left, top, right, bottom = _reachable_box(scenario)
    x = rng.uniform(left, right, scenario.animals)
    y = rng.uniform(top, bottom, scenario.animals)
    places = x + 1j * y
    if scenario.sitting:
        places += SITTING_PULL * (_middle(scenario) - places) / scenario.animals
    return places


def _wanted_headings(scenario: Scenario, places: np.ndarray, headings: np.ndarray, frame: int) -> np.ndarray:
    """Where each animal would like to head: off the walls, to the others, and at times to the shelter."""
    visit_start, visit_end = SHELTER_VISIT
    if scenario.shelter and visit_start < frame / scenario.frame_count < visit_end:
        left, top, right, bottom = scenario.shelter_box
        shelter = complex(left + right, top + bottom) / 2
        return np.angle(shelter - places)

    # Each wish is a direction. The sign of a complex number is its direction.
    forward = np.exp(1j * headings)
    to_middle = np.sign(_middle(scenario) - places)
    to_others = np.sign(places.mean() - places)
    is_blocked = _is_out_of_reach(scenario, places + LOOK_AHEAD_LENGTHS * scenario.length_px * forward)
    avoidance = np.where(is_blocked, WALL_AVOIDANCE, 0)
    return np.angle(forward + avoidance * to_middle + scenario.sociability * to_others)


def _is_out_of_reach(scenario: Scenario, places: np.ndarray) -> np.ndarray:
    middle = _middle(scenario)
    margin = _margin_px(scenario)
    offsets = places - middle
    return (np.abs(offsets.real) > middle.real - margin) | (np.abs(offsets.imag) > middle.imag - margin)


def _overlaps(places: np.ndarray) -> np.ndarray:
    """For each animal, how far and which way to move to be clear of the others. All is in body lengths."""
    offsets = places[:, None] - places
    overlaps = np.maximum(0, MIN_SPACING_LENGTHS - np.abs(offsets))
    return (np.sign(offsets) * overlaps).sum(axis=1)
