"""The cameras that are plugged in, and how to know one again after it was unplugged."""

import ctypes
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import av
from natsort import natsorted

from cprtrack.errors import InputError

BACKEND = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")

# From Linux's videodev2.h.
_VIDIOC_QUERYCAP = 0x80685600
_CAP_VIDEO_CAPTURE = 0x1
_CAP_VIDEO_CAPTURE_MPLANE = 0x1000


class _Capabilities(ctypes.Structure):
    _fields_ = (
        ("driver", ctypes.c_char * 16),
        ("card", ctypes.c_char * 32),
        ("bus_info", ctypes.c_char * 32),
        ("version", ctypes.c_uint32),
        ("capabilities", ctypes.c_uint32),  # of the whole camera
        ("device_caps", ctypes.c_uint32),  # of this node
        ("reserved", ctypes.c_uint32 * 3),
    )


@dataclass(frozen=True)
class Device:
    address: str  # what FFmpeg opens; on Linux and macOS, a number that can pass to another camera
    description: str
    socket: str = ""  # where it is plugged in; macOS does not say
    rank: tuple[int, int] = (1, 1)  # this is the first of one camera with that description and socket


def cameras() -> list[Device]:
    """A camera's place in this list is its index."""
    if BACKEND == "v4l2":
        found = _linux_cameras()
    else:
        found = [
            Device(device.name, device.description, socket=device.name if BACKEND == "dshow" else "")
            for device in av.enumerate_input_devices(BACKEND)
            if "video" in device.media_types or not device.media_types
        ]
    totals = Counter((device.description, device.socket) for device in found)
    so_far = Counter[tuple[str, str]]()
    ranked = []
    for device in found:
        kind = device.description, device.socket
        so_far[kind] += 1
        ranked.append(replace(device, rank=(so_far[kind], totals[kind])))
    return ranked


def choose(wanted: str) -> Device:
    """By its index, its address, or part of its description."""
    known = cameras()
    for index, device in enumerate(known):
        if wanted.isdecimal():
            if int(wanted) == index:
                return device
        elif (
            wanted.casefold() == device.address.casefold()
            or wanted.casefold() in device.description.casefold()
        ):
            return device
    raise InputError(f"{wanted}: no such camera or file; `cprtrack cameras` lists {len(known)}")


def find_again(chosen: Device) -> Device:
    """The same camera, at whatever address it has now."""
    for device in cameras():
        if replace(device, address=chosen.address) == chosen:
            return device
    raise InputError("it is not plugged in where it was")


def _linux_cameras() -> list[Device]:
    """A webcam has a second node of the same name, which gives metadata and no pictures."""
    found = []
    for node in natsorted(_linux_nodes()):
        try:
            answer = _ask_linux(node)
        except OSError:  # unplugged just now, or not ours to open
            continue
        if answer.device_caps & (_CAP_VIDEO_CAPTURE | _CAP_VIDEO_CAPTURE_MPLANE):
            description = answer.card.decode(errors="replace")
            found.append(Device(str(node), description, socket=answer.bus_info.decode(errors="replace")))
    return found


def _linux_nodes() -> list[Path]:
    return list(Path("/dev").glob("video*"))


def _ask_linux(node: Path) -> _Capabilities:
    answer = _Capabilities()
    if sys.platform != "win32":
        import fcntl

        with node.open("rb", buffering=0) as file:
            fcntl.ioctl(file, _VIDIOC_QUERYCAP, answer)
    return answer
