"""One connection to a camera or a stream, read on a thread of its own.

Camera drivers ignore FFmpeg's timeouts, so it is the reader of the pictures that gives up on a stall.
"""

import threading
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from queue import Empty, Full, Queue

import av

from cprtrack._util.handoff import start
from cprtrack.sources.pictures import pixel_aspect_of

OPEN_TIMEOUT_S = 5.0
FIRST_PICTURE_S = 20.0  # a stream that is joined between key frames shows nothing until the next one
STALL_S = 2.0
CHECK_S = 0.1  # how often a waiting thread looks whether it should stop
POLL_S = 0.001  # between two requests to a camera that has no frame yet


@dataclass(frozen=True)
class Address:
    """What FFmpeg opens."""

    url: str
    backend: str | None  # None for a network stream
    options: dict[str, str]


@dataclass(frozen=True)
class Arrival:
    picture: av.VideoFrame
    at: float  # by `time.perf_counter`
    codec: str
    pixel_aspect: float


class Connection:
    def __init__(self, address: Address):
        self._address = address
        self._arrivals = Queue[Arrival | Exception](maxsize=1)
        self._given_up = threading.Event()

    def arrivals(self, stop: threading.Event) -> Generator[Arrival, None, None]:
        """Until `stop` is set. A connection that ends, fails or stalls raises the cause."""
        reader = start(self._read)
        deadline = time.perf_counter() + FIRST_PICTURE_S
        try:
            while not stop.is_set():
                try:
                    arrival = self._arrivals.get(timeout=CHECK_S)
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
            reader.join(2 * CHECK_S)  # one that hangs in a driver closes the camera if it ever returns

    def _read(self) -> None:
        address = self._address
        try:
            with av.open(
                address.url, "r", address.backend, address.options, timeout=(OPEN_TIMEOUT_S, STALL_S)
            ) as container:
                if address.backend == "dshow":  # or a stalled camera could never be closed and opened again
                    container.flags |= av.container.Flags.non_block.value
                for stream in container.streams.video[:1]:
                    self._decode(container, stream)
            raise ConnectionError("the stream ended")
        except Exception as error:
            self._hand_over(error)

    def _decode(self, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        codec = stream.codec_context
        codec.thread_type = "SLICE"  # frame threads would each hold a frame back
        for packet in self._packets(container, stream):
            try:
                pictures = codec.decode(packet)
            except av.InvalidDataError:  # damaged on its way, or it needs a key frame that we missed
                continue
            for picture in pictures:
                self._hand_over(Arrival(picture, time.perf_counter(), codec.name, pixel_aspect_of(stream)))

    def _packets(self, container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
        while not self._given_up.is_set():
            try:
                for packet in container.demux(stream):
                    if self._given_up.is_set():
                        return
                    yield packet
                return
            except BlockingIOError:
                time.sleep(POLL_S)

    def _hand_over(self, item: Arrival | Exception) -> None:
        while not self._given_up.is_set():
            try:
                return self._arrivals.put(item, timeout=CHECK_S)
            except Full:
                continue
        return None
