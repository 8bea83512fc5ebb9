"""Names of output files, and writing them so that a failure harms nothing."""

import hashlib
import os
from pathlib import Path

from cprtrack.errors import InputError


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def partial_path(path: Path) -> Path:
    return path.with_suffix(f".partial{path.suffix}")


def claim(path: Path, suffix: str, overwrite: bool) -> None:
    """Refuse, before any work is done, an output that would be misnamed or would replace a result."""
    if path.suffix.lower() != suffix or path.is_dir():
        raise InputError(f"{path}: the output must be a file whose name ends in {suffix}")
    if path.exists() and not overwrite:
        raise InputError(f"{path}: already exists; give --overwrite to replace it, or choose another name")


def write_whole(path: Path, content: bytes) -> None:
    """The file either keeps what it had or gets all of `content`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.writing")
    try:
        with unfinished.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def default_output(video: Path, ending: str = ".poses.csv") -> Path:
    return Path(f"{video.resolve()}{ending}") if video.is_dir() else video.with_suffix(ending)
