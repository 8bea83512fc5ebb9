"""Cameras, with fakes that behave as the drivers of Linux, Windows and macOS do."""

import io
import socket
import threading
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest

import cprtrack
from cprtrack.realtime import camera, connection, devices
from cprtrack.realtime.camera import Camera
from cprtrack.realtime.connection import Address
from cprtrack.realtime.devices import Device

# What a webcam's two nodes on Linux say that they can do.
PICTURES = 0x04200001
METADATA = 0x04A00000
WIDTH = 64
HEIGHT = 48


def take(source, count, **requests):
    """The first frames; fewer if they do not come."""
    stop = threading.Event()
    timer = threading.Timer(30, stop.set)
    timer.start()
    with closing(Camera(source, **requests).frames(stop)) as frames:
        taken = list(islice(frames, count))
    timer.cancel()
    return taken


def plug_into_linux(monkeypatch, nodes):
    """`nodes` has a description, a USB socket and capabilities for each number."""

    def ask(node):
        card, usb_socket, capabilities = nodes[int(node.name.removeprefix("video"))]
        return devices._Capabilities(card=card, bus_info=usb_socket, device_caps=capabilities)

    monkeypatch.setattr(devices, "BACKEND", "v4l2")
    monkeypatch.setattr(devices, "_linux_nodes", lambda: [Path(f"video{number}") for number in nodes])
    monkeypatch.setattr(devices, "_ask_linux", ask)


def plug_in(monkeypatch, backend, descriptions):
    """`descriptions` is by address, and may change later."""

    def listed(name):
        return [
            SimpleNamespace(name=address, description=description, media_types=["video"])
            for address, description in descriptions.items()
        ]

    monkeypatch.setattr(devices, "BACKEND", backend)
    monkeypatch.setattr(av, "enumerate_input_devices", listed)


class FakeDriver:
    """An open camera that shows `pictures`. It then stalls, and no timeout ends that."""

    def __init__(self, pictures, pixels="gray"):
        self.flags = 0
        self.closed = threading.Event()
        self._frames = (av.VideoFrame.from_ndarray(picture, pixels) for picture in pictures)
        codec = SimpleNamespace(name="rawvideo", decode=lambda frame: [frame], sample_aspect_ratio=0)
        self.streams = SimpleNamespace(video=[SimpleNamespace(codec_context=codec, sample_aspect_ratio=0)])

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.closed.set()

    def demux(self, stream):
        yield from self._frames
        if self.flags & av.container.Flags.non_block.value:
            raise BlockingIOError
        time.sleep(60)


def grey(level, dtype=np.uint8):
    return np.full((HEIGHT, WIDTH), level, dtype)


def test_linux_metadata_nodes_are_no_cameras(monkeypatch):
    rig = (b"Rig Cam", b"usb-1")
    laptop = (b"Laptop", b"usb-2")
    plug_into_linux(
        monkeypatch,
        {11: (*laptop, METADATA), 1: (*rig, METADATA), 10: (*laptop, PICTURES), 2: (*rig, PICTURES)},
    )
    assert devices.choose("0").address == "video2"
    assert devices.choose("1").address == "video10"
    assert devices.choose("rig").address == "video2"
    with pytest.raises(cprtrack.InputError, match="2: no such camera"):
        devices.choose("2")


def test_of_two_like_cameras_the_one_in_the_same_socket_is_found_again(monkeypatch):
    ours = (b"Cam", b"usb-1", PICTURES)
    twin = (b"Cam", b"usb-2", PICTURES)
    plug_into_linux(monkeypatch, {0: ours, 2: twin})
    chosen = devices.choose("0")
    plug_into_linux(monkeypatch, {0: twin})
    with pytest.raises(cprtrack.InputError, match="not plugged in"):
        devices.find_again(chosen)
    plug_into_linux(monkeypatch, {0: twin, 4: ours})
    assert devices.find_again(chosen).address == "video4"


def test_macos_waits_rather_than_take_a_twin(monkeypatch):
    plug_in(monkeypatch, "avfoundation", {"0": "Cam", "1": "Cam"})
    chosen = devices.choose("0")
    plug_in(monkeypatch, "avfoundation", {"0": "Cam"})
    with pytest.raises(cprtrack.InputError, match="not plugged in"):
        devices.find_again(chosen)


