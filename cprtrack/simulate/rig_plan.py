"""What a random rig holds, drawn by a seed. Pairs of numbers are ranges to draw from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cprtrack.pose.species import SPECIES, Build
from cprtrack.records import WHITE
from cprtrack.simulate.scenario import Scenario

Colour = np.ndarray  # (3,): blue, green and red

SECONDS = 6.0
FPS = 25
PICTURE_SIZES = ((320, 240), (400, 300), (480, 360))
ARENA_SIDE_SHARE = (0.45, 1.15)  # of the picture's side; from 1 on, the arena fills it
LENGTH_SHARE = (0.11, 0.26)  # an animal's length, as a share of the arena's shorter side
MIN_LENGTH_PX = 24
MAX_ANIMALS = 3
NO_ANIMAL_CHANCE = 0.1
RESTING_SHARES = (0.0, 0.0, 0.3, 0.6, 0.85)
NOISE = (1.0, 8.0)  # in grey levels

COATS = ("dark", "light", "coloured", "two-coloured")
FLOORS = ("plain", "bedding", "halves", "lines")
LIGHTS = ("gradient", "flicker", "glare")
CLUTTER = ("objects", "droppings", "tether", "reflection", "shadow", "clock", "glove")
FEATURE_CHANCE = 0.35  # of each of the lights, and each kind of clutter

DARK_GREYS = (15, 60)
LIGHT_GREYS = (195, 240)
TINT = 6  # the standard deviation by which the channels of a grey differ
GREY_SURFACE_CHANCE = 0.5
MIN_CONTRAST = 40  # between a coat and a floor, in one channel at least, so that a person can see the animal


@dataclass(frozen=True)
class RigPlan:
    scenario: Scenario  # the animals in their arena, which is a part of the picture
    has_animals: bool  # if not, `scenario.animals` is how many the user expects
    picture_size: tuple[int, int]  # width, height
    arena_corner: tuple[int, int]  # left, top
    coat: str  # of `COATS`
    coat_colours: tuple[Colour, Colour]  # of the rear and the front
    floor: str  # of `FLOORS`
    floor_colours: tuple[Colour, Colour]  # of the left and the right
    room_colour: Colour
    features: tuple[str, ...]  # of `LIGHTS` and `CLUTTER`

    def __str__(self) -> str:
        scenario = self.scenario
        width, height = self.picture_size
        arena_share = np.prod(scenario.size) / (width * height)
        animals = f"{scenario.animals} {self.coat} {scenario.species} of {scenario.length_px:.0f} px"
        parts = [
            f"{animals}, resting {scenario.sitting:.0%}" if self.has_animals else f"no {scenario.species}",
            f"{self.floor} floor of grey {np.mean(self.floor_colours):.0f}",
            f"room of grey {self.room_colour.mean():.0f} in {1 - arena_share:.0%} of {width} x {height}",
            f"noise {scenario.noise:.0f}",
            *self.features,
        ]
        return ", ".join(parts)


def draw_plan(seed: int) -> RigPlan:
    rng = np.random.default_rng(seed)
    picture_size = _one_of(PICTURE_SIZES, rng)
    arena_size = np.rint(picture_size * rng.uniform(*ARENA_SIDE_SHARE, size=2).clip(max=1)).astype(int)
    left, top = rng.integers(picture_size - arena_size, endpoint=True).tolist()
    width, height = arena_size.tolist()
    species = _one_of(list(SPECIES), rng)
    coat = _one_of(COATS, rng)
    coat_colours = _coat_colours(coat, rng)
    floor = _one_of(FLOORS, rng)
    left_colour = _colour_unlike(coat_colours, rng)
    right_colour = _colour_unlike(coat_colours, rng) if floor == "halves" else left_colour
    has_animals = rng.random() >= NO_ANIMAL_CHANCE
    features = [name for name in LIGHTS + CLUTTER if rng.random() < FEATURE_CHANCE]
    if "tether" in features and SPECIES[species].build is Build.SWIMMER:
        features.remove("tether")

    scenario = Scenario(
        species=species,
        animals=int(rng.integers(1, MAX_ANIMALS, endpoint=True)),
        seconds=SECONDS,
        fps=FPS,
        size=(width, height),
        length_px=max(MIN_LENGTH_PX, rng.uniform(*LENGTH_SHARE) * min(width, height)),
        seed=seed,
        noise=rng.uniform(*NOISE),
        floor="bedding" if floor == "bedding" else "grid" if floor == "lines" else "plain",
        sitting=_one_of(RESTING_SHARES, rng),
        empty=0.0 if has_animals else 1.0,
    )
    return RigPlan(
        scenario=scenario,
        has_animals=has_animals,
        picture_size=picture_size,
        arena_corner=(left, top),
        coat=coat,
        coat_colours=coat_colours,
        floor=floor,
        floor_colours=(left_colour, right_colour),
        room_colour=any_colour(rng),
        features=tuple(features),
    )


def any_colour(rng: np.random.Generator) -> Colour:
    """The colour of a surface. Many in a lab are nearly grey."""
    if rng.random() < GREY_SURFACE_CHANCE:
        return _tinted_grey((0, WHITE), rng)
    return rng.uniform(0, WHITE, 3)


def _one_of[Option](options: Sequence[Option], rng: np.random.Generator) -> Option:
    return options[int(rng.integers(len(options)))]


def _tinted_grey(greys: tuple[int, int], rng: np.random.Generator) -> Colour:
    return rng.normal(rng.uniform(*greys), TINT, 3).clip(0, WHITE)


def _coat_colours(coat: str, rng: np.random.Generator) -> tuple[Colour, Colour]:
    dark = _tinted_grey(DARK_GREYS, rng)
    light = _tinted_grey(LIGHT_GREYS, rng)
    if coat == "two-coloured":
        return _one_of([(light, dark), (dark, light)], rng)
    colour = {"dark": dark, "light": light, "coloured": rng.uniform(0, WHITE, 3)}[coat]
    return colour, colour


def _colour_unlike(others: Sequence[Colour], rng: np.random.Generator) -> Colour:
    while True:
        colour = any_colour(rng)
        if all(np.abs(colour - other).max() >= MIN_CONTRAST for other in others):
            return colour
