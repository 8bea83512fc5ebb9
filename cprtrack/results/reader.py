"""The one reader of pose CSVs: ours as they were written, and those that a person or spreadsheet saved."""

import csv
import io
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cprtrack._util.tables import Row, read_table
from cprtrack._util.text import guarded
from cprtrack.errors import InputError
from cprtrack.pose.columns import BEND_COLUMNS, HEAD_COLUMNS, IDENTITY_COLUMN, MOTION_COLUMN, POSE_COLUMNS
from cprtrack.records import Status
from cprtrack.results.files import Record

if TYPE_CHECKING:
    import pandas as pd

REQUIRED_COLUMNS = ("frame", "x", "y")
COUNT_COLUMNS = ("frame", "animal")
TEXT_COLUMNS = ("arena", "status")
MEASURE_COLUMNS = (
    "time_s",
    "confidence",
    *POSE_COLUMNS,
    *BEND_COLUMNS,
    *HEAD_COLUMNS,
    IDENTITY_COLUMN,
    MOTION_COLUMN,
)
POINT_PARTS = ("x", "y", "confidence")  # a keypoint has the columns NAME_x, NAME_y and NAME_confidence
STATUS_BY_NAME = {status.name.lower(): status for status in Status}


class PoseCsv:
    """The columns of a file that has at least `frame`, `x` and `y`, with a whole frame number in each row.

    pandas, if it is installed, parses a plain file quickly. All that it cannot take, such as semicolons,
    a title or a misspelt number, is read cell by cell, and an error then names the cell.

    With `unfinished`, a last line that has no line ending is left out: a killed run may stop within it.
    """

    def __init__(self, path: Path, *, unfinished: bool = False):
        self.path = path
        self._unfinished = unfinished
        self._parsed = _parse_plain_file(path, unfinished)
        if self._parsed is not None:
            self.names: list[str] = list(self._parsed.columns)
            self.row_count = len(self._parsed)
        else:
            self.names = [_column_name(guarded(cell)) for cell in self._header.cells]
            self.row_count = len(self._rows)
            self._check_rows()

    def where(self, row: int) -> str:
        """The file and line of a row, for a message. Rows count from 0, below the header."""
        return self._rows[row].where

    def numbers(self, name: str, rows: np.ndarray | None = None) -> np.ndarray:
        """A column as floats, or only these rows of it. Empty cells and a missing column are NaN."""
        if rows is None:
            rows = np.arange(self.row_count)
        if name not in self.names:
            return np.full(len(rows), np.nan)
        if self._parsed is not None and self._parsed[name].dtype.kind in "iuf":
            values = self._parsed[name].to_numpy(float)[rows]
            if not np.isinf(values).any():
                return values
        column = self.names.index(name)
        return np.array([self._rows[row].value(column) for row in rows.tolist()], float)

    def texts(self, name: str) -> np.ndarray:
        """A column as text, with no spaces around it. A missing column is empty."""
        if name not in self.names:
            return np.full(self.row_count, "")
        if self._parsed is not None:
            cells = self._parsed[name].to_numpy(object, na_value="")
            return np.strings.strip(cells.astype(str))
        column = self.names.index(name)
        return np.array([guarded(row.text(column)) for row in self._rows])

    def statuses(self) -> np.ndarray:
        return np.strings.lower(self.texts("status"))

    def table(self) -> pd.DataFrame:
        """All columns. Those of the format have their proper types. This needs pandas."""
        import pandas as pd

        if self._parsed is not None:
            table = self._parsed.copy(deep=False)
        else:
            table = pd.DataFrame({name: self.texts(name) for name in self.names})

        measured = float_columns(self.names)
        for name in table.columns:
            if name in measured and table[name].dtype.kind != "f":
                table[name] = self.numbers(name)
            elif name in COUNT_COLUMNS and table[name].dtype.kind != "i":
                table[name] = self._whole_numbers(name)
        if "status" in table and not set(table["status"].unique()) <= set(STATUS_BY_NAME):
            table["status"] = self.statuses()
        return table

    @cached_property
    def _cells(self) -> list[Row]:
        """The header and the rows below it. This is the slow way to read the file."""
        return read_table(self.path, "frame")

    @property
    def _header(self) -> Row:
        return self._cells[0]

    @cached_property
    def _rows(self) -> list[Row]:
        if self._unfinished and not self.path.read_bytes().endswith(b"\n"):
            return self._cells[1:-1]
        return self._cells[1:]

    def _check_rows(self) -> None:
        if not set(REQUIRED_COLUMNS) <= set(self.names) or not self._rows:
            raise InputError(f"{self._header.where}: needs the columns frame, x and y, and at least one row")
        frame_column = self.names.index("frame")
        for row in self._rows:
            extra_cells = row.cells[len(self.names) :]
            if any(extra_cells) or not row.value(frame_column).is_integer():
                raise InputError(
                    f"{row.where}: needs a whole frame number, and no more cells than the header"
                )

    def _whole_numbers(self, name: str) -> np.ndarray:
        values = self.numbers(name)
        wrong_rows = np.flatnonzero(values != np.round(values))
        if len(wrong_rows):
            raise InputError(f"{self.where(wrong_rows[0])}: needs a whole {name} number")
        return values.astype(np.int64)


