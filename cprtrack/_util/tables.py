"""Read a CSV as spreadsheets and people save it."""

import csv
import io
import math
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from cprtrack._util.text import read_text, unguarded
from cprtrack.errors import InputError

_BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none"}


@dataclass(frozen=True)
class Row:
    path: Path
    number: int  # from 1, as an editor shows it
    cells: list[str]
    separator: str

    @property
    def where(self) -> str:
        return f"{self.path}, row {self.number}"

    def text(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def value(self, column: int) -> float:
        """A number with a decimal point or comma; NaN for an empty cell."""
        text = self.text(column)
        if text.casefold() in _BLANKS:
            return math.nan
        plain = text.replace("\N{MINUS SIGN}", "-").lstrip("'")
        if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", plain):
            raise InputError(f"{self.where}, column {column + 1}: {text[:40]!r} is not a plain number")
        return float(plain.replace(",", "."))

    def image(self, name: str) -> Path:
        """The image that this row names, with either slash, relative to the file or to a folder above it."""
        parts, folder = PureWindowsPath(name).parts, self.path.absolute().parent
        places = [base.joinpath(*parts) for base in (folder, *folder.parents[:2])]
        # A project that was moved or renamed keeps its images beside the labels.
        for place in (*places, Path(name), folder.joinpath(*parts[-1:])):
            if place.is_file():
                return place
        raise InputError(f"{self.where}: cannot find the image {name!r}; put it beside the label file")


def read_table(path: Path, *headings: str) -> list[Row]:
    """The rows that are not empty, from the first that has one of `headings` as a cell.

    That row also shows the separator, and whatever stands above it is a title.
    """
    text = read_text(path)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            rows = [
                Row(path, reader.line_num, [unguarded(cell.strip()) for cell in cells], separator)
                for cells in reader
            ]
        except csv.Error as error:
            raise InputError(f"{path}, row {reader.line_num}: {error}; save it as CSV again") from None
        rows = [row for row in rows if any(row.cells)]
        for index, row in enumerate(rows):
            if any(cell.casefold() in headings for cell in row.cells):
                return rows[index:]
    raise InputError(
        f"{path}: not a table with a row that holds {' or '.join(headings)}; see docs/formats.md"
    )
