"""The opened folder: its videos, and the recipe and model that the app keeps for them."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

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

OWN_FOLDER = "cprtrack-project"
RECIPE_FILE = "recipe.toml"
OPEN_VIDEOS = 2


class Project:
    def __init__(self, given: Path):
        if not given.exists():
            raise InputError(f"{given}: no such folder or video")
        self.root = given.resolve() if given.is_dir() else given.absolute().parent.resolve()
        self.first = None if given.is_dir() else given.name
        self._videos: dict[str, Path] = {}
        if not self.list_videos():
            raise InputError(
                f"{given}: holds no videos, links to others aside; for a folder of frames, open its parent"
            )
        # A video may be replaced while the app runs, so what is kept of it goes by its size and time.
        self._reader = lru_cache(OPEN_VIDEOS)(lambda path, version: FrameReader(path))
        self._fingerprint = lru_cache(OPEN_VIDEOS)(lambda path, version: fingerprint_of(path))

    def reader(self, name: str) -> FrameReader:
        return self._reader(self.video(name), _version_of(self.video(name)))

    def fingerprint(self, name: str) -> str:
        return self._fingerprint(self.video(name), _version_of(self.video(name)))

    def contains(self, path: Path) -> bool:
        """Whether it lies in the opened folder, and if it is a folder, all its files too."""
        links = filter(Path.is_symlink, path.iterdir()) if path.is_dir() else ()
        return all(own.resolve().is_relative_to(self.root) for own in (path, *links))

    def inside(self, path: Path) -> Path:
        if not path.resolve().is_relative_to(self.root):
            raise InputError(f"{path.name} leads out of the opened folder")
        return path

    def own(self, *parts: str) -> Path:
        return self.inside(self.root.joinpath(OWN_FOLDER, *parts))

    def locked(self) -> FileLock:
        """Held while a file is read, changed and written, against other tabs and other servers."""
        self.own().mkdir(exist_ok=True)
        return FileLock(self.own(".lock"), timeout=30)

    def list_videos(self) -> list[str]:
        found = filter(self.contains, videos_in(self.root))
        self._videos = {path.relative_to(self.root).as_posix(): path for path in found if path != self.root}
        return list(self._videos)

    def video(self, name: str) -> Path:
        if name not in self._videos:
            raise InputError(f"{name}: no such video in the opened folder")
        return self.inside(self._videos[name])

    @property
    def recipe_path(self) -> Path | None:
        return path if (path := self.own(RECIPE_FILE)).exists() else None

    @property
    def recipe(self) -> Recipe:
        return make_recipe(self.recipe_path)

    def change_recipe(self, change: Callable[[dict[str, Any]], None]) -> None:
        """Comments, and keys that the app does not know, stay as the user wrote them."""
        with self.locked():
            make_recipe(path := self.recipe_path)  # a damaged file gets its message, and is left alone
            document = tomlkit.parse(read_text(path) if path else f"format_version = {FORMAT_VERSION}\n")
            change(document)
            make_recipe(**{key.lower(): value for key, value in document.unwrap().items()})
            write_whole(self.own(RECIPE_FILE), tomlkit.dumps(document).encode())

    @property
    def model(self) -> Model | None:
        """The one trained from this project's labels."""
        path = self.own("model.npz")
        return _model(path, path.stat().st_mtime_ns) if path.exists() else None


def _version_of(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(1)
def _model(path: Path, version: int) -> Model:
    return load_model(path)
