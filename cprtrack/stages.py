"""The stages of a pipeline. A stage is any object with these methods: there is nothing to inherit."""

from collections.abc import Iterable, Iterator
from typing import Protocol, runtime_checkable

import numpy as np

from cprtrack.records import Candidates, Detections, Frame, Poses, Prediction

State = dict[str, np.ndarray]


@runtime_checkable
class Source(Protocol):
    frame_count: int | None  # an estimate, for progress

    def frames(self) -> Iterator[Frame]:
        """Every frame in order, from the start at each call. Input that ends early raises InputError."""

    def sample(self, places: int, run: int = 1) -> Iterator[Frame]:
        """Up to `run` consecutive frames at each of `places` places, at a cost that length does not raise."""


@runtime_checkable
class Detector(Protocol):
    def detect(self, frame: Frame) -> Detections: ...


@runtime_checkable
class Estimator(Protocol):
    def estimate(self, frame: Frame, detections: Detections, prediction: Prediction) -> Candidates: ...


@runtime_checkable
class Selector(Protocol):
    def predict(self, time_s: float) -> Prediction:
        """Called once per frame, before `select`."""

    def select(self, candidates: Candidates) -> list[Poses]:
        """The frames that are now settled, in order: none, this one, or several."""

    def flush(self) -> list[Poses]:
        """Settle the frames that are still held back."""


@runtime_checkable
class Refiner(Protocol):
    def refine(self, poses: Poses) -> Poses: ...


@runtime_checkable
class Pass(Protocol):
    def revise(self, video: Iterable[Poses]) -> Iterable[Poses]:
        """Every frame again, in order, now that the whole video is known.

        `video` is read from the disk, and can be looped over as often as need be.
        """


@runtime_checkable
class Writer(Protocol):
    def write(self, poses: Poses) -> None: ...

    def close(self, finished: bool) -> None:
        """`finished` is false when the run failed or was interrupted."""


@runtime_checkable
class Stateful(Protocol):
    """What a stage adds if it remembers earlier frames."""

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
