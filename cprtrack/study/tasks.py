"""List a batch's videos, each with its settings and an output name of its own."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import compress, zip_longest
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any
from unicodedata import normalize

from cprtrack._util.files import digest
from cprtrack._util.tables import Row, read_table
from cprtrack._util.thousands import refuse_thousands
from cprtrack.errors import InputError
from cprtrack.results.roster import poses_of
from cprtrack.sources.listing import videos_in
from cprtrack.tracking.measuring import MEASURING_KEYS, ZONE_KEYS
from cprtrack.tracking.recipe import PATH_KEYS, make_recipe

# The columns of a sheet that are settings. Any others are the lab's own.
NUMBER_COLUMNS = ("fps", "start_s", "end_s", "duration_s", "px_per_cm")
PATH_COLUMNS = (*PATH_KEYS, "pipeline")
TEXT_COLUMNS = ("animals", "species", "arena", "holes", "wells", "regions", *ZONE_KEYS, "until_zone", "seed")
OUR_COLUMNS = ("video", *NUMBER_COLUMNS, *PATH_COLUMNS, *TEXT_COLUMNS)
MISSPELT_SIMILARITY = 0.74  # a heading that is this like one of ours is taken for a slip
# These are near enough to one of ours, but labs mean something else by them.
LABS_HEADINGS = re.compile(r"animal([^s].*)?|[^c]?licks?|specimen|speed|plate.?(id|no)")
MARK_LETTERS = 8


@dataclass(frozen=True)
class Task:
    video: Path
    name: str  # of its outputs, below the batch's folder
    settings: dict[str, Any]
    # The rest come from a sheet.
    row: int = 0
    where: str = ""  # the sheet and the row, for messages
    columns: dict[str, str] = field(default_factory=dict)  # the lab's own, as they were typed
    cells: str = ""  # a digest of the others


def list_tasks(given: Path, output: Path) -> list[Task]:
    """From a folder tree or a sheet."""
    if not given.exists():
        raise InputError(f"{given}: no such folder or sheet")
    if given.is_dir():
        tasks = _from_folder(given.resolve(), output.resolve())
    else:
        tasks = tasks_of_table(read_table(given, "video"))
    if not tasks:
        raise InputError(f"{given}: holds no videos")

    # Names that only a case-sensitive disk tells apart, and trials of one video, get a mark of their own.
    uses = Counter(map(_name_on_disk, tasks))
    # It leaves out what is only measured, so that a new zone makes no new trial. The full mark serves where
    # trials differ in nothing else, and for a result that has it already, as those of the first release do.
    is_shared = [uses[_name_on_disk(task)] > 1 for task in tasks]
    mark_uses = Counter(_name_on_disk(_marked(task, MEASURING_KEYS)) for task in tasks)
    for index in compress(range(len(tasks)), is_shared):
        short = _marked(tasks[index], leaving_out=MEASURING_KEYS)
        full = _marked(tasks[index], leaving_out=())
        needs_full = mark_uses[_name_on_disk(short)] > 1 or poses_of(output, full.name).exists()
        tasks[index] = full if needs_full else short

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


def _marked(task: Task, leaving_out: tuple[str, ...]) -> Task:
    settings = {key: value for key, value in task.settings.items() if key not in leaving_out}
    mark = digest(repr((task.name, task.video.parent.name, settings)).encode())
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


def tasks_of_table(table: list[Row]) -> list[Task]:
    """One for each row of a sheet, below its headings."""
    first, *rows = table
    header = [cell.casefold() for cell in first.cells]
    for name in filter(None, header):
        if name not in OUR_COLUMNS and header.count(name) > 1:
            raise InputError(f"{first.where}: has the column {name!r} twice; rename one")
        if LABS_HEADINGS.fullmatch(name):
            continue
        for meant in get_close_matches(name, OUR_COLUMNS, n=1, cutoff=MISSPELT_SIMILARITY):
            if meant != name or header.count(name) > 1:
                raise InputError(
                    f"{first.where}: is the column {name!r} meant as {meant!r}? Give one, so named"
                )
    return [_task_of(row, first.cells) for row in rows]


def _task_of(row: Row, headings: list[str]) -> Task:
    header = [heading.casefold() for heading in headings]
    cells = _filled_cells(row, header)
    if "video" not in cells:
        raise InputError(f"{row.where}: names no video")

    settings: dict[str, Any] = {name: cells[name] for name in TEXT_COLUMNS if name in cells}
    for name in NUMBER_COLUMNS:
        if name in cells:
            is_auto = cells[name].casefold() == "auto"
            settings[name] = "auto" if is_auto else row.value(header.index(name))
    for name in ("start_s", "end_s", "duration_s"):
        refuse_thousands(row, cells.get(name, ""))
    try:
        make_recipe(**settings)
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None

    settings |= {name: _path_in(row, cells[name]) for name in PATH_COLUMNS if name in cells}
    return Task(
        video=_path_in(row, cells["video"]),
        name=_output_name(cells["video"]),
        settings=settings,
        row=row.number,
        where=f"{row.path.name}, row {row.number}",
        columns={
            heading: row.text(column)
            for column, heading in enumerate(headings)
            if heading and heading.casefold() not in OUR_COLUMNS
        },
        cells=digest(repr([cells.get(name) for name in OUR_COLUMNS]).encode()),
    )


def with_shared_settings(task: Task, shared: dict[str, Any]) -> Task:
    """The row's cells come first, and are marked as that video's own."""
    own = {"own_keys": tuple(task.settings)} if task.settings else {}
    return replace(task, settings=shared | task.settings | own)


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
