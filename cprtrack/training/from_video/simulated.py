"""Simulated examples, for a video that shows too few postures of its own."""

import cv2
import numpy as np

from cprtrack.detectors.cells import GREY
from cprtrack.detectors.matte import Matte, View
from cprtrack.pose.species import Build, Species
from cprtrack.simulate import animals
from cprtrack.training.crops import Example
from cprtrack.training.from_video.sightings import Sighting

COUNT = 120
FUR_CONTRAST_SHARE = 0.03
FUR_SHAPE = (64, 64)
FUR_GRAIN_PX = 2
NOISE_GREYS = 1.5
RODENT_STRETCHES = (0.85, 1.12)
BEND_SPREAD = 0.3
TAIL_SPREAD = 0.5


def simulated_examples(
    matte: Matte, view: View | None, species: Species, sightings: list[Sighting], rng: np.random.Generator
) -> list[Example]:
    """The simulator's animals at this video's size and grey, on its floor, near the real ones."""
    fur = FUR_CONTRAST_SHARE * matte.contrast * animals.texture(FUR_SHAPE, FUR_GRAIN_PX, rng)
    point_order = [species.label_names.index(name) for name in species.point_names]
    examples = []
    for index in range(COUNT):
        sighting = sightings[rng.integers(len(sightings))]
        real = sighting.examples[0]
        side = len(real.image)
        if view is None:
            image = _floor_near(sighting, matte, rng)
            coat_grey = float(matte.coat[GREY])
        else:
            floor_grey, coat_grey = view.value
            image = np.full((side, side), floor_grey, np.float32)

        figure = animals.KINDS[species.build].figure(
            complex(side, side) / 2,
            rng.uniform(-np.pi, np.pi),
            real.length,
            rng.uniform(*RODENT_STRETCHES) if species.build is Build.RODENT else 1.0,
            rng.normal(0, BEND_SPREAD),
            rng.normal(0, TAIL_SPREAD),
        )
        animals.paint(image, figure, (coat_grey, float(np.median(image))), fur, 0)
        image = cv2.add(image, NOISE_GREYS * rng.standard_normal(image.shape, np.float32), dtype=cv2.CV_8U)
        still = -1 - index  # no frame of the video has this index
        examples.append(
            Example(image, figure.pose[None], figure.points[point_order], real.length, still, real.step)
        )
    return examples


def _floor_near(sighting: Sighting, matte: Matte, rng: np.random.Generator) -> np.ndarray:
    """A crop like the sighting's, of the empty floor about a body length away."""
    real = sighting.examples[0]
    side = len(real.image)
    place = sighting.outline.lines[0].mean() + complex(*rng.normal(0, real.length * real.step, 2))
    frame_size = np.array(matte.background[GREY].shape[::-1]) * matte.step
    left, top = np.clip([place.real, place.imag], 0, frame_size) - real.step * side / 2
    return matte.floor_under(np.array([left, top, real.step]), side)[GREY]
