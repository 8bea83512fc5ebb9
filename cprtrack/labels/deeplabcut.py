"""DeepLabCut's CollectedData CSV, for one animal or several.

Each column is described by the header rows above it. The row `individuals` is left out for one animal,
and the image's path may fill one cell or several:

    scorer,,,me,me,me,me
    individuals,,,m1,m1,m2,m2
    bodyparts,,,snout,snout,snout,snout
    coords,,,x,y,x,y
    labeled-data,day1,img007.png,10.5,20,40,20.25
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cprtrack._util.tables import Row
from cprtrack.errors import InputError
from cprtrack.labels.model import Labels, Still
from cprtrack.sources.images import read_image

HEADINGS = ("individuals", "bodyparts")  # the table is read from the first of these rows, below `scorer`
MAX_HEADER_ROWS = 3  # individuals, bodyparts and coords
LANDMARKS_INDIVIDUAL = "single"  # DeepLabCut files the landmarks of the arena under this name
AXES = ("x", "y")


class LabelledImage(NamedTuple):
    row: Row
    path: str  # as the file gives it
    points: np.ndarray  # (animals, N, 2), NaN where unlabelled


class Coordinate(NamedTuple):
    """What one column holds."""

    animal: str
    point: str
    axis: str


@dataclass(frozen=True)
class Header:
    last_row: Row  # the row `coords`
    first_number_column: int  # the image's path stands before it
    last_number_column: int
    column_of: dict[Coordinate, int]  # without the landmarks
    landmark_column_of: dict[Coordinate, int]
    animals: tuple[str, ...]
    point_names: tuple[str, ...]


def read(rows: list[Row]) -> Labels:
    """Animals with no labelled point are left out, and so are images with no labelled animal."""
    names, images = parse(rows)
    stills = []
    for row, path, points in images:
        is_labelled = np.isfinite(points).any(axis=(1, 2))
        if is_labelled.any():
            file = row.image(path)
            still = Still(partial(read_image, file), row.where, str(file.parent), points=points[is_labelled])
            stills.append(still)
    return Labels(tuple(stills), names)


def parse(rows: list[Row]) -> tuple[tuple[str, ...], list[LabelledImage]]:
    """The points' names, and every row below the header, with every animal that the header names."""
    header = parse_header(rows)
    images = []
    for row in rows[rows.index(header.last_row) + 1 :]:
        if len(row.cells) < header.first_number_column or any(row.cells[len(header.last_row.cells) :]):
            raise InputError(f"{row.where}: its cells do not match the header; is a decimal comma unquoted?")
        # Some programs leave out the empty cells that end a row. A short last row is therefore suspect
        # only after a whole one.
        if row is rows[-1] and _is_short(row, header) and not _is_short(rows[-2], header):
            raise InputError(f"{row.where}: the file ends in the middle of a row; copy or save it again")
        path_parts = [part for part in row.cells[: header.first_number_column] if part]
        images.append(LabelledImage(row, "/".join(path_parts), _read_points(row, header)))
    return header.point_names, images


def parse_header(rows: list[Row]) -> Header:
    row_by_heading: dict[str, Row] = {}
    for row in rows[:MAX_HEADER_ROWS]:
        heading = next(text for text in row.cells if text)
        row_by_heading.setdefault(heading.casefold(), row)
    if "coords" not in row_by_heading or "bodyparts" not in row_by_heading:
        raise InputError(f"{rows[0].where}: expected the header rows 'bodyparts' and 'coords'")

    coords = row_by_heading["coords"]
    axis_of_column = [text.casefold() for text in coords.cells]
    if "likelihood" in axis_of_column:
        raise InputError(f"{coords.where}: these are predictions; give the labels (CollectedData_*.csv)")
    number_columns = [column for column, axis in enumerate(axis_of_column) if axis in AXES]

    individuals = row_by_heading.get("individuals")
    bodyparts = row_by_heading["bodyparts"]
    column_of: dict[Coordinate, int] = {}
    landmark_column_of: dict[Coordinate, int] = {}
    for column in number_columns:
        animal = individuals.text(column) if individuals else ""
        coordinate = Coordinate(animal, bodyparts.text(column), axis_of_column[column])
        if coordinate in column_of or not coordinate.point:
            raise InputError(f"{bodyparts.where}, column {column + 1}: a missing or repeated name")
        if animal.casefold() == LANDMARKS_INDIVIDUAL:
            landmark_column_of[coordinate] = column
        else:
            column_of[coordinate] = column
    if not column_of:
        raise InputError(f"{coords.where}: no x and y columns of an animal")
    return Header(
        last_row=coords,
        first_number_column=number_columns[0],
        last_number_column=number_columns[-1],
        column_of=column_of,
        landmark_column_of=landmark_column_of,
        animals=tuple(dict.fromkeys(coordinate.animal for coordinate in column_of)),
        point_names=tuple(dict.fromkeys(coordinate.point for coordinate in column_of)),
    )


def _is_short(row: Row, header: Header) -> bool:
    return len(row.cells) <= header.last_number_column


def _read_points(row: Row, header: Header) -> np.ndarray:
    """(animals, N, 2), NaN where unlabelled."""
    points = np.full((len(header.animals), len(header.point_names), 2), np.nan)
    for coordinate, column in header.column_of.items():
        animal = header.animals.index(coordinate.animal)
        point = header.point_names.index(coordinate.point)
        points[animal, point, AXES.index(coordinate.axis)] = row.value(column)
    is_blank = np.isnan(points)
    if (is_blank.any(axis=-1) != is_blank.all(axis=-1)).any():
        raise InputError(f"{row.where}: a point has only one of x and y; fill in or clear both")
    return points