def rough_length_px(record: Record) -> float:
    """The animals' usual length as a record gives it, for rows that have none. NaN if it gives none."""
    length_px = record.get("length_px")
    return float(length_px) if isinstance(length_px, int | float) and 0 < length_px < np.inf else np.nan


def point_names_in(columns: list[str]) -> list[str]:
    """The keypoints that these columns describe, in their order."""
    candidates = [column.removesuffix("_confidence") for column in columns if column.endswith("_confidence")]
    return [name for name in candidates if f"{name}_x" in columns and f"{name}_y" in columns]


def float_columns(columns: list[str]) -> set[str]:
    """The names that the format gives to measurements. Other columns are the user's own."""
    names = set(MEASURE_COLUMNS)
    for point in point_names_in(columns):
        names.update(f"{point}_{part}" for part in POINT_PARTS)
    return names | {f"{name}_cm" for name in names}


def _column_name(heading: str) -> str:
    """The format's own columns may be written in any case. A keypoint's name keeps its case."""
    name = heading.strip()
    if name.casefold() in (*COUNT_COLUMNS, *TEXT_COLUMNS, *MEASURE_COLUMNS):
        return name.casefold()
    return name


def _parse_plain_file(path: Path, unfinished: bool) -> pd.DataFrame | None:
    """None unless pandas is installed, and the file is UTF-8 with commas and with its header on top."""
    try:
        import pandas as pd
    except ImportError:
        return None
    try:
        names = _plain_header(path)
        if names is None:
            return None
        content: Path | io.BytesIO = path
        if unfinished:
            whole_lines, _, _ = path.read_bytes().rpartition(b"\n")
            content = io.BytesIO(whole_lines)
        # pandas' own list of words for "empty" would erase an arena that is called NA.
        table = pd.read_csv(
            content, header=0, names=names, dtype={"arena": str}, keep_default_na=False, na_values=[""]
        )
    except ValueError, csv.Error:
        return None
    if table.empty or table["frame"].dtype.kind != "i":
        return None
    return table


def _plain_header(path: Path) -> list[str] | None:
    """The names of the columns, if the first line has those that are required."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = filter(None, csv.reader(file))
        headings = next(lines, [])
        first_row = next(lines, [])
    # pandas can skip spaces after commas, but would then be slower on every file.
    if any(heading.startswith(" ") for heading in headings):
        return None
    names = [_column_name(heading) for heading in headings]
    # Given a first row that is longer than the header, pandas would shift all columns without a word.
    if len(first_row) > len(names) or not set(REQUIRED_COLUMNS) <= set(names):
        return None
    return names