def test_a_stalled_mac_camera_is_opened_again_at_its_new_index(monkeypatch):
    descriptions = {"0": "Rig Cam", "1": "Laptop"}
    opened = []

    def open_camera(url, *more, **options):
        opened.append(descriptions[url])
        descriptions.update({"0": "Laptop", "1": "Rig Cam"})
        return FakeDriver([grey(len(opened))])

    plug_in(monkeypatch, "avfoundation", descriptions)
    monkeypatch.setattr(av, "open", open_camera)
    monkeypatch.setattr(connection, "STALL_S", 0.2)
    assert [(frame.index, frame.image[0, 0]) for frame in take("0", 2)] == [(0, 1), (1, 2)]
    assert opened == ["Rig Cam", "Rig Cam"]


def test_a_stalled_windows_camera_is_closed_before_it_is_opened_again(monkeypatch):
    drivers = []

    def open_camera(*given, **options):
        if drivers and not drivers[-1].closed.is_set():
            raise OSError("the device is in use")
        drivers.append(FakeDriver([grey(50)]))
        return drivers[-1]

    plug_in(monkeypatch, "dshow", {"@device_1": "Rig Cam"})
    monkeypatch.setattr(av, "open", open_camera)
    monkeypatch.setattr(connection, "STALL_S", 0.2)
    assert len(take("rig", 3)) == len(drivers) == 3


@pytest.mark.parametrize(
    ("backend", "wanted", "url", "option"),
    [
        ("v4l2", "mjpeg", "a", {"input_format": "mjpeg"}),
        ("dshow", "gray", "video=a", {"pixel_format": "gray"}),
        ("dshow", "mjpeg", "video=a", {}),
        ("avfoundation", "mjpeg", "a", {}),
    ],
)
def test_only_options_that_the_driver_has_are_given(monkeypatch, backend, wanted, url, option):
    monkeypatch.setattr(devices, "BACKEND", backend)
    expected = Address(url, backend, {"video_size": "640x480", "framerate": "60"} | option)
    assert Camera("0", "640x480", 60, wanted).address_of(Device("a", "Rig Cam")) == expected


def test_a_format_that_was_not_granted_is_named(monkeypatch, caplog):
    plug_in(monkeypatch, "dshow", {"@device_1": "Rig Cam"})
    monkeypatch.setattr(av, "open", lambda *given, **options: FakeDriver([grey(50)]))
    take("0", 1, pixel_format="mjpeg")
    assert "gives gray, not mjpeg" in caplog.text


def test_twelve_bits_in_sixteen_span_all_greys(monkeypatch):
    pictures = [grey(level, np.uint16) for level in (100, 4095, 2048)]
    plug_in(monkeypatch, "dshow", {"@device_1": "Rig Cam"})
    monkeypatch.setattr(av, "open", lambda *given, **options: FakeDriver(pictures, "gray16le"))
    assert [frame.grey()[0, 0] for frame in take("0", 3)] == [100, 255, 128]


def test_a_cameras_frames_have_their_colour(monkeypatch):
    orange = np.full((HEIGHT, WIDTH, 3), (0, 128, 255), np.uint8)
    plug_in(monkeypatch, "dshow", {"@device_1": "Rig Cam"})
    monkeypatch.setattr(av, "open", lambda *given, **options: FakeDriver([orange], "bgr24"))
    (frame,) = take("0", 1)
    assert np.array_equal(frame.colour(), orange)


def h264_packets(count):
    """Noisy frames with a key frame every 30. Frame i has a mean grey of 24 + 2 i."""
    rng = np.random.default_rng(0)
    packets = []
    with av.open(io.BytesIO(), "w", "h264") as container:
        stream = container.add_stream("libx264", 30, {"g": "30", "tune": "zerolatency", "sc_threshold": "0"})
        stream.codec_context.width = WIDTH
        stream.codec_context.height = HEIGHT
        for index in range(count):
            picture = grey(2 * index + 20) + rng.integers(0, 9, (HEIGHT, WIDTH), np.uint8)
            packets += map(bytes, stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
    return packets


def test_an_h264_stream_joined_between_key_frames_opens_at_the_next(monkeypatch):
    from_frame_10 = b"".join(h264_packets(90)[10:])

    def serve():
        client, _ = server.accept()
        with client:
            client.recv(9999)
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + from_frame_10)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(camera, "RETRY_S", 60)
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        _, port = server.getsockname()
        frames = take(f"http://127.0.0.1:{port}/live.h264", 60)
    shown_indices = [round((frame.grey().mean() - 24) / 2) for frame in frames]
    assert shown_indices == list(range(30, 90))


def test_a_streams_name_hides_its_password_and_token():
    assert Camera("rtsp://user:secret@rig.invalid/live?token=1").name == "rtsp://rig.invalid/live"
