"""Small helpers for writing files."""

import hashlib
import os
from pathlib import Path


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def hidden_path(path: Path, purpose: str) -> Path:
    """A helper file beside `path`, which file browsers and our own listings pass over."""
    return path.with_name(f".{path.name}.{purpose}")


def relative_path(path: Path, folder: Path) -> str:
    """The way from `folder` to `path`, so that the two can move together. Another drive has none."""
    path = path.resolve()
    folder = folder.resolve()
    if path.anchor != folder.anchor:
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def write_whole(path: Path, content: bytes) -> None:
    """The file either keeps what it had or gets all of `content`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = hidden_path(path, "writing")
    try:
        with unfinished.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
