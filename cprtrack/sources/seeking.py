"""Read any frame of a video by its number, at a cost that does not grow with the video's length."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cprtrack.errors import InputError, NoRateError
from cprtrack.records import Frame
from cprtrack.sources import open_source
from cprtrack.sources.common import TIME_ROUNDING, WHOLE, Span, pick, with_own_memory
from cprtrack.sources.sequence import ImageSequence
from cprtrack.sources.video import VideoFile
from cprtrack.stages import Source

# The latest frames are kept, so that stepping back needs no seek.
MAX_KEPT_FRAMES = 60
MAX_KEPT_BYTES = 200_000_000
NOMINAL_FPS = 25.0  # for playing input that records no rate; never written to a result


def numbered_frames(source: Source, indices: Sequence[int]) -> Iterator[Frame]:
    """The frames with these rising indices, as a pose CSV numbers them, as far as they exist.

    A source of the user's own is read from its start, and gives only what lies in its span.
    """
    if not indices:
        return iter(())
    if isinstance(source, VideoFile | ImageSequence):
        return source.numbered(indices)
    return map(_kept_in_colour, pick(source.frames(), indices))


def _kept_in_colour(frame: Frame) -> Frame:
    """A source may use the same memory for its next frame."""
    kept = with_own_memory(frame)
    if frame.read_colour is None:
        return kept
    colour = frame.colour().copy()
    return replace(kept, read_colour=lambda: colour)


def open_for_pictures(path: Path, fps: float | None = None, span: Span = WHOLE) -> Source:
    """As `open_source`, but input that records no rate needs none. Its times are then made up."""
    try:
        return open_source(path, fps, span)
    except NoRateError:
        return open_source(path, NOMINAL_FPS, span)


class FrameReader:
    """Gives frames in any order, numbered as in a pose CSV. Threads may share it.

    `times_s` holds every frame's time. If `timed` is false, the input records none, and they are made up.
    """

    def __init__(self, path: Path):
        try:
            source = open_source(path)
            self.timed = True
        except NoRateError:
            source = open_source(path, NOMINAL_FPS)
            self.timed = False
        assert isinstance(source, VideoFile | ImageSequence)
        self.source = source
        self.times_s = source.timetable()
        self.pixel_aspect = source.pixel_aspect

        self._seeking_is_slow = isinstance(source, VideoFile)
        self._kept: dict[int, np.ndarray] = {}  # images by their index, the oldest first
        self._capacity = 1  # how many may be kept, which depends on their size
        self._coming: Iterator[Frame] = iter(())
        self._next_index: int | None = None  # of the frame that `_coming` gives next, if that is known
        self._lock = threading.Lock()

    def index_at(self, time_s: float) -> int:
        """The first frame at or after this time, or else the last frame."""
        index = int(np.searchsorted(self.times_s, time_s - TIME_ROUNDING))
        return min(index, len(self.times_s) - 1)

    def image(self, index: int) -> np.ndarray:
        """A frame as (height, width) uint8, with black at 0 and white at 255."""
        if not 0 <= index < len(self.times_s):
            raise InputError(f"there is no frame {index}; the last is {len(self.times_s) - 1}")
        with self._lock:
            if index not in self._kept:
                if not self._is_coming_soon(index):
                    self._seek(index)
                self._read_up_to(index)
            return self._kept[index]

    def _is_coming_soon(self, index: int) -> bool:
        """Whether to read on to this frame instead of seeking it."""
        if self._next_index is None:
            return False
        max_frames_between = MAX_KEPT_FRAMES if self._seeking_is_slow else 0
        return 0 <= index - self._next_index <= max_frames_between

    def _seek(self, index: int) -> None:
        first = index
        is_stepping_back = index + 1 in self._kept
        if self._seeking_is_slow and is_stepping_back:
            # Start earlier, so that the next steps back find their frames kept.
            first = max(0, index - self._capacity // 2)
        self._coming = self.source.frames_from(first, float(self.times_s[first]))
        self._kept = {}

    def _read_up_to(self, index: int) -> None:
        self._next_index = None  # it stays unknown if reading fails
        for frame in self._coming:
            self._capacity = max(1, min(MAX_KEPT_FRAMES, MAX_KEPT_BYTES // frame.image.size))
            if frame.index > index - self._capacity:
                self._kept[frame.index] = np.array(frame.grey())
            if len(self._kept) > self._capacity:
                oldest = next(iter(self._kept))
                del self._kept[oldest]
            if frame.index == index:
                self._next_index = index + 1
                return
        raise InputError(f"the video ends before frame {index}")
