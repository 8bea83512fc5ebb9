"""The surroundings of a lone blob, and the way of reading its outline that suits this video."""

from typing import NamedTuple

import cv2
import numpy as np

from cprtrack.detectors.background import BackgroundDetector
from cprtrack.imaging.grids import to_cells
from cprtrack.pose.species import Build, Species
from cprtrack.records import Detections, Frame
from cprtrack.training.from_video.outlines import Outline, thickness
from cprtrack.training.from_video.rodent_outline import CUTS, Cut, read_rodent, silhouette
from cprtrack.training.from_video.swimmer_outline import read_swimmer

# A window's side, in lengths of a blob. A swimmer's blob may be only its head, so its width counts too.
RODENT_SIDE = 2.4
SWIMMER_SIDE = 3.5
SWIMMER_SIDE_WIDTHS = 18

BLOB_LEVELS = 254
MIN_SHARE_OF_BLOB = 0.72  # of its length; a shorter outline is only a part of a rodent
MAX_WINDOWS_TRIED = 48
SAME_LENGTH = 0.25  # a log ratio
MIN_GAIN_OVER_FIRST_CUT = 0.2  # in the share of the blobs that give an outline of the usual length


class Window(NamedTuple):
    opacity: np.ndarray
    blob: np.ndarray  # 1 on the blob, a half beside it, and else 0
    origin: complex  # the place of the first pixel in the frame
    step: float
    centre: complex  # of the blob, in the frame


class Reader(NamedTuple):
    """Reads outlines in one way. The sizes are those of a typical animal, read in that way."""

    build: Build
    cut: Cut
    width_px: float
    length_px: float = 0.0
    clean_share: float = 0.0  # of the windows that it was tried on

    def outline(self, window: Window) -> Outline | None:
        """In the frame's pixels."""
        centre = (window.centre - window.origin) / window.step
        width = self.width_px / window.step
        if self.build is Build.RODENT:
            outline = read_rodent(window.opacity, window.blob, centre, width, self.cut)
        else:
            outline = read_swimmer(window.opacity, centre, width)
        return None if outline is None else outline.moved(window.origin, window.step)


def window_of(
    detector: BackgroundDetector, frame: Frame, found: Detections, blob: int, species: Species
) -> Window:
    assert found.foreground is not None
    scene = detector.scene
    side = RODENT_SIDE
    if species.build is Build.SWIMMER:
        side = max(SWIMMER_SIDE, SWIMMER_SIDE_WIDTHS * scene.width_px / scene.length_px)
    position = found.positions[blob]
    opacity, placement = detector.matte.opacity(frame, position, scene.length_px, side)
    x, y, step = placement.tolist()

    scale = step / scene.step
    to_grid = np.array([[scale, 0, to_cells(x, scene.step)], [0, scale, to_cells(y, scene.step)]])
    grown = (found.foreground.labels == blob + 1).view(np.uint8)  # a foreground's blobs are grown by a cell
    own_cells = (grown + cv2.erode(grown, np.ones((3, 3), np.uint8))) * np.uint8(BLOB_LEVELS // 2)
    on_blob = cv2.warpAffine(own_cells, to_grid, opacity.shape, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return Window(opacity, on_blob / np.float32(BLOB_LEVELS), complex(x, y), step, complex(*position))


def best_reader(windows: list[Window], species: Species, blob_length_px: float) -> Reader:
    """The one that most often gives an outline of one length."""
    windows = windows[:: len(windows) // MAX_WINDOWS_TRIED + 1]
    first = _tried(windows, species.build, CUTS[0], blob_length_px)
    if species.build is not Build.RODENT or first.clean_share > 1 - MIN_GAIN_OVER_FIRST_CUT:
        return first
    other = max(
        (_tried(windows, species.build, cut, blob_length_px) for cut in CUTS[1:]),
        key=lambda reader: reader.clean_share,
    )
    return other if other.clean_share > first.clean_share + MIN_GAIN_OVER_FIRST_CUT else first


def _tried(windows: list[Window], build: Build, cut: Cut, blob_length_px: float) -> Reader:
    widths_px = [(thickness(silhouette(each.opacity, each.blob, cut)) - 1) * each.step for each in windows]
    reader = Reader(build, cut, width_px=max(1.0, float(np.median(widths_px))))
    lengths_px = np.array([outline.length for outline in map(reader.outline, windows) if outline is not None])
    if not len(lengths_px):
        return reader
    length_px = float(np.median(lengths_px))
    is_usual = np.abs(np.log(lengths_px / length_px)) < SAME_LENGTH
    clean = np.count_nonzero(is_usual & (lengths_px > MIN_SHARE_OF_BLOB * blob_length_px))
    return reader._replace(length_px=length_px, clean_share=clean / len(windows))
