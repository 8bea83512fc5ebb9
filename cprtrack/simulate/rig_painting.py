"""Paint the frames of a random rig. The simulator paints in grey, so each colour channel is painted apart.

Pairs of numbers are ranges to draw from. Sizes that end in `_LENGTHS` are in body lengths.
"""

from dataclasses import replace

import cv2
import numpy as np

from cprtrack.imaging.drawing import draw_text
from cprtrack.pose.algebra import as_complex
from cprtrack.records import WHITE
from cprtrack.simulate.animals import paint, texture
from cprtrack.simulate.arena import Arena, Greys, draw_arm
from cprtrack.simulate.camera import Camera
from cprtrack.simulate.common import Figure
from cprtrack.simulate.recording import COAT_GRAINS_PER_LENGTH, COAT_PATTERN_STRENGTH, HEAD_POINT_COUNT
from cprtrack.simulate.rig_plan import Colour, RigPlan, any_colour

CHANNELS = range(3)
COAT_SIDE_LENGTHS = 4  # the coat's texture repeats, so it must reach past the tail
SHADOW_LENGTHS = (0.08, 0.3)  # how far from the animal it falls

OBJECT_COUNT = (1, 5)
OBJECT_SIDE_LENGTHS = (0.3, 1.3)
FURNITURE_COUNT = (0, 5)
FURNITURE_SIDE_LENGTHS = (1.0, 5.0)
BOX_CHANCE = 0.5  # other things are oval

GRADIENT_LOSS = (0.3, 0.65)  # the share of the light that the darkest corner loses
FLICKER_STRENGTH = (0.02, 0.08)  # the standard deviation of each frame's brightness
GLARE_GREYS = (80, 220)  # added at its middle
GLARE_RADIUS_LENGTHS = (0.2, 1.0)


class RigPainter:
    def __init__(self, plan: RigPlan):
        self._plan = plan
        scenario = plan.scenario
        rng = np.random.default_rng([scenario.seed, *plan.picture_size])  # not the stream that drew the plan
        self._arenas = [_arena(plan, channel) for channel in CHANNELS]
        if "objects" in plan.features:
            other_colours = [any_colour(rng) for _ in range(rng.integers(*OBJECT_COUNT) - 1)]
            floors = [arena.floor for arena in self._arenas]
            sides_px = np.multiply(OBJECT_SIDE_LENGTHS, scenario.length_px)
            _scatter(floors, [plan.coat_colours[0], *other_colours], sides_px, rng)
        self._room = _room(plan, rng)
        self._coats = _coats(plan, rng)
        self._glove = any_colour(rng)
        self._camera = Camera(replace(scenario, size=plan.picture_size), rng)

        self._shadow = 0j
        if "shadow" in plan.features:
            self._shadow = complex(rng.uniform(*SHADOW_LENGTHS) * scenario.length_px * _any_direction(rng))
        self._gradient = _gradient(plan, rng) if "gradient" in plan.features else np.float32(1)
        self._glare = _glare(plan, rng) if "glare" in plan.features else np.float32(0)
        self._flicker = rng.uniform(*FLICKER_STRENGTH) if "flicker" in plan.features else 0.0

    def picture(self, index: int, figures: list[Figure], droppings: np.ndarray) -> np.ndarray:
        """A frame, (height, width, 3) uint8. The figures and the places of the droppings are the arena's."""
        plan = self._plan
        scenario = plan.scenario
        progress = index / scenario.frame_count
        time_s = index / scenario.fps
        rng = np.random.default_rng([scenario.seed, index])
        light = self._gradient * rng.normal(1, self._flicker)
        left, top = plan.arena_corner
        width, height = scenario.size

        planes = []
        for channel in CHANNELS:
            scene = self._room[channel].copy()
            scene[top : top + height, left : left + width] = self._arena_in(
                channel, figures, droppings, time_s
            )
            if "glove" in plan.features:
                draw_arm(scene, progress, scenario.length_px, self._glove[channel], self._glove[channel])
            planes.append(self._camera.photograph(scene * light + self._glare, progress, rng))
        picture = cv2.merge(planes)
        if "clock" in plan.features:
            draw_text(picture, f"12:00:{time_s:05.2f}", colour=(WHITE, WHITE, WHITE))
        return picture

    def _arena_in(
        self, channel: int, figures: list[Figure], droppings: np.ndarray, time_s: float
    ) -> np.ndarray:
        features = self._plan.features
        arena = self._arenas[channel]
        scene = arena.floor.copy()
        if "droppings" in features:
            arena.draw_droppings(scene, droppings)
        for figure in figures:
            paint(scene, figure, arena.greys, self._coats[channel], self._shadow)
        if "reflection" in features:
            arena.draw_reflections(scene)
        if "tether" in features and figures:
            arena.draw_tether(scene, as_complex(figures[0].points[:HEAD_POINT_COUNT]).mean(), time_s)
        return scene


