"""Collect lone animals from across a video, each with its outline and the way it was moving."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.matte import View
from cprtrack.detectors.scene import Scene
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.grids import to_cells, to_pixels
from cprtrack.pose.algebra import as_complex, as_points
from cprtrack.pose.species import Build, Species
from cprtrack.records import Detections, Frame
from cprtrack.stages import Source
from cprtrack.training.crops import Example, crop, empty_crops
from cprtrack.training.from_video.silhouettes import EDGE, Outline, read_fish, read_mouse

# The video is sampled in short runs of frames, which show how the animals move.
RUN = 3
MAX_RUN_S = 0.5  # frames that are further apart say nothing of the way that an animal faces
MIN_PLACES = 24
MAX_PLACES = 160
MAX_SAMPLED_PIXELS = 1.5e9  # large frames get fewer places
MAX_SIGHTINGS = 640

LONE_SIZES = (0.6, 1.45)  # of a typical blob
MAX_LENGTH_RATIO = 1.35  # to the usual length; a longer outline has taken in something else
EDGE_MARGIN_PX = 1  # an outline that comes nearer to the frame's edge is cut off by it
EMPTY_CROPS_PER_FRAME = 2
MAX_OCCUPIED_PLACES = 400

# The windows in which outlines are read, in lengths of a blob. A swimmer's may be only its head.
RODENT_WINDOW = 2.4
SWIMMER_WINDOW = 3.5
SWIMMER_WINDOW_WIDTHS = 18


@dataclass(frozen=True)
class Sighting:
    outline: Outline  # in the frame's pixels
    speed: float  # along the outline's first reading, in body lengths per second
    examples: tuple[Example, Example]  # one crop, labelled each way round


class Sightings(NamedTuple):
    animals: list[Sighting]
    empty: list[Example]  # crops of the scene with no animal
    lone_blobs: int  # that were looked at, with or without a clean outline


class _Window(NamedTuple):
    """The surroundings of one blob."""

    opacity: np.ndarray
    blob: np.ndarray  # from 0 to 1, and over a half on the blob
    origin: complex  # the place of the first pixel in the frame
    step: float
    centre: complex  # of the blob, in the frame


class _Glimpse(NamedTuple):
    """The first frame of a run."""

    picture: Frame  # as the model is to see it
    windows: list[_Window]
    occupied: np.ndarray  # (n, 2) places on any blob
    later_places: np.ndarray  # (n,) of the blobs in the run's last frame
    elapsed_s: float


def collect(
    source: Source, scene: Scene, species: Species, arenas: Arenas | None, view: View | None
) -> Sightings:
    """The sightings of ordinary length."""
    rng = np.random.default_rng(0)
    glimpses = _glimpses(source, scene, species, arenas, view)
    measuring = list(_glimpses(source, scene, species, arenas, view, places=16, run=1))
    windows = [window for glimpse in measuring for window in glimpse.windows]
    if len(windows) < 3:
        measuring = list(_glimpses(source, scene, species, arenas, view, run=1))
        windows = [window for glimpse in measuring for window in glimpse.windows]
    if not windows:
        return Sightings([], [], 0)
    width_px = float(np.median([_width_px(window) for window in windows]))
    outlines = [_outline(window, species, width_px) for window in windows]
    lengths = [outline.length for outline in outlines if outline is not None]
    if not lengths:
        return Sightings([], [], len(windows))
    length_px = float(np.median(lengths))

    animals: list[Sighting] = []
    empty: list[Example] = []
    lone_blobs = 0
    for glimpse in glimpses:
        lone_blobs += len(glimpse.windows)
        for window in glimpse.windows:
            outline = _outline(window, species, width_px)
            if outline is not None and _is_whole(outline, glimpse.picture, species, length_px):
                animals.append(_sighting(outline, window.centre, glimpse, length_px))
        # Blobs are left alone. Anything else, such as an arm, is worth learning to refuse.
        empty += empty_crops(glimpse.picture, glimpse.occupied, length_px, EMPTY_CROPS_PER_FRAME, rng)
    return Sightings(animals, empty, lone_blobs)


def _glimpses(
    source: Source,
    scene: Scene,
    species: Species,
    arenas: Arenas | None,
    view: View | None,
    places: int = MAX_PLACES,
    run: int = RUN,
) -> Iterator[_Glimpse]:
    detector = BackgroundDetector(scene, arenas, memory_s=np.inf, view=view)
    rng = np.random.default_rng(0)
    frame_pixels = scene.floor.noise.size * scene.step**2
    affordable = min(MAX_SAMPLED_PIXELS / (frame_pixels * RUN), MAX_SIGHTINGS / scene.animals)
    usual_places = int(np.clip(affordable, MIN_PLACES, MAX_PLACES))
    most_per_frame = -(-MAX_SIGHTINGS // usual_places)
    for frame, later in _pairs(source.sample(min(places, usual_places), run), run):
        found = detector.detect(frame)
        sizes = np.asarray(found.sizes)
        lone = np.flatnonzero((sizes > LONE_SIZES[0]) & (sizes < LONE_SIZES[1]))
        chosen = rng.permutation(lone)[:most_per_frame]
        windows = [_window(detector, frame, found, blob, species) for blob in chosen]
        later_places = as_complex((found if later is frame else detector.detect(later)).positions)
        yield _Glimpse(
            found.picture or frame, windows, _occupied(found), later_places, later.time_s - frame.time_s
        )


def _pairs(frames: Iterator[Frame], length: int) -> Iterator[tuple[Frame, Frame]]:
    """The first and last frame of each run. A frame with no close neighbour is a run of its own."""
    run: list[Frame] = []
    for frame in frames:
        is_next = run and frame.index - run[-1].index <= 2 and frame.time_s - run[0].time_s <= MAX_RUN_S
        if run and (len(run) == length or not is_next):
            yield run[0], run[-1]
            run = []
        run.append(frame)
    if run:
        yield run[0], run[-1]


def _occupied(found: Detections) -> np.ndarray:
    assert found.foreground is not None
    cells = np.argwhere(found.foreground.labels)[:, ::-1]
    return to_pixels(cells[:: len(cells) // MAX_OCCUPIED_PLACES + 1], found.foreground.step)


def _window(
    detector: BackgroundDetector, frame: Frame, found: Detections, blob: int, species: Species
) -> _Window:
    assert found.foreground is not None
    scene = detector.scene
    side = RODENT_WINDOW
    if species.build is Build.SWIMMER:
        side = max(SWIMMER_WINDOW, SWIMMER_WINDOW_WIDTHS * scene.width_px / scene.length_px)
    position = found.positions[blob]
    opacity, placement = detector.matte.opacity(frame, position, scene.length_px, side)
    x, y, step = placement.tolist()

    scale = step / scene.step
    to_grid = np.array([[scale, 0, to_cells(x, scene.step)], [0, scale, to_cells(y, scene.step)]])
    own_cells = (found.foreground.labels == blob + 1).astype(np.float32)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    on_blob = cv2.warpAffine(own_cells, to_grid, opacity.shape, flags=flags)
    return _Window(opacity, on_blob, complex(x, y), step, complex(*position))


def _width_px(window: _Window) -> float:
    """The body's width where it is thickest."""
    body = ((window.opacity > EDGE) & (window.blob > 0)).astype(np.uint8)
    body = cv2.morphologyEx(body, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    radius = float(cv2.distanceTransform(body, cv2.DIST_L2, cv2.DIST_MASK_5).max())
    return max(2 * radius - 1, 1) * window.step


def _outline(window: _Window, species: Species, width_px: float) -> Outline | None:
    centre = (window.centre - window.origin) / window.step
    width = width_px / window.step
    if species.build is Build.RODENT:
        outline = read_mouse(window.opacity, window.blob, centre, width)
    else:
        outline = read_fish(window.opacity, centre, width)
    return None if outline is None else outline.moved(window.origin, window.step)


def _is_whole(outline: Outline, frame: Frame, species: Species, length_px: float) -> bool:
    points = as_points(outline.lines)
    last_pixel = np.array(frame.image.shape[::-1]) - 1
    is_in_view = (points > EDGE_MARGIN_PX).all() and (points < last_pixel - EDGE_MARGIN_PX).all()
    return bool(is_in_view and species.shortest_length < outline.length / length_px < MAX_LENGTH_RATIO)


def _sighting(outline: Outline, centre: complex, glimpse: _Glimpse, length_px: float) -> Sighting:
    speed = 0.0
    shifts = glimpse.later_places - centre
    if glimpse.elapsed_s > 0 and len(shifts) and np.abs(shifts).min() < length_px:
        axis = outline.lines[0, 0] - outline.lines[0, -1]
        speed = (shifts[np.abs(shifts).argmin()] / axis).real / glimpse.elapsed_s

    labels = [outline.labels(way) for way in (0, 1)]
    first_pose, _ = labels[0]
    first, second = (
        crop(glimpse.picture, first_pose, length_px, pose[None], points) for pose, points in labels
    )
    return Sighting(outline, speed, (first, second))
