"""Open a camera, a stream or a file as frames that arrive in real time."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av

from cprtrack.errors import InputError
from cprtrack.realtime import devices
from cprtrack.realtime.connection import Address, Arrival, Connection
from cprtrack.records import Frame
from cprtrack.sources import open_source
from cprtrack.sources.common import check_size, white_level
from cprtrack.sources.pictures import (
    as_16_bits,
    chroma_planes,
    colour_picture,
    grey_plane,
    has_chroma_planes,
    has_colour,
    is_16_bit_grey,
)

RETRY_S = 0.25  # between two attempts to reach a camera that was lost
MACOS_FPS = 30  # AVFoundation refuses FFmpeg's default of 29.97
COMPRESSED_FORMATS = ("mjpeg", "h264", "hevc")
STREAM_ANALYSIS_US = 100_000  # how much of a stream FFmpeg studies before it gives the first picture
MAX_REPLAY_PAUSE_S = 0.005  # between handing over a file's frame and decoding the next
_URL_SECRETS = re.compile(r"(?<=://).*@|\?.*")  # the user and password before the host, and the query

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Camera:
    """Where a live run's frames come from, and the size, rate and format to ask for.

    `source` is an index, part of a camera's name, a URL, or a file to replay at its real speed.
    """

    source: str
    size: str | None = None  # such as 640x480
    fps: float | None = None
    pixel_format: str | None = None  # such as mjpeg or yuyv422

    @property
    def is_stream(self) -> bool:
        return "://" in self.source

    @property
    def name(self) -> str:
        """A name for messages and records, without the password or token that a URL may hold."""
        if self.source.isdecimal():
            return f"camera {self.source}"
        if self.is_stream:
            return _URL_SECRETS.sub("", self.source)
        return self.source

    @property
    def file(self) -> Path | None:
        """The video or folder that is replayed, if this is one."""
        if self.is_stream or self.source.isdecimal():
            return None
        path = Path(self.source)
        return path if path.is_file() or path.is_dir() else None

    def frames(self, stop: threading.Event) -> Iterator[Frame]:
        """The frames as they arrive, until `stop` is set or a replayed file ends."""
        file = self.file
        if file is None:
            return self._capture(stop)
        return self._replay(file, stop)

    def address_of(self, device: devices.Device | None) -> Address:
        """What FFmpeg must be told to open `device`, or the network stream if there is no device."""
        if device is None:
            stream_options = {"analyzeduration": str(STREAM_ANALYSIS_US), "fpsprobesize": "0"}
            return Address(self.source, None, stream_options)
        backend = devices.BACKEND
        url = f"video={device.address}" if backend == devices.WINDOWS_BACKEND else device.address
        return Address(url, backend, self._driver_options(backend))

    def _driver_options(self, backend: str) -> dict[str, str]:
        options = {"video_size": self.size, "framerate": self.fps}
        if backend == devices.MACOS_BACKEND:
            options["framerate"] = self.fps or MACOS_FPS
        if backend == devices.LINUX_BACKEND:
            options["input_format"] = self.pixel_format
        elif self.pixel_format not in COMPRESSED_FORMATS:  # only on Linux can an option choose a codec
            options["pixel_format"] = self.pixel_format
        return {name: str(value) for name, value in options.items() if value}

    def _replay(self, path: Path, stop: threading.Event) -> Iterator[Frame]:
        frames = open_source(path, self.fps).frames()
        began = time.perf_counter()
        for frame in frames:
            until_due_s = began + frame.time_s - time.perf_counter()
            if stop.wait(until_due_s):
                return
            yield frame
            # A real camera's next frame is not decoded while this one is tracked, so leave time for that.
            stop.wait(min(until_due_s / 2, MAX_REPLAY_PAUSE_S))

    def _capture(self, stop: threading.Event) -> Iterator[Frame]:
        """A camera's or a stream's frames, timed by their arrival.

        A failure before the first frame is an error. After that, the connection is retried for ever.
        """
        device = None if self.is_stream else devices.choose(self.source)
        sequence = _FrameSequence(self.name)
        connected = False
        while not stop.is_set():
            try:
                if device is not None and sequence.has_begun:
                    device = devices.find_again(device)
                connection = Connection(self.address_of(device))
                with closing(connection.arrivals(stop)) as arrivals:
                    for arrival in arrivals:
                        frame = sequence.add(arrival)
                        if frame.index == 0:
                            self._warn_if_format_differs(arrival)
                        elif not connected:
                            log.info(f"{self.name} is back.")
                        connected = True
                        yield frame
            except (av.FFmpegError, OSError, InputError) as error:
                cause = getattr(error, "strerror", None) or str(error)
                if not sequence.has_begun:
                    raise InputError(
                        f"{self.name}: gives no picture ({cause}); check its address, size, rate and format"
                    ) from None
                if connected:
                    log.warning(f"Lost {self.name} ({cause}); trying again.")
                connected = False
                stop.wait(RETRY_S)

    def _warn_if_format_differs(self, first: Arrival) -> None:
        decoded_format = first.picture.format.name
        sent_format = decoded_format if first.codec == "rawvideo" else first.codec
        if self.pixel_format not in (None, sent_format, decoded_format):
            log.warning(
                f"{self.name} gives {sent_format}, not {self.pixel_format}. On Windows and macOS a camera "
                "compresses only where it must: ask for the --size and --fps that you need."
            )


class _FrameSequence:
    """Numbers and times a camera's pictures, across all its connections."""

    def __init__(self, camera_name: str):
        self._camera_name = camera_name
        self._count = 0
        self._first_arrived_at = 0.0
        self._first_shape: tuple[int, ...] = ()
        self._white_level = 0  # of pictures with more than 8 bits

    @property
    def has_begun(self) -> bool:
        return self._count > 0

    def add(self, arrival: Arrival) -> Frame:
        if is_16_bit_grey(arrival.picture):
            # The level only rises: the first pictures may be too dark to show how many bits there are.
            own_level = white_level([as_16_bits(arrival.picture)])
            self._white_level = max(self._white_level, own_level)
        image, limited_range = grey_plane(arrival.picture, self._white_level)
        if not self.has_begun:
            check_size(self._camera_name, image.shape)
            self._first_arrived_at = arrival.arrived_at
            self._first_shape = image.shape
        elif image.shape != self._first_shape:
            raise InputError("its picture has another size")
        time_s = arrival.arrived_at - self._first_arrived_at
        read_colour = partial(colour_picture, arrival.picture) if has_colour(arrival.picture) else None
        read_chroma = partial(chroma_planes, arrival.picture) if has_chroma_planes(arrival.picture) else None
        frame = Frame(
            self._count, time_s, image, limited_range, arrival.pixel_aspect, read_colour, read_chroma
        )
        self._count += 1
        return frame
