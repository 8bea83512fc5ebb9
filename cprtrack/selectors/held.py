"""The frames that the Kalman selector holds back while it looks ahead."""

from dataclasses import dataclass, fields

import numpy as np

from cprtrack.records import Event, Patches, Poses, Status, calibrated
from cprtrack.selectors.heading import trace_back
from cprtrack.stages import State

MOST_FRAMES = 2048
MOST_BYTES = 256_000_000  # of patches
DOUBTFUL_HEADING = 2.0  # log odds


@dataclass(slots=True)
class Held:
    """A frame whose tracks may still be turned round, bridged across a gap, or given other identities."""

    frame: int
    time_s: float
    ways: np.ndarray  # (A, 2, D) both ways round
    scores: np.ndarray  # (A, 2)
    origins: np.ndarray  # (A, 2) the way in the frame before that each one continues
    costs: np.ndarray  # (A, 2) of the best path to each
    status: np.ndarray  # (A,)
    identities: np.ndarray  # (A,)
    calibration: np.ndarray
    images: np.ndarray  # of the patches; empty if there are none
    placement: np.ndarray


class HeldFrames:
    def __init__(self, animals: int):
        self.frames: list[Held] = []
        self._unsure = np.full(
            (animals, 3), np.nan
        )  # per track, an open doubt of heading: start, end, margin

    def due(self, look_ahead_s: float) -> int:
        """How many frames to settle now. They go in blocks, which keeps the work per frame constant."""
        count, first, last = len(self.frames), self.frames[0], self.frames[-1]
        full = count >= MOST_FRAMES or count * last.images.nbytes >= MOST_BYTES
        if not look_ahead_s:
            return count
        return count // 2 if full or last.time_s - first.time_s >= 2 * look_ahead_s else 0

    def bridge(self, track: int, since_s: float) -> None:
        """An animal was seen again: its rows after `since_s` keep the filter's predictions."""
        for held in reversed(self.frames):
            if held.time_s <= since_s:
                break
            held.status[track] = Status.PREDICTED

    def exchange(self, a: int, b: int, since_s: float) -> None:
        for held in self.frames:
            if held.time_s >= since_s:
                held.identities[[a, b]] = held.identities[[b, a]]

    def settle(self, count: int, events: list[Event], last: bool = False) -> list[Poses]:
        """The oldest `count` frames, in the order of identities. The last of them carries the events."""
        path = trace_back(np.array([held.origins for held in self.frames]), self.frames[-1].costs)[:count]
        settled, self.frames = self.frames[:count], self.frames[count:]
        frames, tracks = np.arange(count)[:, None], np.argsort([held.identities for held in settled], axis=1)
        chosen, status = (frames, tracks, path[frames, tracks]), np.array([held.status for held in settled])
        poses, scores = (
            np.array([h.ways for h in settled])[chosen],
            np.array([h.scores for h in settled])[chosen],
        )
        events = sorted(events + self._heading_events(settled, path, status < Status.PREDICTED, last))
        status, confidence = status[frames, tracks], calibrated(scores, settled[0].calibration)
        poses[status == Status.ABSENT] = np.nan
        results = []
        for index, held in enumerate(settled):
            order = tracks[index] if len(held.status) > 1 else slice(None)
            patches = Patches(held.images[order], held.placement[order]) if held.images.size else None
            own_events = tuple(events) if held is settled[-1] else ()
            results.append(
                Poses(
                    held.frame,
                    held.time_s,
                    poses[index],
                    status[index],
                    confidence[index],
                    None,
                    patches,
                    own_events,
                )
            )
        return results

    def _heading_events(
        self, settled: list[Held], path: np.ndarray, measured: np.ndarray, last: bool
    ) -> list[Event]:
        """Episodes in which the frames so far spoke weakly for the heading that was chosen, or against it."""
        costs = np.array([held.costs for held in settled])
        margins = np.where(measured, (costs[..., 1] - costs[..., 0]) * (1 - 2 * path), np.inf)
        events = []
        for track in np.flatnonzero((margins < DOUBTFUL_HEADING).any(axis=0) | ~np.isnan(self._unsure[:, 0])):
            start_s, end_s, least = self._unsure[track].tolist()
            for held, margin in zip(
                [*settled, settled[-1]], [*margins[:, track], np.inf][: len(settled) + last], strict=False
            ):
                if margin < DOUBTFUL_HEADING:
                    start_s, end_s, least = np.fmin(start_s, held.time_s), held.time_s, np.fmin(least, margin)
                elif not np.isnan(start_s):
                    events.append(
                        Event(
                            float(start_s),
                            end_s,
                            "heading",
                            (int(held.identities[track]),),
                            max(0.0, float(least)),
                        )
                    )
                    start_s = least = np.nan
            self._unsure[track] = start_s, end_s, least
        return events

    def state(self) -> State:
        frames = {
            f"held_{f.name}": np.array([getattr(held, f.name) for held in self.frames]) for f in fields(Held)
        }
        return frames | {"unsure": self._unsure.copy()}

    def restore(self, state: State) -> None:
        columns, self._unsure = (
            [state[f"held_{field.name}"].copy() for field in fields(Held)],
            state["unsure"].copy(),
        )
        self.frames = [
            Held(int(frame), float(time_s), *rest) for frame, time_s, *rest in zip(*columns, strict=True)
        ]
