"""Feed the window without ever waiting for it."""

import os
import pickle
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace

from cprtrack._util.handoff import Newest, start
from cprtrack.errors import NoDisplayError
from cprtrack.imaging.arenas import Shape
from cprtrack.imaging.patches import shrink
from cprtrack.pipeline import Pipeline
from cprtrack.pose.bodies import Body
from cprtrack.preview.view import View
from cprtrack.records import Candidates, Detections, Frame, Poses, Prediction
from cprtrack.stages import Estimator

LARGEST_PX = 1280
INTERVAL_S = 0.03  # between pictures, at least
WAITING = 16  # frames kept until the selector settles them, at most


class Preview:
    """`watching` makes it a pipeline's writer. With a look-ahead, it shows frames as they are settled."""

    def __init__(self, title: str, zones: dict[str, Shape] | None = None):
        if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            raise NoDisplayError("there is no display to show a window on")
        words, pipe = [sys.executable, "-P", "-m", "cprtrack.preview.window"], subprocess.PIPE
        self._process = subprocess.Popen(
            words, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
        )
        assert self._process.stdin and self._process.stdout
        self._in, self._out = self._process.stdin, self._process.stdout
        self._send((f"cprtrack: {title}", zones or {}))
        if not self._out.readline():
            self._process.wait()
            raise NoDisplayError(
                "no window opens: the display is out of reach, or OpenCV is the headless build"
            )
        self.status = ""
        self._body: Body | None = None
        self._estimator: Estimator | None = None
        self._waiting, self._commands = deque[tuple[Frame, Candidates]](), deque[tuple[str, int]]()
        self._views, self._kept_at = Newest[tuple[Frame, Poses | None, Candidates | None, str]](), 0.0
        self._threads = start(self._send_views), start(self._listen)

    def watching(self, pipeline: Pipeline, body: Body) -> Pipeline:
        """The pipeline with this preview as its last writer, and as a tap on its estimator."""
        self._body, self._estimator = body, pipeline.estimator
        return replace(pipeline, estimator=self, writers=[*pipeline.writers, self])

    def estimate(self, frame: Frame, detections: Detections, prediction: Prediction) -> Candidates:
        assert self._estimator is not None
        candidates, now = self._estimator.estimate(frame, detections, prediction), time.perf_counter()
        if now - self._kept_at >= INTERVAL_S * (1 + len(self._waiting) / 4) and len(self._waiting) < WAITING:
            self._kept_at = now
            self._waiting.append((frame, candidates))
        return candidates

    def write(self, poses: Poses) -> None:
        if self._waiting and self._waiting[0][0].index == poses.frame:
            frame, candidates = self._waiting.popleft()
            self._views.put((frame, poses, candidates, self.status))

    def show(self, frame: Frame, status: str) -> None:
        """A frame that is not tracked."""
        self._views.put((frame, None, None, status))

    def commands(self) -> list[tuple[str, int]]:
        """The keys pressed since the last call, as "flip", "relearn" or "quit", with the chosen animal."""
        return [self._commands.popleft() for _ in range(len(self._commands))]

    def close(self, finished: bool = True) -> None:
        self._views.close()
        self._process.kill()
        self._process.wait()
        for thread, pipe in zip(self._threads, (self._in, self._out), strict=True):
            thread.join()
            with suppress(OSError):
                pipe.close()

    def _send(self, message: object) -> None:
        with suppress(OSError):  # the window has gone; `_listen` finds out why
            pickle.dump(message, self._in)
            self._in.flush()

    def _send_views(self) -> None:
        shown = deque[tuple[int, float]](maxlen=30)
        while (item := self._views.take()) is not None:
            time.sleep(0.002)  # let the frame's callback go first
            frame, poses, candidates, status = item
            shown.append((frame.index, time.perf_counter()))
            rate = (shown[-1][0] - shown[0][0]) / max(shown[-1][1] - shown[0][1], 1e-9)
            step, restarts = (
                -(-max(frame.image.shape) // LARGEST_PX),
                candidates.poses if candidates else None,
            )
            image, poses = frame.grey(shrink(frame.image, step)), poses and replace(poses, patches=None)
            self._send(View(image, step, f"{rate:.0f} frames/s  {status}", self._body, poses, restarts))

    def _listen(self) -> None:
        """A window that crashes says nothing, and tracking goes on."""
        for line in self._out:
            command, animal = line.decode().split()
            self._commands.append((command, int(animal)))
