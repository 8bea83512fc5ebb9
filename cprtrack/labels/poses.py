"""Our own label CSV: a row per animal, with an ellipse or a three-part pose."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from cprtrack.errors import InputError
from cprtrack.labels.model import Labels, Still
from cprtrack.labels.table import Row
from cprtrack.pose.bodies import ELLIPSE, THREE_PART
from cprtrack.pose.columns import BEND_COLUMNS, POSE_COLUMNS, from_columns
from cprtrack.sources.images import read_image

HEADINGS = ("heading_deg",)
FORMAT_VERSION = 1  # of a file with no `format_version` column


def read(rows: list[Row]) -> Labels:
    header = [cell.casefold() for cell in rows[0].cells]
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
    stills = [
        Still(
            partial(read_image, image),
            found[0][0].where,
            str(image.parent),
            poses=np.array([p for _, p in found]),
        )
        for image, found in by_image.items()
    ]
    return Labels(tuple(stills), body=THREE_PART if bent else ELLIPSE)
