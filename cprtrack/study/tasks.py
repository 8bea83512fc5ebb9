"""List a batch's videos, each with its settings and an output name of its own."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import zip_longest
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any
from unicodedata import normalize

from cprtrack._util.files import digest
from cprtrack._util.tables import Row, read_table
from cprtrack._util.thousands import refuse_thousands
from cprtrack.errors import InputError
from cprtrack.sources.listing import videos_in
from cprtrack.tracking.recipe import PATH_KEYS, make_recipe

# The columns of a sheet that are settings. Any others are the lab's own.
NUMBER_COLUMNS = ("fps", "start_s", "end_s", "px_per_cm")
PATH_COLUMNS = (*PATH_KEYS, "pipeline")
TEXT_COLUMNS = ("animals", "species", "arena", "holes", "wells", "regions", "zones", "seed")
OUR_COLUMNS = ("video", *NUMBER_COLUMNS, *PATH_COLUMNS, *TEXT_COLUMNS)
MISSPELT_SIMILARITY = 0.74  # a heading that is this like one of ours is taken for a slip
MARK_LETTERS = 8


@dataclass(frozen=True)
class Task:
    video: Path
    name: str  # of its outputs, below the batch's folder
    settings: dict[str, Any]


def list_tasks(given: Path, output: Path) -> list[Task]:
    """From a folder tree or a sheet."""
    if not given.exists():
        raise InputError(f"{given}: no such folder or sheet")
    tasks = _from_folder(given.resolve(), output.resolve()) if given.is_dir() else _from_sheet(given)
    if not tasks:
        raise InputError(f"{given}: holds no videos")

    # Names that only a case-sensitive disk tells apart, and trials of one video, get a mark of their own.
    uses = Counter(map(_name_on_disk, tasks))
    tasks = [_marked(task) if uses[_name_on_disk(task)] > 1 else task for task in tasks]

    for name, count in Counter(map(_name_on_disk, tasks)).items():
        if count > 1:
            raise InputError(f"{given}: lists {name} twice with the same settings; remove one row")
    return tasks


def refuse_shared_clicks(tasks: list[Task]) -> None:
    """Clicks belong to one video, though its trials may share them. The tasks hold all their settings."""
    first_videos: dict[object, Path] = {}
    for task in tasks:
        clicks = _name_of_clicks(task)
        if clicks is None:
            continue
        video = task.video.resolve()
        first = first_videos.setdefault(clicks, video)
        if first != video:
            raise InputError(
                f"{clicks}: cannot serve both {first} and {video}; "
                "list the videos in a sheet, each with its own file in the column clicks"
            )


def _name_of_clicks(task: Task) -> Path | str | None:
    clicks = task.settings.get("clicks")
    if clicks is None and "pipeline" in task.settings:
        with suppress(InputError):  # a wrong recipe fails only its own video, when that is tracked
            clicks = make_recipe(task.settings["pipeline"]).clicks
    if isinstance(clicks, str | PathLike):
        return Path(clicks).resolve()
    return None if clicks is None else "the clicks"


def _name_on_disk(task: Task) -> str:
    return normalize("NFC", task.name).casefold()


def _marked(task: Task) -> Task:
    mark = digest(repr((task.name, task.video.parent.name, task.settings)).encode())
    return replace(task, name=f"{task.name}~{mark[:MARK_LETTERS]}")


def _from_folder(root: Path, output: Path) -> list[Task]:
    output_is_inside = output != root and output.is_relative_to(root)
    tasks = []
    for video in videos_in(root):
        if output_is_inside and video.is_relative_to(output):
            continue
        # The folder may itself be one video, made of images.
        name = video.name if video == root else video.relative_to(root).as_posix()
        tasks.append(Task(video, name, {}))
    return tasks


def _from_sheet(sheet: Path) -> list[Task]:
    first, *rows = read_table(sheet, "video")
    header = [cell.casefold() for cell in first.cells]
    for name in filter(None, header):
        for meant in get_close_matches(name, OUR_COLUMNS, n=1, cutoff=MISSPELT_SIMILARITY):
            if meant == "clicks" and not name.startswith("c"):
                continue  # labs count licks
            if meant != name or header.count(name) > 1:
                raise InputError(
                    f"{first.where}: is the column {name!r} meant as {meant!r}? Give one, so named"
                )
    return [_task_of(row, header) for row in rows]


def _task_of(row: Row, header: list[str]) -> Task:
    cells = _filled_cells(row, header)
    if "video" not in cells:
        raise InputError(f"{row.where}: names no video")

    settings: dict[str, Any] = {name: cells[name] for name in TEXT_COLUMNS if name in cells}
    settings |= {name: row.value(header.index(name)) for name in NUMBER_COLUMNS if name in cells}
    for name in ("start_s", "end_s"):
        refuse_thousands(row, cells.get(name, ""))
    try:
        make_recipe(**settings)
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None

    settings |= {name: _path_in(row, cells[name]) for name in PATH_COLUMNS if name in cells}
    return Task(_path_in(row, cells["video"]), _output_name(cells["video"]), settings)


def _filled_cells(row: Row, header: list[str]) -> dict[str, str]:
    cells = {}
    for name, text in zip_longest(header, row.cells, fillvalue=""):
        if text and not name:
            raise InputError(f"{row.where}: a cell has no heading; is a comma in it unquoted?")
        if text:
            cells[name] = text
    return cells


def _path_in(row: Row, text: str) -> Path:
    """Relative to the sheet, with either slash."""
    return row.path.resolve().parent / text.replace("\\", "/")


def _output_name(video: str) -> str:
    """The path as it was typed, less the parts that would lead out of the batch's folder."""
    path = PureWindowsPath(video)
    parts = path.parts[1:] if path.anchor else path.parts
    return "/".join(part for part in parts if part != "..")
