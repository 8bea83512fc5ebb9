"""The opened folder: its videos, and the recipe and model that the app keeps for them."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from filelock import FileLock

from cprtrack._util.files import write_whole
from cprtrack._util.text import read_text
from cprtrack.errors import InputError
from cprtrack.models.model import Model
from cprtrack.models.storage import load_model
from cprtrack.sources.fingerprint import fingerprint_of
from cprtrack.sources.listing import videos_in
from cprtrack.sources.seeking import FrameReader
from cprtrack.tracking.recipe import FORMAT_VERSION, Recipe, make_recipe

APP_FOLDER = "cprtrack-project"  # in the opened folder; it holds the recipe, the labels and the model
RECIPE_FILE = "recipe.toml"
MODEL_FILE = "model.npz"
MAX_OPEN_VIDEOS = 2
LOCK_TIMEOUT_S = 30


class FileVersion(NamedTuple):
    """Part of a cache's key, so that a file that is replaced while the app runs is read again."""

    size: int
    modified_ns: int
    status_changed_ns: int

    @classmethod
    def of(cls, path: Path) -> FileVersion:
        status = path.stat()
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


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
        self._videos: dict[str, Path] = {}
        if not self.list_videos():
            raise InputError(
                f"{folder_or_video}: holds no videos, links to others aside; "
                "for a folder of frames, open its parent"
            )
        self._cached_reader = lru_cache(MAX_OPEN_VIDEOS)(lambda path, version: FrameReader(path))
        self._cached_fingerprint = lru_cache(MAX_OPEN_VIDEOS)(lambda path, version: fingerprint_of(path))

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

    def app_path(self, *parts: str) -> Path:
        """A path in the app's own folder."""
        return self.require_inside(self.root.joinpath(APP_FOLDER, *parts))

    def locked(self) -> FileLock:
        """Hold this while a file is read, changed and written, to keep out other tabs and other servers."""
        self.app_path().mkdir(exist_ok=True)
        return FileLock(self.app_path(".lock"), timeout=LOCK_TIMEOUT_S)

    # Videos

    def list_videos(self) -> list[str]:
        """Look for videos again. Only those that the latest look found can be opened."""
        paths = [path for path in videos_in(self.root) if self.contains(path) and path != self.root]
        self._videos = {self.name_of(path): path for path in paths}
        return list(self._videos)

    def video_path(self, name: str) -> Path:
        if name not in self._videos:
            raise InputError(f"{name}: no such video in the opened folder")
        return self.require_inside(self._videos[name])

    def reader(self, name: str) -> FrameReader:
        path = self.video_path(name)
        return self._cached_reader(path, FileVersion.of(path))

    def fingerprint(self, name: str) -> str:
        path = self.video_path(name)
        return self._cached_fingerprint(path, FileVersion.of(path))

    # The recipe and the model

    @property
    def recipe_path(self) -> Path | None:
        """None until something is set up."""
        path = self.app_path(RECIPE_FILE)
        return path if path.exists() else None

    @property
    def recipe(self) -> Recipe:
        return make_recipe(self.recipe_path)

    def change_recipe(self, change: Callable[[dict[str, Any]], None]) -> None:
        """Let `change` alter the recipe's TOML document, and save the result if it is a valid recipe.

        Comments, and keys that the app does not know, stay as the user wrote them.
        """
        with self.locked():
            path = self.recipe_path
            make_recipe(path)  # raises if the file is damaged, which is then left alone
            text = read_text(path) if path else f"format_version = {FORMAT_VERSION}\n"
            document = tomlkit.parse(text)
            change(document)
            settings = {key.lower(): value for key, value in document.unwrap().items()}
            make_recipe(**settings)  # raises if the change is wrong
            write_whole(self.app_path(RECIPE_FILE), tomlkit.dumps(document).encode())

    @property
    def model(self) -> Model | None:
        """The model that was trained from this project's labels, if there is one."""
        path = self.app_path(MODEL_FILE)
        if not path.exists():
            return None
        return _cached_model(path, FileVersion.of(path))


@lru_cache(1)
def _cached_model(path: Path, version: FileVersion) -> Model:
    return load_model(path)
