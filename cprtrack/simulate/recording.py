"""A simulated recording: a source of frames, with the truth for each."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from cprtrack.labels.model import Labels, Still
from cprtrack.pose.algebra import as_complex
from cprtrack.pose.bodies import BODIES
from cprtrack.pose.species import SPECIES, Build
from cprtrack.records import Frame
from cprtrack.simulate import animals
from cprtrack.simulate.arena import Arena
from cprtrack.simulate.behaviour import move
from cprtrack.simulate.scenario import Scenario
from cprtrack.sources.common import spread
from cprtrack.writers.encoder import encode

DROPPING_S = 1.5
SHADOW_OFFSET = {Build.RODENT: 0.09, Build.SWIMMER: 0.06}  # in body lengths


class Simulation:
    """The same scenario always gives the same frames, in whatever order they are asked for."""

    frame_count: int | None

    def __init__(self, scenario: Scenario):
        rng = np.random.default_rng(scenario.seed)
        species = SPECIES[scenario.species]
        self.scenario, self.frame_count = scenario, scenario.frame_count
        self.body = BODIES[species.body_name]
        self.point_names = species.label_names
        self._arena, self._movement = Arena(scenario, rng), move(scenario, rng)
        self._fur = [
            rng.normal(0, 4) + 5 * animals.texture((64, 64), scenario.length_px / 30, rng)
            for _ in range(scenario.animals)
        ]
        self._shadow = complex(
            SHADOW_OFFSET[species.build] * scenario.length_px * np.exp(2j * np.pi * rng.random())
        )

    def figures(self, index: int) -> list[animals.Figure]:
        """None while the arena is empty."""
        scenario, moves = self.scenario, self._movement
        if abs((index + 0.5) / scenario.frame_count - 0.5) > 0.5 - scenario.empty:
            return []
        shape = animals.FIGURES[scenario.build]
        columns = moves.place, moves.heading, moves.stretch, moves.head_bend, moves.tail_bend
        return [
            shape(p, h, scenario.length_px, *rest)
            for p, h, *rest in zip(*(c[index] for c in columns), strict=True)
        ]

    @cached_property
    def _truth(self) -> tuple[np.ndarray, np.ndarray]:
        shape = self.scenario.frame_count, self.scenario.animals
        poses, points = (
            np.full((*shape, self.body.columns), np.nan),
            np.full((*shape, len(self.point_names), 2), np.nan),
        )
        for index in range(len(poses)):
            for animal, figure in enumerate(self.figures(index)):
                poses[index, animal], points[index, animal] = figure.pose, figure.points
        return poses, points

    @property
    def poses(self) -> np.ndarray:
        """(frames, animals, D), NaN while the arena is empty."""
        return self._truth[0]

    @property
    def points(self) -> np.ndarray:
        """(frames, animals, N, 2)."""
        return self._truth[1]

    @property
    def visible(self) -> np.ndarray:
        """(frames, animals): the share of each animal's points that are there and not under the roof."""
        box = np.reshape(self.scenario.shelter_box, (2, 2))
        hidden = ((self.points >= box[0]) & (self.points < box[1])).all(axis=-1) & self.scenario.shelter
        return (np.isfinite(self.points[..., 0]) & ~hidden).mean(axis=-1)

    def image(self, index: int) -> np.ndarray:
        scenario, arena, figures = self.scenario, self._arena, self.figures(index)
        image, progress = arena.floor.copy(), index / scenario.frame_count
        if scenario.droppings:
            arena.drop(image, self._movement.place[: index : round(DROPPING_S * scenario.fps)].ravel())
        for figure, fur in zip(figures, self._fur, strict=False):
            animals.paint(image, figure, arena.greys, fur, self._shadow)
        if scenario.reflections:
            arena.reflect(image)
        if scenario.tether and figures:
            arena.tether(image, as_complex(figures[0].points[:3]).mean(), index / scenario.fps)
        if scenario.shelter:
            arena.roof(image)
        if scenario.arm:
            arena.reach_in(image, progress)
        return arena.photograph(image, progress, np.random.default_rng([scenario.seed, index]))

    def frames(self) -> Iterator[Frame]:
        return map(self._frame, range(self.scenario.frame_count))

    def sample(self, places: int, run: int = 1) -> Iterator[Frame]:
        return map(self._frame, spread(self.scenario.frame_count, places, run))

    def _frame(self, index: int) -> Frame:
        return Frame(index, index / self.scenario.fps, self.image(index))

    def labels(self, count: int, points: bool = True) -> Labels:
        """The truth of `count` evenly spaced frames, as poses and, optionally, keypoints."""
        stills = [
            Still(
                partial(self.image, index),
                f"simulated frame {index}",
                points=np.array([figure.points for figure in figures]) if points else None,
                poses=np.array([figure.pose for figure in figures]),
            )
            for index in spread(self.scenario.frame_count, count, 1)
            if (figures := self.figures(index))
        ]
        return Labels(tuple(stills), self.point_names if points else (), self.body)

    def save(self, path: Path, crf: int = 26) -> Path:
        """Write it as H.264, with the artefacts of that quality."""
        return encode(path, self.frames(), crf)
