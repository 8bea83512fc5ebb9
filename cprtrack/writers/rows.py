"""A CSV that grows under a partial name, and takes its own when it is finished."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from cprtrack.outputs import partial_path
from cprtrack.text import cell


class RowFile:
    """Nothing is touched until there is something to write."""

    def __init__(self, path: Path, header: Sequence[str]):
        self.path, self._header = path, ",".join(map(cell, header))
        self._file: BinaryIO | None = None

    @property
    def begun(self) -> bool:
        return self._file is not None

    def write(self, lines: str) -> None:
        if self._file is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file, lines = partial_path(self.path).open("wb"), f"{self._header}\n{lines}"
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
        if not partial_path(self.path).exists():  # the run was stopped while it renamed its files
            shutil.copyfile(self.path, partial_path(self.path))
        if partial_path(self.path).stat().st_size < size:
            raise ValueError(f"{partial_path(self.path)} is shorter than when the state was saved")
        self._file = partial_path(self.path).open("r+b")
        self._file.truncate(self._file.seek(size))

    def close(self, finished: bool) -> None:
        if finished:
            self.sync()
        if self._file is not None:
            self._file.close()
        if finished:
            partial_path(self.path).replace(self.path)
