"""Know each video of the opened folder by its content, so that one that is moved is found again."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec

from cprtrack._util.files import write_whole
from cprtrack._util.threads import map_on_threads
from cprtrack.errors import InputError
from cprtrack.sources.fingerprint import fingerprint_of


class FileVersion(NamedTuple):
    """Part of a cache's key, so that a file that is replaced while the app runs is read again."""

    size: int
    modified_ns: int
    status_changed_ns: int

    @classmethod
    def of(cls, path: Path) -> FileVersion:
        status = path.stat()
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class _Entry(NamedTuple):
    version: FileVersion
    fingerprint: str


class Catalogue:
    """It is kept in `file`, and remembers videos that have gone, since they may come back."""

    def __init__(self, file: Path):
        self._file = file
        self._saved: dict[str, _Entry] = {}
        with suppress(OSError, msgspec.MsgspecError):  # it can be made again from the videos
            self._saved = msgspec.json.decode(file.read_bytes(), type=dict[str, _Entry])
        self._entries = dict(self._saved)
        self._names_by_fingerprint: dict[str, list[str]] = {}  # of the videos that are there

    def fingerprint(self, name: str, path: Path) -> str:
        return self._entry(name, path).fingerprint

    def _entry(self, name: str, path: Path) -> _Entry:
        version = FileVersion.of(path)
        known = self._entries.get(name)
        if known is not None and known.version == version:
            return known
        return _Entry(version, fingerprint_of(path))

    def update(self, videos: dict[str, Path], follow: Callable[[dict[str, str]], None]) -> None:
        """Look at the videos. `follow` gets the new name of each that has moved, by its old name."""

        def readable_entry(name: str) -> _Entry | None:
            with suppress(OSError, InputError):  # tracking that video will tell what is wrong with it
                return self._entry(name, videos[name])
            return None

        entries = zip(videos, map_on_threads(readable_entry, videos), strict=True)
        present = {name: entry for name, entry in entries if entry is not None}
        self._names_by_fingerprint = {}
        for name, entry in present.items():
            self._names_by_fingerprint.setdefault(entry.fingerprint, []).append(name)

        known = {name: entry.fingerprint for name, entry in self._entries.items()}
        unmoved = {name for name, entry in present.items() if known.get(name) == entry.fingerprint}
        moves: dict[str, str] = {}
        for name, fingerprint in known.items():
            if name in unmoved:
                continue
            taken = set(moves.values())
            # A video that was copied first, and deleted later, has moved to one that is known already.
            new_name = self.find(name, fingerprint, taken | unmoved) or self.find(name, fingerprint, taken)
            if new_name is not None:
                moves[name] = new_name
        follow(moves)
        self._entries = {name: entry for name, entry in self._entries.items() if name not in moves} | present

    def find(self, old_name: str, fingerprint: str, taken: set[str]) -> str | None:
        """The video with this content that is not `taken`. Among copies, only its file name can tell."""
        names = [name for name in self._names_by_fingerprint.get(fingerprint, ()) if name not in taken]
        if len(names) > 1:
            names = [name for name in names if PurePosixPath(name).name == PurePosixPath(old_name).name]
        return names[0] if len(names) == 1 else None

    def holds(self, name: str, fingerprint: str) -> bool:
        return name in self._names_by_fingerprint.get(fingerprint, ())

    def save(self) -> None:
        """Nothing is written to a folder in which the app has not yet been used."""
        if self._entries != self._saved and self._file.parent.exists():
            write_whole(self._file, msgspec.json.encode(self._entries))
            self._saved = dict(self._entries)
