"""Know a recording by its content, whatever its name."""

from pathlib import Path

import numpy as np

from cprtrack._util.files import digest
from cprtrack.errors import InputError
from cprtrack.sources.images import images_in

PROBES = 16  # pieces of a file, and files of a folder, that are read
PROBE_BYTES = 65_536


def fingerprint_of(video: Path) -> str:
    """From its size and pieces from across it. Results store this, so the method must not change."""
    files = _files_in(video) if video.is_dir() else [video]
    pieces = []
    for file in files[:: len(files) // PROBES + 1]:
        last_offset = max(0, file.stat().st_size - PROBE_BYTES)
        with file.open("rb") as opened:
            for offset in np.linspace(0, last_offset, PROBES, dtype=int).tolist():
                opened.seek(offset)
                pieces.append(opened.read(PROBE_BYTES))
    pieces += [f"{file.stat().st_size};".encode() for file in files]
    return digest(b"".join(pieces))


def _files_in(folder: Path) -> list[Path]:
    try:
        return images_in(folder)
    except InputError:  # a source of the user's own may read other files
        return sorted(filter(Path.is_file, folder.iterdir()))
