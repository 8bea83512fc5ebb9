"""Positions and headings from any CSV with the pose CSV's column names, to compare tracks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from natsort import natsorted

from cprtrack.errors import InputError
from cprtrack.pose.algebra import ANGLE
from cprtrack.results.reader import PoseCsv

VALUE_COLUMNS = ("x", "y", "heading_deg", "length")  # the first three lie as in a pose
LENGTH = VALUE_COLUMNS.index("length")
UNMEASURED_STATUSES = ("predicted", "absent")


@dataclass(frozen=True)
class Tracks:
    frames: np.ndarray  # (frames,) the frame numbers that have a row, in order
    animals: tuple[str, ...]
    values: np.ndarray  # (frames, animals, 4): x, y, heading in radians, length; NaN where not measured

    @property
    def lengths_px(self) -> np.ndarray:
        """(frames, animals)."""
        return self.values[..., LENGTH]

    def at(self, frames: np.ndarray) -> np.ndarray:
        """The values of these frames, NaN for those that it lacks."""
        indices = np.searchsorted(self.frames, frames).clip(max=len(self.frames) - 1)
        has_frame = self.frames[indices] == frames
        return np.where(has_frame[:, None, None], self.values[indices], np.nan)


def read_tracks(path: Path) -> Tracks:
    """Only `frame`, `x` and `y` are required. Rows that are predicted or absent count as missing."""
    file = PoseCsv(path)
    frames, frame_of_row = np.unique(file.numbers("frame").astype(int), return_inverse=True)
    animal_cells = file.texts("animal").tolist()
    animals = natsorted(set(animal_cells))  # so that animal 10 follows 9, and its index is its number
    index_of_animal = {animal: index for index, animal in enumerate(animals)}
    animal_of_row = np.array([index_of_animal[animal] for animal in animal_cells])
    _refuse_repeated_rows(file, keys=frame_of_row * len(animals) + animal_of_row)

    measured_rows = np.flatnonzero(~np.isin(file.statuses(), UNMEASURED_STATUSES))
    measurements = np.column_stack([file.numbers(name, measured_rows) for name in VALUE_COLUMNS])
    measurements[:, ANGLE] = np.radians(measurements[:, ANGLE])

    values = np.full((len(frames), len(animals), len(VALUE_COLUMNS)), np.nan)
    values[frame_of_row[measured_rows], animal_of_row[measured_rows]] = measurements
    return Tracks(frames, tuple(animals), values)


def _refuse_repeated_rows(file: PoseCsv, keys: np.ndarray) -> None:
    """`keys` (rows,) is equal for rows of the same frame and animal."""
    _, first_rows = np.unique(keys, return_index=True)
    if len(first_rows) < len(keys):
        repeated_rows = np.setdiff1d(np.arange(len(keys)), first_rows)
        raise InputError(
            f"{file.where(repeated_rows[0])}: a second row of one frame; tell them apart in a column `animal`"
        )
