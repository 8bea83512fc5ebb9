"""Recognise a recording by its content, whatever its name."""

from pathlib import Path

import numpy as np

from cprtrack._util.files import digest
from cprtrack.errors import InputError
from cprtrack.sources.images import images_in

MAX_FILES_READ = 16  # of a folder
PIECES_PER_FILE = 16
PIECE_BYTES = 65_536


def fingerprint_of(video: Path) -> str:
    """A digest of the size of a file or a folder's files, and of pieces from across them.

    Results store this, so neither the method nor the numbers above may change.
    """
    files = _files_in(video) if video.is_dir() else [video]
    stride = len(files) // MAX_FILES_READ + 1
    pieces = []
    for file in files[::stride]:
        pieces += _pieces_of(file)
    for file in files:
        pieces.append(f"{file.stat().st_size};".encode())
    return digest(b"".join(pieces))


def _pieces_of(file: Path) -> list[bytes]:
    last_offset = max(0, file.stat().st_size - PIECE_BYTES)
    offsets = np.linspace(0, last_offset, PIECES_PER_FILE, dtype=int)
    pieces = []
    with file.open("rb") as opened:
        for offset in offsets.tolist():
            opened.seek(offset)
            pieces.append(opened.read(PIECE_BYTES))
    return pieces


def _files_in(folder: Path) -> list[Path]:
    try:
        return images_in(folder)
    except InputError:  # a source of the user's own may read other files
        return sorted(filter(Path.is_file, folder.iterdir()))
