"""What a simulated recording shows."""

from dataclasses import dataclass
from typing import Literal

from cprtrack.pose.species import DEFAULT_SPECIES, SPECIES, Build


@dataclass(frozen=True)
class Scenario:
    species: str = DEFAULT_SPECIES.name
    animals: int = 1
    seconds: float = 20.0
    fps: int = 30
    size: tuple[int, int] = (400, 300)  # width, height
    length_px: float = 60.0
    seed: int = 0
    sociability: float = 0.0  # 0 ignores the others; 1 seeks them out
    noise: float = 4.0  # grey levels
    light_animals: bool = False
    floor: Literal["plain", "bedding", "grid"] = "plain"
    light: Literal["steady", "drifting", "switched"] = "steady"  # always uneven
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
        return round(0.07 * min(self.size))

    @property
    def shelter_box(self) -> tuple[int, int, int, int]:
        """Left, top, right, bottom."""
        side = round(2.2 * self.length_px)
        return self.wall_px, self.wall_px, self.wall_px + side, self.wall_px + side
