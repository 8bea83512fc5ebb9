"""A video file as a source. Its frames are converted to colour only if a stage asks for that."""

import logging
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import dropwhile
from pathlib import Path

import av
import cv2
import numpy as np

from cprtrack.errors import InputError
from cprtrack.records import Chroma, Frame
from cprtrack.sources.common import (
    MIN_SIDE_PX,
    WHITE_LEVEL_FRAMES,
    WHOLE,
    Span,
    check_size,
    pick,
    required_rate,
    white_level,
)
from cprtrack.sources.decoding import Decoder
from cprtrack.sources.pictures import (
    as_16_bits,
    chroma_planes,
    colour_picture,
    grey_plane,
    has_chroma_planes,
    has_colour,
    is_16_bit_grey,
    is_tagged_as_mirrored,
    pixel_aspect_of,
)
from cprtrack.sources.sampling import Sampler

# A seek goes this far before the wanted frame, so that the frames which it is built from are decoded too.
SEEK_MARGIN_S = 2.0
MAX_REORDERED_FRAMES = 32  # codecs store a frame at most this far from where it is shown

QUARTER_TURN_DEGREES = 90
_ROTATION_BY_QUARTER_TURNS = (None, cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)

log = logging.getLogger(__name__)


class VideoFile:
    """A source. `fps` replaces the file's timestamps, and is required if it has none."""

    def __init__(self, path: Path, fps: float | None = None, span: Span = WHOLE):
        self.path = path
        self.span = span
        self._warned_of_damage = False

        with Decoder(path) as decoder:
            first = self._first_frame(decoder)
            self._clock = decoder.find_clock(first)
            stored_aspect = pixel_aspect_of(decoder.stream)
            declared_count = decoder.stream.frames
            # Other formats do not count their frames, or not reliably.
            self._exact_count = declared_count if "mp4" in decoder.format_name else None

        self.fps = None
        if fps is not None or not self._clock.has_timestamps:
            self.fps = required_rate(path, fps)
        estimated_count = round(self._clock.duration_s * self._clock.rough_fps)
        self.frame_count = declared_count or estimated_count or None

        # A camera that was held sideways stores its frames as they are, with a tag that says to turn them.
        quarter_turns = round(first.rotation / QUARTER_TURN_DEGREES) % len(_ROTATION_BY_QUARTER_TURNS)
        is_sideways = quarter_turns % 2 == 1
        self._rotation = _ROTATION_BY_QUARTER_TURNS[quarter_turns]
        self._is_mirrored = is_tagged_as_mirrored(first)
        self.pixel_aspect = 1 / stored_aspect if is_sideways else stored_aspect

        self._stored_size = (first.width, first.height)
        self._has_colour = has_colour(first)
        self._white = 0
        if is_16_bit_grey(first):
            sampled = self._decode_sample(WHITE_LEVEL_FRAMES, run=1)
            self._white = white_level(map(as_16_bits, sampled))

    def frames(self) -> Iterator[Frame]:
        """Every frame of the span, in order."""
        start_s, _ = self.span
        if self.fps is None and start_s > SEEK_MARGIN_S and self._exact_count:
            # To seek a late start, the number of its frame must be known. The packets give it,
            # provided that there are as many of them as the file says it has frames.
            times_s = self.timetable()
            first_index = int(np.searchsorted(times_s, start_s))
            if len(times_s) == self._exact_count and first_index < len(times_s):
                return self.frames_from(first_index, float(times_s[first_index]))
        return self._read()

    def frames_from(self, index: int, time_s: float) -> Iterator[Frame]:
        """The frames from one whose index and time are known from an earlier reading.

        If a seek does not hit that frame exactly, they come from the start instead.
        """
        if self.fps is None and time_s > SEEK_MARGIN_S:
            with closing(self._read(index, time_s)) as frames:
                try:
                    first = next(frames, None)
                except InputError, av.FFmpegError:
                    first = None
                if first is not None and first.time_s == time_s:
                    yield first
                    yield from frames
                    return
        yield from self._read()

    def sample(self, places: int, run: int = 1) -> Iterator[Frame]:
        """Up to `run` consecutive frames at each of `places` places, evenly in time (see `sampling`).

        Their indices are estimates, from their times. Damaged places are passed over, so that
        tracking still gives the rows before the damage.
        """
        for decoded in self._decode_sample(places, run):
            index = round(self._clock.time_of(decoded) * self._clock.rough_fps)
            yield self._frame(decoded, index)

    def timetable(self) -> np.ndarray:
        """Every frame's time in seconds, (frames,). This is a hundred times faster than decoding."""
        times_s = np.sort(self._times_in_decoding_order())
        if self.fps:
            return np.arange(len(times_s)) / self.fps
        return times_s

    def numbered(self, indices: Sequence[int]) -> Iterator[Frame]:
        """The frames with these rising indices, also outside the span, as far as they exist."""
        whole = copy(self)
        whole.span = WHOLE
        stored_times_s = self._times_in_decoding_order()
        if not (self._clock.has_timestamps and _tell_frames_apart(stored_times_s)):
            yield from pick(whole.frames(), indices)
            return
        whole.fps = None  # a seek goes by the file's own times
        for frame in whole._seek_each(indices, np.sort(stored_times_s)):
            yield replace(frame, time_s=frame.index / self.fps) if self.fps else frame

    def _seek_each(self, indices: Sequence[int], times_s: np.ndarray) -> Iterator[Frame]:
        coming = self.frames()
        reached_s = 0.0
        with Decoder(self.path, self._clock) as trial_decoder:
            for index in indices:
                if index >= len(times_s):
                    return
                time_s = float(times_s[index])
                key_frame = trial_decoder.key_frame_before(time_s - SEEK_MARGIN_S)
                if key_frame is not None and key_frame.time_s > reached_s:
                    coming = self.frames_from(index, time_s)
                yield from pick(coming, [index])
                reached_s = time_s

    def _times_in_decoding_order(self) -> np.ndarray:
        stamps: list[int] = []
        with Decoder(self.path, self._clock) as decoder:
            try:
                for stamp in decoder.stamps():
                    stamps.append(stamp)
            except av.FFmpegError as error:
                self._warn_of_damage(f"after frame {len(stamps)} ({error.strerror})")
        times_s = (np.array(stamps) - self._clock.first_stamp) * self._clock.tick_s
        return times_s[times_s >= 0] if self._clock.has_timestamps else times_s

    def _first_frame(self, decoder: Decoder) -> av.VideoFrame:
        codec = decoder.stream.codec_context
        # Some files do not state their size, and are let through.
        check_size(self.path, (codec.height or MIN_SIDE_PX, codec.width or MIN_SIDE_PX))
        first = next(decoder.frames(), None)
        if first is None:
            raise InputError(f"{self.path}: holds no frames; was the recording stopped properly?")
        return first

    def _read(self, first_index: int = 0, first_time_s: float = -np.inf) -> Generator[Frame]:
        """The span's frames from `first_time_s` on, where the numbering starts at `first_index`."""
        start_s, end_s = self.span
        latest_s = -np.inf

        def is_too_early(decoded: av.VideoFrame) -> bool:
            return self._clock.time_of(decoded) < first_time_s

        with Decoder(self.path, self._clock, to_the_end=True) as decoder:
            if first_index:
                decoder.seek(first_time_s - SEEK_MARGIN_S)
            for index, decoded in enumerate(dropwhile(is_too_early, decoder.frames()), first_index):
                frame = self._frame(decoded, index)
                is_in_order = frame.time_s >= latest_s  # also false if the time is NaN
                if not is_in_order:
                    raise InputError(
                        f"{self.path}: its timestamps break at frame {index}; give a rate with --fps"
                    )
                latest_s = frame.time_s
                if latest_s >= end_s:
                    return
                if latest_s >= start_s:
                    yield frame
        if latest_s < start_s:
            raise InputError(f"{self.path}: holds no frames in the time asked for; it ends at {latest_s:g} s")

    def _decode_sample(self, places: int, run: int) -> Iterator[av.VideoFrame]:
        start_s, end_s = map(self._on_file_clock, self.span)
        sampler = Sampler(self.path, self._clock, self._stored_size, self._warn_of_damage)
        return sampler.frames((start_s, end_s), places, run)

    def _on_file_clock(self, time_s: float) -> float:
        """Convert a time that follows `fps`, if that was given, to the file's own."""
        file_fps = self._clock.rough_fps
        return time_s * (self.fps or file_fps) / file_fps

    def _warn_of_damage(self, where: str) -> None:
        if not self._warned_of_damage:
            log.warning(f"{self.path} cannot be read {where}.")
        self._warned_of_damage = True

    def _frame(self, decoded: av.VideoFrame, index: int) -> Frame:
        if (decoded.width, decoded.height) != self._stored_size:
            raise InputError(f"{self.path}: its size changes at frame {index}; split it there")
        image, limited_range = grey_plane(decoded, self._white)
        time_s = index / self.fps if self.fps else self._clock.time_of(decoded)
        read_colour = partial(self._colour, decoded) if self._has_colour else None
        read_chroma = partial(self._chroma, decoded) if has_chroma_planes(decoded) else None
        upright = self._upright(image)
        return Frame(index, time_s, upright, limited_range, self.pixel_aspect, read_colour, read_chroma)

    def _chroma(self, decoded: av.VideoFrame) -> Chroma:
        blue, red = chroma_planes(decoded)
        return self._upright(blue), self._upright(red)

    def _colour(self, decoded: av.VideoFrame) -> np.ndarray:
        return self._upright(colour_picture(decoded))

    def _upright(self, image: np.ndarray) -> np.ndarray:
        if self._is_mirrored:
            image = cv2.flip(image, 0)  # about the x axis
        if self._rotation is None:
            return image
        return cv2.rotate(image, self._rotation)


def _tell_frames_apart(stored_times_s: np.ndarray) -> bool:
    """Whether a frame's time gives its index: no time repeats, and the clock never jumps back."""
    order = np.argsort(stored_times_s)
    is_nearly_in_order = np.abs(order - np.arange(len(order))) <= MAX_REORDERED_FRAMES
    return bool(is_nearly_in_order.all() and (np.diff(stored_times_s[order]) > 0).all())
