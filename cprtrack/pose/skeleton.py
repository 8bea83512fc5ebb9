"""Named points: which of them form the body axis, and which swap in a mirror."""

import re
from dataclasses import dataclass

import numpy as np

from cprtrack.errors import InputError
from cprtrack.pose.algebra import as_complex, as_points, from_ends
from cprtrack.pose.species import MIDLINE_POINTS

# In order of preference. A name that exists on both sides, such as the eyes, gives their midpoint.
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
_FACE_HEADS, _FACE_TAILS = ("pupil", "eye"), ("chin", "chintip", "tipchin", "mouth")
_SIDE = re.compile(r"(?i:left|right)|(?<![A-Za-z])[LRlr](?![a-z])|(?<=[a-z])[LR](?![a-z])")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _side_and_stem(name: str) -> tuple[str, str]:
    """'leftEar', 'ear_L' and 'Lear' all give ('l', 'ear'). A name with no side gives ''."""
    if found := _SIDE.search(name):
        return found[0][0].lower(), _plain(name[: found.start()] + name[found.end() :])
    return (name[0].lower(), _plain(name[1:])) if name[:1] in tuple("LRlr") else ("", _plain(name))


@dataclass(frozen=True)
class Skeleton:
    """Point names, and the indices whose midpoints are the two ends of the body axis."""

    names: tuple[str, ...]
    head: tuple[int, ...]
    tail: tuple[int, ...]

    @classmethod
    def named(cls, names: tuple[str, ...], axis: tuple[str, str] | None = None) -> "Skeleton":
        """`axis` names the head and the tail; 'a+b' is the midpoint of a and b."""
        plain = [_plain(name) for name in names]
        if axis:
            wanted = [[_plain(name) for name in end.split("+")] for end in axis]
            if set(wanted[0]) == set(wanted[1]) or not set(wanted[0] + wanted[1]) <= set(plain):
                raise InputError(
                    f"the axis {' '.join(axis)} must be two different points of: {', '.join(names)}"
                )
            return cls(names, *(tuple(plain.index(name) for name in end) for end in wanted))
        stems = [_side_and_stem(name)[1] for name in names]

        def first_of(choices: tuple[str, ...]) -> tuple[int, ...]:
            for choice in choices:
                if choice in plain:
                    return (plain.index(choice),)
                if stems.count(choice) == 2:
                    return tuple(index for index, stem in enumerate(stems) if stem == choice)
            return ()

        for heads, tails in ((_HEADS, _TAILS), (_FACE_HEADS, _FACE_TAILS)):
            if (head := first_of(heads)) and (tail := first_of(tails)):
                return cls(names, head, tail)
        raise InputError(
            f"cannot tell head from tail among {', '.join(names)}; name them with --axis HEAD TAIL"
        )

    @property
    def is_midline(self) -> bool:
        """Whether the points lie evenly along a swimmer's midline, from head to tail."""
        return self.names == MIDLINE_POINTS

    def mirror_order(self) -> np.ndarray:
        """For each point, the index of the point that takes its place in a mirror image."""
        keys = [_side_and_stem(name) for name in self.names]
        twins = [({"l": "r", "r": "l", "": "none"}[side], stem) for side, stem in keys]
        return np.array([keys.index(t) if keys.count(t) == 1 else i for i, t in enumerate(twins)])

    def ends(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Head and tail, each (..., 2), of points (..., N, 2)."""
        return points[..., self.head, :].mean(axis=-2), points[..., self.tail, :].mean(axis=-2)

    def ellipses(self, points: np.ndarray) -> np.ndarray:
        """Poses (n, 5) of aspect 1 for points (n, N, 2), or NaN where too few are labelled.

        Where an end is unlabelled, the axis is that of the mean shape fitted to the other points.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            head, tail = (as_complex(end) for end in self.ends(points))
            places, whole = as_complex(points), abs(head - tail) > 0
            shapes = ((places - (head + tail)[:, None] / 2) / (head - tail)[:, None])[whole]
            mean = np.nansum(shapes, axis=0) / np.isfinite(shapes).sum(axis=0)
            for index in np.flatnonzero(~whole):
                known = np.isfinite(places[index]) & np.isfinite(mean)
                head[index] = tail[index] = np.nan
                if known.sum() >= 2 and mean[known].std() > 0.1:
                    design = np.stack([mean[known], np.ones(known.sum())], axis=-1)
                    along, centre = np.linalg.lstsq(design, places[index, known])[0]
                    head[index], tail[index] = centre + along / 2, centre - along / 2
            poses = from_ends(as_points(head), as_points(tail), 1.0)
        return np.where(np.isfinite(poses).all(axis=-1, keepdims=True), poses, np.nan)
