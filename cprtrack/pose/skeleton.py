"""Named points: which of them form the body axis, and which swap in a mirror."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cprtrack.errors import InputError
from cprtrack.pose.algebra import as_complex, as_points, from_ends
from cprtrack.pose.species import MIDLINE_POINTS

Axis = tuple[Sequence[int], Sequence[int]]  # the indices of the points that make the head, and the tail

# The names of the ends of the axis, in order of preference. A name that exists on both sides, such as
# the eyes, gives their midpoint.
_HEADS = ("snout", "nose", "nosetip", "head", "pupil", "eye", "ear", "neck")
_TAILS = (
    "tailbase",
    "tailstart",
    "tailroot",
    "tti",
    "rump",
    "abdomen",
    "tailtip",
    "tailend",
    "tail",
    "tail1",
)
_FACE_HEADS = ("pupil", "eye")
_FACE_TAILS = ("chin", "chintip", "tipchin", "mouth")

_SIDE = re.compile(
    r"""(?i:left|right)                     # leftEar
    | (?<![A-Za-z]) [LRlr] (?![a-z])        # ear_L, lEar
    | (?<=[a-z]) [LR] (?![a-z])             # forelegL4
    """,
    re.VERBOSE,
)
_OTHER_SIDE = {"l": "r", "r": "l"}

# To place an unlabelled end, the labelled points must have a larger standard deviation than this.
MIN_SPREAD_TO_FIT_LENGTHS = 0.1


@dataclass(frozen=True)
class Skeleton:
    """Point names, and the indices whose midpoints are the two ends of the body axis."""

    names: tuple[str, ...]
    head: tuple[int, ...]
    tail: tuple[int, ...]

    @classmethod
    def named(cls, names: tuple[str, ...], axis: tuple[str, str] | None = None) -> Skeleton:
        """`axis` names the head and the tail; 'a+b' is the midpoint of a and b. Without it, we guess."""
        head, tail = _find_axis(names, axis) if axis else _guess_axis(names)
        return cls(names, head, tail)

    @property
    def is_midline(self) -> bool:
        """Whether the points lie evenly along a swimmer's midline, from head to tail."""
        return self.names == MIDLINE_POINTS

    def mirror_order(self) -> np.ndarray:
        """For each point, the index of the point that takes its place in a mirror image."""
        sided_names = [_split_side(name) for name in self.names]
        order = list(range(len(self.names)))
        for index, (side, stem) in enumerate(sided_names):
            if not side:
                continue
            twin = _SidedName(_OTHER_SIDE[side], stem)
            if sided_names.count(twin) == 1:
                order[index] = sided_names.index(twin)
        return np.array(order)

    def ends(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Head and tail, each (..., 2), of points (..., N, 2)."""
        head = points[..., self.head, :].mean(axis=-2)
        tail = points[..., self.tail, :].mean(axis=-2)
        return head, tail

    def ellipses(self, points: np.ndarray) -> np.ndarray:
        """Poses (n, 5) of aspect 1 for points (n, N, 2), or NaN where too few are labelled.

        Where an end is unlabelled, the axis is that of the mean shape fitted to the other points.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            places = as_complex(points)
            head_points, tail_points = self.ends(points)
            heads = as_complex(head_points)
            tails = as_complex(tail_points)
            has_axis = abs(heads - tails) > 0

            centres = (heads + tails)[:, None] / 2
            in_body = (places - centres) / (heads - tails)[:, None]
            shapes = in_body[has_axis]
            mean_shape = np.nansum(shapes, axis=0) / np.isfinite(shapes).sum(axis=0)

            for animal in np.flatnonzero(~has_axis):
                heads[animal], tails[animal] = _fit_ends(mean_shape, places[animal])
            poses = from_ends(as_points(heads), as_points(tails), 1.0)
        return np.where(np.isfinite(poses).all(axis=-1, keepdims=True), poses, np.nan)


def opposite_points(names: Sequence[str], axis: Axis | None) -> list[int | None]:
    """For each point, the one whose place it takes when head and tail are exchanged, if there is one."""
    if tuple(names) == MIDLINE_POINTS:
        return list(reversed(range(len(names))))
    ends = {}
    if axis and len(axis[0]) == len(axis[1]) == 1:
        (head,), (tail,) = axis
        if max(head, tail) < len(names):
            ends = {head: tail, tail: head}
    return [ends.get(point) for point in range(len(names))]


def _fit_ends(mean_shape: np.ndarray, places: np.ndarray) -> tuple[complex, complex]:
    """The head and tail of the mean shape (N,) when it is laid on one animal's points (N,), or NaN."""
    known = np.isfinite(places) & np.isfinite(mean_shape)
    if known.sum() < 2 or mean_shape[known].std() <= MIN_SPREAD_TO_FIT_LENGTHS:
        return np.nan, np.nan
    # Solve `places = along * mean_shape + centre` by least squares.
    design = np.stack([mean_shape[known], np.ones(known.sum())], axis=-1)
    along, centre = np.linalg.lstsq(design, places[known])[0]
    return centre + along / 2, centre - along / 2


def _find_axis(names: tuple[str, ...], axis: tuple[str, str]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The indices of the head and of the tail that the user has named."""
    plain_names = [_plain(name) for name in names]
    head_text, tail_text = axis
    head_names = [_plain(name) for name in head_text.split("+")]
    tail_names = [_plain(name) for name in tail_text.split("+")]
    all_exist = set(head_names + tail_names) <= set(plain_names)
    if not all_exist or set(head_names) == set(tail_names):
        raise InputError(f"the axis {' '.join(axis)} must be two different points of: {', '.join(names)}")
    head = tuple(plain_names.index(name) for name in head_names)
    tail = tuple(plain_names.index(name) for name in tail_names)
    return head, tail


def _guess_axis(names: tuple[str, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The indices of the head and of the tail of an animal or, failing that, of a face."""
    for head_choices, tail_choices in ((_HEADS, _TAILS), (_FACE_HEADS, _FACE_TAILS)):
        head = _first_present(head_choices, names)
        tail = _first_present(tail_choices, names)
        if head and tail:
            return head, tail
    raise InputError(f"cannot tell head from tail among {', '.join(names)}; name them with --axis HEAD TAIL")


def _first_present(choices: tuple[str, ...], names: tuple[str, ...]) -> tuple[int, ...]:
    """The index of the first choice that is among `names`, or the two indices of its left and right."""
    plain_names = [_plain(name) for name in names]
    stems = [_split_side(name).stem for name in names]
    for choice in choices:
        if choice in plain_names:
            return (plain_names.index(choice),)
        if stems.count(choice) == 2:
            return tuple(index for index, stem in enumerate(stems) if stem == choice)
    return ()


class _SidedName(NamedTuple):
    side: str  # "l", "r", or "" for neither
    stem: str


def _split_side(name: str) -> _SidedName:
    """'leftEar', 'ear_L' and 'Lear' all give ('l', 'ear')."""
    if found := _SIDE.search(name):
        first_letter = name[found.start()]
        return _SidedName(first_letter.lower(), _plain(name[: found.start()] + name[found.end() :]))
    if name.startswith(("L", "R", "l", "r")):
        return _SidedName(name[0].lower(), _plain(name[1:]))
    return _SidedName("", _plain(name))


def _plain(name: str) -> str:
    """The name in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]", "", name.casefold())
