"""The kinds of body: all that the cascade knows about an animal's shape."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cprtrack._util.compiling import helper
from cprtrack.pose.algebra import (
    ANGLE,
    BASE,
    HEAD_BEND,
    LOG_LENGTH,
    TAIL_BEND,
    X,
    Y,
    as_complex,
    as_points,
    axis,
    between,
    wrap,
)

FAILURE_DISTANCE = 2.5  # two people's labels are closer than this 99 times in 100 (section 3)
NO_COLUMN = -1


@dataclass(frozen=True)
class Part:
    """A frame in which control points are placed. Distances are along the body, in body lengths."""

    joint: float = 0.0  # where it is hinged
    centre: float = 0.0  # from the joint
    length: float = 1.0
    bend_column: int = NO_COLUMN  # the pose's column for its angle to the body
    shift_column: int = NO_COLUMN  # the first of two columns that move its joint


@dataclass(frozen=True)
class Body:
    """Parts, and per column of the pose the spread between two people's labels (sigma)."""

    name: str
    parts: tuple[Part, ...]
    sigmas: tuple[float, ...]

    @property
    def columns(self) -> int:
        return len(self.sigmas)

    @cached_property
    def part_table(self) -> np.ndarray:
        """(parts, 3) for the kernels: joint, bend column, shift column."""
        return np.array([(p.joint, p.bend_column, p.shift_column) for p in self.parts], np.float32)

    def distance(self, truth: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """The paper's normalised distance: about 1 between two people's labels."""
        return np.sqrt(np.mean((between(truth, pose) / self.sigmas) ** 2, axis=-1))

    def with_sigmas_from(self, first: np.ndarray, second: np.ndarray) -> "Body":
        """Estimate the sigmas from two sets of labels (N, columns) of the same animals."""
        spread = np.sqrt(np.mean(between(first, second) ** 2, axis=0))
        return replace(self, sigmas=tuple(np.where(spread > 1e-6, spread, self.sigmas).tolist()))

    def midline(self, pose: np.ndarray) -> np.ndarray:
        """The ends of the parts from head to tail, (..., parts + 1, 2)."""
        centre, along = as_complex(pose), axis(pose)
        if len(self.parts) == 1:
            return as_points(np.stack([centre + along / 2, centre - along / 2], axis=-1))
        neck, waist = centre + along / 6, centre - along / 6
        head, tail = (along / 3 * np.exp(1j * pose[..., column]) for column in (HEAD_BEND, TAIL_BEND))
        return as_points(np.stack([neck + head, neck, waist, waist - tail], axis=-1))


_BASE_SIGMAS = (0.035, 0.035, float(np.radians(5)), 0.055, 0.1)
_BEND_SIGMA = float(np.radians(8))

ELLIPSE = Body("ellipse", (Part(),), _BASE_SIGMAS)
THREE_PART = Body(
    "three-part",
    (
        Part(length=1 / 3),
        Part(joint=1 / 6, centre=1 / 6, length=1 / 3, bend_column=HEAD_BEND),
        Part(joint=-1 / 6, centre=-1 / 6, length=1 / 3, bend_column=TAIL_BEND),
    ),
    (*_BASE_SIGMAS, _BEND_SIGMA, _BEND_SIGMA),
)
BODIES = {body.name: body for body in (ELLIPSE, THREE_PART)}


def keypoint_body(count: int) -> Body:
    """A frame of aspect 1, followed by each point's two coordinates in that frame."""
    parts = tuple(Part(length=0.0, shift_column=BASE + 2 * point) for point in range(count))
    return Body("keypoints", parts, _BASE_SIGMAS + _BASE_SIGMAS[:2] * count)


@helper
def blob_lead(pose: np.ndarray) -> float:
    """How far a blob's centre lies ahead of the pose's, in body lengths: a fish's tail is faint."""
    return 0.17 if pose.shape[-1] > BASE else 0.0


@helper
def blob_centre(pose: np.ndarray) -> complex:
    """The place that stays put when one pose (D,) is mistaken for its reverse."""
    return complex(pose[X], pose[Y]) + blob_lead(pose) * np.exp(complex(pose[LOG_LENGTH], pose[ANGLE]))


@helper
def turned_round(pose: np.ndarray) -> np.ndarray:
    """The same ellipse or three-part outline with head and tail exchanged."""
    turned = pose.copy()
    turned[..., ANGLE] = wrap(pose[..., ANGLE] + np.pi)
    if pose.shape[-1] > TAIL_BEND:
        turned[..., HEAD_BEND], turned[..., TAIL_BEND] = pose[..., TAIL_BEND], pose[..., HEAD_BEND]
    return turned


def three_part_from(joints: np.ndarray, aspect: np.ndarray | float) -> np.ndarray:
    """The three-part pose through snout, neck, waist and tail tip (..., 4, 2)."""
    points = as_complex(joints)
    head, middle, tail = np.moveaxis(-np.diff(points), -1, 0)
    centre, length = points[..., 1:3].mean(axis=-1), abs(head) + abs(middle) + abs(tail)
    bends = np.angle(head * middle.conj()), np.angle(tail * middle.conj())
    columns = centre.real, centre.imag, np.angle(middle), np.log(length), np.log(aspect), *bends
    return np.stack(np.broadcast_arrays(*columns), axis=-1)
