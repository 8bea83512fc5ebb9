"""One connection to a camera or a stream, read on a thread of its own.

Camera drivers ignore FFmpeg's timeouts, and a read may hang for ever. So the thread that takes the pictures
keeps the time, and gives up on the reading thread if none come.
"""

import threading
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from queue import Empty, Full, Queue

import av

from cprtrack._util.handoff import start
from cprtrack.realtime.devices import WINDOWS_BACKEND
from cprtrack.sources.pictures import pixel_aspect_of

OPEN_TIMEOUT_S = 5.0
FIRST_PICTURE_S = 20.0  # a stream that is joined between key frames shows nothing until the next one
STALL_S = 2.0  # after the first picture, a wait this long means that the connection is lost
STOP_CHECK_S = 0.1  # how often a waiting thread checks whether it should stop
POLL_S = 0.001  # between two requests to a camera that has no frame yet


@dataclass(frozen=True)
class Address:
    """What FFmpeg opens."""

    url: str
    backend: str | None  # None for a network stream
    options: dict[str, str]


@dataclass(frozen=True)
class Arrival:
    """A decoded picture."""

    picture: av.VideoFrame
    arrived_at: float  # by `time.perf_counter`
    codec: str
    pixel_aspect: float


class Connection:
    """It serves once. After a failure, make a new one."""

    def __init__(self, address: Address):
        self._address = address
        self._arrivals = Queue[Arrival | Exception](maxsize=1)
        self._given_up = threading.Event()

    def arrivals(self, stop: threading.Event) -> Generator[Arrival]:
        """The pictures, until `stop` is set. If the connection ends, fails or stalls, the cause is raised."""
        reader = start(self._read)
        deadline = time.perf_counter() + FIRST_PICTURE_S
        try:
            while not stop.is_set():
                try:
                    arrival = self._arrivals.get(timeout=STOP_CHECK_S)
                except Empty:
                    if time.perf_counter() > deadline:
                        raise TimeoutError("no picture comes") from None
                    continue
                if isinstance(arrival, Exception):
                    raise arrival
                yield arrival
                deadline = time.perf_counter() + STALL_S
        finally:
            self._given_up.set()
            # A reader that hangs in a driver is left behind. It closes the camera if it ever returns.
            reader.join(2 * STOP_CHECK_S)

    def _read(self) -> None:
        """Run on the reading thread. Whatever ends the reading is handed over in place of a picture."""
        try:
            with self._open() as container:
                if self._address.backend == WINDOWS_BACKEND:
                    # If reads could block, a stalled camera could never be closed and opened again.
                    container.flags |= av.container.Flags.non_block.value
                if container.streams.video:
                    self._decode(container, container.streams.video[0])
            raise ConnectionError("the stream ended")
        except Exception as error:
            self._hand_over(error)

    def _open(self) -> av.container.InputContainer:
        return av.open(
            self._address.url,
            mode="r",
            format=self._address.backend,
            options=self._address.options,
            timeout=(OPEN_TIMEOUT_S, STALL_S),
        )

    def _decode(self, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        codec = stream.codec_context
        codec.thread_type = "SLICE"  # frame threads would each hold a frame back
        for packet in self._packets(container, stream):
            try:
                pictures = codec.decode(packet)
            except av.InvalidDataError:  # it was damaged on its way, or needs a key frame that we missed
                continue
            for picture in pictures:
                arrival = Arrival(picture, time.perf_counter(), codec.name, pixel_aspect_of(stream))
                self._hand_over(arrival)

    def _packets(self, container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
        while not self._given_up.is_set():
            try:
                for packet in container.demux(stream):
                    if self._given_up.is_set():
                        return
                    yield packet
                return
            except BlockingIOError:  # a non-blocking camera has no frame yet
                time.sleep(POLL_S)

    def _hand_over(self, item: Arrival | Exception) -> None:
        """Wait for room in the queue, unless the other thread has given up."""
        while not self._given_up.is_set():
            try:
                self._arrivals.put(item, timeout=STOP_CHECK_S)
            except Full:
                continue
            return
