"""Video files, decoded by PyAV with no colour conversion."""

import heapq
import logging
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import dropwhile, islice
from pathlib import Path

import av
import cv2
import numpy as np

from cprtrack._util.threads import cores
from cprtrack.errors import InputError
from cprtrack.records import Frame
from cprtrack.sources.common import LEVEL_SAMPLES, MIN_SIDE, WHOLE, Span, check_size, needs_rate, white_level
from cprtrack.sources.pictures import as_16_bits, grey_plane, is_16_bit_grey, pixel_aspect_of

_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
LARGE_PIXELS, MOST_THREADS = 1_500_000, 4
SKIP_FRAMES = 12  # decoded and dropped at each sampled place, at most, to move on from the place before
SEEK_MARGIN_S = 2.0  # so that the frames which the wanted one refers to are decoded too
MISSING_END_S = 0.1  # and two frames: less than this is a container's rounding

log = logging.getLogger(__name__)


class VideoFile:
    """A source. `fps` replaces the file's timestamps, and is required if it has none."""

    def __init__(self, path: Path, fps: float | None = None, span: Span = WHOLE):
        self.path, self.span, self._white = path, span, 0
        self._told_of_damage = False
        with self._open() as container:
            stream = container.streams.video[0]
            codec = stream.codec_context
            check_size(path, (codec.height or MIN_SIDE, codec.width or MIN_SIDE))
            self._timed = True
            first = next(self._decode(container), None)
            if first is None:
                raise InputError(f"{path}: holds no frames; was the recording stopped properly?")
            self._timed = first.pts is not None and av.format.Flags.no_timestamps not in av.format.Flags(
                container.format.flags
            )
            self._timed &= (
                not container.format.name.startswith("image2") and "_pipe" not in container.format.name
            )
            self.fps = needs_rate(path, fps) if fps is not None or not self._timed else None
            self._size, self._turn = (first.width, first.height), _TURNS.get(round(first.rotation / 90) % 4)
            sideways = self._turn in (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE)
            self.pixel_aspect = 1 / pixel_aspect_of(stream) if sideways else pixel_aspect_of(stream)
            self._rate = float(stream.average_rate or stream.guessed_rate or 25)  # for estimates only
            self._start = (first.pts or 0) if self._timed else 0
            self._tick = float(stream.time_base or 1) if self._timed else 1 / self._rate
            self._duration_s = (container.duration or 0) / av.time_base if self._timed else 0
            self._counted = stream.frames if "mp4" in container.format.name else 0
            self.frame_count = stream.frames or round(self._duration_s * self._rate) or None
        if is_16_bit_grey(first):
            self._white = white_level(map(as_16_bits, self._sample(LEVEL_SAMPLES, 1)))

    def timetable(self) -> np.ndarray:
        """Every frame's time, from the packets alone, which is a hundred times faster than decoding."""
        with self._open() as container:
            stamps, in_order = list[int](), container.format.name == "avi"
            try:
                for packet in container.demux(container.streams.video[0]):
                    if packet.size and not packet.is_discard:
                        stamps.append((packet.dts if in_order or packet.pts is None else packet.pts) or 0)
            except av.FFmpegError as error:
                self._tell_of_damage(f"after frame {len(stamps)} ({error.strerror})")
        times_s = (np.sort(stamps) - self._start) * self._tick
        times_s = times_s[times_s >= 0] if self._timed else times_s
        return np.arange(len(times_s)) / self.fps if self.fps else times_s

    def frames_from(self, index: int, time_s: float) -> Iterator[Frame]:
        """From a frame that was read before. Where a seek does not hit it exactly, from the start."""
        if self.fps is None and time_s > SEEK_MARGIN_S:
            with closing(self._frames(index, time_s)) as frames:
                try:
                    first = next(frames, None)
                except (InputError, av.FFmpegError):
                    first = None
                if first is not None and first.time_s == time_s:
                    yield first
                    yield from frames
                    return
        yield from self._frames()

    def frames(self) -> Iterator[Frame]:
        """A late start is sought, where the file's own count of frames vouches for the packets'."""
        if self.fps is None and self.span[0] > SEEK_MARGIN_S and self._counted:
            times_s = self.timetable()
            if len(times_s) == self._counted and (first := int(np.searchsorted(times_s, self.span[0]))) < len(
                times_s
            ):
                return self.frames_from(first, float(times_s[first]))
        return self._frames()

    def _frames(self, first: int = 0, first_s: float = -np.inf) -> Generator[Frame, None, None]:
        last_s = -np.inf
        with self._open() as container:
            if first:
                self._seek(container, first_s - SEEK_MARGIN_S, whole=True)
            wanted = dropwhile(
                lambda decoded: self._seconds(decoded) < first_s, self._decode(container, whole=True)
            )
            for index, decoded in enumerate(wanted, first):
                frame = self._frame(decoded, index)
                if not frame.time_s >= last_s:
                    raise InputError(
                        f"{self.path}: its timestamps break at frame {index}; give a rate with --fps"
                    )
                if (last_s := frame.time_s) >= self.span[1]:
                    return
                if last_s >= self.span[0]:
                    yield frame
        if last_s < self.span[0]:
            raise InputError(f"{self.path}: holds no frames in the time asked for; it ends at {last_s:g} s")

    def sample(self, places: int, run: int = 1) -> Iterator[Frame]:
        """Frames at and after key frames. Their indices are estimates, from their times."""
        for decoded in self._sample(places, run):
            yield self._frame(decoded, round(self._seconds(decoded) * self._rate))

    def _sample(self, places: int, run: int) -> Iterator[av.VideoFrame]:
        """Damaged places are passed over, so that a run still gives the rows before the damage."""
        start_s, end_s = (time_s * (self.fps or self._rate) / self._rate for time_s in self.span)
        with self._open() as container, self._open() as scout:
            decoded = self._decode(container)
            now_s = -np.inf
            for target_s in np.linspace(start_s, min(end_s, self._duration_s), places, endpoint=False):
                try:
                    if (
                        self._duration_s
                        and target_s > 0
                        and self._key_frame_s(scout, target_s) > max(now_s, 0)
                    ):
                        self._seek(container, target_s)
                        decoded = self._decode(container)
                    elif now_s > -np.inf:
                        behind = (target_s - now_s) * self._rate - 1 if self._duration_s else np.inf
                        for _ in islice(decoded, int(np.clip(behind, 0, SKIP_FRAMES))):
                            pass
                    for frame in islice((f for f in decoded if self._seconds(f) >= start_s), run):
                        if (now_s := self._seconds(frame)) >= end_s:
                            return
                        if (frame.width, frame.height) != self._size:
                            raise InputError("its size changes")
                        yield frame
                except (InputError, av.FFmpegError):
                    self._tell_of_damage(f"near {target_s:.1f} s")
                    now_s = max(now_s, target_s)  # go on from the next key frame

    def _tell_of_damage(self, where: str) -> None:
        if not self._told_of_damage:
            log.warning(f"{self.path} cannot be read {where}.")
        self._told_of_damage = True

    def _seek(self, container: av.container.InputContainer, time_s: float, whole: bool = False) -> None:
        """Go to the key frame before this time."""
        stream = container.streams.video[0]
        if not stream.codec_context.is_open:
            # Only the first frame names the encoder. FFmpeg needs that name to decode old x264 files.
            next(self._decode(container, whole), None)
        container.seek(self._start + int(time_s / self._tick), stream=stream)

    def _key_frame_s(self, scout: av.container.InputContainer, time_s: float) -> float:
        """Where a seek would land."""
        stream = scout.streams.video[0]
        scout.seek(self._start + int(time_s / self._tick), stream=stream)
        packet = next(scout.demux(stream))
        return ((packet.pts or packet.dts or self._start) - self._start) * self._tick

    def _open(self) -> av.container.InputContainer:
        if not self.path.is_file():
            raise InputError(f"{self.path}: no such video or folder")
        try:
            container = av.open(self.path, options={"protocol_whitelist": "file"})
        except (av.FFmpegError, OSError) as error:
            cause = error.strerror if self.path.stat().st_size else "the file is empty"
            raise InputError(
                f"{self.path}: cannot be read as video ({cause}); copy or export it again"
            ) from None
        if not container.streams.video or container.streams.video[0].codec_context is None:
            container.close()
            raise InputError(f"{self.path}: holds no video that can be decoded; export it again")
        return container

    def _decode(self, container: av.container.InputContainer, whole: bool = False) -> Iterator[av.VideoFrame]:
        """With `whole`, use more cores, and check that the file is as long as it says."""
        stream, count, cause = container.streams.video[0], 0, None
        codec = stream.codec_context
        if not codec.is_open:
            # With small frames the pipeline needs a core to itself, and sharing it slows both.
            large = codec.width * codec.height >= LARGE_PIXELS
            threads = cores() - (not large) if whole else min(cores(), 1 + large)
            codec.thread_type = "AUTO"
            codec.thread_count = min(max(threads, 1), MOST_THREADS)
            # Deblocking is an eighth of decoding. Skipping it where no other frame refers cannot drift.
            codec.options = {"skip_loop_filter": "noref"}
        ends: dict[int, int] = {}
        # AVI stamps frames in the order of decoding, which is not the order of display.
        stamps: list[int] | None = [] if container.format.name == "avi" else None
        try:
            for packet in container.demux():
                if (
                    stamp := packet.dts if packet.pts is None or stamps is not None else packet.pts
                ) is not None:
                    ends[packet.stream_index] = max(
                        ends.get(packet.stream_index, 0), stamp + (packet.duration or 0)
                    )
                if packet.stream is not stream:
                    continue
                if packet.is_corrupt and packet.size:
                    cause = "a frame's data is cut short"
                elif stamps is not None and stamp is not None:
                    heapq.heappush(stamps, stamp)
                for frame in codec.decode(None if cause else packet):
                    if frame.is_corrupt:
                        raise self._damaged(count, "a frame has errors")
                    if stamps:
                        frame.pts = heapq.heappop(stamps)
                    if not self._timed:  # a count, which serves only to place samples
                        frame.pts = count
                    count += 1
                    yield frame
                if cause:
                    raise self._damaged(count, cause)
        except av.FFmpegError as error:
            raise self._damaged(count, str(error.strerror)) from None
        if whole and ends and self._duration_s:
            end_s = max(float(end * (container.streams[index].time_base or 0)) for index, end in ends.items())
            declared_s = stream.frames * self._tick if stamps is not None else self._duration_s
            if end_s < declared_s - MISSING_END_S - 2 / self._rate:
                raise self._damaged(count, f"it ends at {end_s:.1f} s of {declared_s:.1f} s")

    def _damaged(self, count: int, cause: str) -> InputError:
        return InputError(f"{self.path}: damaged after {count} frames ({cause}); copy or export it again")

    def _seconds(self, decoded: av.VideoFrame) -> float:
        return np.nan if decoded.pts is None else (decoded.pts - self._start) * self._tick

    def _frame(self, decoded: av.VideoFrame, index: int) -> Frame:
        if (decoded.width, decoded.height) != self._size:
            raise InputError(f"{self.path}: its size changes at frame {index}; split it there")
        image, limited = grey_plane(decoded, self._white)
        if self._turn is not None:
            image = cv2.rotate(image, self._turn)
        time_s = index / self.fps if self.fps else self._seconds(decoded)
        return Frame(index, time_s, image, limited, self.pixel_aspect)
