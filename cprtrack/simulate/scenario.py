"""What a simulated recording shows."""

from dataclasses import dataclass
from typing import Literal

from cprtrack.pose.species import DEFAULT_SPECIES, SPECIES, Build

WALL_SHARE = 0.07  # the walls' width, as a share of the frame's shorter side
SHELTER_SIDE_LENGTHS = 2.2


@dataclass(frozen=True)
class Scenario:
    """The settings of a `Simulation`. By default it shows one dark mouse on a plain floor."""

    species: str = DEFAULT_SPECIES.name
    animals: int = 1
    seconds: float = 20.0
    fps: int = 30
    size: tuple[int, int] = (400, 300)  # width, height
    length_px: float = 60.0
    seed: int = 0
    sociability: float = 0.0  # 0 ignores the others; 1 seeks them out
    noise: float = 4.0  # the camera's standard deviation, in grey levels
    light_animals: bool = False
    floor: Literal["plain", "bedding", "grid"] = "plain"
    light: Literal["steady", "drifting", "switched"] = "steady"  # over time; it is always uneven
    sitting: float = 0.0  # the share of the recording, from its start, for which the animals stay put
    reflections: bool = False  # in the walls
    droppings: bool = False
    tether: bool = False
    arm: bool = False  # reaches in near the start and near the end
    empty: float = 0.0  # the share of the recording, at each end, with no animal
    shelter: bool = False  # a roof that the animals hide under

    @property
    def build(self) -> Build:
        return SPECIES[self.species].build

    @property
    def frame_count(self) -> int:
        return round(self.seconds * self.fps)

    @property
    def wall_px(self) -> int:
        return round(WALL_SHARE * min(self.size))

    @property
    def shelter_box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the roof, which is in the floor's top-left corner."""
        near = self.wall_px
        far = near + round(SHELTER_SIDE_LENGTHS * self.length_px)
        return near, near, far, far
