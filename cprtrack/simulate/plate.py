"""A simulated well plate: a small recording in each well."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cprtrack.records import Frame
from cprtrack.simulate.recording import Simulation
from cprtrack.simulate.scenario import Scenario


@dataclass(frozen=True)
class Plate:
    well: Scenario
    rows: int
    columns: int
    empty: tuple[int, ...] = ()  # wells, counted along the rows

    def _wells(self) -> list[Simulation]:
        return [
            Simulation(replace(self.well, seed=1000 * self.well.seed + well, empty=float(well in self.empty)))
            for well in range(self.rows * self.columns)
        ]

    @property
    def wells_option(self) -> str:
        """The setting `wells` for this plate."""
        width, height = self.well.size
        last = f"{width * (self.columns - 0.5)},{height * (self.rows - 0.5)}"
        return f"{self.rows}x{self.columns}:{width / 2},{height / 2},{last}"

    def poses(self) -> np.ndarray:
        """(frames, animals, D), well after well."""
        poses = np.stack([well.poses for well in self._wells()], axis=1)
        poses[..., :2] += (np.indices((self.rows, self.columns)).reshape(2, -1).T[:, ::-1] * self.well.size)[
            :, None
        ]
        return poses.reshape(len(poses), -1, poses.shape[-1])

    def frames(self) -> Iterator[Frame]:
        for frames in zip(*(well.frames() for well in self._wells()), strict=True):
            images = [frame.image for frame in frames]
            yield replace(
                frames[0],
                image=np.block(
                    [images[at : at + self.columns] for at in range(0, len(images), self.columns)]
                ),
            )
