"""Small helpers for writing files."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DIGEST_CHARACTERS = 16  # stored files hold digests, so this must not change


def digest(content: bytes) -> str:
    """A short text that tells this content from any other."""
    return hashlib.sha256(content).hexdigest()[:DIGEST_CHARACTERS]


def hidden_path(path: Path, purpose: str) -> Path:
    """A helper file beside `path`, which file browsers and our own listings pass over."""
    return path.with_name(f".{path.name}.{purpose}")


def relative_path(path: Path, folder: Path) -> str:
    """`path` as seen from `folder`, so that the two can move together. On another drive it stays absolute."""
    path = path.resolve()
    folder = folder.resolve()
    if path.anchor != folder.anchor:
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields where to write, so that whatever happens, `path` keeps what it had or gets all that is new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = hidden_path(path, "writing")
    try:
        yield unfinished
        with unfinished.open("r+b") as file:
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as unfinished:
        unfinished.write_bytes(content)
