"""Read a plate map, which gives wells or regions their groups. It is a list, or the plate's own grid."""

import re
from dataclasses import dataclass
from pathlib import Path

from cprtrack._util.tables import Row, read_table
from cprtrack.errors import InputError

ARENA_HEADINGS = ("well", "wells", "arena", "region")
GRID_HEADINGS = ("1", "01")
DEFAULT_COLUMN = "group"  # of a grid whose corner is empty
EMPTY_WELL = ("", "empty", "blank", "-")
_WELL = re.compile(r"([a-z])\s*0*(\d+)")


@dataclass(frozen=True)
class PlateMap:
    columns: dict[str, dict[str, str]]  # each column's text, by the key of the arena
    rows: dict[str, Row]  # where each arena is first named

    def cells_of(self, arena: str) -> dict[str, str]:
        return {column: texts.get(key_of(arena), "") for column, texts in self.columns.items()}

    def is_empty(self, arena: str) -> bool:
        """Whether the map says that it holds no animal."""
        return all(text.casefold() in EMPTY_WELL for text in self.cells_of(arena).values())

    def require_only(self, arenas: list[str], result: str) -> None:
        keys = set(map(key_of, arenas))
        for key, row in self.rows.items():
            if key not in keys and not self.is_empty(key):
                raise InputError(f"{row.where}: {result} has no well or region {key.upper()}")


def key_of(arena: str) -> str:
    """The same for A1, a1 and A01."""
    name = arena.casefold()
    well = _WELL.fullmatch(name)
    return "".join(well.groups()) if well else name


def read_plate_map(path: Path) -> PlateMap:
    if not path.is_file():
        raise InputError(f"{path}: no such plate map")
    rows = read_table(path, *ARENA_HEADINGS, *GRID_HEADINGS)
    plate_map = PlateMap({}, {})
    if _is_grid_header(rows[0]):
        _read_grids(plate_map, rows)
    else:
        _read_list(plate_map, rows)
    if not plate_map.rows:
        raise InputError(f"{rows[0].where}: no well has a group; see docs/studies.md")
    return plate_map


def _is_grid_header(row: Row) -> bool:
    """It numbers the columns from 1. Its corner may have a name, or be left out."""
    numbers = [cell.lstrip("0") for cell in row.cells if cell]
    if numbers[0] != "1":
        numbers = numbers[1:]
    is_row_of_wells = len(row.cells[0]) == 1 and row.cells[0].isalpha()
    return bool(numbers) and not is_row_of_wells and numbers == [str(n + 1) for n in range(len(numbers))]


def _read_grids(plate_map: PlateMap, rows: list[Row]) -> None:
    """Several may lie below each other, each with the name of its column in its corner."""
    column = DEFAULT_COLUMN
    width = 0
    for row in rows:
        corner, *cells = row.cells
        if _is_grid_header(row):
            is_named = corner and not corner.isdecimal() and corner.casefold() not in (*ARENA_HEADINGS, "row")
            column = corner if is_named else DEFAULT_COLUMN
            width = sum(cell.isdecimal() for cell in row.cells)
            continue
        if not (len(corner) == 1 and corner.isalpha()) or any(cells[width:]):
            raise InputError(f"{row.where}: a grid's row needs its letter, and then up to {width} cells")
        for number, text in enumerate(cells[:width], start=1):
            _add(plate_map, row, f"{corner}{number}", column, text)


def _read_list(plate_map: PlateMap, rows: list[Row]) -> None:
    header, *rows = rows
    named = [index for index, cell in enumerate(header.cells) if cell.casefold() in ARENA_HEADINGS]
    if len(named) != 1:
        raise InputError(f"{header.where}: needs one column `well`, or the numbers 1, 2, 3... of a grid")
    (arena_column,) = named
    for row in rows:
        if not row.text(arena_column) or any(row.cells[len(header.cells) :]):
            raise InputError(f"{row.where}: needs a well, and no more cells than the header")
        for index, column in enumerate(header.cells):
            if column and index != arena_column:
                _add(plate_map, row, row.text(arena_column), column, row.text(index))


def _add(plate_map: PlateMap, row: Row, arena: str, column: str, text: str) -> None:
    texts = plate_map.columns.setdefault(column, {})
    if key_of(arena) in texts:
        raise InputError(f"{row.where}: gives {arena} its {column} a second time")
    texts[key_of(arena)] = text
    plate_map.rows.setdefault(key_of(arena), row)
