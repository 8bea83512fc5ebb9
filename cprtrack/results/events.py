"""Read a result's events."""

from pathlib import Path

from cprtrack._util.tables import Row, read_table
from cprtrack.errors import InputError
from cprtrack.records import Event
from cprtrack.results.files import ResultFiles, is_partial, partial_path


def read_events(poses: Path) -> list[Event]:
    """Those that go with a pose CSV, finished or partial. It may have none."""
    path = ResultFiles.of(poses).events
    if is_partial(poses):
        path = partial_path(path)
    if not path.is_file() or not path.stat().st_size:  # a killed run may not have written its header
        return []
    try:
        header, *rows = read_table(path, "start_s")
        columns = {name.casefold(): column for column, name in enumerate(header.cells)}
        return [_event_of(row, columns) for row in rows]
    except (InputError, ValueError, KeyError) as error:
        raise InputError(f"{path}: not as `track` wrote it ({error}); restore or move it") from None


def _event_of(row: Row, columns: dict[str, int]) -> Event:
    cells = {name: row.text(column) for name, column in columns.items()}
    knock = None
    if cells.get("knock"):
        x, y, turn_deg, zoom = map(float, cells["knock"].strip("()").split())
        knock = (x, y, turn_deg, zoom)
    return Event(
        start_s=row.value(columns["start_s"]),
        end_s=row.value(columns["end_s"]),
        kind=cells["kind"],
        animals=tuple(int(word) for word in cells["animals"].split()),
        margin=float(cells["margin"].replace(",", ".")),  # it may be infinite
        frame=int(cells["frame"]) if cells.get("frame") else None,
        at_stake_s=row.value(columns["at_stake_s"]) if cells.get("at_stake_s") else None,
        knock=knock,
    )
