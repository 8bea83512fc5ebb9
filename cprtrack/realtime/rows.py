"""Give every captured frame of a live run its rows, in order, whether it was tracked or not."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cprtrack.pose.bodies import Body
from cprtrack.records import Event, Frame, Poses, Status
from cprtrack.sources.gaps import longest_step_s

NEWEST_STEP_WEIGHT = 0.1  # in the running mean of the time between frames


def absent_poses(animals: int, body: Body, point_count: int) -> Poses:
    """A frame's rows when nothing is known."""
    return Poses(
        frame=0,
        time_s=0.0,
        poses=np.full((animals, body.columns), np.nan),
        status=np.full(animals, Status.ABSENT),
        confidence=np.zeros(animals),
        points=np.full((animals, point_count, 3), np.nan),
    )


class LiveRows:
    """Frames that were not tracked are absent, and an event says why. So does a gap between frames."""

    def __init__(self, absent: Poses, write: Callable[[Poses], None]):
        self.absent = absent
        self.frames = 0
        self.dropped = 0
        self.last_time_s = 0.0
        self.usual_step_s = np.inf  # between frames; unknown at first
        self._write = write
        self._without_rows = deque[tuple[int, float]]()  # each captured frame's number and time
        self._untracked: Event | None = None  # the stretch of such frames that has not ended yet

    def captured(self, frame: Frame) -> None:
        """This alone may be called from the capturing thread."""
        self._without_rows.append((frame.index, frame.time_s))

    def tracked(self, poses: Poses) -> None:
        """Frames before this one that have no rows yet were dropped."""
        self.skip_to(poses.frame, "dropped")
        self._without_rows.popleft()
        self._add(poses, ends_untracked=True)

    def skip_to(self, frame_index: float, reason: str) -> None:
        """Write absent rows for the frames before this one, or with infinity, for all that are left."""
        while self._without_rows:
            index, time_s = self._without_rows[0]
            if index >= frame_index:
                return
            self._without_rows.popleft()
            if reason == "dropped":
                self.dropped += 1
            if self._untracked is None:
                self._untracked = Event(time_s, time_s, reason, animals=(), margin=0.0)
            self._untracked = replace(self._untracked, end_s=time_s)
            is_last = frame_index == np.inf and not self._without_rows
            self._add(replace(self.absent, frame=index, time_s=time_s), ends_untracked=is_last)

    def _add(self, poses: Poses, ends_untracked: bool) -> None:
        events = list(poses.events)
        step_s = poses.time_s - self.last_time_s
        if step_s > longest_step_s(self.usual_step_s):
            events.append(Event(self.last_time_s, poses.time_s, "gap", animals=(), margin=0.0))
        elif self.frames > 0:
            self._note_step(step_s)
        if self._untracked is not None and ends_untracked:
            events.insert(0, self._untracked)
            self._untracked = None
        self.frames += 1
        self.last_time_s = poses.time_s
        self._write(replace(poses, events=tuple(events)))

    def _note_step(self, step_s: float) -> None:
        if np.isinf(self.usual_step_s):
            self.usual_step_s = step_s
        else:
            self.usual_step_s += NEWEST_STEP_WEIGHT * (step_s - self.usual_step_s)
