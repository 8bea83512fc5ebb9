"""Which arena a place lies in, and which one an animal belongs to."""

import numpy as np

from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.moves import NO_MOVE, CameraMove
from cprtrack.pose.algebra import X, Y
from cprtrack.records import Detections, Frame


class ArenaMap:
    """Arenas are numbered from 1, and 0 is outside them all. With no `arenas`, the whole frame is arena 1."""

    def __init__(self, arenas: Arenas | None):
        self.is_whole_frame = arenas is None
        self._arenas = arenas or Arenas()
        self.count = self._arenas.count
        # Both are made on first use, when the frame's size and the number of animals are known.
        self._arena_of_pixel = np.empty((0, 0), np.int16)
        self._arena_of_animal = np.empty(0, int)
        self._knock = NO_MOVE

    def follow_camera(self, detections: Detections) -> None:
        if (detections.knock or NO_MOVE) != self._knock:
            self._knock = CameraMove(*detections.knock or NO_MOVE)
            self._arena_of_pixel = np.empty((0, 0), np.int16)

    def of_animals(self, animals: int) -> np.ndarray:
        """(A,) each animal's arena, when they are shared out evenly."""
        if len(self._arena_of_animal) != animals:
            self._arena_of_animal = self._arenas.arena_of_animal(animals // self.count)
        return self._arena_of_animal

    def at(self, frame: Frame, places: np.ndarray) -> np.ndarray:
        """The arena (...) at each place (..., 2). Beyond the frame, the nearest pixel counts."""
        if self.is_whole_frame:
            return np.ones(places.shape[:-1], np.int16)
        if self._arena_of_pixel.shape != frame.image.shape:
            self._arena_of_pixel = self._arenas.grid(frame.image.shape, 1, self._knock)
        height, width = self._arena_of_pixel.shape
        columns = np.rint(places[..., X]).astype(int).clip(0, width - 1)
        rows = np.rint(places[..., Y]).astype(int).clip(0, height - 1)
        return self._arena_of_pixel[rows, columns]
