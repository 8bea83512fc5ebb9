"""A sheet with one row for each video, which can be changed cell by cell (docs/clusters.md)."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from cprtrack._util.files import write_whole
from cprtrack._util.tables import Row, read_table
from cprtrack._util.text import cell, for_spreadsheet
from cprtrack.errors import InputError
from cprtrack.study.tasks import OUR_COLUMNS, PATH_COLUMNS, Task, tasks_of_table, with_shared_settings

SHEET_FILE = "sheet.csv"  # of a set-up; it lies beside the recipe
VIDEO = "video"


class Cell(NamedTuple):
    video: str
    heading: str


class Sheet:
    """A video is named by its path from `root`. The file need not exist yet."""

    def __init__(self, path: Path, root: Path):
        self.path = path
        self._root = root
        self._rows: dict[str, dict[str, str]] = {}  # by video, the cells that are filled, by heading
        self._headings: dict[str, str] = {}  # by their lower case, in their order
        if path.exists():
            self._read()

    def _read(self) -> None:
        table = read_table(self.path, VIDEO)
        tasks_of_table(table)  # raises if a heading or a row is wrong
        for heading in table[0].cells:
            self._spelling_of(heading)
        for row, written_video, cells in _cells_of(table):
            video = _relative(self.path.parent / written_video, self._root)
            self._add_row(video, cells, row)

    def _add_row(self, video: str, cells: dict[str, str], row: Row) -> None:
        if video in self._rows:
            raise _listed_twice(row, video)
        self._rows[video] = {}
        for heading, text in cells.items():
            self.set(Cell(video, heading), text)

    @property
    def videos(self) -> list[str]:
        return list(self._rows)

    @property
    def labs_headings(self) -> list[str]:
        """Those that are no settings."""
        return [heading for heading in self._filled_headings() if heading not in OUR_COLUMNS]

    def row(self, video: str) -> dict[str, str]:
        """The cells that are filled. A setting's heading is in lower case."""
        return dict(self._rows.get(video, {}))

    def cells(self) -> dict[Cell, str]:
        return {
            Cell(video, heading): text for video, row in self._rows.items() for heading, text in row.items()
        }

    def set(self, place: Cell, text: str) -> None:
        """An empty text clears the cell."""
        if place.heading.strip().casefold() in ("", VIDEO):
            raise InputError(f"a column cannot be called {place.heading!r}")
        row = self._rows.setdefault(place.video, {})
        heading = self._spelling_of(place.heading)
        if text.strip():
            row[heading] = text.strip()
        else:
            row.pop(heading, None)

    def add(self, videos: Iterable[str]) -> None:
        for video in videos:
            self._rows.setdefault(video, {})

    def rename(self, new_names: dict[str, str]) -> None:
        """Give rows to videos that have moved. A row that is filled in is never replaced by another."""
        moving = {old: new for old, new in new_names.items() if old in self._rows}
        while blocked := [old for old, new in moving.items() if self._rows.get(new) and new not in moving]:
            del moving[blocked[0]]
        replaced = set(moving.values()) - set(moving)
        self._rows = {moving.get(name, name): row for name, row in self._rows.items() if name not in replaced}

    def take_in(self, other: Path, videos: list[str]) -> list[str]:
        """Take the cells of another sheet, and return the videos that it names in vain.

        It may give a video's whole path, or only the end of it, with or without the file's ending.
        Its other paths are taken to start from the root.
        """
        table = read_table(other, VIDEO)
        tasks_of_table(table)
        finder = _VideoFinder(videos)
        unknown = []
        taken = set()
        for row, written_video, cells in _cells_of(table):
            video = finder.find(written_video, row)
            if video is None:
                unknown.append(written_video)
                continue
            if video in taken:
                raise _listed_twice(row, video)
            taken.add(video)
            for heading, text in cells.items():
                is_path = text and heading.casefold() in PATH_COLUMNS
                self.set(Cell(video, heading), self.as_written(text) if is_path else text)
        if not taken:
            raise InputError(f"{other}: its column video names none of these videos, such as {videos[0]}")
        return unknown

    def as_written(self, name: str) -> str:
        """A path from the root, as the sheet has to give it."""
        return _relative(self._root / name.replace("\\", "/"), self.path.parent)

    def tasks(self) -> dict[str, Task]:
        """By video. A wrong heading or cell is refused."""
        return dict(zip(self._rows, self._tasks_of(self._rows), strict=True))

    def settings_of(self, video: str) -> dict[str, Any]:
        """Those that its row gives."""
        (task,) = self._tasks_of([video])
        return with_shared_settings(task, {}).settings

    def _tasks_of(self, videos: Iterable[str]) -> list[Task]:
        numbered = enumerate(self._table(videos), start=1)
        return tasks_of_table([Row(self.path, number, cells, ",") for number, cells in numbered])

    def save(self) -> None:
        self.tasks()
        text = "".join(
            ",".join(cell(text) if text else "" for text in row) + "\n" for row in self._table(self._rows)
        )
        write_whole(self.path, for_spreadsheet(text))

    def _table(self, videos: Iterable[str]) -> list[list[str]]:
        headings = self._filled_headings()
        rows = [
            [self.as_written(video), *(self.row(video).get(name, "") for name in headings)]
            for video in videos
        ]
        return [[VIDEO, *headings], *rows]

    def _filled_headings(self) -> list[str]:
        filled = {heading for row in self._rows.values() for heading in row}
        return [heading for heading in self._headings.values() if heading in filled]

    def _spelling_of(self, heading: str) -> str:
        folded = heading.strip().casefold()
        return self._headings.setdefault(folded, folded if folded in OUR_COLUMNS else heading.strip())


class _VideoFinder:
    """Finds the video that a person meant, whatever the letter case."""

    def __init__(self, videos: list[str]):
        self._whole = {video.casefold(): video for video in videos}
        self._videos = set(videos)
        self._by_end: dict[tuple[str, ...], set[str]] = {}
        for video in videos:
            path = PurePosixPath(video.casefold())
            for parts in (path.parts, path.with_suffix("").parts):
                for start in range(len(parts)):
                    self._by_end.setdefault(parts[start:], set()).add(video)

    def find(self, written: str, row: Row) -> str | None:
        if written in self._videos:
            return written
        parts = PurePosixPath(written.casefold()).parts
        # A sheet from elsewhere may have more folders in front.
        longer = [self._whole.get("/".join(parts[start:])) for start in range(len(parts))]
        found = [video for video in longer if video][:1] or sorted(self._by_end.get(parts, ()))
        if len(found) > 1:
            raise InputError(f"{row.where}: {written} may be {found[0]} or {found[1]}; give its whole path")
        return found[0] if found else None


def _cells_of(table: list[Row]) -> Iterator[tuple[Row, str, dict[str, str]]]:
    """Each row, the video that it names, and its other cells by heading."""
    header, *rows = table
    video_column = [heading.casefold() for heading in header.cells].index(VIDEO)
    columns = [column for column, heading in enumerate(header.cells) if heading and column != video_column]
    for row in rows:
        cells = {header.cells[column]: row.text(column) for column in columns}
        yield row, row.text(video_column).replace("\\", "/"), cells


def _relative(path: Path, folder: Path) -> str:
    """Links are not followed, as a video is known by its own name."""
    return Path(os.path.relpath(path, folder)).as_posix()


def _listed_twice(row: Row, video: str) -> InputError:
    return InputError(
        f"{row.where}: lists {video} again. Here a video is one trial; `cprtrack batch` can take several"
    )
