"""A simulated well plate: a small recording in each well."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cprtrack.imaging.drawing import sheet
from cprtrack.pose.algebra import X, Y
from cprtrack.records import Frame
from cprtrack.simulate.recording import Simulation
from cprtrack.simulate.scenario import Scenario

SEEDS_PER_PLATE = 1000  # each well has a seed of its own, in a block of this many


@dataclass(frozen=True)
class Plate:
    well: Scenario
    rows: int
    columns: int
    empty: tuple[int, ...] = ()  # the wells with no animal, counted from 0 along the rows

    @property
    def wells_option(self) -> str:
        """The setting `wells` for this plate."""
        width, height = self.well.size
        first_centre = f"{width / 2},{height / 2}"
        last_centre = f"{width * (self.columns - 0.5)},{height * (self.rows - 0.5)}"
        return f"{self.rows}x{self.columns}:{first_centre},{last_centre}"

    def poses(self) -> np.ndarray:
        """The true poses (frames, animals, D), with the animals of one well after those of another."""
        width, height = self.well.size
        poses_by_well = []
        for index, well in enumerate(self._wells()):
            row, column = divmod(index, self.columns)
            poses = well.poses.copy()
            poses[..., X] += column * width
            poses[..., Y] += row * height
            poses_by_well.append(poses)
        return np.concatenate(poses_by_well, axis=1)

    def frames(self) -> Iterator[Frame]:
        recordings = [well.frames() for well in self._wells()]
        for well_frames in zip(*recordings, strict=True):
            images = [frame.image for frame in well_frames]
            yield replace(well_frames[0], image=sheet(images, self.columns))

    def _wells(self) -> list[Simulation]:
        wells = []
        for index in range(self.rows * self.columns):
            seed = SEEDS_PER_PLATE * self.well.seed + index
            empty_share = 1.0 if index in self.empty else 0.0
            wells.append(Simulation(replace(self.well, seed=seed, empty=empty_share)))
        return wells
