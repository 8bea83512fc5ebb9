"""Feed the window, which is a process of its own, without ever waiting for it."""

import math
import os
import pickle
import subprocess
import sys
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from cprtrack._util.handoff import Newest, start
from cprtrack.errors import NoDisplayError
from cprtrack.imaging.arenas import Shape
from cprtrack.imaging.patches import shrink
from cprtrack.pipeline import Pipeline
from cprtrack.pose.bodies import Body
from cprtrack.preview.view import View
from cprtrack.records import Candidates, Frame, Poses

MAX_SIDE_PX = 1280
MAX_TITLE_LETTERS = 200
MIN_INTERVAL_S = 0.03  # between pictures
MAX_WAITING_FRAMES = 16  # that are kept until the selector settles them
WAITING_TO_HALVE_RATE = 4  # the more frames wait, the fewer are kept, so that they span the look-ahead
RATE_PICTURES = 30  # over which the frame rate is averaged
YIELD_S = 0.002  # a live run's callback goes before its picture


class _Picture(NamedTuple):
    frame: Frame
    status: str
    candidates: Candidates | None = None
    poses: Poses | None = None


class Preview:
    """`watch` makes it a pipeline's writer. With a look-ahead, it shows frames as they are settled."""

    def __init__(self, title: str, zones: Sequence[tuple[str, Shape]] = ()):
        has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        if sys.platform == "linux" and not has_display:
            raise NoDisplayError("there is no display to show a window on")
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "cprtrack.preview.window"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._to_window = self._process.stdin
        self._from_window = self._process.stdout

        self._send((f"cprtrack: {title[:MAX_TITLE_LETTERS]}", zones))
        if not self._from_window.readline():  # it answers once it is open
            self._process.wait()
            raise NoDisplayError(
                "no window opens: the display is out of reach, or OpenCV is the headless build"
            )

        self.status = ""
        self._body: Body | None = None
        self._waiting = deque[tuple[Frame, Candidates]]()
        self._last_kept_at = 0.0
        self._pictures = Newest[_Picture]()
        self._commands = deque[tuple[str, int]]()
        self._threads = [start(self._send_pictures), start(self._listen)]

    def watch(self, pipeline: Pipeline, body: Body) -> None:
        self._body = body
        pipeline.on_candidates = self._keep_some
        pipeline.writers = [*pipeline.writers, self]

    def _keep_some(self, frame: Frame, candidates: Candidates) -> None:
        now = time.perf_counter()
        waiting = len(self._waiting)
        interval_s = MIN_INTERVAL_S * (1 + waiting / WAITING_TO_HALVE_RATE)
        if now - self._last_kept_at >= interval_s and waiting < MAX_WAITING_FRAMES:
            self._last_kept_at = now
            self._waiting.append((frame, candidates))

    def write(self, poses: Poses) -> None:
        if not self._waiting:
            return
        frame, candidates = self._waiting[0]
        if frame.index == poses.frame:
            self._waiting.popleft()
            self._pictures.put(_Picture(frame, self.status, candidates, poses))

    def start_over(self) -> None:
        """The window shows poses as they come, and not again when passes have revised them."""
        self._waiting.clear()

    def show(self, frame: Frame, status: str) -> None:
        """A frame that is not tracked."""
        self._pictures.put(_Picture(frame, status))

    def commands(self) -> list[tuple[str, int]]:
        """The keys pressed since the last call, as "flip", "relearn" or "quit", with the chosen animal."""
        return [self._commands.popleft() for _ in range(len(self._commands))]

    def close(self, finished: bool = True) -> None:
        self._pictures.close()
        self._process.kill()
        self._process.wait()
        for thread in self._threads:
            thread.join()
        for pipe in (self._to_window, self._from_window):
            with suppress(OSError):
                pipe.close()

    def _send(self, message: object) -> None:
        with suppress(OSError):  # the window has gone, and tracking goes on
            pickle.dump(message, self._to_window)
            self._to_window.flush()

    def _send_pictures(self) -> None:
        frame_numbers = deque[int](maxlen=RATE_PICTURES)
        times = deque[float](maxlen=RATE_PICTURES)
        while (picture := self._pictures.take()) is not None:
            time.sleep(YIELD_S)
            frame_numbers.append(picture.frame.index)
            times.append(time.perf_counter())
            elapsed_s = times[-1] - times[0]
            rate = (frame_numbers[-1] - frame_numbers[0]) / elapsed_s if elapsed_s else 0
            self._send(self._view_of(picture, rate))

    def _view_of(self, picture: _Picture, frames_per_s: float) -> View:
        frame = picture.frame
        step = math.ceil(max(frame.image.shape) / MAX_SIDE_PX)
        image = frame.grey(shrink(frame.image, step))
        status = f"{frames_per_s:.0f} frames/s  {picture.status}"
        poses = None if picture.poses is None else replace(picture.poses, patches=None)
        restarts = None if picture.candidates is None else picture.candidates.poses
        return View(image, step, status, self._body, poses, restarts)

    def _listen(self) -> None:
        """A window that crashes says nothing, and tracking goes on."""
        for line in self._from_window:
            command, animal = line.decode().split()
            self._commands.append((command, int(animal)))
