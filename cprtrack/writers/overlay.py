"""A copy of the video with the poses drawn on it."""

from pathlib import Path

from cprtrack.imaging.drawing import draw_poses, in_colour
from cprtrack.pose.bodies import Body
from cprtrack.records import Poses
from cprtrack.stages import Source
from cprtrack.writers.encoder import Encoder


class OverlayWriter:
    """It reads the source a second time, so that no whole frames wait for the selector."""

    def __init__(self, path: Path, source: Source, body: Body):
        self.path, self.body, self._frames = path, body, source.frames()
        self._encoder: Encoder | None = None

    def write(self, poses: Poses) -> None:
        if self._encoder is None:
            self._encoder = Encoder(self.path)
        frame = next(frame for frame in self._frames if frame.index == poses.frame)
        picture = in_colour(frame.grey())
        draw_poses(picture, self.body, poses)
        self._encoder.add(picture, frame)

    def close(self, finished: bool) -> None:
        if self._encoder is not None:
            self._encoder.close()
