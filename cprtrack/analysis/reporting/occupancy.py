"""Where the animals spent a trial, on a grid that all trials share, so that they can be averaged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cprtrack.analysis.measures.trial import Measures
from cprtrack.imaging.zones import Zone
from cprtrack.pose.algebra import as_complex, as_points
from cprtrack.tracking.fitting import CameraFit
from cprtrack.tracking.layout import Layout

CELLS = 32  # along each side
UNIT_SQUARE = np.array([0, 1, 1 + 1j, 1j])


@dataclass(frozen=True)
class Occupancy:
    """The grid spans the arena's box, or else the picture on which the shapes were drawn."""

    shares: np.ndarray  # (CELLS, CELLS) of the time in which the animals were seen
    aspect: float  # the grid's height over its width
    outlines: list[np.ndarray]  # of the zones, each (corners, 2) with the grid's sides as 0 and 1


def occupancy_of(
    trial: Measures,
    zones: Mapping[str, Zone | None],
    layout: Layout,
    fit: CameraFit | None,
    size: Sequence[int] | None,
) -> Occupancy | None:
    """None if no animal was seen, or if not even the picture's `size` is known."""
    track = trial.track
    box = _box_of(track.arena, layout, fit, size)
    is_seen = np.isfinite(track.centres)
    if box is None or not is_seen.any():
        return None
    corners, grid_corners = as_points(np.array([box, UNIT_SQUARE])).astype(np.float32)
    to_grid = cv2.getPerspectiveTransform(corners, grid_corners)

    def on_grid(places: np.ndarray) -> np.ndarray:
        return cv2.perspectiveTransform(as_points(places)[None], to_grid)[0]

    columns, rows = (CELLS * on_grid(track.centres[is_seen])).astype(int).clip(0, CELLS - 1).T
    seconds = np.bincount(CELLS * rows + columns, trial.tracked_s[is_seen], CELLS**2).reshape(CELLS, CELLS)
    if not seconds.any():
        return None
    width, height = np.abs(track.squared(np.diff(box)[:2]))
    borders = [shape for zone in zones.values() if zone for shape in zone.borders]
    outlines = [on_grid(as_complex(shape.outline())) for shape in borders]
    return Occupancy(seconds / seconds.sum(), height / width, outlines)


def _box_of(
    arena: str, layout: Layout, fit: CameraFit | None, size: Sequence[int] | None
) -> np.ndarray | None:
    if arena in layout.floors:
        return layout.floors[arena].box
    if fit is not None:
        size = fit.size
    if size is None:
        return None
    width, height = size
    box = width * UNIT_SQUARE.real + 1j * height * UNIT_SQUARE.imag
    return box if fit is None else fit.move.apply(box)
