"""Separate images as a video: a folder of them, an array, or the pages of a TIFF stack."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from cprtrack.errors import InputError
from cprtrack.records import Frame
from cprtrack.sources.common import (
    TIME_ROUNDING,
    WHITE_LEVEL_FRAMES,
    WHOLE,
    Span,
    check_size,
    required_rate,
    spread,
    white_level,
)
from cprtrack.sources.images import as_colour, as_grey, decode_image, images_in, is_colour

ImageReader = Callable[[int], np.ndarray]  # gives the image with an index: grey or BGR, of 8 or 16 bits

log = logging.getLogger(__name__)


class ImageSequence:
    """A source of `count` images at a steady rate, which can be read in any order.

    A frame's colour is read again when it is asked for, so that frames do not hold it in memory.
    If `read` drops the colour to save time, `read_colour` gives it. The first image then decides
    whether the sequence has colour.
    """

    frame_count: int | None
    pixel_aspect = 1.0

    def __init__(
        self,
        name: object,
        count: int,
        read: ImageReader,
        fps: float | None,
        span: Span = WHOLE,
        read_colour: ImageReader | None = None,
    ):
        self.name = name
        self.fps = required_rate(name, fps)
        self._count = count
        self._read = read
        self._read_colour = read_colour or read
        self._warned_of_damage = False

        self._indices = self._indices_within(span, count)
        self.frame_count = len(self._indices)

        first = read(0)
        self._shape = as_grey(first).shape
        check_size(name, self._shape)
        self._read_drops_colour = read_colour is not None and is_colour(read_colour(0))
        self._white = None
        if first.dtype == np.uint16:
            sampled_indices = spread(count, WHITE_LEVEL_FRAMES, run=1)
            self._white = white_level(map(read, sampled_indices))

    @classmethod
    def of_folder(cls, folder: Path, fps: float | None, span: Span = WHOLE) -> ImageSequence:
        files = images_in(folder)

        def read(index: int, keep_colour: bool = False) -> np.ndarray:
            return decode_image(files[index], keep_colour)

        return cls(folder, len(files), read, fps, span, read_colour=partial(read, keep_colour=True))

    @classmethod
    def of_array(
        cls, images: Sequence[np.ndarray] | np.ndarray, fps: float | None, span: Span = WHOLE
    ) -> ImageSequence:
        return cls("the array", len(images), lambda index: np.asarray(images[index]), fps, span)

    def frames(self) -> Iterator[Frame]:
        return map(self._frame, self._indices)

    def frames_from(self, index: int, time_s: float) -> Iterator[Frame]:
        """The frames from the one with this index. Only a video file needs its time too."""
        return map(self._frame, range(index, self._indices.stop))

    def numbered(self, indices: Sequence[int]) -> Iterator[Frame]:
        """The frames with these indices, also outside the span, as far as they exist."""
        return (self._frame(index) for index in indices if index < self._count)

    def timetable(self) -> np.ndarray:
        """Every frame's time in seconds, (frames,)."""
        return np.array(self._indices) / self.fps

    def sample(self, places: int, run: int = 1) -> Iterator[Frame]:
        """Up to `run` consecutive frames at each of `places` places.

        Damaged images are passed over, so that tracking still gives the rows before the damage.
        """
        for position in spread(len(self._indices), places, run):
            try:
                yield self._frame(self._indices[position])
            except InputError as error:
                if not self._warned_of_damage:
                    log.warning(error)
                self._warned_of_damage = True

    def _indices_within(self, span: Span, count: int) -> range:
        def first_index_from(time_s: float) -> int:
            return int(min(count, np.ceil(time_s * self.fps - TIME_ROUNDING)))

        start_s, end_s = span
        indices = range(first_index_from(start_s), first_index_from(end_s))
        if not indices:
            duration_s = count / self.fps
            raise InputError(f"{self.name}: holds no frames in the time asked for; it lasts {duration_s:g} s")
        return indices

    def _frame(self, index: int) -> Frame:
        image = self._read(index)
        if image.shape[:2] != self._shape:
            raise InputError(f"{self.name}: image {index} differs in size from the first; move it out")
        read_colour = None
        if self._read_drops_colour or is_colour(image):
            read_colour = partial(self._colour, index)
        return Frame(index, index / self.fps, as_grey(image, self._white), read_colour=read_colour)

    def _colour(self, index: int) -> np.ndarray:
        return as_colour(self._read_colour(index), self._white)
