"""Our own label CSV: a row per animal, with an ellipse or a three-part pose."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cprtrack._util.tables import Row
from cprtrack._util.text import cell
from cprtrack.errors import InputError
from cprtrack.labels.model import Labels, Still
from cprtrack.pose.bodies import ELLIPSE, THREE_PART, Body
from cprtrack.pose.columns import BEND_COLUMNS, POSE_COLUMNS, from_columns, to_columns
from cprtrack.sources.images import read_image

HEADINGS = ("heading_deg",)  # a table with this in its header is of this format
FORMAT_VERSION = 1  # a file with no `format_version` column is of version 1


class LabelledImage(NamedTuple):
    path: Path
    first_row: Row
    poses: np.ndarray  # (animals, D)


def read(rows: list[Row]) -> Labels:
    body, images = parse(rows)
    stills = []
    for path, first_row, poses in images:
        stills.append(Still(partial(read_image, path), first_row.where, str(path.parent), poses=poses))
    return Labels(tuple(stills), body=body)


def as_text(body: Body, poses_by_image: Mapping[str, np.ndarray]) -> str:
    """The content of a file, from each image's name and its poses (animals, D)."""
    header = ("image", *_columns_of(body), "format_version")
    lines = [",".join(header)]
    for image, poses in poses_by_image.items():
        for values in to_columns(poses):
            numbers = [f"{value:.3f}" for value in values]
            lines.append(",".join([cell(image), *numbers, str(FORMAT_VERSION)]))
    return "\n".join(lines) + "\n"


def parse(rows: list[Row]) -> tuple[Body, list[LabelledImage]]:
    """The body that the header shows, and the images in the order in which they first appear."""
    header = [name.casefold() for name in rows[0].cells]
    has_bends = any(name in header for name in BEND_COLUMNS)
    body = THREE_PART if has_bends else ELLIPSE
    columns = _columns_of(body)
    missing_or_repeated = [name for name in ("image", *columns) if header.count(name) != 1]
    if missing_or_repeated:
        raise InputError(f"{rows[0].where}: needs exactly one column named {', '.join(missing_or_repeated)}")

    first_rows: dict[Path, Row] = {}
    poses_by_image = defaultdict(list)
    for row in rows[1:]:
        pose = _read_pose(row, header, columns)
        if pose is None:
            continue
        path = row.image(row.text(header.index("image")))
        first_rows.setdefault(path, row)
        poses_by_image[path].append(pose)
    images = [LabelledImage(path, row, np.array(poses_by_image[path])) for path, row in first_rows.items()]
    return body, images


def _columns_of(body: Body) -> tuple[str, ...]:
    return (POSE_COLUMNS + BEND_COLUMNS)[: body.columns]


def _read_pose(row: Row, header: list[str], columns: tuple[str, ...]) -> np.ndarray | None:
    """The row's pose (D,), or None if all its numbers are blank."""
    if any(row.cells[len(header) :]):
        raise InputError(f"{row.where}: more cells than the header has; is a decimal comma unquoted?")
    if "format_version" in header and row.value(header.index("format_version")) > FORMAT_VERSION:
        raise InputError(f"{row.where}: written by a newer cprtrack; upgrade to read it")
    values = np.array([row.value(header.index(name)) for name in columns])
    if np.isnan(values).all():
        return None
    length = values[columns.index("length")]
    width = values[columns.index("width")]
    if np.isnan(values).any() or length <= 0 or width <= 0:
        raise InputError(f"{row.where}: needs all of {', '.join(columns)}, with length and width above 0")
    return from_columns(values)
