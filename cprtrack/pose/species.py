"""All that depends on the species. To add one, add a record to `SPECIES`.

This is plain data, so that the command line can list the species without loading numba.
"""

from dataclasses import dataclass
from enum import Enum


class Build(Enum):
    """The general shape of an animal. It says how to read its silhouette, and how to simulate it."""

    RODENT = "a compact body with a thin tail"
    SWIMMER = "a long body that bends and tapers"


@dataclass(frozen=True)
class Species:
    name: str
    build: Build
    body_name: str  # a key of `cprtrack.pose.bodies.BODIES`
    point_names: tuple[str, ...]  # of a model that is learned without labels, from head to tail
    label_names: tuple[str, ...]  # the points that people usually label, and that the simulator gives
    shortest_length: float  # a silhouette under this share of the usual length is not a whole animal
    # What its outline on a coarse grid is like, without any thin tail.
    length_to_width: tuple[float, float, float, float]  # the least, the usual range, and the most
    roundness: tuple[float, float]  # the least and the usual share of it that lies within an ellipse


MIDLINE_POINTS = ("snout", "mid1", "mid2", "mid3", "mid4", "mid5", "tailtip")  # evenly along a swimmer

MOUSE = Species(
    name="mouse",
    build=Build.RODENT,
    body_name="ellipse",
    point_names=("snout", "tailbase"),
    label_names=("snout", "leftear", "rightear", "tailbase"),
    shortest_length=0.6,  # a mouse hunches and rears
    length_to_width=(1.0, 1.35, 3.2, 5.5),
    roundness=(0.74, 0.9),
)
FISH = Species(
    name="fish",
    build=Build.SWIMMER,
    body_name="three-part",
    point_names=MIDLINE_POINTS,
    label_names=MIDLINE_POINTS,
    shortest_length=0.75,
    length_to_width=(1.0, 2.0, 12.0, 25.0),
    roundness=(0.55, 0.8),
)
SPECIES = {species.name: species for species in (MOUSE, FISH)}
DEFAULT_SPECIES = MOUSE
