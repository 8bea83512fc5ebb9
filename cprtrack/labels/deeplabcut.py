"""DeepLabCut's CollectedData CSV, for one animal or several."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np

from cprtrack._util.tables import Row
from cprtrack._util.text import cell
from cprtrack.errors import InputError
from cprtrack.labels.model import Labels, Still
from cprtrack.sources.images import read_image

HEADINGS = ("individuals", "bodyparts")
SCENE = "single"  # the individual that holds landmarks of the arena


def read(rows: list[Row]) -> Labels:
    (names, found), stills = parse(rows), []
    for row, name, points in found:
        if len(points := points[np.isfinite(points).any(axis=(1, 2))]):
            image = row.image(name)
            stills.append(Still(partial(read_image, image), row.where, str(image.parent), points=points))
    return Labels(tuple(stills), names)


def as_text(
    scorer: str, individuals: Sequence[str], names: Sequence[str], rows: Mapping[tuple[str, ...], np.ndarray]
) -> str:
    """`rows` has points (animals, N, 2) by the parts of an image's path. One animal needs no names."""
    columns = list(product([scorer], individuals or [""], names, "xy"))
    lines = [
        ",".join([heading, "", "", *(cell(column[level]) for column in columns)])
        for level, heading in enumerate(("scorer", "individuals", "bodyparts", "coords"))
        if individuals or heading != "individuals"
    ]
    for path, points in rows.items():
        values = ["" if np.isnan(value) else f"{value:.2f}" for value in points.ravel()]
        lines.append(",".join([*map(cell, path), *values, *[""] * (len(columns) - len(values))]))
    return "\n".join([*lines, ""])


def parse(rows: list[Row]) -> tuple[tuple[str, ...], list[tuple[Row, str, np.ndarray]]]:
    """The points' names, and each row with its image's path and its points (animals, N, 2)."""
    header: dict[str, Row] = {}
    for row in rows[:3]:
        header.setdefault(next(cell for cell in row.cells if cell).casefold(), row)
    if "coords" not in header or "bodyparts" not in header:
        raise InputError(f"{rows[0].where}: expected the header rows 'bodyparts' and 'coords'")
    coords = header["coords"]
    places = [column for column, cell in enumerate(coords.cells) if cell.casefold() in ("x", "y")]
    if "likelihood" in (cell.casefold() for cell in coords.cells):
        raise InputError(f"{coords.where}: these are predictions; give the labels (CollectedData_*.csv)")
    columns: dict[tuple[str, str, str], int] = {}
    for column in places:
        animal = header["individuals"].text(column) if "individuals" in header else ""
        key = animal, header["bodyparts"].text(column), coords.text(column).casefold()
        if key in columns or not key[1]:
            raise InputError(f"{header['bodyparts'].where}, column {column + 1}: a missing or repeated name")
        if animal.casefold() != SCENE:
            columns[key] = column
    if not columns:
        raise InputError(f"{coords.where}: no x and y columns of an animal")
    animals, names = (tuple(dict.fromkeys(key[level] for key in columns)) for level in (0, 1))
    found = []
    for row in rows[rows.index(coords) + 1 :]:
        if len(row.cells) < places[0] or any(row.cells[len(coords.cells) :]):
            raise InputError(f"{row.where}: its cells do not match the header; is a decimal comma unquoted?")
        if row is rows[-1] and len(row.cells) <= places[-1] and len(rows[-2].cells) > places[-1]:
            raise InputError(f"{row.where}: the file ends in the middle of a row; copy or save it again")
        points = np.full((len(animals), len(names), 2), np.nan)
        for (animal, name, axis), column in columns.items():
            points[animals.index(animal), names.index(name), "xy".index(axis)] = row.value(column)
        if (np.isnan(points[..., 0]) != np.isnan(points[..., 1])).any():
            raise InputError(f"{row.where}: a point has only one of x and y; fill in or clear both")
        found.append((row, "/".join(filter(None, row.cells[: places[0]])), points))
    return names, found
