"""The kinds of body: all that the cascade knows about an animal's shape."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cprtrack._util.compiling import copy_row, helper
from cprtrack.pose.algebra import (
    ANGLE,
    BASE_COLUMNS,
    HEAD_BEND,
    LOG_LENGTH,
    TAIL_BEND,
    X,
    Y,
    as_complex,
    as_points,
    axis,
    between,
    from_ends,
    has_bends,
    unit,
    wrap,
)

# In units of `Body.distance`. Two people's labels are closer than this 99 times in 100 (section 3 of the
# CPR paper), so a pose that is further from its label is wrong.
FAILURE_DISTANCE = 2.5
MIN_MEASURED_SIGMA = 1e-6  # two sets of labels that agree better than this say nothing about a column

# A three-part body is a head, a middle and a tail of equal length, hinged at the neck and the waist.
PARTS_OF_BENDING_BODY = 3
JOINT_LENGTHS = 1 / (2 * PARTS_OF_BENDING_BODY)  # from its centre to where it bends
HEAD_CENTRE_LENGTHS = 2 * JOINT_LENGTHS  # from its centre to that of its head, which is stiff
BLOB_LEAD_LENGTHS = 0.17  # see `blob_lead`; empirical

NO_COLUMN = -1
PART_JOINT, PART_BEND_COLUMN, PART_SHIFT_COLUMN = range(3)  # the columns of `Body.part_table`


@dataclass(frozen=True)
class Part:
    """A rigid piece of a body, to which control points are fixed. Distances are forward, in body lengths."""

    joint: float = 0.0  # where it is hinged, from the body's centre
    centre: float = 0.0  # from the joint
    length: float = 1.0
    bend_column: int = NO_COLUMN  # the pose's column for its angle to the body
    shift_column: int = NO_COLUMN  # the first of two columns of the pose that give its joint instead


@dataclass(frozen=True)
class Body:
    name: str
    parts: tuple[Part, ...]
    sigmas: tuple[float, ...]  # for each column of the pose, the spread between two people's labels

    @property
    def columns(self) -> int:
        return len(self.sigmas)

    @cached_property
    def bends(self) -> bool:
        """Whether its head and tail turn against its middle. Kernels ask `has_bends` of a pose."""
        return any(part.bend_column != NO_COLUMN for part in self.parts)

    @cached_property
    def sigma_array(self) -> np.ndarray:
        """The sigmas as (D,), for the kernels."""
        return np.array(self.sigmas)

    @cached_property
    def part_table(self) -> np.ndarray:
        """The parts as (parts, 3), for the kernels: joint, bend column, shift column."""
        rows = [(part.joint, part.bend_column, part.shift_column) for part in self.parts]
        return np.array(rows, np.float32)

    def distance(self, truth: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """The CPR paper's normalised distance between poses (..., D): about 1 between two people's labels."""
        errors = between(truth, pose) / self.sigmas
        return np.sqrt(np.mean(errors**2, axis=-1))

    def with_sigmas_from(self, first: np.ndarray, second: np.ndarray) -> Body:
        """Estimate the sigmas from two sets of labels (animals, D) of the same animals."""
        spread = np.sqrt(np.mean(between(first, second) ** 2, axis=0))
        sigmas = np.where(spread > MIN_MEASURED_SIGMA, spread, self.sigmas)
        return replace(self, sigmas=tuple(sigmas.tolist()))

    def midline(self, pose: np.ndarray) -> np.ndarray:
        """The ends of the parts from head to tail, (..., parts + 1, 2)."""
        centre = as_complex(pose)
        along = axis(pose)
        if not self.bends:
            return as_points(np.stack([centre + along / 2, centre - along / 2], axis=-1))
        whole_part = along / PARTS_OF_BENDING_BODY
        half_part = along / (2 * PARTS_OF_BENDING_BODY)
        neck = centre + half_part
        waist = centre - half_part
        snout = neck + whole_part * np.exp(1j * pose[..., HEAD_BEND])
        tail_tip = waist - whole_part * np.exp(1j * pose[..., TAIL_BEND])
        return as_points(np.stack([snout, neck, waist, tail_tip], axis=-1))


_POSITION_SIGMA_LENGTHS = 0.035
_ANGLE_SIGMA = float(np.radians(5))
_LOG_LENGTH_SIGMA = 0.055
_LOG_ASPECT_SIGMA = 0.1
_BEND_SIGMA = float(np.radians(8))
_POSITION_SIGMAS = (_POSITION_SIGMA_LENGTHS, _POSITION_SIGMA_LENGTHS)
_BASE_SIGMAS = (*_POSITION_SIGMAS, _ANGLE_SIGMA, _LOG_LENGTH_SIGMA, _LOG_ASPECT_SIGMA)

_PART_LENGTH = 1 / PARTS_OF_BENDING_BODY
_MIDDLE = Part(length=_PART_LENGTH)
_HEAD = Part(joint=_PART_LENGTH / 2, centre=_PART_LENGTH / 2, length=_PART_LENGTH, bend_column=HEAD_BEND)
_TAIL = Part(joint=-_PART_LENGTH / 2, centre=-_PART_LENGTH / 2, length=_PART_LENGTH, bend_column=TAIL_BEND)

ELLIPSE = Body("ellipse", (Part(),), _BASE_SIGMAS)
THREE_PART = Body("three-part", (_MIDDLE, _HEAD, _TAIL), (*_BASE_SIGMAS, _BEND_SIGMA, _BEND_SIGMA))
BODIES = {body.name: body for body in (ELLIPSE, THREE_PART)}


def keypoint_body(count: int) -> Body:
    """The body of the keypoint cascade, in which each point is a part.

    Its pose is an ellipse of aspect 1, followed by each point's two coordinates in that ellipse's frame.
    """
    parts = tuple(Part(length=0.0, shift_column=BASE_COLUMNS + 2 * point) for point in range(count))
    return Body("keypoints", parts, _BASE_SIGMAS + _POSITION_SIGMAS * count)


@helper
def blob_lead(pose: np.ndarray) -> float:
    """How far a blob's centre lies ahead of the pose's, in body lengths, since a fish's tail is faint."""
    return BLOB_LEAD_LENGTHS if has_bends(pose) else 0.0


