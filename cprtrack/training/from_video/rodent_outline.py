"""Read a rodent's ends off its silhouette. The head is the narrower end, and the tail leaves the other.

Sizes are in body widths unless their names say otherwise. The numbers are empirical.
"""

from typing import NamedTuple

import cv2
import numpy as np

from cprtrack.pose.algebra import as_complex, as_points
from cprtrack.training.from_video.outlines import MAX_CUE, Outline, region_at, thickness, values_at


class Cut(NamedTuple):
    """How a body is cut out of the opacity."""

    edge: float  # the opacity of its outline
    min_radius: float  # thinner parts, such as the tail and the paws, are left off
    fills_blob: bool = True  # whether what lies deep within the blob is body, whatever its opacity


BLOB_ALONE = np.inf  # as an edge, where the floor is so like the coat that only the detector tells them apart

# The first suits a plain coat. The others are for one that is faint or crossed by lines, or shows limbs.
CUTS = (
    Cut(0.5, 0.17, fills_blob=False),
    *(Cut(edge, min_radius) for edge in (0.5, 0.25, 0.12, BLOB_ALONE) for min_radius in (0.17, 0.3)),
)

ON_BLOB = 0.75
BLOB_CORE_SHARE = 0.5  # of the blob's greatest depth
MIN_AREA = 0.5  # in squared widths
MIN_SOLIDITY = 0.85  # the body's share of its convex hull
MIN_SNOUT_RADIUS = 0.06
TIP_DEPTH = 0.04  # an end is the mean of the outline this near to its furthest point

# A tail is a ridge, which is looked for along a fan of rays from each place on an end of the body.
MAX_TAIL_RADIUS = 0.2
END_HALF_ANGLE_RAD = 0.6
TAIL_FAN = np.exp(1j * np.linspace(-0.9, 0.9, 9))
TAIL_REACHES = np.linspace(0.1, 0.7, 7)
BEST_RIDGES_SHARE = 0.85  # of the strongest; the tail's base is the mean of the places with so much
MIN_TAIL_OPACITY = 0.12
MAX_TAIL_BASE_SPREAD = 0.2

TYPICAL_SKEW = 0.15  # of the body's pixels along its axis
TYPICAL_TAIL_OPACITY = 0.25


def silhouette(opacity: np.ndarray, blob: np.ndarray, cut: Cut) -> np.ndarray:
    """The uint8 mask of an animal. `blob` is the detector's: 1 on it, a half beside it, and else 0."""
    on_blob = (blob > ON_BLOB).astype(np.uint8)
    if cut.edge == BLOB_ALONE:
        return on_blob
    depths = cv2.distanceTransform(on_blob, cv2.DIST_L2, cv2.DIST_MASK_5)
    is_core = cut.fills_blob & (depths > BLOB_CORE_SHARE * depths.max())
    return (((opacity > cut.edge) & (blob > 0)) | is_core).astype(np.uint8)


def read_rodent(
    opacity: np.ndarray, blob: np.ndarray, centre: complex, width: float, cut: Cut
) -> Outline | None:
    """None unless there is a solid body near `centre`. `width` is the usual one."""
    whole = silhouette(opacity, blob, cut)
    body = region_at(_opened(whole, cut.min_radius * width), centre)
    if body is None or body.sum() < MIN_AREA * width**2:
        return None
    rim = _rim(body)
    hull = cv2.convexHull(as_points(rim).astype(np.int32))
    if body.sum() < MIN_SOLIDITY * cv2.contourArea(hull):
        return None

    pixels = as_complex(np.argwhere(body)[:, ::-1])
    centre = pixels.mean()
    forward = np.exp(0.5j * np.angle(((pixels - centre) ** 2).mean()))
    along = ((pixels - centre) / forward).real
    skew = (along**3).mean() / along.std() ** 3

    # The snout is thin too, so what was left off is put back where it lies close to the body.
    disc = _disc(MAX_TAIL_RADIUS * width)
    near_body = cv2.dilate(body, np.ones_like(disc))
    rim_with_tips = _rim(_opened(whole, MIN_SNOUT_RADIUS * width) & near_body | body)
    ridges = cv2.morphologyEx(opacity, cv2.MORPH_TOPHAT, disc)

    lines = []
    tail_opacities = []
    for head in (forward, -forward):
        tail = _tail_base(ridges, rim, centre, -head, width)
        if tail is None:
            return None
        base, tail_opacity = tail
        lines.append([_furthest(rim_with_tips, centre, head, width), base])
        tail_opacities.append(tail_opacity)
    cues = np.array([skew / TYPICAL_SKEW, (tail_opacities[0] - tail_opacities[1]) / TYPICAL_TAIL_OPACITY])
    return Outline(np.array(lines), thickness(body), cues.clip(-MAX_CUE, MAX_CUE))


def _tail_base(
    ridges: np.ndarray, rim: np.ndarray, centre: complex, end: complex, width: float
) -> tuple[complex, float] | None:
    """Where a tail would leave this end, and how plainly one does."""
    places = rim[np.abs(np.angle((rim - centre) / end)) < END_HALF_ANGLE_RAD]
    if not len(places):
        return None
    rays = np.sign(places - centre)[:, None] * TAIL_FAN
    on_rays = values_at(ridges, places[:, None, None] + rays[..., None] * width * TAIL_REACHES)
    strengths = np.median(on_rays, axis=-1).max(axis=1)
    strongest = float(strengths.max())
    best = places[strengths >= BEST_RIDGES_SHARE * strongest]
    if strongest > MIN_TAIL_OPACITY and np.std(best) < MAX_TAIL_BASE_SPREAD * width:
        return best.mean(), strongest
    return _furthest(rim, centre, end, width), strongest


def _furthest(rim: np.ndarray, centre: complex, end: complex, width: float) -> complex:
    """The tip of the body at one end. Half a pixel is added, since the rim runs through pixels' centres."""
    is_at_end = ((rim - centre) / end).real > 0
    reaches = np.abs(rim - centre) * is_at_end
    weights = np.maximum(0, reaches - reaches.max() + TIP_DEPTH * width + 0.5)
    tip = np.sum(rim * weights) / weights.sum()
    return centre + np.sign(tip - centre) * (reaches.max() + 0.5)


def _disc(radius: float) -> np.ndarray:
    side = 2 * int(radius) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))


def _opened(mask: np.ndarray, radius: float) -> np.ndarray:
    """Without the parts that are thinner than twice `radius`."""
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, _disc(radius))


def _rim(mask: np.ndarray) -> np.ndarray:
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return as_complex(np.concatenate(contours)[:, 0])
