"""The simulated arena, and everything in it that is not an animal.

Images are (height, width) float32, and are drawn on in place. A constant that ends in `_SHADE` is on the
scale of `Arena.shade`. `progress` is the share of the recording that has passed.
"""

from typing import NamedTuple

import cv2
import numpy as np

from cprtrack.pose.algebra import pixel
from cprtrack.simulate.animals import texture
from cprtrack.simulate.scenario import Scenario


class Greys(NamedTuple):
    animal: float
    floor: float


DARK_ANIMAL_GREYS = Greys(animal=40.0, floor=185.0)
LIGHT_ANIMAL_GREYS = Greys(animal=215.0, floor=45.0)

# The floor has a fine and a coarse pattern. Their strengths are standard deviations, in grey levels.
FINE_PATTERN_STRENGTH = 3
FINE_PATTERN_GRAIN_PX = 2
COARSE_PATTERN_STRENGTH = 4
COARSE_PATTERN_GRAIN_PX = 12
BEDDING_STRENGTH = 22
BEDDING_GRAINS_PER_LENGTH = 50
FLOOR_PIXELS_PER_STAIN = 8000
STAIN_RADII_PER_LENGTH = 12  # for the largest stains
STAIN_SHADE = 0.75
GRID_LINE_SHADE = 0.1
THIN_THINGS_PER_LENGTH = 25  # gives the width of grid lines and the tether, and the size of droppings

WALL_SHADE = 0.1
WALL_OPACITY = 0.4
REFLECTION_STRENGTH = 0.4
REFLECTION_BLUR_PX = (3, 3)
MAX_CHANGE_OF_BARE_WALL = 20  # grey levels; where a wall has changed more, an animal is in front of it
ROOF_SHADE = 0.55

DROPPING_SHADE = 0.05
DROPPING_DEGREES_PER_PX = 40  # a dropping's angle follows from its x, so that it is the same in every frame

TETHER_SHADE = 0.1
TETHER_POINT_COUNT = 20
TETHER_SWAY = 0.25  # how far its middle swings out, as a share of its length
TETHER_SWAY_RADIANS_PER_S = 0.9

# The arm comes in from the right, once before the middle of the recording and once after it.
ARM_PROGRESS_FROM_MIDDLE = 0.42  # when it is furthest in
ARM_PROGRESS_TO_WITHDRAW = 0.04
SHOULDER_Y = 0.8  # as a share of the frame's height
ARM_DIRECTION = -1 - 0.3j
ARM_REACH = 0.55  # as a share of the frame's width
ARM_WIDTH_LENGTHS = 0.7
ARM_SHADE = 0.15
FINGER_ANGLES = np.linspace(-0.6, 0.9, 4)
FINGER_LENGTHS = 0.9
FINGER_WIDTH_LENGTHS = 0.2
FINGER_SHADE = 0.3

_FULL_TURN_DEGREES = 360


