"""Change one of DeepLabCut's label files, and keep all else that it holds."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import product
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from cprtrack._util.files import replacing, write_whole
from cprtrack._util.tables import read_table
from cprtrack._util.text import cell
from cprtrack.labels.deeplabcut import AXES, HEADINGS, LANDMARKS_INDIVIDUAL, Coordinate, parse, parse_header

LABELS_FOLDER = "labeled-data"
PATH_PARTS = 3  # that folder, the video's folder in it, and the image
DECIMALS = 2  # of a point that is placed
SAME_PLACE_PX = 0.011  # a point that has moved less has only been rounded, and keeps all its decimals
HDF5_KEY = "df_with_missing"


class _Image(NamedTuple):
    path_cells: tuple[str, ...]
    values: dict[Coordinate, float]  # those that are labelled

    @property
    def name(self) -> str:
        return PureWindowsPath("/".join(self.path_cells)).name


@dataclass
class LabelTable:
    """An image is known by its file's name. The one animal of a simple project has an empty name."""

    path: Path
    scorer: str
    columns: list[Coordinate] = field(default_factory=list)
    images: list[_Image] = field(default_factory=list)
    path_cell_count: int = PATH_PARTS  # older files have the whole path in one cell

    @classmethod
    def read(cls, path: Path, scorer: str) -> LabelTable:
        """A file that does not exist gives an empty table."""
        if not path.exists():
            return cls(path, scorer)
        rows = read_table(path, *HEADINGS)
        header = parse_header(rows)
        column_of = header.column_of | header.landmark_column_of
        table = cls(
            path, scorer, sorted(column_of, key=column_of.__getitem__), [], header.first_number_column
        )
        for row, _, _ in parse(rows)[1]:
            values = {coordinate: row.value(column) for coordinate, column in column_of.items()}
            labelled = {coordinate: value for coordinate, value in values.items() if not math.isnan(value)}
            table.images.append(_Image(tuple(row.cells[: table.path_cell_count]), labelled))
        return table

    @property
    def animals(self) -> list[str]:
        return list(dict.fromkeys(column.animal for column in self.columns if not _is_landmark(column)))

    @property
    def point_names(self) -> list[str]:
        return list(dict.fromkeys(column.point for column in self.columns if not _is_landmark(column)))

    def labelled_points(self) -> set[str]:
        return {column.point for image in self.images for column in image.values if not _is_landmark(column)}

    def labelled_images(self) -> list[str]:
        return [image.name for image in self.images if not all(map(_is_landmark, image.values))]

    def points_of(self, image_name: str, names: Sequence[str]) -> np.ndarray | None:
        """(animals, points, 2), NaN where unlabelled; or None if nothing is labelled."""
        image = self._find(image_name)
        if image is None:
            return None
        values = [image.values.get(column, np.nan) for column in _columns_of(self.animals, names)]
        points = np.reshape(values, (len(self.animals), len(names), len(AXES)))
        return points if np.isfinite(points).any() else None

    def put(self, image_name: str, names: Sequence[str], points: np.ndarray) -> None:
        """`points` is (animals, points, 2), and may lack the last animals. An empty row is removed."""
        image = self._find(image_name)
        if image is None:
            parts = (LABELS_FOLDER, self.path.parent.name, image_name)
            image = _Image(parts if self.path_cell_count == PATH_PARTS else ("/".join(parts),), {})
            self.images.append(image)
            self.images.sort(key=lambda image: image.name)
        columns = _columns_of(self.animals, names)
        values = dict(zip(columns, points.ravel().tolist(), strict=False))
        for column in columns:
            value = values.get(column, math.nan)
            if math.isnan(value):
                image.values.pop(column, None)
            elif abs(value - image.values.get(column, math.inf)) > SAME_PLACE_PX:
                image.values[column] = round(value, DECIMALS)
        if not image.values:
            self.images.remove(image)

    def arrange(self, animals: Sequence[str], names: Sequence[str]) -> None:
        """Have columns for these animals and points, in this order. Others stay if they hold anything."""
        if self.animals == [""]:
            self._rename(lambda column: column._replace(animal=animals[0]))
        wanted = _columns_of(list(dict.fromkeys([*self.animals, *animals])), names)
        used = {column for image in self.images for column in image.values}
        kept = [column for column in self.columns if column in used or _is_landmark(column)]
        self.columns = list(dict.fromkeys(wanted + kept))

    def rename_points(self, new_names: dict[str, str]) -> None:
        def renamed(column: Coordinate) -> Coordinate:
            is_renamed = column.point in new_names and not _is_landmark(column)
            return column._replace(point=new_names[column.point]) if is_renamed else column

        self._rename(renamed)

    def _rename(self, renamed: Callable[[Coordinate], Coordinate]) -> None:
        self.columns = list(dict.fromkeys(map(renamed, self.columns)))
        self.images = [
            image._replace(values={renamed(column): value for column, value in image.values.items()})
            for image in self.images
        ]

    def _find(self, image_name: str) -> _Image | None:
        return next((image for image in self.images if image.name == image_name), None)

    def save(self, with_hdf5: bool) -> None:
        """DeepLabCut trains on the HDF5 file beside the CSV, so one that exists is never left out of date."""
        write_whole(self.path, self._as_text().encode(errors="surrogateescape"))
        hdf5 = self.path.with_suffix(".h5")
        if not (with_hdf5 or hdf5.exists()):
            return
        if can_write_hdf5():
            self._save_hdf5(hdf5)
        elif hdf5.exists():
            hdf5.replace(hdf5.with_suffix(".h5.outdated"))

    def _header(self) -> dict[str, list[str]]:
        header = {
            "scorer": [self.scorer] * len(self.columns),
            "individuals": [column.animal for column in self.columns],
            "bodyparts": [column.point for column in self.columns],
            "coords": [column.axis for column in self.columns],
        }
        if self.animals == [""]:
            del header["individuals"]
        return header

    def _as_text(self) -> str:
        def line(first_cells: Sequence[str], others: Sequence[str]) -> str:
            padding = [""] * (self.path_cell_count - len(first_cells))
            return ",".join([*(cell(text) if text else "" for text in first_cells), *padding, *others]) + "\n"

        lines = [line([heading], list(map(cell, texts))) for heading, texts in self._header().items()]
        for image in self.images:
            lines.append(
                line(image.path_cells, [str(image.values.get(column, "")) for column in self.columns])
            )
        return "".join(lines)

    def _save_hdf5(self, path: Path) -> None:
        import pandas as pd

        header = self._header()
        values = [[image.values.get(column, np.nan) for column in self.columns] for image in self.images]
        paths = [PureWindowsPath("/".join(image.path_cells)).parts[-PATH_PARTS:] for image in self.images]
        table = pd.DataFrame(
            np.reshape(values, (len(paths), len(self.columns))),
            index=pd.MultiIndex.from_tuples(paths) if paths else pd.Index([], dtype=object),
            columns=pd.MultiIndex.from_arrays(list(header.values()), names=list(header)),
        )
        with replacing(path) as unfinished, warnings.catch_warnings():
            # pandas pickles the names of the levels, in DeepLabCut's own files too. We never read them.
            warnings.filterwarnings("ignore", "serializing objects with pickle")
            table.to_hdf(unfinished, key=HDF5_KEY, mode="w")


def can_write_hdf5() -> bool:
    """PyTables cannot be installed on every Python that we run on."""
    return find_spec("tables") is not None


def _columns_of(animals: Sequence[str], names: Sequence[str]) -> list[Coordinate]:
    return [Coordinate(*parts) for parts in product(animals, names, AXES)]


def _is_landmark(column: Coordinate) -> bool:
    return column.animal.casefold() == LANDMARKS_INDIVIDUAL
