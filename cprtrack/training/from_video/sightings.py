"""Collect lone animals from across a video, each with its outline and the way it was moving."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.scene import Scene, bridged, thin_lines
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.grids import to_cells, to_pixels
from cprtrack.imaging.patches import cut
from cprtrack.pose.algebra import as_complex, as_points
from cprtrack.pose.species import Build, Species
from cprtrack.records import Detections, Frame
from cprtrack.stages import Source
from cprtrack.training.crops import Example, crop, empty_crops
from cprtrack.training.from_video.silhouettes import Outline, read_fish, read_mouse

PLACES, RUN = 160, 3
MOST_PIXELS = 1.5e9  # sampled: large frames get fewer places
MOST_SIGHTINGS = 640
LONE_SIZES = 0.6, 1.45  # of a typical blob


@dataclass(frozen=True)
class Sighting:
    outline: Outline  # in the frame's pixels
    speed: float  # along the outline's first reading, in body lengths per second
    examples: tuple[Example, Example]  # one crop, labelled each way round


def collect(
    source: Source, scene: Scene, species: Species, animals: int, arenas: Arenas | None
) -> tuple[list[Sighting], list[Example]]:
    """The sightings of ordinary length, and crops of the scene with no animal."""
    detector, rng = BackgroundDetector(scene, arenas, memory_s=np.inf), np.random.default_rng(0)
    places = int(np.clip(MOST_PIXELS / (scene.background.size * scene.step**2 * RUN), 24, PLACES))
    places = min(places, max(24, MOST_SIGHTINGS // animals))
    sightings: list[Sighting] = []
    empty: list[Example] = []
    length_px = _usual_length(source, scene, detector, species)
    for frame, later in _pairs(source.sample(places, RUN)) if length_px else ():
        found, then = detector.detect(frame), as_complex(detector.detect(later).positions)
        for centre, outline in _outlines(frame, found, scene, species, -(-MOST_SIGHTINGS // places), rng):
            if not species.shortest_length < outline.length / length_px < 1.35:
                continue
            shift = then[np.abs(then - centre).argmin()] - centre if len(then) else 0
            forward = (
                (shift / (outline.lines[0, 0] - outline.lines[0, -1])).real if abs(shift) < length_px else 0
            )
            labelled = [outline.labels(way) for way in (0, 1)]
            first, second = (
                crop(frame, labelled[0][0], length_px, pose[None], points) for pose, points in labelled
            )
            sightings.append(
                Sighting(outline, forward / max(later.time_s - frame.time_s, 1e-9), (first, second))
            )
        # Animal-sized blobs are left alone. Anything else, such as an arm, is worth learning to refuse.
        empty += empty_crops(frame, _animal_places(found), length_px, 2, rng)
    return sightings, empty


def _animal_places(found: Detections) -> np.ndarray:
    """Cells (n, 2) of the blobs that could be made of animals."""
    assert found.foreground is not None
    cells = np.argwhere(found.foreground.labels)[:, ::-1]
    return to_pixels(cells[:: len(cells) // 400 + 1], found.foreground.step)


def _usual_length(source: Source, scene: Scene, detector: BackgroundDetector, species: Species) -> float:
    """A blob may be only the darkest part of an animal, so measure some whole ones first."""
    rng = np.random.default_rng(0)
    lengths = [
        o.length
        for frame in source.sample(16)
        for _, o in _outlines(frame, detector.detect(frame), scene, species, 8, rng)
    ]
    return float(np.median(lengths)) if lengths else 0.0


def _pairs(frames: Iterator[Frame]) -> Iterator[tuple[Frame, Frame]]:
    """The first and last frame of each run."""
    run: list[Frame] = []
    for frame in frames:
        run = [*run, frame] if run and frame.index - run[-1].index <= 2 else [frame]
        if len(run) == RUN:
            yield run[0], run[-1]
            run = []


def _outlines(
    frame: Frame, found: Detections, scene: Scene, species: Species, most: int, rng: np.random.Generator
) -> Iterator[tuple[complex, Outline]]:
    assert found.sizes is not None
    lone = np.flatnonzero((found.sizes > LONE_SIZES[0]) & (found.sizes < LONE_SIZES[1]))
    read, side = (
        (read_mouse, 2.4)
        if species.build is Build.RODENT
        else (read_fish, max(3.5, 24 * scene.width_px / scene.length_px))
    )
    for position in found.positions[rng.permutation(lone)[:most]]:
        patches = cut(frame, position[None], scene.length_px, side)
        image, (x, y, step) = patches.images[0].astype(np.float32), patches.placement[0].tolist()
        scale, origin = step / scene.step, to_cells(np.array([x, y]), scene.step)
        warp, flags = (
            np.array([[scale, 0, origin[0]], [0, scale, origin[1]]]),
            cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        floor = cv2.warpAffine(
            scene.background, warp, image.shape, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        gain = np.median((image[::3, ::3] + 2) / (floor[::3, ::3] + 2))
        opacity = scene.sign * ((image + 2) / gain - 2 - floor) / scene.full_contrast(floor)
        side_px = 2 * int(0.15 * scene.width_px / step) + 3
        if (lines := thin_lines(scene, floor, side_px)) is not None:
            opacity = bridged(opacity, lines, side_px)
        centre = complex(*position)
        if outline := read(opacity, (centre - complex(x, y)) / step, scene.width_px / step):
            outline = outline.moved(complex(x, y), step)
            ends = as_points(outline.lines)
            if (ends > 1).all() and (ends < np.array(frame.image.shape[::-1]) - 2).all():  # not cut off
                yield centre, outline
