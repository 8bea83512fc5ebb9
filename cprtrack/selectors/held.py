"""The frames that the Kalman selector holds back, so that later frames can still correct them."""

from dataclasses import dataclass

import numpy as np

from cprtrack.records import Event, Patches, Poses, Status, calibrated
from cprtrack.selectors.heading import AS_CHOSEN, REVERSED, Hypotheses, cheapest_paths
from cprtrack.selectors.heading_doubts import HeadingDoubts
from cprtrack.stages import State

# These bound the memory, however long the look-ahead is.
MAX_HELD_FRAMES = 2048
MAX_PATCH_BYTES = 256_000_000

CHANCE_OF_RIGHT_HEADING = 0.5  # where the model cannot say
SUPPORT_SCALE_LOG_ODDS = 1.5  # with so much, about two in three poses are in the right place
EVEN_SUPPORT = SUPPORT_SCALE_LOG_ODDS * float(np.log(2))  # and with so much, half of them


@dataclass(slots=True)
class HeldFrame:
    """A frame whose tracks may still be turned round, bridged across a gap, or given other identities."""

    frame: int
    time_s: float
    hypotheses: Hypotheses
    heading_costs: np.ndarray  # (A, 2): `Headings.costs` as they were after this frame
    status: np.ndarray  # (A,)
    identities: np.ndarray  # (A,): each track's animal
    calibration: tuple[float, float]
    support: np.ndarray  # (A,): the `Candidates.support` of each track's pose
    patches: Patches | None = None
    points: np.ndarray | None = None  # (A, 2, N, 3): those of each hypothesis

    def as_arrays(self) -> State:
        arrays = {
            "frame": np.array(self.frame),
            "time_s": np.array(self.time_s),
            **self.hypotheses._asdict(),
            "heading_costs": self.heading_costs,
            "status": self.status,
            "identities": self.identities,
            "calibration": np.array(self.calibration),
            "support": self.support,
        }
        if self.patches is not None:
            arrays["images"] = self.patches.images
            arrays["placement"] = self.patches.placement
        if self.points is not None:
            arrays["points"] = self.points
        return arrays

    @classmethod
    def from_arrays(cls, arrays: State) -> HeldFrame:
        slope, offset = arrays["calibration"].tolist()
        return cls(
            frame=int(arrays["frame"]),
            time_s=float(arrays["time_s"]),
            hypotheses=Hypotheses(arrays["poses"], arrays["scores"], arrays["origins"]),
            heading_costs=arrays["heading_costs"],
            status=arrays["status"],
            identities=arrays["identities"],
            calibration=(slope, offset),
            support=arrays["support"],
            patches=Patches(arrays["images"], arrays["placement"]) if "images" in arrays else None,
            points=arrays.get("points"),
        )


