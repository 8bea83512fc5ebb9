"""Any frame of a video by its number, at a cost that the video's length does not raise."""

import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cprtrack.errors import InputError, NoRateError
from cprtrack.records import Frame
from cprtrack.sources import open_source
from cprtrack.sources.images import ImageSequence
from cprtrack.sources.video import VideoFile

KEPT_BYTES, KEPT_FRAMES = 200_000_000, 60  # of the latest frames, so that stepping back needs no seek
NOMINAL_FPS = 25.0  # for playing input that records no rate; never written to a result


class FrameReader:
    """Threads may share it. Frames are numbered as in a pose CSV."""

    def __init__(self, path: Path):
        try:
            source, self.timed = open_source(path), True
        except NoRateError:
            source, self.timed = open_source(path, NOMINAL_FPS), False
        assert isinstance(source, VideoFile | ImageSequence)
        self.source, self.times_s = source, source.timetable()
        self.pixel_aspect = source.pixel_aspect
        self._kept: dict[int, np.ndarray] = {}
        self._coming: Iterator[Frame] = iter(())
        self._next, self._most, self._lock = -np.inf, 1, threading.Lock()

    def index_at(self, time_s: float) -> int:
        return min(int(np.searchsorted(self.times_s, time_s - 1e-6)), len(self.times_s) - 1)

    def image(self, index: int) -> np.ndarray:
        """Grey, with black at 0 and white at 255."""
        if not 0 <= index < len(self.times_s):
            raise InputError(f"there is no frame {index}; the last is {len(self.times_s) - 1}")
        with self._lock:
            if index not in self._kept:
                self._read(index)
            return self._kept[index]

    def _read(self, index: int) -> None:
        decoded = isinstance(self.source, VideoFile)
        if not 0 <= index - self._next <= KEPT_FRAMES * decoded:
            back = self._most // 2 if decoded and index + 1 in self._kept else 0
            first = max(0, index - back)
            self._coming, self._kept = self.source.frames_from(first, float(self.times_s[first])), {}
        self._next = -np.inf
        for frame in self._coming:
            self._most = max(1, min(KEPT_FRAMES, KEPT_BYTES // frame.image.size))
            if frame.index > index - self._most:
                self._kept[frame.index] = np.array(frame.grey())
            if len(self._kept) > self._most:
                del self._kept[next(iter(self._kept))]
            if frame.index == index:
                self._next = index + 1
                return
        raise InputError(f"the video ends before frame {index}")
