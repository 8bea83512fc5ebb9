"""Open a camera, a stream or a file as frames that arrive in real time."""

import logging
import re
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av

from cprtrack.errors import InputError
from cprtrack.records import Frame
from cprtrack.sources import open_source
from cprtrack.sources.common import check_size
from cprtrack.sources.pictures import grey_plane

BACKEND = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")
OPEN_TIMEOUT_S, STALL_S, RETRY_S = 5.0, 2.0, 0.25

log = logging.getLogger(__name__)


def cameras() -> list[tuple[str, str]]:
    """Each camera's device and description. Its place in the list is its index."""
    if BACKEND == "v4l2" and not any(Path("/dev").glob("video*")):
        return []
    devices = av.enumerate_input_devices(BACKEND)
    return [(d.name, d.description) for d in devices if "video" in d.media_types or not d.media_types]


@dataclass(frozen=True)
class Camera:
    """`source` is an index, part of a camera's name, a URL, or a file to replay at its real speed."""

    source: str
    size: str | None = None  # such as 640x480
    fps: float | None = None
    pixel_format: str | None = None  # such as mjpeg or yuyv422

    @property
    def name(self) -> str:
        """Without the password or token that a URL may hold."""
        return re.sub(r"(?<=://).*@|\?.*", "", self.source) if "://" in self.source else self.source

    def frames(self, stop: threading.Event) -> Iterator[Frame]:
        path = Path(self.source)
        if "://" not in self.source and not self.source.isdecimal() and (path.is_file() or path.is_dir()):
            return self._replay(path, stop)
        return self._capture(stop)

    def arguments(self) -> tuple[str, str | None, dict[str, str]]:
        """What FFmpeg opens: the address, the format and its options."""
        if "://" in self.source:
            return self.source, None, {"analyzeduration": "100000", "fpsprobesize": "0"}
        known, wanted = cameras(), self.source.casefold()
        chosen = [
            device
            for index, (device, description) in enumerate(known)
            if (
                wanted == str(index)
                if wanted.isdecimal()
                else wanted == device.casefold() or wanted in description.casefold()
            )
        ]
        if not chosen:
            raise InputError(f"{self.source}: no such camera or file; `cprtrack cameras` lists {len(known)}")
        format_key = (
            "input_format"
            if BACKEND == "v4l2"
            else "vcodec"
            if self.pixel_format == "mjpeg"
            else "pixel_format"
        )
        fps = self.fps or (30 if BACKEND == "avfoundation" else None)  # it refuses its own default of 29.97
        options = {"video_size": self.size, "framerate": fps, format_key: self.pixel_format}
        address = f"video={chosen[0]}" if BACKEND == "dshow" else chosen[0]
        return address, BACKEND, {key: str(value) for key, value in options.items() if value}

    def _replay(self, path: Path, stop: threading.Event) -> Iterator[Frame]:
        frames, began = open_source(path, self.fps).frames(), time.perf_counter()
        for frame in frames:
            if stop.wait(idle_s := began + frame.time_s - time.perf_counter()):
                return
            yield frame
            stop.wait(
                min(idle_s / 2, 0.005)
            )  # a camera's next frame is not decoded while this one is tracked

    def _capture(self, stop: threading.Event) -> Iterator[Frame]:
        """Times are those of arrival. Once it has given a frame, it is retried for ever."""
        index, began, shape, connected = 0, 0.0, (0, 0), False
        while not stop.is_set():
            try:
                for decoded in self._decode():
                    now, (image, limited) = time.perf_counter(), grey_plane(decoded)
                    if not index:
                        check_size(self.name, image.shape)
                        began, shape = now, image.shape
                    elif image.shape != shape:
                        raise InputError("its picture has another size")
                    elif not connected:
                        log.info(f"{self.name} is back.")
                    if stop.is_set():
                        return
                    yield Frame(index, now - began, image, limited)
                    index, connected = index + 1, True
                cause = "the stream ended"
            except (av.FFmpegError, OSError, InputError) as error:
                if not index and isinstance(error, InputError):
                    raise
                cause = getattr(error, "strerror", None) or str(error)
            if not index:
                raise InputError(
                    f"{self.name}: gives no picture ({cause}); check its address, size, rate and format"
                )
            if connected:
                log.warning(f"Lost {self.name} ({cause}); trying again.")
            connected = False
            stop.wait(RETRY_S)

    def _decode(self) -> Iterator[av.VideoFrame]:
        address, backend, options = self.arguments()
        with av.open(address, "r", backend, options, timeout=(OPEN_TIMEOUT_S, STALL_S)) as container:
            for stream in container.streams.video[:1]:
                stream.codec_context.thread_type = "SLICE"  # frame threads would each hold a frame back
                yield from container.decode(stream)
