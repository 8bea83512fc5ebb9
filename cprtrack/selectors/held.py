"""The frames that the Kalman selector holds back while it looks ahead."""

from dataclasses import dataclass, fields

import numpy as np

from cprtrack.records import Patches, Poses, Status, calibrated
from cprtrack.selectors.heading import trace_back
from cprtrack.stages import State

MOST_FRAMES = 2048
MOST_BYTES = 256_000_000  # of patches


@dataclass(slots=True)
class Held:
    """A frame whose animals may still be turned round, or bridged across a gap."""

    frame: int
    time_s: float
    ways: np.ndarray  # (A, 2, D) both ways round
    scores: np.ndarray  # (A, 2)
    origins: np.ndarray  # (A, 2) the way in the frame before that each one continues
    status: np.ndarray  # (A,)
    calibration: np.ndarray
    images: np.ndarray  # of the patches; empty if there are none
    placement: np.ndarray


class HeldFrames:
    def __init__(self) -> None:
        self.frames: list[Held] = []

    def due(self, look_ahead_s: float) -> int:
        """How many frames to settle now. They go in blocks, which keeps the work per frame constant."""
        count, first, last = len(self.frames), self.frames[0], self.frames[-1]
        full = count >= MOST_FRAMES or count * last.images.nbytes >= MOST_BYTES
        if not look_ahead_s:
            return count
        return count // 2 if full or last.time_s - first.time_s >= 2 * look_ahead_s else 0

    def bridge(self, animal: int, since_s: float) -> None:
        """An animal was seen again: its rows after `since_s` keep the filter's predictions."""
        for held in reversed(self.frames):
            if held.time_s <= since_s:
                break
            held.status[animal] = Status.PREDICTED

    def settle(self, count: int, costs: np.ndarray) -> list[Poses]:
        if not count:
            return []
        path = trace_back(np.array([held.origins for held in self.frames]), costs)[:count]
        settled, self.frames = self.frames[:count], self.frames[count:]
        chosen = np.arange(count)[:, None], np.arange(len(costs)), path
        poses, scores = (
            np.array([h.ways for h in settled])[chosen],
            np.array([h.scores for h in settled])[chosen],
        )
        poses[np.array([held.status for held in settled]) == Status.ABSENT] = np.nan
        confidence = calibrated(scores, settled[0].calibration)
        return [
            Poses(
                h.frame,
                h.time_s,
                pose,
                h.status,
                chance,
                None,
                Patches(h.images, h.placement) if h.images.size else None,
            )
            for h, pose, chance in zip(settled, poses, confidence, strict=True)
        ]

    def state(self) -> State:
        return {
            f"held_{f.name}": np.array([getattr(held, f.name) for held in self.frames]) for f in fields(Held)
        }

    def restore(self, state: State) -> None:
        columns = [state[f"held_{field.name}"].copy() for field in fields(Held)]
        self.frames = [
            Held(int(frame), float(time_s), *rest) for frame, time_s, *rest in zip(*columns, strict=True)
        ]
