"""The stages of a pipeline. A stage is any object with these methods: there is nothing to inherit.

source -> detector -> estimator -> selector -> refiner -> passes -> writers

`records.py` defines what they exchange, and docs/stages.md shows how to write one.
"""

from collections.abc import Iterable, Iterator
from typing import Protocol, runtime_checkable

import numpy as np

from cprtrack.records import Candidates, Detections, Frame, Poses, Prediction

State = dict[str, np.ndarray]


@runtime_checkable
class Source(Protocol):
    """Gives the frames of a video."""

    frame_count: int | None  # an estimate, for progress

    def frames(self) -> Iterator[Frame]:
        """Every frame in order, from the start at each call. Input that ends early raises InputError."""

    def sample(self, places: int, run: int = 1) -> Iterator[Frame]:
        """Up to `run` consecutive frames at each of `places` places across the video.

        This should take no longer for a long video than for a short one.
        """


@runtime_checkable
class Detector(Protocol):
    """Finds the places in a frame where an animal may be."""

    def detect(self, frame: Frame) -> Detections: ...


@runtime_checkable
class Estimator(Protocol):
    """Proposes poses for each animal, from the detections and from where the animal is expected."""

    def estimate(self, frame: Frame, detections: Detections, prediction: Prediction) -> Candidates: ...


@runtime_checkable
class Selector(Protocol):
    """Chooses one candidate for each animal. It may hold frames back to see what comes next."""

    def predict(self, time_s: float) -> Prediction:
        """Called once per frame, before `select`."""

    def select(self, candidates: Candidates) -> list[Poses]:
        """The frames that are now settled, in order: none, this one, or several.

        Each must pass on its candidates' patches and points, as `Candidates.choose` does.
        """

    def flush(self) -> list[Poses]:
        """Settle the frames that are still held back."""


@runtime_checkable
class Refiner(Protocol):
    """Improves the chosen poses. If it adds keypoints, it also has their `point_names`."""

    def refine(self, poses: Poses) -> Poses: ...


@runtime_checkable
class Pass(Protocol):
    """Revises the poses after the last frame, when the whole video is known."""

    def revise(self, video: Iterable[Poses]) -> Iterable[Poses]:
        """Every frame again, in order. `video` is on disk, and can be looped over as often as need be."""


@runtime_checkable
class Writer(Protocol):
    """Saves or shows the poses."""

    def write(self, poses: Poses) -> None: ...

    def close(self, finished: bool) -> None:
        """`finished` is false when the run failed or was interrupted."""


# The rest are abilities that a stage may add.


@runtime_checkable
class Stateful(Protocol):
    """What a stage adds if it remembers earlier frames, so that a run can be resumed."""

    def state(self) -> State:
        """A copy of what it remembers, as plain arrays."""

    def restore(self, state: State) -> None: ...


@runtime_checkable
class PredictsMotion(Protocol):
    """What a selector adds so that a live run can make up for its latency."""

    def velocities(self) -> np.ndarray:
        """(A, 3): how fast each animal's x, y and heading change, per second."""


@runtime_checkable
class TakesFlips(Protocol):
    """What a selector adds so that the live window's key can turn an animal round."""

    def flip(self, animal: int) -> None:
        """Take the user's word that this animal faces the other way."""


@runtime_checkable
class RefinesMany(Refiner, Protocol):
    """What a refiner adds if it is quicker on several frames at once."""

    def refine_many(self, frames: list[Poses]) -> list[Poses]:
        """The same as `refine` of each."""


@runtime_checkable
class TakesDrafts(Writer, Protocol):
    """What a writer adds to get poses as they come, where passes will revise them later."""

    def start_over(self) -> None:
        """Forget what was written. Every frame will come again."""
