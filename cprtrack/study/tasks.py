"""List a batch's videos, each with its settings and an output name of its own."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Any
from unicodedata import normalize

from cprtrack._util.files import digest
from cprtrack._util.tables import Row, read_table
from cprtrack.errors import InputError
from cprtrack.sources.listing import videos_in
from cprtrack.tracking.recipe import make_recipe

NUMBERS = ("fps", "start_s", "end_s", "px_per_cm")
PATHS = ("model", "pipeline")
WORDS = ("animals", "species", "arena", "holes", "wells", "regions", "zones", "seed")


@dataclass(frozen=True)
class Task:
    video: Path
    name: str  # of its outputs, below the batch's folder
    settings: dict[str, Any]


def list_tasks(given: Path, output: Path) -> list[Task]:
    if not given.exists():
        raise InputError(f"{given}: no such folder or sheet")
    tasks = _from_folder(given.resolve(), output.resolve()) if given.is_dir() else _from_sheet(given)
    if not tasks:
        raise InputError(f"{given}: holds no videos")
    # Names that only a case-sensitive disk tells apart, and trials of one video, get a mark of their own.
    uses = Counter(_folded(task.name) for task in tasks)
    marks = [digest(repr((task.name, task.video.parent.name, task.settings)).encode())[:8] for task in tasks]
    tasks = [
        replace(t, name=f"{t.name}~{mark}") if uses[_folded(t.name)] > 1 else t
        for t, mark in zip(tasks, marks, strict=True)
    ]
    name, count = Counter(_folded(task.name) for task in tasks).most_common(1)[0]
    if count > 1:
        raise InputError(f"{given}: lists {name} twice with the same settings; remove one row")
    return tasks


def _folded(name: str) -> str:
    return normalize("NFC", name).casefold()


def _from_folder(root: Path, output: Path) -> list[Task]:
    apart = output != root and output.is_relative_to(root)
    videos = [video for video in videos_in(root) if not (apart and video.is_relative_to(output))]
    return [Task(v, v.relative_to(root).as_posix() if v != root else v.name, {}) for v in videos]


def _from_sheet(sheet: Path) -> list[Task]:
    first, *rows = read_table(sheet, "video")
    header = [cell.casefold() for cell in first.cells]
    for name in filter(None, header):
        meant = get_close_matches(name, ("video", *NUMBERS, *PATHS, *WORDS), n=1, cutoff=0.74)
        if meant and (meant != [name] or header.count(name) > 1):  # other columns are the lab's own
            raise InputError(
                f"{first.where}: is the column {name!r} meant as {meant[0]!r}? Give one, so named"
            )
    return [_task(row, header) for row in rows]


def _task(row: Row, header: list[str]) -> Task:
    if any(
        cell for name, cell in zip([*header, *[""] * len(row.cells)], row.cells, strict=False) if not name
    ):
        raise InputError(f"{row.where}: a cell has no heading; is a comma in it unquoted?")
    cells, folder = (
        {name: row.text(column) for column, name in enumerate(header) if row.text(column)},
        row.path.resolve().parent,
    )
    if "video" not in cells:
        raise InputError(f"{row.where}: names no video")
    paths = {name: folder / cells[name].replace("\\", "/") for name in ("video", *PATHS) if name in cells}
    settings: dict[str, Any] = {name: cells[name] for name in WORDS if name in cells}
    settings |= {name: row.value(header.index(name)) for name in NUMBERS if name in cells}
    thousands = r"[1-9]\d{0,2},\d{3}" if row.separator == "," else r"[1-9]\d{0,2}[.,]\d{3}"
    for name in ("start_s", "end_s"):
        if re.fullmatch(thousands, cells.get(name, "")):
            raise InputError(
                f"{row.where}: {cells[name]!r} may be thousands or decimals; write 1308, or 1.31"
            )
    try:
        make_recipe(**settings)
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None
    written = PureWindowsPath(cells["video"])
    name = "/".join(part for part in written.parts[bool(written.anchor) :] if part != "..")
    return Task(paths.pop("video"), name, settings | paths)
