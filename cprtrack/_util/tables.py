"""Read a CSV as spreadsheets and people save it."""

import csv
import io
import math
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from cprtrack._util.text import read_text, unguarded
from cprtrack.errors import InputError

SEPARATORS = (",", ";", "\t", "|")  # in the order in which they are tried
MAX_QUOTED_CHARACTERS = 40  # of a wrong cell, in a message
MAX_FOLDERS_UP = 2  # DeepLabCut names an image from the project's folder, two above the label file
_BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none"}
_PLAIN_NUMBER = re.compile(
    r"""
    [-+]?
    (\d+[.,]?\d* | [.,]\d+)  # digits, with a decimal point or comma
    ([eE][-+]?\d{1,2})?      # an exponent
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Row:
    """One row of a table. It knows where it came from, so that a message can point to it."""

    path: Path
    number: int  # from 1, as an editor shows it
    cells: list[str]
    separator: str

    @property
    def where(self) -> str:
        return f"{self.path}, row {self.number}"

    def text(self, column: int) -> str:
        """A cell's text, which is empty beyond the end of a short row."""
        return self.cells[column] if column < len(self.cells) else ""

    def value(self, column: int) -> float:
        """A cell's number, written with a decimal point or comma. An empty cell gives NaN."""
        text = self.text(column)
        if text.casefold() in _BLANKS:
            return math.nan
        plain = text.replace("\N{MINUS SIGN}", "-").lstrip("'")
        if not _PLAIN_NUMBER.fullmatch(plain):
            quoted = text[:MAX_QUOTED_CHARACTERS]
            raise InputError(f"{self.where}, column {column + 1}: {quoted!r} is not a plain number")
        return float(plain.replace(",", "."))

    def image(self, name: str) -> Path:
        """Find the image that this row names.

        The name may have either kind of slash, and be relative to the table or to a folder above it.
        """
        parts = PureWindowsPath(name).parts
        folder = self.path.absolute().parent
        bases = [folder, *folder.parents[:MAX_FOLDERS_UP]]
        places = [base.joinpath(*parts) for base in bases]
        places.append(Path(name))
        # A project that was moved or renamed keeps its images beside the labels.
        places.append(folder.joinpath(*parts[-1:]))
        for place in places:
            if place.is_file():
                return place
        raise InputError(f"{self.where}: cannot find the image {name!r}; put it beside the label file")


def read_table(path: Path, *headings: str) -> list[Row]:
    """The rows that are not empty, from the first that has one of `headings` (in lower case) as a cell.

    The separator is the one with which such a row appears. Whatever stands above that row is a title.
    """
    text = read_text(path)
    for separator in SEPARATORS:
        rows = _split_into_rows(path, text, separator)
        for index, row in enumerate(rows):
            if any(cell.casefold() in headings for cell in row.cells):
                return rows[index:]
    raise InputError(
        f"{path}: not a table with a row that holds {' or '.join(headings)}; see docs/formats.md"
    )


def _split_into_rows(path: Path, text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for raw_cells in reader:
            cells = [unguarded(cell.strip()) for cell in raw_cells]
            if any(cells):
                rows.append(Row(path, reader.line_num, cells, separator))
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}: {error}; save it as CSV again") from None
    return rows
