"""What the stages hand to one another.

The shapes of arrays use these letters:

    n  detections in a frame          K  candidates for each animal (the restarts)
    A  animals                        N  keypoints
    D  numbers in a pose: x, y, heading, log length, log (width / length), then a fish's two bends

Places are in pixels of the upright frame, with (0, 0) at the centre of the top-left pixel.
Angles are in radians, from +x towards +y.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum

import cv2
import numpy as np

# Most compressed video stores black as 16 and white as 235.
LIMITED_BLACK = 16
LIMITED_SPAN = 219
WHITE = 255

Chroma = tuple[np.ndarray, np.ndarray]  # how blue and how red a picture is (U and V); grey is 128
Knock = tuple[float, float, float, float]  # how the picture has moved since the first frame: a `CameraMove`

CAMERA_MOVED = "camera"  # the kind of `Event` with which a detector reports a knock to the camera
HAND_IN_VIEW = "hand"  # and the kind for something large that reaches into an arena
NO_CANDIDATE = -1  # for `Candidates.choose`
PLACEMENT_STEP = 2  # the column of `Patches.placement` that follows x and y


@dataclass(frozen=True, slots=True)
class Frame:
    index: int
    time_s: float
    image: np.ndarray  # (height, width) uint8; may be a view of the decoder's memory
    limited_range: bool = False  # whether black is 16 and white 235
    pixel_aspect: float = 1.0  # a pixel's width over its height; not 1 in DV and HDV
    # Converting to colour costs time, so a source leaves it until `colour` is called.
    read_colour: Callable[[], np.ndarray] | None = field(default=None, repr=False)
    read_chroma: Callable[[], Chroma] | None = field(default=None, repr=False)  # if it needs no converting

    def grey(self, pixels: np.ndarray | None = None) -> np.ndarray:
        """The image, or pixels taken from it, with black at 0 and white at 255."""
        if pixels is None:
            pixels = self.image
        if not self.limited_range:
            return pixels
        gain = WHITE / LIMITED_SPAN
        offset = -LIMITED_BLACK * WHITE / LIMITED_SPAN
        return cv2.addWeighted(pixels, gain, pixels, 0, offset)

    def colour(self) -> np.ndarray:
        """The picture as (height, width, 3) uint8: blue, green and red, which are equal in grey video."""
        if self.read_colour is None:
            return cv2.cvtColor(self.grey(), cv2.COLOR_GRAY2BGR)
        return self.read_colour()

    def chroma(self) -> Chroma | None:
        """Two uint8 planes that span the picture, often at half its size. None in grey video."""
        if self.read_chroma is not None:
            return self.read_chroma()
        if self.read_colour is None:
            return None
        _, red, blue = cv2.split(cv2.cvtColor(self.read_colour(), cv2.COLOR_BGR2YCrCb))
        return blue, red


@dataclass(frozen=True, slots=True)
class Foreground:
    """A coarse map of the pixels that belong to animals."""

    labels: np.ndarray  # (rows, columns) int32: 0, or 1 + the index of the detection
    step: int  # frame pixels per cell; `cprtrack.imaging.grids` converts between the two


NO_FOREGROUND = Foreground(np.zeros((0, 0), np.int32), 1)


@dataclass(frozen=True, slots=True)
class Detections:
    """Places where an animal may be. Only the positions are required."""

    positions: np.ndarray  # (n, 2)
    angles: np.ndarray | None = None  # (n,) the long axis, pointing either way
    sizes: np.ndarray | None = None  # (n,) area, in animals
    foreground: Foreground | None = None
    scores: np.ndarray | None = None  # (n,) from 0 to 1: the chance that it is an animal
    headings: np.ndarray | None = None  # (n,) from tail to head
    lengths: np.ndarray | None = None  # (n,) in pixels
    widths: np.ndarray | None = None  # (n,) in pixels
    points: np.ndarray | None = None  # (n, N, 3): x, y, confidence; the detector has their `point_names`
    picture: Frame | None = None  # for the model to read in place of the frame, if the animals show better
    events: tuple[Event, ...] = ()  # such as a knock to the camera
    knock: Knock | None = None  # if there has been one; the arenas follow it


@dataclass(frozen=True, slots=True)
class Prediction:
    """Where the selector expects each animal. Rows of NaN are animals that it has no track for."""

    poses: np.ndarray  # (A, D)
    spread_px: np.ndarray  # (A,) standard deviation of the position


@dataclass(frozen=True, slots=True)
class Patches:
    """A square crop around each animal, shrunk by a whole factor."""

    images: np.ndarray  # (A, side, side) uint8, full range
    placement: np.ndarray  # (A, 3) float32: x and y of the first pixel, and frame pixels per pixel

    def of(self, rows: np.ndarray) -> Patches:
        return Patches(self.images[rows], self.placement[rows])


class Status(IntEnum):
    TRACKED = 0
    CONTACT = 1  # measured while touching another animal
    PREDICTED = 2  # not measured: a short gap that the selector bridged
    ABSENT = 3


@dataclass(frozen=True, order=True)
class Event:
    """An episode in which identity or heading was in doubt, or something else happened to the video."""

    start_s: float
    end_s: float
    kind: str  # "identity", "heading", "camera" or "hand"; live also "learning", "dropped" or "gap"
    animals: tuple[int, ...]
    margin: float  # log odds for what was written over the next best reading; 0 is a toss-up
    # These two come from the pass over the whole video.
    frame: int | None = field(default=None, compare=False)  # the first that a correction would change
    at_stake_s: float | None = field(default=None, compare=False)  # the expected time of wrong rows
    knock: Knock | None = field(default=None, compare=False)  # in an event of the camera


@dataclass(frozen=True, slots=True)
class Poses:
    """One frame's result. An absent animal's numbers are NaN, and its confidence is 0."""

    frame: int
    time_s: float
    poses: np.ndarray  # (A, D)
    status: np.ndarray  # (A,) of Status
    confidence: np.ndarray  # (A,)
    points: np.ndarray | None = None  # (A, N, 3): x, y, confidence; NaN where a point is not known
    patches: Patches | None = None  # for the refiner
    events: tuple[Event, ...] = ()  # those settled by now, which may lie well before this frame
    model_confidence: np.ndarray | None = None  # (A,) for the refiner: that of the model alone
    looks: np.ndarray | None = None  # (A, 20, 7) uint8, for passes: greys along and across each body
    identity_confidence: np.ndarray | None = None  # (A,) the chance that each row is of the right animal
    pixel_motion: np.ndarray | None = None  # (A,) the percent of each one's pixels that have just changed

    @property
    def confidence_of_model(self) -> np.ndarray:
        return self.confidence if self.model_confidence is None else self.model_confidence

    def of_rows(self, rows: np.ndarray) -> Poses:
        """A copy with these rows (A,) in this order."""
        arrays = {name: array[rows] for name in _ROW_FIELDS if (array := getattr(self, name)) is not None}
        return replace(self, patches=self.patches and self.patches.of(rows), **arrays)

    def without(self, is_absent: np.ndarray) -> Poses:
        """The same frame, with these animals (A,) absent."""
        if not is_absent.any():
            return self
        return replace(
            self,
            poses=np.where(is_absent[:, None], np.nan, self.poses),
            status=np.where(is_absent, Status.ABSENT, self.status),
            confidence=np.where(is_absent, 0.0, self.confidence),
            points=None if self.points is None else np.where(is_absent[:, None, None], np.nan, self.points),
        )

    def with_points(self, poses: np.ndarray, points: np.ndarray) -> Poses:
        """What a refiner returns. The patches have served their purpose, and are dropped."""
        return Poses(self.frame, self.time_s, poses, self.status, self.confidence, points, events=self.events)


_ROW_FIELDS = (
    "poses",
    "status",
    "confidence",
    "points",
    "model_confidence",
    "looks",
    "identity_confidence",
    "pixel_motion",
)


@dataclass(frozen=True, slots=True)
class Candidates:
    """Several possible poses for each animal. A place that holds no candidate has a score of -inf."""

    frame: int
    time_s: float
    poses: np.ndarray  # (A, K, D) float32
    scores: np.ndarray  # (A, K) float32: log odds that the pose is right, by appearance alone
    patches: Patches | None = None
    foreground: Foreground | None = None
    calibration: tuple[float, float] = (1.0, 0.0)  # slope and offset, from scores to honest log odds
    points: np.ndarray | None = None  # (A, K, N, 3); the estimator has their `point_names`
    support: np.ndarray | None = None  # (A, K) float32: further log odds that a pose is on an animal at all

    def choose(self, indices: np.ndarray) -> Poses:
        """The frame's result, given the index of each animal's candidate or `NO_CANDIDATE`.

        It passes on the patches and points that later stages need.
        """
        indices = np.asarray(indices)
        chosen = (np.arange(len(indices)), indices)
        scores = self.scores[chosen]
        absent = (indices == NO_CANDIDATE) | (scores == -np.inf)
        points = None
        if self.points is not None:
            points = np.where(absent[:, None, None], np.nan, self.points[chosen])
        return Poses(
            frame=self.frame,
            time_s=self.time_s,
            poses=np.where(absent[:, None], np.nan, self.poses[chosen].astype(float)),
            status=np.where(absent, Status.ABSENT, Status.TRACKED),
            confidence=np.where(absent, 0.0, calibrated(scores, self.calibration).astype(float)),
            points=points,
            patches=self.patches,
        )


def calibrated(scores: np.ndarray, calibration: tuple[float, float] | np.ndarray) -> np.ndarray:
    """The chance that poses with these scores are right."""
    slope, offset = calibration
    log_odds = slope * scores + offset
    return 0.5 + 0.5 * np.tanh(log_odds / 2)  # the logistic function, in a form that cannot overflow
