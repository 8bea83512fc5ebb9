"""The cameras that are plugged in, and how to know one again after it was unplugged."""

import ctypes
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import av
from natsort import natsorted

from cprtrack.errors import InputError

# FFmpeg's names for each system's camera driver.
LINUX_BACKEND = "v4l2"
MACOS_BACKEND = "avfoundation"
WINDOWS_BACKEND = "dshow"
BACKEND = {"darwin": MACOS_BACKEND, "win32": WINDOWS_BACKEND}.get(sys.platform, LINUX_BACKEND)

# From Linux's videodev2.h.
_VIDIOC_QUERYCAP = 0x80685600
_CAP_VIDEO_CAPTURE = 0x1
_CAP_VIDEO_CAPTURE_MPLANE = 0x1000


class _Capabilities(ctypes.Structure):
    """Linux's `v4l2_capability`: what a device node says about itself."""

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
    # Twins are cameras with the same description and socket. Only their order tells them apart,
    # and that holds only while all of them are plugged in.
    twin_number: int = 1  # counted from 1
    twin_count: int = 1  # with this one


def cameras() -> list[Device]:
    """The cameras that are plugged in. A camera's place in this list is its index."""
    found = _linux_cameras() if BACKEND == LINUX_BACKEND else _windows_or_macos_cameras()
    return _with_twins_numbered(found)


def choose(wanted: str) -> Device:
    """The first camera that has this index, this address, or this text in its description."""
    known = cameras()
    for index, device in enumerate(known):
        if _is_wanted(device, index, wanted):
            return device
    raise InputError(f"{wanted}: no such camera or file; `cprtrack cameras` lists {len(known)}")


def find_again(chosen: Device) -> Device:
    """The same camera, at whatever address it has now."""
    for device in cameras():
        if replace(device, address=chosen.address) == chosen:
            return device
    raise InputError("it is not plugged in where it was")


def _is_wanted(device: Device, index: int, wanted: str) -> bool:
    if wanted.isdecimal():
        return int(wanted) == index
    text = wanted.casefold()
    return text == device.address.casefold() or text in device.description.casefold()


def _with_twins_numbered(found: list[Device]) -> list[Device]:
    totals = Counter((device.description, device.socket) for device in found)
    so_far = Counter[tuple[str, str]]()
    numbered = []
    for device in found:
        kind = (device.description, device.socket)
        so_far[kind] += 1
        numbered.append(replace(device, twin_number=so_far[kind], twin_count=totals[kind]))
    return numbered


def _windows_or_macos_cameras() -> list[Device]:
    found = []
    for device in av.enumerate_input_devices(BACKEND):
        may_give_video = "video" in device.media_types or not device.media_types
        if may_give_video:
            # On Windows, a device's name tells where it is plugged in.
            socket = device.name if BACKEND == WINDOWS_BACKEND else ""
            found.append(Device(device.name, device.description, socket))
    return found


def _linux_cameras() -> list[Device]:
    """The nodes that give pictures. A webcam has a second node of the same name, which gives metadata."""
    found = []
    for node in natsorted(_linux_nodes()):
        try:
            answer = _ask_linux(node)
        except OSError:  # it has just been unplugged, or we may not open it
            continue
        gives_pictures = answer.device_caps & (_CAP_VIDEO_CAPTURE | _CAP_VIDEO_CAPTURE_MPLANE)
        if gives_pictures:
            description = answer.card.decode(errors="replace")
            socket = answer.bus_info.decode(errors="replace")
            found.append(Device(str(node), description, socket))
    return found


def _linux_nodes() -> list[Path]:
    return list(Path("/dev").glob("video*"))


def _ask_linux(node: Path) -> _Capabilities:
    answer = _Capabilities()
    if sys.platform != "win32":  # for the type checker: Windows has no fcntl
        import fcntl

        with node.open("rb", buffering=0) as file:
            fcntl.ioctl(file, _VIDIOC_QUERYCAP, answer)
    return answer
