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
from cprtrack.pose.algebra import wrap
from cprtrack.realtime.zones import ZoneEvent
from cprtrack.records import Poses

PATIENCE_S = 2.0  # for a callback to return, once the run is over

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Update:
    """What a per-frame callback gets."""

    poses: Poses
    ahead: np.ndarray  # (A, 3) x, y and heading, predicted `latency_s` and the user's `lead_s` on
    zones: frozenset[tuple[str, int]]  # pairs of zone and animal
    latency_s: float  # from the decoded frame to these poses
    decoded_at: float  # by `time.perf_counter`


class ClosedLoop:
    """Callbacks run on threads of their own: a slow one skips frames, but misses no zone event."""

    def __init__(
        self,
        on_frame: Callable[[Update], object] | None,
        on_zone: Callable[[ZoneEvent], object] | None,
        osc: str | None,
    ):
        self.failures, self._on_frame, self._osc = 0, on_frame, _osc_client(osc) if osc else None
        self._updates, self._events = (
            Newest[Update](),
            Worker[ZoneEvent](lambda event: self._call(on_zone, event)),
        )
        self._told_of_osc = False
        self._thread = start(self._call_on_frames)

    def frame(self, update: Update) -> None:
        if self._on_frame is not None:
            self._updates.put(update)
        if self._osc is not None:
            poses, ahead = update.poses, update.ahead
            columns = (
                poses.poses[:, :2],
                _degrees(poses.poses),
                poses.confidence,
                ahead[:, :2],
                _degrees(ahead),
            )
            for animal, values in enumerate(np.column_stack(columns).tolist()):
                self._send(f"/cprtrack/pose/{animal}", values)

    def zone(self, event: ZoneEvent) -> None:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", event.zone)
        self._send(f"/cprtrack/zone/{name}/{event.animal}", int(event.kind == "enter"))
        self._events.put(event)

    def close(self) -> None:
        self._updates.close()
        self._events.close(PATIENCE_S)
        self._thread.join(PATIENCE_S)

    def _send(self, address: str, value: Any) -> None:
        if self._osc is not None:
            try:
                self._osc.send_message(address, value)
            except OSError as error:  # a network that is down must not stop the recording
                if not self._told_of_osc:
                    log.warning(f"An OSC message could not be sent ({error}). Tracking goes on.")
                self._told_of_osc = True

    def _call_on_frames(self) -> None:
        while (update := self._updates.take()) is not None:
            self._call(self._on_frame, update)

    def _call(self, callback: Callable[[Any], object] | None, argument: object) -> None:
        try:
            if callback is not None:
                callback(argument)
        except Exception:
            self.failures += 1
            if self.failures == 1:
                log.exception("A callback failed. Tracking goes on, and later failures are only counted.")


def _degrees(poses: np.ndarray) -> np.ndarray:
    return np.degrees(wrap(poses[:, 2]))


def _osc_client(address: str) -> SimpleUDPClient:
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise InputError(f"{address!r} is not an OSC address; write PORT or HOST:PORT")
    try:
        found = socket.getaddrinfo(host.strip("[]") or "127.0.0.1", int(port), type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError) as error:
        raise InputError(f"{address!r}: no such host for OSC ({error}); give its IP address") from None
    # Names such as localhost often give IPv6 first, while OSC programs listen on IPv4.
    *_, place = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return SimpleUDPClient(str(place[0]), int(port))
