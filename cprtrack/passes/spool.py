"""Keep a video's poses on disk, so that passes can read them again while memory stays flat."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec
import numpy as np

from cprtrack.records import Event, Poses

LENGTH_BYTES = 4  # each frame is stored after its length


class _Array(msgspec.Struct, array_like=True):
    dtype: str
    shape: tuple[int, ...]
    content: bytearray

    @classmethod
    def of(cls, array: np.ndarray) -> _Array:
        array = np.asarray(array)  # a pass may give a list
        return cls(array.dtype.str, array.shape, bytearray(array.tobytes()))

    def restored(self) -> np.ndarray:
        return np.frombuffer(self.content, self.dtype).reshape(self.shape)


def _stored(array: np.ndarray | None) -> _Array | None:
    return None if array is None else _Array.of(array)


def _restored(array: _Array | None) -> np.ndarray | None:
    return None if array is None else array.restored()


class _StoredFrame(msgspec.Struct, array_like=True):
    """`Poses` without the patches, which would be as large as the video."""

    frame: int
    time_s: float
    poses: _Array
    status: _Array
    confidence: _Array
    points: _Array | None
    events: tuple[Event, ...]
    looks: _Array | None = None
    identity_confidence: _Array | None = None
    pixel_motion: _Array | None = None


_ENCODER = msgspec.msgpack.Encoder(enc_hook=lambda number: number.item())  # for numpy's numbers
_DECODER = msgspec.msgpack.Decoder(_StoredFrame)


class Spool:
    """Frames are added at the end, and can be looped over any number of times.

    With a `path`, they outlast the process. Without one, they are in a temporary file in `folder`.
    No file is touched until it is needed.
    """

    def __init__(self, path: Path | None = None, folder: Path | None = None):
        self.path = path
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._size = 0

    @property
    def is_empty(self) -> bool:
        return self._size == 0

    def add(self, poses: Poses) -> None:
        stored = _StoredFrame(
            frame=poses.frame,
            time_s=poses.time_s,
            poses=_Array.of(poses.poses),
            status=_Array.of(poses.status),
            confidence=_Array.of(poses.confidence),
            points=_stored(poses.points),
            events=poses.events,
            looks=_stored(poses.looks),
            identity_confidence=_stored(poses.identity_confidence),
            pixel_motion=_stored(poses.pixel_motion),
        )
        content = _ENCODER.encode(stored)
        file = self._opened()
        if file.tell() != self._size:  # it has been read since
            file.seek(self._size)
        self._size += file.write(len(content).to_bytes(LENGTH_BYTES) + content)

    def __iter__(self) -> Iterator[Poses]:
        # Each loop has a position of its own, so that several can run side by side.
        position = 0
        while position < self._size:
            file = self._opened()
            file.seek(position)
            length = int.from_bytes(file.read(LENGTH_BYTES))
            stored = _DECODER.decode(file.read(length))
            position += LENGTH_BYTES + length
            yield Poses(
                frame=stored.frame,
                time_s=stored.time_s,
                poses=stored.poses.restored(),
                status=stored.status.restored(),
                confidence=stored.confidence.restored(),
                points=_restored(stored.points),
                events=stored.events,
                looks=_restored(stored.looks),
                identity_confidence=_restored(stored.identity_confidence),
                pixel_motion=_restored(stored.pixel_motion),
            )

    def sync(self) -> int:
        """Put everything on disk, and return the size for `resume_at`."""
        if self._file is not None:
            self._file.flush()
            os.fsync(self._file.fileno())
        return self._size

    def resume_at(self, size: int) -> None:
        """Forget the frames that were added after `sync` returned this size."""
        if self.path is not None and size > 0:
            self.close()
            self._file = self.path.open("r+b")
        stored_size = 0 if self._file is None else self._file.seek(0, os.SEEK_END)
        if stored_size < size:
            raise ValueError("the poses that were kept for the passes are no longer all there")
        self._size = size

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file = None
        self._size = 0

    def _opened(self) -> IO[bytes]:
        if self._file is None and self.path is not None:
            self._file = self.path.open("w+b")
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        return self._file
