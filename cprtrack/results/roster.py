"""What the batches in a folder were asked to track, and what came of each trial (docs/formats.md).

A report reads this, so that it counts no trial that was withdrawn and can name each that is missing.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, structs

from cprtrack._util.claims import locked
from cprtrack._util.files import write_whole
from cprtrack._util.tables import read_table
from cprtrack.errors import InputError
from cprtrack.results.files import POSES_ENDING

FORMAT_VERSION = 1
ROSTER = "batch.trials.json"
TABLE = "batch.csv"  # for people, of the latest batch only
LOCK_WAIT_S = 60.0  # how long to wait for another batch that is writing one of these files
_TABLE_HEADING = "found_percent"  # a column by which the table's header is known


class Entry(Struct, frozen=True):
    """One trial. Paths are relative to the batch's folder."""

    state: Literal["waiting", "done", "failed", "withdrawn"]
    message: str = ""  # why it failed
    video: str = ""
    listed_in: str = ""  # the sheet or folder that the batch was given
    settings: str = ""  # a digest of those that it is tracked with
    row: int = 0  # of its sheet
    columns: dict[str, str] = {}  # the lab's own cells in that row
    cells: str = ""  # a digest of the other cells


class _Roster(Struct):
    format_version: Annotated[int, Meta(ge=1, le=FORMAT_VERSION)]
    trials: dict[str, Entry]


def poses_of(folder: Path, name: str) -> Path:
    return folder / f"{name}{POSES_ENDING}"


def is_our_table(path: Path) -> bool:
    """Whether a batch wrote this file. A user's own sheet may have the same name."""
    try:
        header = read_table(path, _TABLE_HEADING)[0].cells
    except InputError:
        return False
    return header[:2] == ["video", "outcome"]


def read_roster(folder: Path) -> dict[str, Entry]:
    """Each trial's entry, by its name. It is empty if no batch has written to this folder."""
    path = folder / ROSTER
    if not path.is_file():
        return _from_table(folder / TABLE)
    try:
        return msgspec.convert(json.loads(path.read_bytes()), _Roster).trials
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: not a batch's list of trials ({error}); move it") from None


def _from_table(path: Path) -> dict[str, Entry]:
    """The first release kept only the table."""
    if not (path.is_file() and is_our_table(path)):
        return {}
    header, *rows = read_table(path, _TABLE_HEADING)
    entries = {}
    for row in rows:
        cells = dict(zip(header.cells, row.cells, strict=False))
        if cells.get("outcome") == "failed":
            entries[cells["video"]] = Entry("failed", cells.get("message", ""))
        else:
            entries[cells["video"]] = Entry("done")
    return entries


def enrol(folder: Path, trials: Mapping[str, Entry], from_sheet: bool) -> None:
    """List the trials of a batch that begins. Those that are done with the same settings stay done."""
    with locked(folder / ROSTER, LOCK_WAIT_S):
        roster = read_roster(folder)
        _withdraw_replaced(roster, trials, from_sheet)
        for name, entry in trials.items():
            already_done = roster.get(name) == structs.replace(entry, state="done")
            if not already_done:
                roster[name] = entry
        _write(folder, roster)


def _withdraw_replaced(roster: dict[str, Entry], trials: Mapping[str, Entry], from_sheet: bool) -> None:
    """New trials take the place of earlier ones of the same videos, and from the same sheet or folder."""
    listings = {entry.listed_in for entry in trials.values()}
    videos = {entry.video for entry in trials.values()}
    for name, earlier in list(roster.items()):
        if name in trials:
            continue
        # A finished video that has left a folder of videos still counts: labs move those to make room.
        may_have_been_archived = not from_sheet and earlier.state == "done"
        no_longer_listed = earlier.listed_in in listings and not may_have_been_archived
        if no_longer_listed or earlier.video in videos:
            roster[name] = structs.replace(earlier, state="withdrawn")
        elif not earlier.video:
            # This entry came from the first release's table. A report judges it by its files alone.
            del roster[name]


def note_outcomes(folder: Path, trials: Mapping[str, Entry]) -> None:
    """Store what came of these trials, and keep what other batches have stored."""
    with locked(folder / ROSTER, LOCK_WAIT_S):
        _write(folder, read_roster(folder) | dict(trials))


def _write(folder: Path, trials: dict[str, Entry]) -> None:
    # msgspec's own encoder refuses a file name that is not UTF-8.
    text = json.dumps(msgspec.to_builtins(_Roster(FORMAT_VERSION, trials)), indent=2)
    write_whole(folder / ROSTER, f"{text}\n".encode())
