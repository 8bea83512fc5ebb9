"""Read a table of epochs: named times, such as a tone or the dark, counted from the trial's start."""

from pathlib import Path
from typing import NamedTuple

from cprtrack._util.tables import read_table
from cprtrack._util.thousands import refuse_thousands
from cprtrack.errors import InputError

COLUMNS = ("epoch", "start_s", "end_s")
MAX_EPOCHS = 10_000
MAX_NAMES = 100  # each adds columns to the table of trials


class Epoch(NamedTuple):
    name: str  # several epochs may share it
    start_s: float
    end_s: float


def read_epochs(path: Path) -> list[Epoch]:
    """Names that differ only by letter case are one, as it is first written."""
    if not path.is_file():
        raise InputError(f"{path}: no such table of epochs")
    header, *rows = read_table(path, *COLUMNS)
    headings = [cell.casefold() for cell in header.cells]
    if any(headings.count(name) != 1 for name in COLUMNS) or not 0 < len(rows) <= MAX_EPOCHS:
        raise InputError(
            f"{header.where}: needs the columns {', '.join(COLUMNS)}, and 1 to {MAX_EPOCHS} rows"
        )
    name_column, start_column, end_column = map(headings.index, COLUMNS)

    epochs = []
    spellings: dict[str, str] = {}
    for row in rows:
        if any(row.cells[len(headings) :]):
            raise InputError(f"{row.where}: a cell has no heading; is a comma in it unquoted?")
        refuse_thousands(row, row.text(start_column))
        refuse_thousands(row, row.text(end_column))
        name = spellings.setdefault(row.text(name_column).casefold(), row.text(name_column))
        epoch = Epoch(name, row.value(start_column), row.value(end_column))
        if not (name and 0 <= epoch.start_s < epoch.end_s):
            raise InputError(f"{row.where}: an epoch needs a name, a start from 0 on, and a later end")
        epochs.append(epoch)
    if len(spellings) > MAX_NAMES:
        raise InputError(f"{path}: has over {MAX_NAMES} names; give epochs of one kind the same name")
    return epochs
