"""A CSV that grows, and that can be continued from any size it once had."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from cprtrack._util.text import cell


class RowFile:
    """Nothing is touched until there is something to write."""

    def __init__(self, path: Path, header: Sequence[str]):
        self.path = path
        self._header = ",".join(map(cell, header))
        self._file: BinaryIO | None = None

    def write(self, lines: str) -> None:
        if self._file is None:
            self._file = self.path.open("wb")
            lines = f"{self._header}\n{lines}"
        self._file.write(lines.encode(errors="surrogateescape"))

    def sync(self) -> int:
        """Put everything on disk, and return the size."""
        self.write("")
        assert self._file is not None
        self._file.flush()
        os.fsync(self._file.fileno())
        return self._file.tell()

    def resume_at(self, size: int) -> None:
        self.close(finished=False)
        if self.path.stat().st_size < size:
            raise ValueError(f"{self.path} is shorter than when the state was saved")
        self._file = self.path.open("r+b")
        self._file.truncate(self._file.seek(size))

    def start_over(self) -> None:
        """The next write begins the file again."""
        self.close(finished=False)
        self._file = None

    def close(self, finished: bool) -> None:
        """A finished file has at least its header."""
        try:
            if finished:
                self.sync()
        finally:
            if self._file is not None:
                self._file.close()
