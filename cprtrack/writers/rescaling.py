"""Give a finished pose CSV another scale, without tracking again."""

import csv
from collections.abc import Iterator
from pathlib import Path

from cprtrack._util.files import replacing
from cprtrack.errors import InputError
from cprtrack.pose.columns import IDENTITY_COLUMN, MOTION_COLUMN
from cprtrack.results.edits import read_edits, write_edits
from cprtrack.writers.table import CM_FORMAT, columns_in_cm


def rescale(poses: Path, px_per_cm: float | None, pixel_aspect: float) -> None:
    """Only the columns in centimetres change, or go. The result keeps its edits."""
    edits = read_edits(poses)
    with (
        replacing(poses) as draft,
        poses.open(encoding="utf-8", errors="surrogateescape", newline="") as old,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as new,
    ):
        try:
            rows = _rescaled(csv.reader(old), px_per_cm, pixel_aspect)
            csv.writer(new, lineterminator="\n").writerows(rows)
        except ValueError, IndexError, csv.Error:
            raise InputError(
                f"{poses}: is no longer as `track` wrote it, so its scale cannot be changed; "
                "give the new scale to `report`"
            ) from None
    if edits:
        write_edits(poses, edits)


def _rescaled(rows: Iterator[list[str]], px_per_cm: float | None, pixel_aspect: float) -> Iterator[list[str]]:
    names = next(rows, [])
    first = names.index("x")
    # The columns in cm come after those in pixels, and before the last few.
    last_few = [column for column, name in enumerate(names) if name in (IDENTITY_COLUMN, MOTION_COLUMN)]
    end = min(last_few, default=len(names))
    start = names.index("x_cm") if "x_cm" in names else end
    factors = {}
    if px_per_cm:
        for column, runs_across in columns_in_cm(names[first:start]):
            factors[first + column] = (pixel_aspect if runs_across else 1) / px_per_cm

    yield [*names[:start], *(f"{names[column]}_cm" for column in factors), *names[end:]]
    for row in rows:
        in_cm = [
            row[column] and CM_FORMAT % (float(row[column]) * factor) for column, factor in factors.items()
        ]
        yield [*row[:start], *in_cm, *row[end:]]
