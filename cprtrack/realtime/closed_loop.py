"""Tell other programs, and the user's callbacks, what was just seen."""

import logging
import re
import socket
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pythonosc.udp_client import SimpleUDPClient

from cprtrack._util.handoff import Newest, Worker, start
from cprtrack.errors import InputError
from cprtrack.pose.algebra import ANGLE, wrap
from cprtrack.realtime.zones import ZoneEvent
from cprtrack.records import Poses

CALLBACK_TIMEOUT_S = 2.0  # how long to wait for a callback to return, once the run is over
DEFAULT_OSC_HOST = "127.0.0.1"
MAX_PORT = 65535

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Update:
    """What a per-frame callback gets."""

    poses: Poses
    ahead: np.ndarray  # (A, 3) x, y and heading, predicted ahead by `latency_s` plus the user's `lead_s`
    zones: frozenset[tuple[str, int]]  # pairs of zone and animal
    latency_s: float  # from the decoded frame to these poses
    decoded_at: float  # by `time.perf_counter`


class ClosedLoop:
    """Passes each frame's poses and each zone event on, to the user's callbacks and as OSC messages.

    The callbacks run on threads of their own. A slow one skips frames, but misses no zone event.
    """

    def __init__(
        self,
        on_frame: Callable[[Update], object] | None,
        on_zone: Callable[[ZoneEvent], object] | None,
        osc: str | None,
    ):
        self.failures = 0  # of the callbacks
        self._on_frame = on_frame
        self._on_zone = on_zone
        self._osc = _OscSender(osc) if osc else None
        self._updates = Newest[Update]()
        self._zone_events = Worker[ZoneEvent](self._call_on_zone)
        self._frame_thread = start(self._call_on_frames)

    def frame(self, update: Update) -> None:
        if self._on_frame is not None:
            self._updates.put(update)
        if self._osc is not None:
            self._osc.send_poses(update)

    def zone(self, event: ZoneEvent) -> None:
        if self._osc is not None:
            self._osc.send_zone_event(event)
        self._zone_events.put(event)

    def close(self) -> None:
        self._updates.close()
        self._zone_events.close(CALLBACK_TIMEOUT_S)
        self._frame_thread.join(CALLBACK_TIMEOUT_S)

    def _call_on_frames(self) -> None:
        while (update := self._updates.take()) is not None:
            self._call(self._on_frame, update)

    def _call_on_zone(self, event: ZoneEvent) -> None:
        self._call(self._on_zone, event)

    def _call(self, callback: Callable[[Any], object] | None, argument: object) -> None:
        if callback is None:
            return
        try:
            callback(argument)
        except Exception:
            self.failures += 1
            if self.failures == 1:
                log.exception("A callback failed. Tracking goes on, and later failures are only counted.")


class _OscSender:
    """Sends the Open Sound Control messages that docs/live.md lists, to `[HOST:]PORT` over UDP."""

    def __init__(self, address: str):
        host, port = _resolve(address)
        self._client = SimpleUDPClient(host, port)
        self._failures = 0

    def send_poses(self, update: Update) -> None:
        """One message per animal: x, y, heading and confidence, then the predicted x, y and heading."""
        measured = update.poses.poses
        columns = (
            measured[:, :2],
            _headings_deg(measured),
            update.poses.confidence,
            update.ahead[:, :2],
            _headings_deg(update.ahead),
        )
        for animal, values in enumerate(np.column_stack(columns).tolist()):
            self._send(f"/cprtrack/pose/{animal}", values)

    def send_zone_event(self, event: ZoneEvent) -> None:
        """The value is 1 when the animal enters, and 0 when it leaves or is lost."""
        name = re.sub(r"[^A-Za-z0-9_-]", "_", event.zone)  # other characters may mean something to OSC
        self._send(f"/cprtrack/zone/{name}/{event.animal}", int(event.kind == "enter"))

    def _send(self, osc_path: str, value: Any) -> None:
        try:
            self._client.send_message(osc_path, value)
        except OSError as error:  # a network that is down must not stop the recording
            self._failures += 1
            if self._failures == 1:
                log.warning(f"An OSC message could not be sent ({error}). Tracking goes on.")


def _headings_deg(poses: np.ndarray) -> np.ndarray:
    return np.degrees(wrap(poses[:, ANGLE]))


def _resolve(address: str) -> tuple[str, int]:
    """The IP address and the port that `[HOST:]PORT` stands for."""
    host, _, port_text = address.rpartition(":")
    if not port_text.isdecimal() or not 1 <= int(port_text) <= MAX_PORT:
        raise InputError(f"{address!r} is not an OSC address; write PORT or HOST:PORT")
    port = int(port_text)
    host = host.strip("[]") or DEFAULT_OSC_HOST  # an IPv6 address is written in brackets
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError) as error:
        raise InputError(f"{address!r}: no such host for OSC ({error}); give its IP address") from None
    # Names such as localhost often give IPv6 first, while OSC programs listen on IPv4.
    all_addresses = [socket_address for *_, socket_address in found]
    ipv4_addresses = [socket_address for family, *_, socket_address in found if family == socket.AF_INET]
    ip_address, *_ = (ipv4_addresses or all_addresses)[0]
    return str(ip_address), port
