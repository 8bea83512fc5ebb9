"""A simulated recording: a source of frames, with the truth for each."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cprtrack.labels.model import Labels, Still
from cprtrack.pose.algebra import X, as_complex
from cprtrack.pose.bodies import BODIES
from cprtrack.pose.species import SPECIES
from cprtrack.records import Frame
from cprtrack.simulate.animals import KINDS, paint, texture
from cprtrack.simulate.arena import ARM_SHADE, FINGER_SHADE, Arena, draw_arm
from cprtrack.simulate.behaviour import Movement, move
from cprtrack.simulate.camera import Camera
from cprtrack.simulate.common import Figure
from cprtrack.simulate.scenario import Scenario
from cprtrack.sources.common import spread
from cprtrack.writers.encoder import encode

DROPPING_INTERVAL_S = 1.5
HEAD_POINT_COUNT = 3  # a tether is fixed to the mean of the first few points
DEFAULT_CRF = 26  # H.264's measure of compression: higher is worse

# Each animal has its own coat. Strengths are standard deviations, in grey levels.
COAT_GREY_STRENGTH = 4
COAT_PATTERN_STRENGTH = 5
COAT_GRAINS_PER_LENGTH = 30
COAT_SHAPE_PX = (64, 64)


class _Truth(NamedTuple):
    poses: np.ndarray
    points: np.ndarray


class Simulation:
    """A source. The same scenario always gives the same frames, in whatever order they are asked for.

    A `movement` takes the place of the animals' own. Where its places are NaN, the arena is empty.
    """

    frame_count: int | None

    def __init__(self, scenario: Scenario, movement: Movement | None = None):
        species = SPECIES[scenario.species]
        self.scenario = scenario
        self.frame_count = scenario.frame_count
        self.body = BODIES[species.body_name]
        self.point_names = species.label_names
        self._kind = KINDS[species.build]

        # These share one stream of random numbers, so a change in their order changes every recording.
        rng = np.random.default_rng(scenario.seed)
        self._arena = Arena(scenario, rng)
        self._camera = Camera(scenario, rng)
        self._movement = move(scenario, rng) if movement is None else movement
        self._coats = [_random_coat(scenario.length_px, rng) for _ in range(scenario.animals)]
        shadow_direction = np.exp(2j * np.pi * rng.random())
        self._shadow = complex(self._kind.shadow_offset_lengths * scenario.length_px * shadow_direction)

    @property
    def poses(self) -> np.ndarray:
        """The true poses (frames, animals, D), which are NaN while the arena is empty."""
        return self._truth.poses

    @property
    def points(self) -> np.ndarray:
        """The true keypoints (frames, animals, N, 2)."""
        return self._truth.points

    @property
    def visible(self) -> np.ndarray:
        """The share of each animal's points that are there and not under the roof, (frames, animals)."""
        is_visible = np.isfinite(self.points[..., X])
        if self.scenario.shelter:
            left, top, right, bottom = self.scenario.shelter_box
            is_within_roof = (self.points >= (left, top)) & (self.points < (right, bottom))
            is_visible &= ~is_within_roof.all(axis=-1)
        return is_visible.mean(axis=-1)

    def figures(self, index: int) -> list[Figure]:
        """Each animal's figure in one frame. There are none while the arena is empty."""
        scenario = self.scenario
        progress = (index + 0.5) / scenario.frame_count
        movement = self._movement
        if abs(progress - 0.5) > 0.5 - scenario.empty or np.isnan(movement.place[index]).any():
            return []
        return [
            self._kind.figure(
                place=movement.place[index, animal],
                heading=movement.heading[index, animal],
                length=scenario.length_px,
                stretch=movement.stretch[index, animal],
                head_bend=movement.head_bend[index, animal],
                tail_bend=movement.tail_bend[index, animal],
            )
            for animal in range(scenario.animals)
        ]

    def image(self, index: int) -> np.ndarray:
        """One frame's image, (height, width) uint8."""
        scenario = self.scenario
        arena = self._arena
        figures = self.figures(index)
        progress = index / scenario.frame_count

        scene = arena.floor.copy()
        if scenario.droppings:
            interval_frames = round(DROPPING_INTERVAL_S * scenario.fps)
            arena.draw_droppings(scene, self._movement.place[:index:interval_frames].ravel())
        for animal, figure in enumerate(figures):
            paint(scene, figure, arena.greys, self._coats[animal], self._shadow)
        if scenario.reflections:
            arena.draw_reflections(scene)
        if scenario.tether and figures:
            head = as_complex(figures[0].points[:HEAD_POINT_COUNT]).mean()
            arena.draw_tether(scene, head, time_s=index / scenario.fps)
        if scenario.shelter:
            arena.draw_roof(scene)
        if scenario.arm:
            draw_arm(scene, progress, scenario.length_px, arena.shade(ARM_SHADE), arena.shade(FINGER_SHADE))

        frame_rng = np.random.default_rng([scenario.seed, index])
        return self._camera.photograph(scene, progress, frame_rng)

    def frames(self) -> Iterator[Frame]:
        return map(self._frame, range(self.scenario.frame_count))

    def sample(self, places: int, run: int = 1) -> Iterator[Frame]:
        return map(self._frame, spread(self.scenario.frame_count, places, run))

    def labels(self, count: int, points: bool = True) -> Labels:
        """The truth of `count` evenly spaced frames, as poses and, optionally, keypoints."""
        stills = []
        for index in spread(self.scenario.frame_count, count, run=1):
            figures = self.figures(index)
            if not figures:
                continue
            still = Still(
                partial(self.image, index),
                f"simulated frame {index}",
                points=np.array([figure.points for figure in figures]) if points else None,
                poses=np.array([figure.pose for figure in figures]),
            )
            stills.append(still)
        return Labels(tuple(stills), self.point_names if points else (), self.body)

    def save(self, path: Path, crf: int = DEFAULT_CRF) -> Path:
        """Write it as H.264, with the artefacts of that quality."""
        return encode(path, self.frames(), crf)

    def _frame(self, index: int) -> Frame:
        return Frame(index, index / self.scenario.fps, self.image(index))

    @cached_property
    def _truth(self) -> _Truth:
        frame_count = self.scenario.frame_count
        animal_count = self.scenario.animals
        poses = np.full((frame_count, animal_count, self.body.columns), np.nan)
        points = np.full((frame_count, animal_count, len(self.point_names), 2), np.nan)
        for index in range(frame_count):
            for animal, figure in enumerate(self.figures(index)):
                poses[index, animal] = figure.pose
                points[index, animal] = figure.points
        return _Truth(poses, points)


def _random_coat(length_px: float, rng: np.random.Generator) -> np.ndarray:
    """A texture that is added to one animal's grey."""
    own_grey = rng.normal(0, COAT_GREY_STRENGTH)
    pattern = texture(COAT_SHAPE_PX, length_px / COAT_GRAINS_PER_LENGTH, rng)
    return own_grey + COAT_PATTERN_STRENGTH * pattern