@helper
def blob_centre(pose: np.ndarray) -> complex:
    """The place that stays put when one pose (D,) is mistaken for its reverse."""
    along = np.exp(complex(pose[LOG_LENGTH], pose[ANGLE]))
    return complex(pose[X], pose[Y]) + blob_lead(pose) * along


@helper
def head_direction(pose: np.ndarray) -> float:
    """The angle of a pose's (D,) head. In a deep bend, this changes more steadily than that of its middle."""
    return pose[ANGLE] + pose[HEAD_BEND] if has_bends(pose) else pose[ANGLE]


@helper
def along_midline(pose: np.ndarray, forward_lengths: float) -> tuple[complex, complex]:
    """The place on a pose's (D,) midline so far ahead of its centre, and the unit vector forwards there."""
    direction = unit(pose[ANGLE])
    on_middle = min(max(forward_lengths, -JOINT_LENGTHS), JOINT_LENGTHS)
    offset = on_middle * direction
    if has_bends(pose) and on_middle != forward_lengths:
        direction *= unit(pose[HEAD_BEND if forward_lengths > 0 else TAIL_BEND])
    offset += (forward_lengths - on_middle) * direction
    return complex(pose[X], pose[Y]) + offset * np.exp(pose[LOG_LENGTH]), direction


def turned_round(pose: np.ndarray) -> np.ndarray:
    """The same ellipse or three-part outline (..., D), with head and tail exchanged."""
    turned = np.empty_like(pose)
    turn_round_into(pose.T, turned.T)
    return turned


@helper
def turn_round_into(pose: np.ndarray, turned: np.ndarray) -> None:
    """The work of `turned_round`, for kernels too. Both arrays are (D, ...)."""
    copy_row(pose, turned)
    turned[ANGLE] = wrap(pose[ANGLE] + np.pi)
    if len(pose) > BASE_COLUMNS:
        turned[HEAD_BEND] = pose[TAIL_BEND]
        turned[TAIL_BEND] = pose[HEAD_BEND]


def three_part_from(joints: np.ndarray, aspect: np.ndarray | float) -> np.ndarray:
    """The three-part pose (..., 7) through snout, neck, waist and tail tip (..., 4, 2)."""
    places = as_complex(joints)
    head, middle, tail = np.moveaxis(-np.diff(places), -1, 0)  # each part as a vector that points forward
    centre = places[..., 1:-1].mean(axis=-1)
    length = abs(head) + abs(middle) + abs(tail)
    head_bend = np.angle(head * middle.conj())
    tail_bend = np.angle(tail * middle.conj())
    columns = [
        centre.real,
        centre.imag,
        np.angle(middle),
        np.log(length),
        np.log(aspect),
        head_bend,
        tail_bend,
    ]
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


def pose_through(joints: np.ndarray, aspects: np.ndarray | float) -> np.ndarray:
    """The poses (n, D) that have these midlines (n, joints, 2): the inverse of `Body.midline`."""
    if joints.shape[1] == 2:
        return from_ends(joints[:, 0], joints[:, 1], aspects)
    return three_part_from(joints, aspects)
