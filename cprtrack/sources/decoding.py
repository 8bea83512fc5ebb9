"""Open, seek and decode a video file with PyAV, and notice when it is damaged.

A file (a "container") holds streams of packets. A packet of the video stream is one compressed frame.
It is stamped with the time to show it (pts) and the time to decode it (dts), counted in the stream's ticks.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import av
import numpy as np

from cprtrack._util.threads import cores
from cprtrack.errors import InputError

MIN_LARGE_FRAME_PIXELS = 1_500_000  # frames of this size repay one more thread
MAX_DECODING_THREADS = 4
ASSUMED_FPS = 25.0  # for estimates, if the file gives no hint of its rate
# A file may end this much before the time that it declares, since containers round their durations.
MAX_MISSING_END_S = 0.1
MAX_MISSING_END_FRAMES = 2  # in addition
# In a file with no index, such as MPEG-TS, a seek lands on any frame. A key frame is sought this far back.
KEY_FRAME_LOOK_BACKS_S = (0, 0.5, 1, 2, 4, 8, 16)


@dataclass(frozen=True)
class Clock:
    """Converts between a file's timestamps and seconds from its first frame.

    In a file without timestamps, the frames are counted instead, which serves only to place samples.
    """

    has_timestamps: bool = True
    first_stamp: int = 0
    tick_s: float = 1.0
    duration_s: float = 0.0  # 0 if it is not known
    rough_fps: float = ASSUMED_FPS  # for estimates only

    def time_of(self, decoded: av.VideoFrame) -> float:
        """In seconds; NaN for a frame with no timestamp."""
        stamp = decoded.pts
        if stamp is None:
            return np.nan
        return (stamp - self.first_stamp) * self.tick_s

    def stamp_at(self, time_s: float) -> int:
        return self.first_stamp + int(time_s / self.tick_s)


RAW_CLOCK = Clock()  # for reading the first frame, from which the true clock is found


@dataclass(frozen=True)
class KeyFrame:
    time_s: float
    seek_s: float  # the time to give to `Decoder.seek`, to reach it


class Decoder:
    """One reading of a video file. Use it in a `with` statement, which closes the file.

    `to_the_end` is for reading the whole video rather than a few frames of it. The decoder then uses
    more cores, and checks that the file is as long as it says.
    """

    def __init__(self, path: Path, clock: Clock = RAW_CLOCK, to_the_end: bool = False):
        self._path = path
        self._clock = clock
        self._to_the_end = to_the_end
        self._container = _open_container(path)
        self.stream = self._container.streams.video[0]
        self.format_name = self._container.format.name
        # AVI stamps frames in the order of decoding, which is not the order of display.
        self._stamps_follow_decoding = self.format_name == "avi"
        self._awaits_key_frame = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._container.close()

    def find_clock(self, first: av.VideoFrame) -> Clock:
        """The file's clock, given its first frame."""
        rough_fps = float(self.stream.average_rate or self.stream.guessed_rate or ASSUMED_FPS)
        if first.pts is None or not self._format_has_timestamps():
            return Clock(has_timestamps=False, tick_s=1 / rough_fps, rough_fps=rough_fps)
        return Clock(
            first_stamp=first.pts,
            tick_s=float(self.stream.time_base or 1),
            duration_s=(self._container.duration or 0) / av.time_base,
            rough_fps=rough_fps,
        )

    def frames(self) -> Iterator[av.VideoFrame]:
        """Decode from the start, or from where `seek` went. Damage raises InputError."""
        codec = self.stream.codec_context
        if not codec.is_open:
            self._configure_codec()
        count = 0
        end_stamps: dict[int, int] = defaultdict(int)  # of each stream, since sound may outlast the picture
        waiting_stamps: list[int] = []  # a heap, from which each frame that comes out takes the earliest
        try:
            for packet in self._container.demux():
                stamp = self._stamp_of(packet)
                if stamp is not None:
                    end_stamp = stamp + (packet.duration or 0)
                    end_stamps[packet.stream_index] = max(end_stamps[packet.stream_index], end_stamp)
                if packet.stream is not self.stream:
                    continue
                if self._awaits_key_frame and not packet.is_keyframe:
                    continue  # it is built from frames that a seek passed over
                self._awaits_key_frame = False

                is_cut_short = packet.is_corrupt and packet.size > 0
                if self._stamps_follow_decoding and stamp is not None and not is_cut_short:
                    heapq.heappush(waiting_stamps, stamp)
                # Given None, the codec hands over the good frames that it still holds.
                for frame in codec.decode(None if is_cut_short else packet):
                    if frame.is_corrupt:
                        raise self._damage(count, "a frame has errors")
                    if waiting_stamps:
                        frame.pts = heapq.heappop(waiting_stamps)
                    if not self._clock.has_timestamps:
                        frame.pts = count
                    count += 1
                    yield frame
                if is_cut_short:
                    raise self._damage(count, "a frame's data is cut short")
        except av.FFmpegError as error:
            raise self._damage(count, str(error.strerror)) from None
        if self._to_the_end:
            self._check_duration(end_stamps, count)

    def stamps(self) -> Iterator[int]:
        """Every frame's timestamp in the order of decoding, read without decoding anything."""
        for packet in self._container.demux(self.stream):
            if packet.size and not packet.is_discard:
                yield self._stamp_of(packet) or 0

    def seek(self, time_s: float) -> None:
        """Go to the key frame before this time. Call `frames` again afterwards."""
        if not self.stream.codec_context.is_open:
            # Only the first frame names the encoder. FFmpeg needs that name to decode old x264 files.
            next(self.frames(), None)
        self._container.seek(self._clock.stamp_at(time_s), stream=self.stream)
        self._awaits_key_frame = True

    def key_frame_before(self, time_s: float) -> KeyFrame | None:
        """None if none is found. Finding out loses this decoder's place in the file."""
        for look_back_s in KEY_FRAME_LOOK_BACKS_S:
            seek_s = max(0.0, time_s - look_back_s)
            try:
                key_frame_s = self._first_key_frame_s(seek_s, time_s)
            except av.FFmpegError:
                return None
            if key_frame_s is not None:
                return KeyFrame(key_frame_s, seek_s)
            if seek_s == 0:
                break
        return None

    def _first_key_frame_s(self, seek_s: float, until_s: float) -> float | None:
        clock = self._clock
        self._container.seek(clock.stamp_at(seek_s), stream=self.stream)
        for packet in self._container.demux(self.stream):
            stamp = self._stamp_of(packet)
            if stamp is None:
                continue
            time_s = (stamp - clock.first_stamp) * clock.tick_s
            if packet.is_keyframe:
                return time_s
            if time_s > until_s:
                break
        return None

    def _format_has_timestamps(self) -> bool:
        flags = av.format.Flags(self._container.format.flags)
        # FFmpeg makes up times for images, and for images joined end to end (a "pipe").
        holds_images = self.format_name.startswith("image2") or "_pipe" in self.format_name
        return av.format.Flags.no_timestamps not in flags and not holds_images

    def _stamp_of(self, packet: av.Packet) -> int | None:
        if self._stamps_follow_decoding or packet.pts is None:
            return packet.dts
        return packet.pts

    def _configure_codec(self) -> None:
        codec = self.stream.codec_context
        is_large = codec.width * codec.height >= MIN_LARGE_FRAME_PIXELS
        codec.thread_type = "AUTO"
        codec.thread_count = _thread_count(is_large, self._to_the_end)
        # Deblocking takes an eighth of the time. It is skipped in the frames that no other frame is
        # built from, where the difference cannot add up.
        codec.options = {"skip_loop_filter": "noref"}

    def _check_duration(self, end_stamps: dict[int, int], frame_count: int) -> None:
        """Raise InputError if the packets ended well before the time that the file declares."""
        clock = self._clock
        if not end_stamps or not clock.duration_s:
            return
        streams = self._container.streams
        end_s = max(float(stamp * (streams[index].time_base or 0)) for index, stamp in end_stamps.items())
        declared_s = self.stream.frames * clock.tick_s if self._stamps_follow_decoding else clock.duration_s
        if end_s < declared_s - MAX_MISSING_END_S - MAX_MISSING_END_FRAMES / clock.rough_fps:
            raise self._damage(frame_count, f"it ends at {end_s:.1f} s of {declared_s:.1f} s")

    def _damage(self, frame_count: int, cause: str) -> InputError:
        return InputError(
            f"{self._path}: damaged after {frame_count} frames ({cause}); copy or export it again"
        )


def _thread_count(frames_are_large: bool, to_the_end: bool) -> int:
    if not to_the_end:
        wanted = 2 if frames_are_large else 1
    elif frames_are_large:
        wanted = cores()
    else:
        # With small frames the pipeline needs a core to itself, and sharing it slows both.
        wanted = max(1, cores() - 1)
    return min(wanted, cores(), MAX_DECODING_THREADS)


def _open_container(path: Path) -> av.container.InputContainer:
    if not path.is_file():
        raise InputError(f"{path}: no such video or folder")
    try:
        # A playlist could otherwise make FFmpeg fetch from the network.
        container = av.open(path, options={"protocol_whitelist": "file"})
    except (av.FFmpegError, OSError) as error:
        cause = error.strerror if path.stat().st_size else "the file is empty"
        raise InputError(f"{path}: cannot be read as video ({cause}); copy or export it again") from None
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise InputError(f"{path}: holds no video that can be decoded; export it again")
    return container
