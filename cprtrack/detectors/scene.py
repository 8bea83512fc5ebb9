"""What the detector knows of one video: its floor, and what tells the animals from that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cprtrack.detectors.classifier import Classifier
from cprtrack.detectors.features import Comparison
from cprtrack.detectors.matte import Matte
from cprtrack.detectors.subtraction import change_between


@dataclass(frozen=True)
class Floor:
    """The scene without its animals, as float32 cells."""

    background: np.ndarray  # (planes, rows, columns)
    noise: np.ndarray  # (rows, columns) the usual change from it

    def compare(self, cells: np.ndarray) -> Comparison:
        """`cells` are in the background's light."""
        cells = cells.astype(np.float32)
        return Comparison(cells, self.background, change_between(cells, self.background), self.noise)


@dataclass(frozen=True)
class Skill:
    """What finds the animals' cells. Only those that have changed by over `min_change` are classified."""

    classifier: Classifier
    min_change: float


@dataclass(frozen=True, eq=False)
class Scene:
    """Sizes are those of a typical animal's blob, in the frame's pixels."""

    step: int  # the pixels along a cell's side
    floor: Floor
    skill: Skill
    min_log_odds: float  # of an animal's cell
    tidies: bool  # whether blobs lose their thin parts
    animals: int  # that it showed, in all arenas together
    length_px: float
    width_px: float
    area_px: float
    is_doubtful: bool  # whether what it finds counts as an animal only if a pose can be learned of it
    reference: np.ndarray  # a grey frame, to tell whether the camera has moved; it may be shrunk
    make_matte: Callable[[], Matte]

    @property
    def in_colour(self) -> bool:
        return len(self.floor.background) > 1

    @cached_property
    def matte(self) -> Matte:
        """The floor in fine detail. It takes a while to make, and most runs with a model do not need it."""
        return self.make_matte()
