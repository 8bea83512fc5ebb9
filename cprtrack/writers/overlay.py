"""A copy of the video with the poses drawn on it, for a tracking run or an export."""

from collections.abc import Generator
from pathlib import Path

from cprtrack.errors import InputError
from cprtrack.imaging.drawing import draw_poses, in_colour
from cprtrack.pose.bodies import Body
from cprtrack.records import Frame, Poses
from cprtrack.sources.ahead import read_ahead
from cprtrack.stages import Source
from cprtrack.writers.encoder import Encoder


class MissingFrameError(InputError):
    """The video ends before the poses do."""


class OverlayWriter:
    """It reads the source for itself, so that no whole frames have to wait for the selector.

    `decode_ahead` decodes on another core, which helps when no tracking keeps the cores busy.
    """

    def __init__(self, path: Path, source: Source, body: Body, *, decode_ahead: bool = False):
        self.path = path
        self.body = body
        self._frames = _frames_of(source, decode_ahead)
        self._encoder: Encoder | None = None  # the file is not touched before the first frame

    def write(self, poses: Poses) -> None:
        if self._encoder is None:
            self._encoder = Encoder(self.path)
        frame = self._skip_to(poses.frame)
        picture = in_colour(frame.grey())
        draw_poses(picture, self.body, poses)
        self._encoder.add(picture, frame)

    def close(self, finished: bool) -> None:
        try:
            if self._encoder is not None:
                self._encoder.close()
        finally:
            self._frames.close()

    def _skip_to(self, index: int) -> Frame:
        for frame in self._frames:
            if frame.index == index:
                return frame
        raise MissingFrameError(f"{self.path}: the video has no frame {index} to draw on")


def _frames_of(source: Source, decode_ahead: bool) -> Generator[Frame]:
    if decode_ahead:
        yield from read_ahead(source.frames())
    else:
        yield from source.frames()
