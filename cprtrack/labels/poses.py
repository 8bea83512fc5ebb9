"""Our own label CSV: a row per animal, with an ellipse or a three-part pose."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from cprtrack._util.tables import Row
from cprtrack._util.text import cell
from cprtrack.errors import InputError
from cprtrack.labels.model import Labels, Still
from cprtrack.pose.bodies import ELLIPSE, THREE_PART, Body
from cprtrack.pose.columns import BEND_COLUMNS, POSE_COLUMNS, from_columns, to_columns
from cprtrack.sources.images import read_image

HEADINGS = ("heading_deg",)
FORMAT_VERSION = 1  # of a file with no `format_version` column


def read(rows: list[Row]) -> Labels:
    body, found = parse(rows)
    stills = [
        Still(partial(read_image, path), row.where, str(path.parent), poses=own)
        for path, (row, own) in found.items()
    ]
    return Labels(tuple(stills), body=body)


def as_text(body: Body, by_image: Mapping[str, np.ndarray]) -> str:
    lines = [",".join(("image", *(POSE_COLUMNS + BEND_COLUMNS)[: body.columns], "format_version"))]
    for image, poses in by_image.items():
        lines += [
            ",".join([cell(image), *(f"{value:.3f}" for value in row), str(FORMAT_VERSION)])
            for row in to_columns(poses)
        ]
    return "\n".join([*lines, ""])


def parse(rows: list[Row]) -> tuple[Body, dict[Path, tuple[Row, np.ndarray]]]:
    """Each image's first row, and its poses (animals, D)."""
    header = [name.casefold() for name in rows[0].cells]
    bent = any(name in header for name in BEND_COLUMNS)
    wanted = POSE_COLUMNS + BEND_COLUMNS if bent else POSE_COLUMNS
    if wrong := [name for name in ("image", *wanted) if header.count(name) != 1]:
        raise InputError(f"{rows[0].where}: needs exactly one column named {', '.join(wrong)}")
    by_image: dict[Path, list[tuple[Row, np.ndarray]]] = defaultdict(list)
    for row in rows[1:]:
        if any(row.cells[len(header) :]):
            raise InputError(f"{row.where}: more cells than the header has; is a decimal comma unquoted?")
        if "format_version" in header and row.value(header.index("format_version")) > FORMAT_VERSION:
            raise InputError(f"{row.where}: written by a newer cprtrack; upgrade to read it")
        values = np.array([row.value(header.index(name)) for name in wanted])
        if np.isnan(values).all():
            continue
        if np.isnan(values).any() or values[3:5].min() <= 0:
            raise InputError(f"{row.where}: needs all of {', '.join(wanted)}, with length and width above 0")
        by_image[row.image(row.text(header.index("image")))].append((row, from_columns(values)))
    found = {image: (own[0][0], np.array([pose for _, pose in own])) for image, own in by_image.items()}
    return THREE_PART if bent else ELLIPSE, found
