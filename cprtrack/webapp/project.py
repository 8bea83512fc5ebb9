"""The opened folder: its videos, and the files that the app keeps for them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
import tomlkit
from filelock import FileLock
from msgspec import Meta, Struct, structs

from cprtrack._util.files import digest, write_whole
from cprtrack._util.text import read_text
from cprtrack.errors import InputError
from cprtrack.sources.listing import videos_in
from cprtrack.sources.seeking import FrameReader
from cprtrack.study.sheet import SHEET_FILE, Sheet
from cprtrack.tracking.recipe import FORMAT_VERSION, Recipe, make_recipe
from cprtrack.webapp.catalogue import Catalogue, FileVersion

APP_FOLDER = "cprtrack-project"  # in the opened folder
RECIPE_FILE = "recipe.toml"
CHOICES_FILE = "choices.json"
CATALOGUE_FILE = ".videos.json"
MAX_OPEN_VIDEOS = 2
LOCK_TIMEOUT_S = 30


class Choices(Struct, frozen=True):
    """Each is a path from the opened folder, or None where the user has left the choice to the app."""

    format_version: Annotated[int, Meta(ge=1, le=1)] = 1
    model: str | None = None
    labels: str | None = None  # the folder that holds labeled-data


class Project:
    """The page names a video or a result by its path below `root`. No such name may lead out of it."""

    def __init__(self, folder_or_video: Path):
        if not folder_or_video.exists():
            raise InputError(f"{folder_or_video}: no such folder or video")
        self.first_video: str | None = None  # the one to show when the page opens
        if folder_or_video.is_dir():
            self.root = folder_or_video.resolve()
        else:
            self.root = folder_or_video.absolute().parent.resolve()
            self.first_video = folder_or_video.name
        self.videos: dict[str, Path] = {}
        self.list_videos()
        self.catalogue = Catalogue(self.app_path(CATALOGUE_FILE))
        self._lock = FileLock(self.app_path(".lock"), timeout=LOCK_TIMEOUT_S)
        self._cached_reader = lru_cache(MAX_OPEN_VIDEOS)(lambda path, version: FrameReader(path))

    # Paths

    def contains(self, path: Path) -> bool:
        """Whether the path lies in the opened folder and, if it is a folder, none of its links leads out."""
        paths = [path]
        if path.is_dir():
            paths += [child for child in path.iterdir() if child.is_symlink()]
        return all(map(self._resolves_inside, paths))

    def require_inside(self, path: Path) -> Path:
        """Return the path, unless it leads out of the opened folder."""
        if not self._resolves_inside(path):
            raise InputError(f"{path.name} leads out of the opened folder")
        return path

    def _resolves_inside(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.root)

    def has_file(self, name: str) -> bool:
        """Whether a name from the page is that of a file. One that leads out of the folder is refused."""
        if "\0" in name:  # no file has such a name, and resolving it would raise a ValueError
            return False
        return self.require_inside(self.root / name).is_file()

    def name_of(self, path: Path) -> str:
        """The name by which the page knows a file."""
        return path.relative_to(self.root).as_posix()

    def name_or_path_of(self, path: Path) -> str:
        """Its name, or its whole path if it lies outside the opened folder."""
        path = Path(os.path.normpath(path))
        return self.name_of(path) if path.is_relative_to(self.root) else path.as_posix()

    def app_path(self, *parts: str) -> Path:
        """A path in the app's own folder."""
        return self.require_inside(self.root.joinpath(APP_FOLDER, *parts))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this while a file is read, changed and written, to keep out other tabs and other servers."""
        self.app_path().mkdir(exist_ok=True)
        with self._lock:
            self.catalogue.save()
            yield

    def read_json[Content](self, name: str, kind: type[Content]) -> Content:
        """One of the app's own files. One that does not exist reads as `kind()`."""
        path = self.app_path(name)
        try:
            return msgspec.json.decode(read_text(path), type=kind) if path.exists() else kind()
        except msgspec.MsgspecError as error:
            raise InputError(f"{path}: not a file of this cprtrack ({error}); mend or move it") from None

    def write_json(self, name: str, content: object) -> None:
        write_whole(self.app_path(name), msgspec.json.format(msgspec.json.encode(content)) + b"\n")

    @property
    def choices(self) -> Choices:
        return self.read_json(CHOICES_FILE, Choices)

    def choose(self, **changes: str | None) -> None:
        with self.locked():
            self.write_json(CHOICES_FILE, structs.replace(self.choices, **changes))

    # Videos

    def list_videos(self) -> None:
        """Look for videos again. Only those that the latest look found can be opened."""
        paths = [path for path in videos_in(self.root) if self.contains(path) and path != self.root]
        self.videos = {self.name_of(path): path for path in paths}

    def video_path(self, name: str) -> Path:
        if name not in self.videos or not self.videos[name].exists():
            raise InputError(f"{name} is not in the opened folder. If it was moved, open it from Videos")
        return self.require_inside(self.videos[name])

    def reader(self, name: str) -> FrameReader:
        path = self.video_path(name)
        return self._cached_reader(path, FileVersion.of(path))

    def fingerprint(self, name: str) -> str:
        return self.catalogue.fingerprint(name, self.video_path(name))

    def mark_of(self, video: str) -> str:
        """For a file's name. It tells the video from others of its stem, and from its copies."""
        return digest(f"{video} {self.fingerprint(video)}".encode())

    # The sheet and the recipe

    def sheet(self) -> Sheet:
        """It has a row for every video."""
        path = self.app_path(SHEET_FILE)
        sheet = deepcopy(_cached_sheet(path, self.root, path.read_bytes() if path.exists() else b""))
        sheet.add(self.videos)
        return sheet

    @property
    def recipe_path(self) -> Path | None:
        """None until something is set up."""
        path = self.app_path(RECIPE_FILE)
        return path if path.exists() else None

    @property
    def recipe(self) -> Recipe:
        return make_recipe(self.recipe_path)

    def change_recipe(self, values: dict[str, Any]) -> None:
        """Set these keys, and save the result if it is a valid recipe. None or an empty list removes a key.

        Comments, and the other keys, stay as the user wrote them.
        """
        with self.locked():
            path = self.recipe_path
            make_recipe(path)  # raises if the file is damaged, which is then left alone
            text = read_text(path) if path else f"format_version = {FORMAT_VERSION}\n"
            document = tomlkit.parse(text)
            for key, value in values.items():
                _set_or_remove(document, key, value)
            settings = {key.lower(): value for key, value in document.unwrap().items()}
            make_recipe(**settings)  # raises if the change is wrong
            write_whole(self.app_path(RECIPE_FILE), tomlkit.dumps(document).encode())


@lru_cache(1)
def _cached_sheet(path: Path, root: Path, content: bytes) -> Sheet:
    return Sheet(path, root)


def _set_or_remove(document: dict[str, Any], key: str, value: Any) -> None:
    """The file may have the key in another case, which is then kept."""
    key_in_file = next((written for written in document if written.lower() == key), key)
    if value in (None, [], {}):
        document.pop(key_in_file, None)
    else:
        document[key_in_file] = value