class HeldFrames:
    """A queue of frames, oldest first. They enter in the order of tracks, and leave in that of animals."""

    def __init__(self) -> None:
        self.frames: list[HeldFrame] = []
        self._heading_doubts = HeadingDoubts()

    def count_due(self, look_ahead_s: float) -> int:
        """How many frames to settle now. They go in blocks, which keeps the work per frame constant."""
        count = len(self.frames)
        if not look_ahead_s:
            return count
        newest = self.frames[-1]
        held_s = newest.time_s - self.frames[0].time_s
        patch_bytes = 0 if newest.patches is None else count * newest.patches.images.nbytes
        if held_s >= 2 * look_ahead_s or count >= MAX_HELD_FRAMES or patch_bytes >= MAX_PATCH_BYTES:
            return count // 2
        return 0

    def bridge_gap(self, track: int, last_seen_s: float) -> None:
        """The track was seen again, so its rows after `last_seen_s` keep the filter's predictions."""
        for held in reversed(self.frames):
            if held.time_s <= last_seen_s:
                break
            held.status[track] = Status.PREDICTED

    def exchange_identities(self, a: int, b: int, since_s: float) -> None:
        for held in self.frames:
            if held.time_s >= since_s:
                held.identities[[a, b]] = held.identities[[b, a]]

    def settle(self, count: int, events: list[Event], is_end: bool = False) -> list[Poses]:
        """Remove the oldest `count` frames, and return their results.

        The last result carries `events`, and those of heading. `is_end` says that no frames will follow.
        """
        origins = np.array([held.hypotheses.origins for held in self.frames])
        paths = cheapest_paths(origins, self.frames[-1].heading_costs)[:count]
        settled = self.frames[:count]
        self.frames = self.frames[count:]

        # Each of these is (frames, A), in the order of tracks.
        identities = np.array([held.identities for held in settled])
        track_status = np.array([held.status for held in settled])
        margins = _heading_margins(settled, paths, track_status)
        events = events + self._heading_doubts.add([held.time_s for held in settled], margins, identities)
        if is_end:
            events += self._heading_doubts.close(identities[-1])

        # From here on, rows are in the order of animals.
        frames = np.arange(count)[:, None]
        tracks = identities.argsort(axis=1)
        hypotheses = paths[frames, tracks]
        status = track_status[frames, tracks]
        poses = np.array([held.hypotheses.poses for held in settled])[frames, tracks, hypotheses]
        poses[status == Status.ABSENT] = np.nan
        scores = np.array([held.hypotheses.scores for held in settled])[frames, tracks, hypotheses]
        model_confidence = calibrated(scores, settled[0].calibration)
        support = np.array([held.support for held in settled])[frames, tracks]
        confidence = _with_support(model_confidence, support)

        results = []
        for index, held in enumerate(settled):
            patches = held.patches
            if patches is not None and len(held.status) > 1:  # one animal's patch need not be copied
                patches = patches.of(tracks[index])
            points = None if held.points is None else held.points[tracks[index], hypotheses[index]]
            result = Poses(
                held.frame,
                held.time_s,
                poses[index],
                status[index],
                confidence[index],
                points=points,
                patches=patches,
                events=tuple(sorted(events)) if held is settled[-1] else (),
                model_confidence=model_confidence[index],
            )
            results.append(result)
        return results

    def state(self) -> State:
        """Each field of the frames is stacked into one array.

        A frame may lack patches or points, so a second array lists the frames that have the field.
        """
        frames = [held.as_arrays() for held in self.frames]
        state = {"held_count": np.array(len(frames))}
        for name in sorted({name for arrays in frames for name in arrays}):
            owners = [index for index, arrays in enumerate(frames) if name in arrays]
            state[f"held_owners_{name}"] = np.array(owners)
            state[f"held_values_{name}"] = np.array([frames[index][name] for index in owners])
        return state | self._heading_doubts.state()

    def restore(self, state: State) -> None:
        frames: list[State] = [{} for _ in range(int(state["held_count"]))]
        names = [key.removeprefix("held_values_") for key in state if key.startswith("held_values_")]
        for name in names:
            values = state[f"held_values_{name}"].copy()
            for index, value in zip(state[f"held_owners_{name}"], values, strict=True):
                frames[index][name] = value
        self.frames = [HeldFrame.from_arrays(arrays) for arrays in frames]
        self._heading_doubts.restore(state)


def _with_support(model_confidence: np.ndarray, support: np.ndarray) -> np.ndarray:
    """A pose that the model doubts, but that lies on a plain blob, is right if it faces the right way."""
    is_placed_right = -np.expm1(-np.maximum(support, 0) / SUPPORT_SCALE_LOG_ODDS)
    return model_confidence + (1 - model_confidence) * is_placed_right * CHANCE_OF_RIGHT_HEADING


def _heading_margins(frames: list[HeldFrame], paths: np.ndarray, status: np.ndarray) -> np.ndarray:
    """(frames, A) the log odds for the heading on each path, as they stood at each frame.

    They are negative where only later frames showed it to be right, and infinite where nothing was measured.
    """
    costs = np.array([held.heading_costs for held in frames])
    lead_of_chosen = costs[..., REVERSED] - costs[..., AS_CHOSEN]
    margins = np.where(paths == AS_CHOSEN, lead_of_chosen, -lead_of_chosen)
    return np.where(status < Status.PREDICTED, margins, np.inf)
