"""Read the user's clicks on the animals: from our table, from ImageJ's, or from rows in Python."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cprtrack._util.tables import Row, read_table
from cprtrack._util.text import BYTES_PER_MB
from cprtrack._util.thousands import refuse_thousands
from cprtrack.errors import InputError
from cprtrack.sources.common import MAX_SIDE_PX

MAX_CLICKED_FRAMES = 100
MAX_SIZE_MB = 5
THOUSAND = 1000

# ImageJ counts from 1. It calls a stack's pictures slices, and a hyperstack's also frames.
IMAGEJ_HEADINGS = {"Area", "Mean", "Min", "Max", "Ch", "Counter", "Count"}
IMAGEJ_STEPS_PER_PIXEL = 24  # its clicks lie on such steps, up to a zoom of 1200%
IMAGEJ_ROUNDING_PX = 0.001  # it saves three decimals


@dataclass(frozen=True, order=True)
class Click:
    frame: int  # as in a pose CSV
    x: float
    y: float
    where: str = field(compare=False)  # the file and row, for messages


def load_clicks(path: Path) -> tuple[Click, ...]:
    """A table with the columns frame, x and y, or the one that ImageJ's multi-point tool measures."""
    if not path.is_file():
        raise InputError(f"{path}: no such file of clicks")
    if path.stat().st_size > MAX_SIZE_MB * BYTES_PER_MB:
        raise InputError(f"{path}: larger than the limit of {MAX_SIZE_MB} MB for clicks; keep a few frames")
    header, *rows = read_table(path, "x")
    is_imagej = _is_from_imagej(header)
    frame_heading = _imagej_frame_heading(header, rows) if is_imagej else "frame"
    columns = [_column(header, heading) for heading in (frame_heading, "x", "y")]

    clicks = []
    for row in rows:
        if any(row.cells[len(header.cells) :]):
            raise InputError(f"{row.where}: a cell has no heading; write decimals with a point")
        clicks.append(_imagej_click(row, columns) if is_imagej else _plain_click(row, columns))
    return _gathered(clicks, str(path))


def clicks_from_rows(rows: Any) -> tuple[Click, ...]:
    """From anything that makes an (n, 3) array of frame, x and y."""
    try:
        table = np.array(rows, float).reshape(len(rows), 3)
    except TypeError, ValueError:
        raise InputError("the clicks must be a file, or rows of three numbers: frame, x and y") from None
    numbered = enumerate(table.tolist(), 1)
    return _gathered((_click(f"the clicks, row {number}", *row) for number, row in numbered), "the clicks")


def _click(where: str, frame: float, x: float, y: float, first_frame: int = 0) -> Click:
    if not all(map(math.isfinite, (frame, x, y))):
        raise InputError(f"{where}: a click needs a frame, an x and a y; fill them in, or remove the row")
    if frame < first_frame or not frame.is_integer():
        raise InputError(f"{where}: there is no frame {frame:g}; give a whole number, from {first_frame}")
    return Click(int(frame) - first_frame, x, y, where)


def _gathered(clicks: Iterable[Click], name: str) -> tuple[Click, ...]:
    """In order, and each once: a repeated row is not a second animal."""
    distinct = dict.fromkeys(clicks)
    if not distinct:
        raise InputError(f"{name}: holds no clicks; add a row of frame, x and y for each")
    frames = set()
    for click in distinct:
        frames.add(click.frame)
        if len(frames) > MAX_CLICKED_FRAMES:
            raise InputError(
                f"{click.where}: more than the limit of {MAX_CLICKED_FRAMES} clicked frames; keep fewer"
            )
    return tuple(sorted(distinct))


def _column(header: Row, heading: str) -> int:
    headings = [cell.casefold() for cell in header.cells]
    if headings.count(heading) != 1:
        raise InputError(f"{header.where}: needs one column named {heading}; clicks have frame, x and y")
    return headings.index(heading)


def _plain_click(row: Row, columns: list[int]) -> Click:
    frame_column, *place_columns = columns
    refuse_thousands(row, row.text(frame_column))
    for column in place_columns:
        if row.value(column) * THOUSAND < MAX_SIDE_PX:  # a larger number can only have decimals
            refuse_thousands(row, row.text(column))
    frame, x, y = map(row.value, columns)
    return _click(row.where, frame, x, y)


def _is_from_imagej(header: Row) -> bool:
    """A table that may or may not be is refused, since its frames could be out by one."""
    cells = header.cells
    headings = [cell.casefold() for cell in cells]
    has_slices = "slice" in headings
    if "frame" not in headings:
        return has_slices
    if [cell for cell in cells if cell in ("X", "Y", "Frame")] != ["X", "Y", "Frame"]:
        return False  # ImageJ spells and orders them so
    has_row_numbers = cells[0] == ""
    if has_slices or (has_row_numbers and IMAGEJ_HEADINGS.intersection(cells)):
        return True
    raise InputError(
        f"{header.where}: it is not clear how Frame counts; "
        "name it frame if the first is 0, or Slice if the first is 1, as in ImageJ"
    )


def _imagej_frame_heading(header: Row, rows: list[Row]) -> str:
    """A hyperstack's table has both headings, of which one is always 1 in a video."""
    headings = [name for name in map(str.casefold, header.cells) if name in ("frame", "slice")]
    counting = [name for name in headings if any(row.value(_column(header, name)) != 1 for row in rows)]
    if len(counting) > 1:
        raise InputError(f"{header.where}: both Slice and Frame count; keep the one that counts the video's")
    return (counting or headings)[0]


def _imagej_click(row: Row, columns: list[int]) -> Click:
    """ImageJ measures in inches or centimetres if the picture has a scale, and its table does not say so."""
    frame, x, y = map(row.value, columns)
    click = _click(row.where, frame, x, y, first_frame=1)
    for value in (x, y):
        if abs(math.remainder(value, 1 / IMAGEJ_STEPS_PER_PIXEL)) > IMAGEJ_ROUNDING_PX:
            raise InputError(
                f"{click.where}: {value:g} may not be in pixels; if it is, round X and Y. "
                "Otherwise remove the scale in ImageJ (Analyze > Set Scale), and measure again"
            )
    return click
