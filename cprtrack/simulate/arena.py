"""The simulated arena, and everything in it that is not an animal."""

import cv2
import numpy as np

from cprtrack.pose.algebra import pixel
from cprtrack.simulate.animals import texture
from cprtrack.simulate.scenario import Scenario


class Arena:
    def __init__(self, scenario: Scenario, rng: np.random.Generator):
        self.scenario = scenario
        self.greys = (215.0, 45.0) if scenario.light_animals else (40.0, 185.0)  # animal, floor
        shape, length, wall = scenario.size[::-1], scenario.length_px, scenario.wall_px
        self.floor = self.shade(1) + 3 * texture(shape, 2, rng) + 4 * texture(shape, 12, rng)
        if scenario.floor == "bedding":
            self.floor += 22 * texture(shape, length / 50, rng)
        for _ in range(shape[0] * shape[1] // 8000):  # stains
            centre, axes = rng.integers(scenario.size), rng.integers(1, max(2, int(length / 12)), 2)
            cv2.ellipse(
                self.floor, centre.tolist(), axes.tolist(), 180 * rng.random(), 0, 360, self.shade(0.75), -1
            )
        if scenario.floor == "grid":
            for offset in range(max(1, round(length / 25))):
                self.floor[offset :: round(length)] = self.floor[:, offset :: round(length)] = self.shade(0.1)
        self.walls = np.ones(shape, bool)
        self.walls[wall:-wall, wall:-wall] = False
        self.floor[self.walls] = 0.6 * self.floor[self.walls] + 0.4 * self.shade(0.1)
        y, x = np.indices(shape, np.float32) / np.array(shape, np.float32)[:, None, None] - 0.5
        self._lamps = [
            1.08 - 0.5 * ((x - at) ** 2 + (y + at / 2) ** 2) for at in rng.uniform(-0.3, 0.3, 2).tolist()
        ]
        self._noise = rng.standard_normal((shape[0] + 64, shape[1] + 64), np.float32) * np.float32(
            scenario.noise
        )

    def shade(self, grey: float) -> float:
        """0 is the animals' grey, and 1 the floor's."""
        return self.greys[0] + grey * (self.greys[1] - self.greys[0])

    def drop(self, image: np.ndarray, places: np.ndarray) -> None:
        size = max(1, round(self.scenario.length_px / 25))
        for place in places:
            cv2.ellipse(image, pixel(place), (2 * size, size), 40 * place.real, 0, 360, self.shade(0.05), -1)

    def reflect(self, image: np.ndarray) -> None:
        wall, change = self.scenario.wall_px, image - self.floor
        mirrored = cv2.copyMakeBorder(
            change[wall:-wall, wall:-wall], wall, wall, wall, wall, cv2.BORDER_REFLECT
        )
        image += 0.4 * cv2.blur(mirrored, (3, 3)) * (self.walls & (np.abs(change) < 20))

    def tether(self, image: np.ndarray, head: complex, time_s: float) -> None:
        anchor, along = complex(self.scenario.size[0] / 2, 0), np.linspace(0, 1, 20)
        slack = 0.25j * (anchor - head) * np.sin(0.9 * time_s) * np.sin(np.pi * along)
        cable = np.array([pixel(place) for place in head + along * (anchor - head) + slack], np.int32)
        cv2.polylines(image, [cable], False, self.shade(0.1), max(1, round(self.scenario.length_px / 25)))

    def reach_in(self, image: np.ndarray, progress: float) -> None:
        """An arm, in and out again around a tenth and nine tenths of the way through."""
        depth, length = 1 - abs(abs(progress - 0.5) - 0.42) / 0.04, self.scenario.length_px
        if depth > 0:
            shoulder = complex(self.scenario.size[0] + length, 0.8 * self.scenario.size[1])
            hand = shoulder + (-1 - 0.3j) * depth * 0.55 * self.scenario.size[0]
            cv2.line(image, pixel(shoulder), pixel(hand), self.shade(0.15), round(0.7 * length))
            for angle in np.linspace(-0.6, 0.9, 4):
                finger = hand - 0.9 * length * np.exp(1j * angle)
                cv2.line(image, pixel(hand), pixel(finger), self.shade(0.3), round(0.2 * length))

    def roof(self, image: np.ndarray) -> None:
        left, top, right, bottom = self.scenario.shelter_box
        image[top:bottom, left:right] = self.shade(0.55)

    def photograph(self, image: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        light = self._lamps[0]
        if self.scenario.light == "drifting":
            light = (1 - progress) * self._lamps[0] + 0.6 * progress * self._lamps[1]
        elif self.scenario.light == "switched" and 0.35 < progress < 0.7:
            light = 0.55 * self._lamps[1]
        (top, left), (rows, columns) = rng.integers(64, size=2), image.shape
        return cv2.add(image * light, self._noise[top : top + rows, left : left + columns], dtype=cv2.CV_8U)