def _arena(plan: RigPlan, channel: int) -> Arena:
    """One channel of the empty arena. All have the same pattern, because they have the same seed."""
    scenario = plan.scenario
    coat = float(plan.coat_colours[0][channel])
    left, right = (
        Arena(scenario, np.random.default_rng(scenario.seed), Greys(coat, float(floor[channel])))
        for floor in plan.floor_colours
    )
    middle = scenario.size[0] // 2
    left.floor[:, middle:] = right.floor[:, middle:]
    return left


def _room(plan: RigPlan, rng: np.random.Generator) -> list[np.ndarray]:
    width, height = plan.picture_size
    planes = [np.full((height, width), grey, np.float32) for grey in plan.room_colour]
    furniture = [any_colour(rng) for _ in range(rng.integers(*FURNITURE_COUNT))]
    _scatter(planes, furniture, np.multiply(FURNITURE_SIDE_LENGTHS, plan.scenario.length_px), rng)
    return planes


def _scatter(
    planes: list[np.ndarray], colours: list[Colour], sides_px: np.ndarray, rng: np.random.Generator
) -> None:
    """Put a box or an oval of each colour somewhere."""
    height, width = planes[0].shape
    for colour in colours:
        centre = (rng.uniform(0, width), rng.uniform(0, height))
        size = rng.uniform(sides_px.min(), sides_px.max(), size=2).tolist()
        box = (centre, size, float(np.angle(_any_direction(rng), deg=True)))
        is_box = rng.random() < BOX_CHANCE
        for plane, grey in zip(planes, colour.tolist(), strict=True):
            if is_box:
                cv2.fillConvexPoly(plane, cv2.boxPoints(box).astype(np.int32), grey)
            else:
                cv2.ellipse(plane, box, grey, cv2.FILLED)


def _coats(plan: RigPlan, rng: np.random.Generator) -> list[np.ndarray]:
    """For each channel, what is added to the rear's colour. Its first columns lie on the animal's front."""
    length_px = plan.scenario.length_px
    side = round(COAT_SIDE_LENGTHS * length_px)
    fur = COAT_PATTERN_STRENGTH * texture((side, side), length_px / COAT_GRAINS_PER_LENGTH, rng)
    is_front = np.arange(side) < side / 2
    rear, front = plan.coat_colours
    return [(fur + difference * is_front).astype(np.float32) for difference in front - rear]


def _any_direction(rng: np.random.Generator) -> complex:
    return np.exp(2j * np.pi * rng.random())


def _places(plan: RigPlan) -> np.ndarray:
    """The place of each pixel of the picture."""
    width, height = plan.picture_size
    return np.arange(width) + 1j * np.arange(height)[:, None]


def _gradient(plan: RigPlan, rng: np.random.Generator) -> np.ndarray:
    along = (_places(plan) * _any_direction(rng)).real
    loss = rng.uniform(*GRADIENT_LOSS) * (along - along.min()) / np.ptp(along)
    return (1 - loss).astype(np.float32)


def _glare(plan: RigPlan, rng: np.random.Generator) -> np.ndarray:
    """The reflection of a lamp, somewhere in the arena."""
    middle = complex(*(plan.arena_corner + rng.random(2) * plan.scenario.size))
    radius_px = rng.uniform(*GLARE_RADIUS_LENGTHS) * plan.scenario.length_px
    falloff = np.exp(-(np.abs((_places(plan) - middle) / radius_px) ** 2))
    return (rng.uniform(*GLARE_GREYS) * falloff).astype(np.float32)
