"""Video files, decoded by PyAV with no colour conversion."""

import heapq
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import dropwhile, islice
from pathlib import Path

import av
import cv2
import numpy as np

from cprtrack.errors import InputError
from cprtrack.parallel import cores
from cprtrack.records import Frame
from cprtrack.sources.common import WHOLE, Span, check_size, needs_rate, to_8_bits, white_level

_LUMA_FIRST = {"gray", "nv12", "nv21"} | {
    f"yuv{j}{c}p" for j in ("", "j") for c in (410, 411, 420, 422, 440, 444)
}
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_FULL_RANGE = 2
LARGE_PIXELS, MOST_THREADS = 1_500_000, 4
SKIP_FRAMES = 12  # decoded and dropped at each sampled place, at most, to move on from the place before
SEEK_MARGIN_S = 2.0  # so that the frames which the wanted one refers to are decoded too
MISSING_END_S = 0.1  # and two frames: less than this is a container's rounding


class VideoFile:
    """A source. `fps` replaces the file's timestamps, and is required if it has none."""

    def __init__(self, path: Path, fps: float | None = None, span: Span = WHOLE):
        self.path, self.span, self._white = path, span, 0
        with self._open() as container:
            stream = container.streams.video[0]
            check_size(path, (stream.height or 16, stream.width or 16))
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
            self._rate = float(stream.average_rate or stream.guessed_rate or 25)  # for estimates only
            self._start = (first.pts or 0) if self._timed else 0
            self._tick = float(stream.time_base or 1) if self._timed else 1 / self._rate
            self._duration_s = (container.duration or 0) / av.time_base if self._timed else 0
            self._counted = stream.frames if "mp4" in container.format.name else 0
            self.frame_count = stream.frames or round(self._duration_s * self._rate) or None
        if first.format.name.startswith("gray16"):
            self._white = white_level(frame.to_ndarray(format="gray16le") for frame in self._sample(8, 1))

    def timetable(self) -> np.ndarray:
        """Every frame's time, from the packets alone, which is a hundred times faster than decoding."""
        with self._open() as container:
            stamps, in_order = list[int](), container.format.name == "avi"
            with suppress(av.FFmpegError):
                for packet in container.demux(container.streams.video[0]):
                    if packet.size and not packet.is_discard:
                        stamps.append((packet.dts if in_order or packet.pts is None else packet.pts) or 0)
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
                container.seek(
                    self._start + int((first_s - SEEK_MARGIN_S) / self._tick),
                    stream=container.streams.video[0],
                )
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
        with suppress(InputError):
            for decoded in self._sample(places, run):
                yield self._frame(decoded, round(self._seconds(decoded) * self._rate))

    def _sample(self, places: int, run: int) -> Iterator[av.VideoFrame]:
        # Damage ends the sample quietly: `frames` reports it, after the rows before it.
        with self._open() as container, self._open() as scout, suppress(InputError, av.FFmpegError):
            stream, decoded, now_s = container.streams.video[0], self._decode(container), -np.inf
            start_s, end_s = (time_s * (self.fps or self._rate) / self._rate for time_s in self.span)
            for target_s in np.linspace(start_s, min(end_s, self._duration_s), places, endpoint=False):
                target = self._start + int(target_s / self._tick)
                if self._duration_s and target_s > 0 and self._key_frame_s(scout, target) > max(now_s, 0):
                    container.seek(target, stream=stream)
                    decoded = self._decode(container)
                elif now_s > -np.inf:
                    behind = (target_s - now_s) * self._rate - 1 if self._duration_s else np.inf
                    for _ in islice(decoded, int(np.clip(behind, 0, SKIP_FRAMES))):
                        pass
                for frame in islice((f for f in decoded if self._seconds(f) >= start_s), run):
                    if (now_s := self._seconds(frame)) >= end_s:
                        return
                    yield frame

    def _key_frame_s(self, scout: av.container.InputContainer, target: int) -> float:
        """Where a seek would land."""
        stream = scout.streams.video[0]
        scout.seek(target, stream=stream)
        packet = next(scout.demux(stream))
        return ((packet.pts or packet.dts or self._start) - self._start) * self._tick

    def _open(self) -> av.container.InputContainer:
        if not self.path.is_file():
            raise InputError(f"{self.path}: no such video or folder")
        try:
            container = av.open(
                f"file:{self.path}", options={"protocol_whitelist": "file"}, metadata_errors="ignore"
            )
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
        if not stream.codec_context.is_open:
            # With small frames the pipeline needs a core to itself, and sharing it slows both.
            large = stream.width * stream.height >= LARGE_PIXELS
            threads = cores() - (not large) if whole else min(cores(), 1 + large)
            stream.thread_type, stream.thread_count = "AUTO", min(max(threads, 1), MOST_THREADS)
            # Deblocking is an eighth of decoding. Skipping it where no other frame refers cannot drift.
            stream.codec_context.options = {"skip_loop_filter": "noref"}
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
                for frame in stream.codec_context.decode(None if cause else packet):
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
        return Frame(index, index / self.fps if self.fps else self._seconds(decoded), image, limited)


def grey_plane(decoded: av.VideoFrame, white: int = 0) -> tuple[np.ndarray, bool]:
    """Its brightness, without a copy where possible, and whether that spans only 16 to 235."""
    name, limited = decoded.format.name, False
    if name in _LUMA_FIRST:
        plane = av.video.plane.VideoPlane(decoded, 0)
        rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)  # type: ignore[call-overload]
        image = rows[: decoded.height, : decoded.width]
        limited = decoded.color_range != _FULL_RANGE and not name.startswith(("yuvj", "gray"))
    elif white:
        image = to_8_bits(decoded.to_ndarray(format="gray16le"), white)
    elif name == "bgr24":
        image = cv2.cvtColor(decoded.to_ndarray(), cv2.COLOR_BGR2GRAY)
    else:
        image = decoded.to_ndarray(format="gray")
    return image, limited
