"""Short colour recordings of rigs that nobody has tuned the tracker to, because a seed draws all of each."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from cprtrack.pose.algebra import X, Y
from cprtrack.records import Frame
from cprtrack.simulate.recording import DEFAULT_CRF, DROPPING_INTERVAL_S, Simulation
from cprtrack.simulate.rig_painting import RigPainter
from cprtrack.simulate.rig_plan import RigPlan, draw_plan
from cprtrack.sources.common import spread
from cprtrack.writers.encoder import Encoder


def random_rig(seed: int) -> Rig:
    """The same seed always gives the same recording. Its `plan` says what was drawn."""
    return Rig(draw_plan(seed))


class Rig:
    """A source. `poses` is its truth, (frames, animals, D), which is NaN if the arena is empty."""

    frame_count: int | None

    def __init__(self, plan: RigPlan):
        self.plan = plan
        self.scenario = plan.scenario
        self.frame_count = plan.scenario.frame_count
        self._animals = Simulation(plan.scenario)
        self._painter = RigPainter(plan)
        self.poses = self._animals.poses.copy()
        self.poses[..., [X, Y]] += plan.arena_corner

    def picture(self, index: int) -> np.ndarray:
        """One frame, (height, width, 3) uint8: blue, green and red."""
        interval_frames = round(DROPPING_INTERVAL_S * self.scenario.fps)
        earlier = self._animals.poses[:index:interval_frames]
        droppings = (earlier[..., X] + 1j * earlier[..., Y]).ravel()
        return self._painter.picture(index, self._animals.figures(index), droppings[np.isfinite(droppings)])

    def frames(self) -> Iterator[Frame]:
        return map(self._frame, range(self.scenario.frame_count))

    def sample(self, places: int, run: int = 1) -> Iterator[Frame]:
        return map(self._frame, spread(self.scenario.frame_count, places, run))

    def save(self, path: Path, crf: int = DEFAULT_CRF) -> Path:
        """Write it as H.264, in colour."""
        with closing(Encoder(path, crf)) as encoder:
            for frame in self.frames():
                encoder.add(frame.colour(), frame)
        return path

    def _frame(self, index: int) -> Frame:
        picture = self.picture(index)
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        return Frame(index, index / self.scenario.fps, grey, read_colour=picture.copy)
