"""Open a camera, a stream or a file as frames that arrive in real time."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import av

from cprtrack.errors import InputError
from cprtrack.realtime import devices
from cprtrack.realtime.connection import Address, Arrival, Connection
from cprtrack.records import Frame
from cprtrack.sources import open_source
from cprtrack.sources.common import check_size, white_level
from cprtrack.sources.pictures import as_16_bits, grey_plane, is_16_bit_grey

RETRY_S = 0.25
MACOS_FPS = 30  # AVFoundation refuses FFmpeg's default of 29.97
COMPRESSED = ("mjpeg", "h264", "hevc")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Camera:
    """`source` is an index, part of a camera's name, a URL, or a file to replay at its real speed."""

    source: str
    size: str | None = None  # such as 640x480
    fps: float | None = None
    pixel_format: str | None = None  # such as mjpeg or yuyv422

    @property
    def is_stream(self) -> bool:
        return "://" in self.source

    @property
    def name(self) -> str:
        """Without the password or token that a URL may hold."""
        if self.source.isdecimal():
            return f"camera {self.source}"
        return re.sub(r"(?<=://).*@|\?.*", "", self.source) if self.is_stream else self.source

    @property
    def file(self) -> Path | None:
        """The video or folder that is replayed, if this is one."""
        if self.is_stream or self.source.isdecimal():
            return None
        path = Path(self.source)
        return path if path.is_file() or path.is_dir() else None

    def frames(self, stop: threading.Event) -> Iterator[Frame]:
        return self._capture(stop) if self.file is None else self._replay(self.file, stop)

    def address_of(self, device: devices.Device | None) -> Address:
        if device is None:
            return Address(self.source, None, {"analyzeduration": "100000", "fpsprobesize": "0"})
        backend = devices.BACKEND
        options = {"video_size": self.size, "framerate": self.fps}
        if backend == "avfoundation":
            options["framerate"] = self.fps or MACOS_FPS
        if backend == "v4l2":
            options["input_format"] = self.pixel_format
        elif self.pixel_format not in COMPRESSED:  # elsewhere, no option of FFmpeg's chooses a codec
            options["pixel_format"] = self.pixel_format
        url = f"video={device.address}" if backend == "dshow" else device.address
        return Address(url, backend, {key: str(value) for key, value in options.items() if value})

    def _replay(self, path: Path, stop: threading.Event) -> Iterator[Frame]:
        frames, began = open_source(path, self.fps).frames(), time.perf_counter()
        for frame in frames:
            if stop.wait(idle_s := began + frame.time_s - time.perf_counter()):
                return
            yield frame
            # A camera's next frame is not decoded while this one is tracked.
            stop.wait(min(idle_s / 2, 0.005))

    def _capture(self, stop: threading.Event) -> Iterator[Frame]:
        """Times are those of arrival. Once it has given a frame, it is retried for ever."""
        device = None if self.is_stream else devices.choose(self.source)
        sequence = _Sequence(self.name)
        connected = False
        while not stop.is_set():
            try:
                if device is not None and sequence.count:
                    device = devices.find_again(device)
                with closing(Connection(self.address_of(device)).arrivals(stop)) as arrivals:
                    for arrival in arrivals:
                        frame = sequence.add(arrival)
                        if frame.index == 0:
                            self._compare_with_request(arrival)
                        elif not connected:
                            log.info(f"{self.name} is back.")
                        connected = True
                        yield frame
            except (av.FFmpegError, OSError, InputError) as error:
                cause = getattr(error, "strerror", None) or str(error)
                if not sequence.count:
                    raise InputError(
                        f"{self.name}: gives no picture ({cause}); check its address, size, rate and format"
                    ) from None
                if connected:
                    log.warning(f"Lost {self.name} ({cause}); trying again.")
                connected = False
                stop.wait(RETRY_S)

    def _compare_with_request(self, first: Arrival) -> None:
        given = first.picture.format.name if first.codec == "rawvideo" else first.codec
        if self.pixel_format not in (None, given, first.picture.format.name):
            log.warning(
                f"{self.name} gives {given}, not {self.pixel_format}. On Windows and macOS a camera "
                "compresses only where it must: ask for the --size and --fps that you need."
            )


class _Sequence:
    """Numbers and times a camera's pictures, across all its connections."""

    def __init__(self, name: str):
        self.count = 0
        self._name = name
        self._began = 0.0
        self._shape: tuple[int, ...] = ()
        self._white = 0

    def add(self, arrival: Arrival) -> Frame:
        if is_16_bit_grey(arrival.picture):
            # The level only rises: the first pictures may be too dark to show how many bits there are.
            self._white = max(self._white, white_level([as_16_bits(arrival.picture)]))
        image, limited = grey_plane(arrival.picture, self._white)
        if not self.count:
            check_size(self._name, image.shape)
            self._began = arrival.at
            self._shape = image.shape
        elif image.shape != self._shape:
            raise InputError("its picture has another size")
        self.count += 1
        return Frame(self.count - 1, arrival.at - self._began, image, limited, arrival.pixel_aspect)
