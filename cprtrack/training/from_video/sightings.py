"""Collect lone animals from across a video, each with its outline and the way it was moving."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.matte import View
from cprtrack.detectors.scene import Scene
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.grids import to_pixels
from cprtrack.pose.algebra import as_complex, as_points
from cprtrack.pose.species import Species
from cprtrack.records import Detections, Frame
from cprtrack.stages import Source
from cprtrack.training.crops import Example, crop, empty_crops
from cprtrack.training.from_video.outlines import Outline
from cprtrack.training.from_video.windows import Window, best_reader, window_of

# The video is sampled in short runs of frames, which show how the animals move.
RUN = 3
MAX_RUN_S = 0.5  # frames that are further apart say nothing of the way that an animal faces
MIN_PLACES = 24
MAX_PLACES = 160
MAX_SAMPLED_PIXELS = 1.5e9  # large frames get fewer places
MAX_SIGHTINGS = 640
WINDOWS_TO_MEASURE = 160
MAX_WAITING_PIXELS = 100_000_000  # of the frames that are kept until the animals are measured

LONE_SIZES = (0.6, 1.45)  # of a typical blob
MAX_LENGTH_RATIO = 1.35  # to the usual length; a longer outline has taken in something else
EDGE_MARGIN_PX = 1  # an outline that comes nearer to the frame's edge is cut off by it
EMPTY_CROPS_PER_FRAME = 2
MAX_OCCUPIED_PLACES = 400


@dataclass(frozen=True)
class Sighting:
    outline: Outline  # in the frame's pixels
    speed: float  # along the outline's first reading, in body lengths per second
    examples: tuple[Example, Example]  # one crop, labelled each way round


class Sightings(NamedTuple):
    animals: list[Sighting]
    empty: list[Example]  # crops of the scene with no animal
    lone_blobs: int  # that were looked at, with or without a clean outline


class _Glimpse(NamedTuple):
    """The first frame of a run."""

    picture: Frame  # as the model is to see it
    windows: list[Window]
    occupied: np.ndarray  # (n, 2) places on any blob
    later_places: np.ndarray  # (n,) of the blobs in the run's last frame
    elapsed_s: float


def collect(
    source: Source, scene: Scene, species: Species, arenas: Arenas | None, view: View | None
) -> Sightings:
    """The sightings of ordinary length."""
    glimpses = _glimpses(source, scene, species, arenas, view)

    # The first animals show how outlines are best read, and how long they are.
    waiting: list[_Glimpse] = []
    windows: list[Window] = []
    for glimpse in glimpses:
        waiting.append(glimpse)
        windows += glimpse.windows
        if (
            len(windows) >= WINDOWS_TO_MEASURE
            or len(waiting) * glimpse.picture.image.size > MAX_WAITING_PIXELS
        ):
            break
    reader = best_reader(windows, species, scene.length_px) if windows else None
    if reader is None or not reader.length_px:
        return Sightings([], [], len(windows))

    rng = np.random.default_rng(0)
    length_px = reader.length_px
    animals: list[Sighting] = []
    empty: list[Example] = []
    lone_blobs = 0
    for glimpse in chain(waiting, glimpses):
        lone_blobs += len(glimpse.windows)
        for window in glimpse.windows:
            outline = reader.outline(window)
            if outline is not None and _is_whole(outline, glimpse.picture, species, length_px):
                animals.append(_sighting(outline, window.centre, glimpse, length_px))
        # Blobs are left alone. Anything else, such as an arm, is worth learning to refuse.
        empty += empty_crops(glimpse.picture, glimpse.occupied, length_px, EMPTY_CROPS_PER_FRAME, rng)
    return Sightings(animals, empty, lone_blobs)


def _glimpses(
    source: Source, scene: Scene, species: Species, arenas: Arenas | None, view: View | None
) -> Iterator[_Glimpse]:
    detector = BackgroundDetector(scene, arenas, memory_s=np.inf, view=view)
    rng = np.random.default_rng(0)
    frame_pixels = scene.floor.noise.size * scene.step**2
    affordable = min(MAX_SAMPLED_PIXELS / (frame_pixels * RUN), MAX_SIGHTINGS / scene.animals)
    places = int(np.clip(affordable, MIN_PLACES, MAX_PLACES))
    most_per_frame = -(-MAX_SIGHTINGS // places)
    # In a short video, every frame is needed for its posture.
    is_short = (source.frame_count or np.inf) <= places
    for frame, later in _pairs(source.sample(places, RUN), 1 if is_short else RUN):
        found = detector.detect(frame)
        sizes = np.asarray(found.sizes)
        lone = np.flatnonzero((sizes > LONE_SIZES[0]) & (sizes < LONE_SIZES[1]))
        chosen = rng.permutation(lone)[:most_per_frame]
        windows = [window_of(detector, frame, found, blob, species) for blob in chosen]
        later_places = as_complex(detector.detect(later).positions)
        elapsed_s = later.time_s - frame.time_s
        yield _Glimpse(found.picture or frame, windows, _occupied(found), later_places, elapsed_s)


def _pairs(frames: Iterator[Frame], every: int) -> Iterator[tuple[Frame, Frame]]:
    """Every so many frames of each run, each with the last frame that follows it closely, or else itself."""
    run: list[Frame] = []
    for frame in frames:
        is_next = run and frame.index - run[-1].index <= 2 and frame.time_s - run[0].time_s <= MAX_RUN_S
        while run and (len(run) == RUN or not is_next):
            yield run[0], run[-1]
            run = run[every:]
        run.append(frame)
    while run:
        yield run[0], run[-1]
        run = run[every:]


def _occupied(found: Detections) -> np.ndarray:
    assert found.foreground is not None
    cells = np.argwhere(found.foreground.labels)[:, ::-1]
    return to_pixels(cells[:: len(cells) // MAX_OCCUPIED_PLACES + 1], found.foreground.step)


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
