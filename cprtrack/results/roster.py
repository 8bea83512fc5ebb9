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
LOCK_WAIT_S = 60.0


class Entry(Struct, frozen=True):
    """Paths are relative to the batch's folder."""

    state: Literal["waiting", "done", "failed", "withdrawn"]
    message: str = ""  # why it failed
    video: str = ""
    listed_in: str = ""  # the sheet or folder that the batch was given
    settings: str = ""  # a digest


class _Roster(Struct):
    format_version: Annotated[int, Meta(ge=1, le=FORMAT_VERSION)]
    trials: dict[str, Entry]


def poses_of(folder: Path, name: str) -> Path:
    return folder / f"{name}{POSES_ENDING}"


def is_our_table(path: Path) -> bool:
    try:
        header = read_table(path, "found_percent")[0].cells
    except InputError:
        return False
    return header[:2] == ["video", "outcome"]


def read_roster(folder: Path) -> dict[str, Entry]:
    """By the trials' names. It is empty if no batch has written to this folder."""
    if (folder / ROSTER).is_file():
        try:
            return msgspec.convert(json.loads((folder / ROSTER).read_bytes()), _Roster).trials
        except (ValueError, msgspec.ValidationError) as error:
            raise InputError(f"{folder / ROSTER}: not a batch's list of trials ({error}); move it") from None
    return _from_table(folder / TABLE)


def _from_table(path: Path) -> dict[str, Entry]:
    """The first release kept only the table."""
    if not (path.is_file() and is_our_table(path)):
        return {}
    header, *rows = read_table(path, "found_percent")
    entries = {}
    for row in rows:
        cells = dict(zip(header.cells, row.cells, strict=False))
        failed = cells.get("outcome") == "failed"
        entries[cells["video"]] = Entry("failed", cells.get("message", "")) if failed else Entry("done")
    return entries


def enrol(folder: Path, trials: Mapping[str, Entry], from_sheet: bool) -> None:
    """A batch begins. Its trials take the place of those of the same videos, and from the same sheet.

    A finished video that has left a folder of videos is not withdrawn: labs move those to make room.
    """
    sources = {entry.listed_in for entry in trials.values()}
    videos = {entry.video for entry in trials.values()}
    with locked(folder / ROSTER, LOCK_WAIT_S):
        roster = read_roster(folder)
        for name, earlier in list(roster.items()):
            if name in trials:
                continue
            unlisted = earlier.listed_in in sources and (from_sheet or earlier.state != "done")
            if unlisted or earlier.video in videos:
                roster[name] = structs.replace(earlier, state="withdrawn")
            elif not earlier.video:  # nothing is known of it but its files, which then speak for themselves
                del roster[name]
        for name, entry in trials.items():
            done = structs.replace(entry, state="done")
            roster[name] = done if roster.get(name) == done else entry
        _write(folder, roster)


def note_outcomes(folder: Path, trials: Mapping[str, Entry]) -> None:
    with locked(folder / ROSTER, LOCK_WAIT_S):
        _write(folder, read_roster(folder) | dict(trials))


def _write(folder: Path, trials: dict[str, Entry]) -> None:
    """Not with msgspec's encoder, which refuses a file name that is not UTF-8."""
    text = json.dumps(msgspec.to_builtins(_Roster(FORMAT_VERSION, trials)), indent=2)
    write_whole(folder / ROSTER, f"{text}\n".encode())
