"""Read a body's ends, or its midline, off a clean silhouette.

The input is an opacity image, 0 on the floor and about 1 on the animal. Places are complex pixels of it.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cprtrack.pose.algebra import as_complex, as_points, from_ends
from cprtrack.pose.bodies import three_part_from
from cprtrack.pose.species import MIDLINE_POINTS

EDGE = 0.5  # the opacity of a mouse's outline
FAINTEST = 0.05  # of a fish's tail


@dataclass(frozen=True)
class Outline:
    """Both readings of a silhouette, head first and tail first, and what speaks for the first."""

    lines: np.ndarray  # (2, n) complex, from snout to tail
    width: float
    cues: np.ndarray  # (2,) each about +1 for a typical animal read the right way round

    def moved(self, origin: complex, scale: float) -> "Outline":
        return Outline(origin + scale * self.lines, scale * self.width, self.cues)

    @property
    def length(self) -> float:
        return float(np.abs(np.diff(self.lines[0])).sum())

    def labels(self, way: int) -> tuple[np.ndarray, np.ndarray]:
        """The pose (D,) and points (N, 2) of one reading."""
        points = as_points(self.lines[way])
        if len(points) != len(MIDLINE_POINTS):
            return from_ends(points[0], points[1], self.width / abs(np.diff(self.lines[way])[0])), points
        return three_part_from(points[::2], self.width / self.length), points


def opened(mask: np.ndarray, radius: float) -> np.ndarray:
    """Without the parts that are thinner than twice `radius`."""
    side = 2 * int(radius) + 1
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))


def _sample(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    flat = places.reshape(-1, places.shape[-1])
    return cv2.remap(
        image, flat.real.astype(np.float32), flat.imag.astype(np.float32), cv2.INTER_LINEAR
    ).reshape(places.shape)


def _region(mask: np.ndarray, centre: complex) -> np.ndarray | None:
    """The filled region that is nearest to holding `centre`."""
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not outlines:
        return None
    own = max(outlines, key=lambda outline: cv2.pointPolygonTest(outline, (centre.real, centre.imag), True))
    return cv2.drawContours(np.zeros_like(mask), [own], 0, 1, cv2.FILLED)


def _rim(mask: np.ndarray) -> np.ndarray:
    return as_complex(
        np.concatenate(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])[:, 0]
    )


def read_mouse(opacity: np.ndarray, blob: np.ndarray, centre: complex, width: float) -> Outline | None:
    """The head is the narrower end, and the tail a thin ridge that leaves the other."""
    blob_radius = float(cv2.distanceTransform((blob > 0.5).astype(np.uint8), cv2.DIST_L2, 5).max())
    depth = cv2.distanceTransform((blob > 0.5).astype(np.uint8), cv2.DIST_L2, 5)
    whole = (((opacity > EDGE) & (blob > 0)) | (depth > 0.6 * blob_radius)).astype(np.uint8)
    body = _region(opened(whole, 0.17 * width), centre)
    if body is None or body.sum() < 0.5 * width**2:
        return None
    cells, rim = as_complex(np.argwhere(body)[:, ::-1]), _rim(body)
    centre = cells.mean()
    forward = np.exp(0.5j * np.angle(((cells - centre) ** 2).mean()))
    along = ((cells - centre) / forward).real
    if body.sum() < 0.85 * cv2.contourArea(cv2.convexHull(as_points(rim).astype(np.int32))):
        return None
    side = 2 * int(0.2 * width) + 1
    ridges = cv2.morphologyEx(
        opacity, cv2.MORPH_TOPHAT, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    )
    tips = _rim(opened(whole, 0.06 * width) & cv2.dilate(body, np.ones((side, side), np.uint8)) | body)
    snouts, bases, tails = [], [], []
    for end in (forward, -forward):
        snouts.append(_furthest(tips, centre, end, width))
        near = rim[np.abs(np.angle((rim - centre) / end)) < 0.6]
        if not len(near):
            return None
        rays = np.sign(near - centre)[:, None, None] * np.exp(1j * np.linspace(-0.9, 0.9, 9))[:, None]
        strength = np.median(
            _sample(ridges, near[:, None, None] + rays * width * np.linspace(0.1, 0.7, 7)), axis=-1
        ).max(axis=1)
        best = near[strength >= 0.85 * strength.max()]
        tails.append(float(strength.max()))
        bases.append(
            best.mean()
            if tails[-1] > 0.12 and np.std(best) < 0.2 * width
            else _furthest(rim, centre, end, width)
        )
    cues = np.array([(along**3).mean() / along.std() ** 3 / 0.15, (tails[1] - tails[0]) / 0.25])
    own_width = 2 * float(cv2.distanceTransform(body, cv2.DIST_L2, 5).max())
    return Outline(np.array([[snouts[0], bases[1]], [snouts[1], bases[0]]]), own_width, cues.clip(-2, 2))


def _furthest(rim: np.ndarray, centre: complex, end: complex, width: float) -> complex:
    reach = np.abs(rim - centre) * (((rim - centre) / end).real > 0)
    weights = np.maximum(0, reach - reach.max() + 0.04 * width + 0.5)
    tip = np.sum(rim * weights) / weights.sum()
    return centre + np.sign(tip - centre) * (reach.max() + 0.5)


def read_fish(opacity: np.ndarray, centre: complex, width: float) -> Outline | None:
    """Follow the ridge both ways from the thickest place, which is just behind the eyes."""
    trunk = _region((cv2.GaussianBlur(opacity, (0, 0), width / 5) > 0.2).astype(np.uint8), centre)
    if trunk is None:
        return None
    row, column = np.unravel_index(
        (cv2.GaussianBlur(opacity, (0, 0), width / 2) * trunk).argmax(), opacity.shape
    )
    fine, start = cv2.GaussianBlur(opacity, (0, 0), max(0.6, width / 10)), complex(column, row)
    rays = np.exp(2j * np.pi * np.arange(48) / 48)
    backward = rays[
        _sample(fine, start + rays[:, None] * width * np.linspace(0.5, 2.5, 9))
        .clip(0, 0.5)
        .sum(axis=1)
        .argmax()
    ]
    tail = _trace(fine, start, backward, width)
    if len(tail) < 4:
        return None
    # The head is stiff and blunt: centre it between its flanks, and find where it ends.
    forward = np.sign(tail[0] - tail[2])
    spine = start + forward * width * np.linspace(0, 2.5, 51)
    across = 1j * forward * width * np.linspace(-0.6, 0.6, 13)
    slices = _sample(fine, spine[:, None] + across).clip(0)
    end = int(np.argmax(slices.max(axis=1) < 0.4 * slices.max()))
    if not end:
        return None
    front = slices[end // 2 : end]
    line = np.concatenate([[spine[end] + (front * across).sum() / front.sum()], tail[1:]])
    line[1:-1] = (line[:-2] + 2 * line[1:-1] + line[2:]) / 4
    distance = np.append(0, np.cumsum(np.abs(np.diff(line))))
    even = np.interp(np.linspace(0, distance[-1], len(MIDLINE_POINTS)), distance, line)
    mass = _sample(cv2.GaussianBlur(opacity, (0, 0), width / 2), even[None])[0]
    taper = 3 * (mass[:3].sum() - mass[-3:].sum()) / mass.sum()
    return Outline(np.array([even, even[::-1]]), width, np.array([taper, taper]).clip(-2, 2))


def _trace(opacity: np.ndarray, start: complex, direction: complex, width: float) -> np.ndarray:
    """Step along the ridge, looking ahead over a fan of directions, until it fades into the noise."""
    stride, fan, line = max(1.5, 0.5 * width), np.linspace(-0.9, 0.9, 19), [start]
    faintest = max(FAINTEST, 2 * 1.48 * float(np.median(np.abs(opacity[::2, ::2]))))
    while len(line) < 40:
        rays = direction * np.exp(1j * fan)
        seen = _sample(opacity, line[-1] + rays[:, None] * stride * np.linspace(0.5, 1.5, 5)).mean(axis=1) * (
            1 - 0.2 * fan**2
        )
        if seen.max() < faintest:
            break
        weights = np.maximum(0, seen - 0.6 * seen.max())
        direction = np.sign(np.sum(rays * weights))
        line.append(line[-1] + stride * direction)
    last = _sample(opacity, line[-1] + direction * stride * np.linspace(-1, 1, 9)[None])[0]
    line[-1] += direction * stride * max(-0.9, np.count_nonzero(last > faintest) / 4 - 1.125)
    return np.array(line)