class Arena:
    def __init__(self, scenario: Scenario, rng: np.random.Generator, greys: Greys | None = None):
        self.scenario = scenario
        self.greys = greys or (LIGHT_ANIMAL_GREYS if scenario.light_animals else DARK_ANIMAL_GREYS)
        self._thin_px = max(1, round(scenario.length_px / THIN_THINGS_PER_LENGTH))

        self.floor = self._patterned_floor(rng)  # the image of the empty arena, walls included
        self._add_stains(rng)
        if scenario.floor == "grid":
            self._add_grid_lines()

        wall = scenario.wall_px
        self._is_wall = np.ones(self.floor.shape, bool)
        self._is_wall[wall:-wall, wall:-wall] = False
        showing_through = (1 - WALL_OPACITY) * self.floor[self._is_wall]
        self.floor[self._is_wall] = showing_through + WALL_OPACITY * self.shade(WALL_SHADE)

    def shade(self, share: float) -> float:
        """The grey level that is this share of the way from the animals' (0) to the floor's (1)."""
        return self.greys.animal + share * (self.greys.floor - self.greys.animal)

    def _patterned_floor(self, rng: np.random.Generator) -> np.ndarray:
        width, height = self.scenario.size
        shape = (height, width)
        fine = FINE_PATTERN_STRENGTH * texture(shape, FINE_PATTERN_GRAIN_PX, rng)
        coarse = COARSE_PATTERN_STRENGTH * texture(shape, COARSE_PATTERN_GRAIN_PX, rng)
        floor = self.greys.floor + fine + coarse
        if self.scenario.floor == "bedding":
            grain_px = self.scenario.length_px / BEDDING_GRAINS_PER_LENGTH
            floor += BEDDING_STRENGTH * texture(shape, grain_px, rng)
        return floor

    def _add_stains(self, rng: np.random.Generator) -> None:
        radius_limit_px = max(2, int(self.scenario.length_px / STAIN_RADII_PER_LENGTH))
        for _ in range(self.floor.size // FLOOR_PIXELS_PER_STAIN):
            x, y = rng.integers(self.scenario.size).tolist()
            radii = rng.integers(1, radius_limit_px, size=2).tolist()
            degrees = _FULL_TURN_DEGREES / 2 * rng.random()
            _fill_ellipse(self.floor, (x, y), radii, degrees, self.shade(STAIN_SHADE))

    def _add_grid_lines(self) -> None:
        spacing_px = round(self.scenario.length_px)
        for offset in range(self._thin_px):
            self.floor[offset::spacing_px, :] = self.shade(GRID_LINE_SHADE)
            self.floor[:, offset::spacing_px] = self.shade(GRID_LINE_SHADE)

    def draw_droppings(self, image: np.ndarray, places: np.ndarray) -> None:
        radii = [2 * self._thin_px, self._thin_px]
        for place in places:
            degrees = DROPPING_DEGREES_PER_PX * place.real
            _fill_ellipse(image, pixel(place), radii, degrees, self.shade(DROPPING_SHADE))

    def draw_reflections(self, image: np.ndarray) -> None:
        """Mirror, in the walls, whatever has been drawn on the floor."""
        wall = self.scenario.wall_px
        change = image - self.floor
        change_on_floor = change[wall:-wall, wall:-wall]
        mirrored = cv2.copyMakeBorder(change_on_floor, wall, wall, wall, wall, cv2.BORDER_REFLECT)
        is_bare_wall = self._is_wall & (np.abs(change) < MAX_CHANGE_OF_BARE_WALL)
        reflection = REFLECTION_STRENGTH * cv2.blur(mirrored, REFLECTION_BLUR_PX)
        image[is_bare_wall] += reflection[is_bare_wall]

    def draw_tether(self, image: np.ndarray, head: complex, time_s: float) -> None:
        """A swaying cable, from an animal's head to the middle of the frame's top edge."""
        width, _ = self.scenario.size
        to_anchor = complex(width / 2, 0) - head
        along = np.linspace(0, 1, TETHER_POINT_COUNT)
        sway = 1j * TETHER_SWAY * to_anchor * np.sin(TETHER_SWAY_RADIANS_PER_S * time_s)
        places = head + along * to_anchor + sway * np.sin(np.pi * along)
        cable = np.array([pixel(place) for place in places], np.int32)
        cv2.polylines(image, [cable], isClosed=False, color=self.shade(TETHER_SHADE), thickness=self._thin_px)

    def draw_roof(self, image: np.ndarray) -> None:
        left, top, right, bottom = self.scenario.shelter_box
        image[top:bottom, left:right] = self.shade(ROOF_SHADE)


def draw_arm(
    image: np.ndarray, progress: float, length_px: float, arm_grey: float, finger_grey: float
) -> None:
    """An arm, which reaches in and out again near the start and near the end. `length_px` is an animal's."""
    from_furthest_in = abs(abs(progress - 0.5) - ARM_PROGRESS_FROM_MIDDLE)
    extension = 1 - from_furthest_in / ARM_PROGRESS_TO_WITHDRAW
    if extension <= 0:
        return
    height, width = image.shape
    shoulder = complex(width + length_px, SHOULDER_Y * height)
    hand = shoulder + ARM_DIRECTION * extension * ARM_REACH * width
    draw_hand(image, shoulder, hand, length_px, arm_grey, finger_grey)


def draw_hand(
    image: np.ndarray, shoulder: complex, hand: complex, length_px: float, arm_grey: float, finger_grey: float
) -> None:
    """An arm from the shoulder to the hand, whose fingers point left."""
    arm_width_px = round(ARM_WIDTH_LENGTHS * length_px)
    cv2.line(image, pixel(shoulder), pixel(hand), arm_grey, arm_width_px)
    finger_width_px = round(FINGER_WIDTH_LENGTHS * length_px)
    for angle in FINGER_ANGLES:
        fingertip = hand - FINGER_LENGTHS * length_px * np.exp(1j * angle)
        cv2.line(image, pixel(hand), pixel(fingertip), finger_grey, finger_width_px)


def _fill_ellipse(
    image: np.ndarray, centre: tuple[int, int], radii: list[int], degrees: float, grey: float
) -> None:
    cv2.ellipse(
        image,
        centre,
        axes=radii,
        angle=degrees,
        startAngle=0,
        endAngle=_FULL_TURN_DEGREES,
        color=grey,
        thickness=cv2.FILLED,
    )
