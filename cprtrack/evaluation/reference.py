"""Read positions and headings from any CSV with the pose CSV's column names, to compare tracks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cprtrack._util.tables import read_table
from cprtrack.errors import InputError


@dataclass(frozen=True)
class Tracks:
    frames: np.ndarray  # (F,) the frame numbers that have a row
    animals: tuple[str, ...]
    values: np.ndarray  # (F, animals, 4): x, y, heading in radians, length; NaN where not measured

    def at(self, frames: np.ndarray) -> np.ndarray:
        """The values of these frames, NaN for those that it lacks."""
        places = np.searchsorted(self.frames, frames).clip(max=len(self.frames) - 1)
        return np.where((self.frames[places] == frames)[:, None, None], self.values[places], np.nan)


def read_tracks(path: Path) -> Tracks:
    """Only `frame`, `x` and `y` are required. Rows that are predicted or absent count as missing."""
    first, *rows = read_table(path, "frame")
    header = [cell.casefold() for cell in first.cells]
    if not {"x", "y"} <= set(header) or not rows:
        raise InputError(f"{first.where}: needs the columns frame, x and y, and at least one row")
    column = {
        name: header.index(name) if name in header else len(header)
        for name in ("frame", "animal", "status", "x", "y", "heading_deg", "length")
    }
    for row in rows:
        if any(row.cells[len(header) :]) or not row.value(column["frame"]).is_integer():
            raise InputError(f"{row.where}: needs a whole frame number, and no more cells than the header")
    frames, frame_of = np.unique([int(row.value(column["frame"])) for row in rows], return_inverse=True)
    animals, animal_of = np.unique([row.text(column["animal"]) for row in rows], return_inverse=True)
    values = np.full((len(frames), len(animals), 4), np.nan)
    has_row = np.zeros(values.shape[:2], bool)
    for row, frame, animal in zip(rows, frame_of, animal_of, strict=True):
        if has_row[frame, animal]:
            raise InputError(f"{row.where}: a second row of one frame; tell them apart in a column `animal`")
        has_row[frame, animal] = True
        if row.text(column["status"]).casefold() not in ("predicted", "absent"):
            values[frame, animal] = [row.value(column[name]) for name in ("x", "y", "heading_deg", "length")]
    values[..., 2] = np.radians(values[..., 2])
    return Tracks(frames, tuple(animals.tolist()), values)
