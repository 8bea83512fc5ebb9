"""Count, as the rows of a run pass, how well each animal was followed."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from cprtrack.pose.algebra import X
from cprtrack.records import CAMERA_MOVED, Event, Poses, Status
from cprtrack.stages import State

# These are rules of thumb for what a user wants to hear of.
LOW_CONFIDENCE = 0.7
LONG_LOSS_S = 3.0
ARRIVAL_ROWS = 30  # fewer may be of the glove that brings the animal

_FIRST_UNMEASURED_STATUS = int(Status.PREDICTED)


@dataclass(slots=True)
class AnimalCoverage:
    """A loss lasts from the first frame in which the animal is not measured, to the last."""

    found_rows: float = 0
    unsure_rows: float = 0  # of those, the rows of low confidence
    lost_since_s: float = math.inf  # infinite unless it is lost now
    longest_loss_start_s: float = 0.0
    longest_loss_s: float = 0.0


class Coverage:
    """With `waits_for_animals`, the time before an animal has arrived is no loss."""

    def __init__(self, animals: int, waits_for_animals: bool = False):
        self._rows_before_loss = ARRIVAL_ROWS if waits_for_animals else 0
        self.frames = 0
        self.animals = [AnimalCoverage() for _ in range(animals)]
        self.knocks_s: list[float] = []  # when the camera moved

    def add(self, poses: Poses) -> None:
        for event in poses.events:
            self._note(event)
        self.frames += 1
        time_s = poses.time_s
        rows = zip(
            self.animals,
            poses.status.tolist(),
            poses.confidence.tolist(),
            poses.poses[:, X].tolist(),
            strict=True,
        )
        for animal, status, confidence, x in rows:
            if status < _FIRST_UNMEASURED_STATUS and not math.isnan(x):
                animal.found_rows += 1
                animal.unsure_rows += confidence < LOW_CONFIDENCE
                animal.lost_since_s = math.inf
            elif animal.found_rows < self._rows_before_loss:
                continue
            elif time_s < animal.lost_since_s:
                animal.lost_since_s = time_s
            elif time_s - animal.lost_since_s > animal.longest_loss_s:
                animal.longest_loss_start_s = animal.lost_since_s
                animal.longest_loss_s = time_s - animal.lost_since_s

    def _note(self, event: Event) -> None:
        if event.kind == CAMERA_MOVED:
            self.knocks_s.append(event.start_s)
        elif event.kind == "learning":  # until now, a live run was not looking for animals
            self.start_over()

    def start_over(self) -> None:
        self.frames = 0
        self.animals = [AnimalCoverage() for _ in self.animals]
        self.knocks_s = []

    def state(self) -> State:
        return {
            "covered_frames": np.array(self.frames),
            "coverage": np.array([astuple(animal) for animal in self.animals], float),
            "knocks_s": np.array(self.knocks_s, float),
        }

    def restore(self, state: State) -> None:
        self.frames = int(state["covered_frames"])
        self.animals = [AnimalCoverage(*numbers) for numbers in state["coverage"].tolist()]
        self.knocks_s = state["knocks_s"].tolist()
