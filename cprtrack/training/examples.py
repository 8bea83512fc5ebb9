"""Reduce labelled stills to crops, so that memory follows the number of labels and not the frame size."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cprtrack.errors import InputError
from cprtrack.imaging.grids import to_cells, to_pixels
from cprtrack.imaging.patches import cut, shrink, shrink_factor
from cprtrack.labels.model import Labels, Still
from cprtrack.pose.algebra import ANGLE, BASE, LOG_ASPECT, LOG_LENGTH, to_image
from cprtrack.pose.bodies import Body
from cprtrack.pose.skeleton import Skeleton
from cprtrack.records import Frame

CROP_SIDE = 3.0  # body lengths: room to turn, shift and shrink a patch
MIN_LENGTH_PX = 6
EMPTY_CROPS = 400
FAR_OUTSIDE = 0.25  # of the image's size: further out than this, a label belongs to another image


@dataclass(frozen=True)
class Example:
    """A crop, with coordinates in its own pixels. The first pose is the animal that it is centred on."""

    image: np.ndarray
    poses: np.ndarray  # (animals, D); none in a crop of the empty scene
    points: np.ndarray  # (N, 2) of the first animal
    length: float  # of a typical animal of its recording
    still: int = 0
    step: int = 1  # frame pixels per pixel
    mask: np.ndarray | None = None  # uint8 opacity of the first animal, to paste it elsewhere


@dataclass(frozen=True)
class Examples:
    animals: list[Example]
    empty: list[Example]
    body: Body
    skeleton: Skeleton | None

    def of_stills(self, stills: Iterable[int]) -> "Examples":
        keep = set(stills)
        animals, empty = ([e for e in group if e.still in keep] for group in (self.animals, self.empty))
        return replace(self, animals=animals, empty=empty)

    @property
    def length_px(self) -> float:
        return float(np.median([e.length * e.step for e in self.animals]))

    @property
    def typical(self) -> np.ndarray:
        """(D,) the median pose, at the origin."""
        poses = np.array([example.poses[0] for example in self.animals])
        typical = np.zeros(poses.shape[1])
        typical[ANGLE] = np.angle(np.exp(1j * poses[:, ANGLE]).sum())
        typical[LOG_LENGTH], typical[LOG_ASPECT] = np.log(self.length_px), np.median(poses[:, LOG_ASPECT])
        return typical


def crop(
    frame: Frame, centre: np.ndarray, length_px: float, poses: np.ndarray, points: np.ndarray
) -> Example:
    """The example around `centre`, of poses (animals, D) and points (N, 2) in the frame's pixels."""
    patches = cut(frame, centre[None, :2], length_px, CROP_SIDE)
    origin, step = patches.placement[0, :2], int(patches.placement[0, 2])
    poses = poses[np.linalg.norm(poses[:, :2] - centre[:2], axis=-1) < CROP_SIDE * length_px]
    poses[:, :2], poses[:, LOG_LENGTH] = (poses[:, :2] - origin) / step, poses[:, LOG_LENGTH] - np.log(step)
    return Example(patches.images[0], poses, (points - origin) / step, length_px / step, frame.index, step)


def from_labels(labels: Labels, axis: tuple[str, str] | None = None) -> Examples:
    skeleton = Skeleton.named(labels.names, axis) if labels.names else None
    all_poses = poses_of(labels, skeleton)
    lengths = defaultdict[str, list[float]](list)
    for still, poses in zip(labels.stills, all_poses, strict=True):
        lengths[still.recording] += [float(np.exp(v)) for v in poses[:, LOG_LENGTH] if np.isfinite(v)]
    typical = {recording: float(np.median(values)) for recording, values in lengths.items() if values}
    animals: list[Example] = []
    empty: list[Example] = []
    rng = np.random.default_rng(0)
    for index, (still, poses) in enumerate(zip(labels.stills, all_poses, strict=True)):
        usable = np.flatnonzero(np.isfinite(poses[:, 0]))
        if not len(usable):
            continue
        frame, length = Frame(index, 0, still.image()), typical[still.recording]
        _check(still, frame.image.shape, length)
        length = min(length, max(frame.image.shape))  # until a later still shows whose label is wrong
        for animal in usable:
            order = [animal, *usable[usable != animal]]
            points = np.empty((0, 2)) if still.points is None else still.points[animal]
            animals.append(crop(frame, poses[animal], length, poses[order], points))
        if len(usable) == len(poses) and (wanted := int(EMPTY_CROPS / len(labels.stills) + rng.random())):
            empty += empty_crops(frame, poses[:, :2], length, min(wanted, 12), rng)
    if len(animals) < 2:
        raise InputError(
            f"{labels.stills[0].where}: training needs at least 2 animals with head and tail labelled"
        )
    if labels.stills[0].poses is None:
        _measure_widths(animals)
    return Examples([with_mask(e, labels.body) for e in animals], empty, labels.body, skeleton)


def poses_of(labels: Labels, skeleton: Skeleton | None) -> list[np.ndarray]:
    """Each still's poses (animals, D): as labelled, or from its points, with aspect 1."""
    if skeleton is None or labels.stills[0].poses is not None:
        return [np.array(still.poses) for still in labels.stills]
    points = [np.asarray(still.points) for still in labels.stills]
    return np.split(skeleton.ellipses(np.concatenate(points)), np.cumsum([len(p) for p in points])[:-1])


def _check(still: Still, shape: tuple[int, ...], length_px: float) -> None:
    places = np.asarray(still.poses)[:, :2] if still.points is None else still.points.reshape(-1, 2)
    size = np.array(shape[::-1])
    if (outside := (np.abs(places - size / 2) > size * (0.5 + FAR_OUTSIDE)).any(axis=-1)).any():
        x, y = places[outside][0]
        raise InputError(
            f"{still.where}: the label at ({x:g}, {y:g}) is far outside its {size[0]} x {size[1]} image; "
            "correct it, or restore the image's original size"
        )
    if not length_px >= MIN_LENGTH_PX:
        raise InputError(f"{still.where}: the animals are {length_px:.3g} px long; labels must be in pixels")


def empty_crops(
    frame: Frame, occupied: np.ndarray, length_px: float, count: int, rng: np.random.Generator
) -> list[Example]:
    """Crops around places away from the `occupied` ones (n, 2), preferring those that are of their grey."""
    step = shrink_factor(length_px, 4)
    small = shrink(frame.image, step).astype(np.float32)
    places = to_pixels(np.indices(small.shape).reshape(2, -1).T[:, ::-1], step)
    cells = tuple(
        np.clip(np.rint(to_cells(occupied[:, ::-1], step)), 0, np.array(small.shape) - 1).astype(int).T
    )
    free = np.ones(small.shape, np.uint8)
    free[cells] = 0
    unlike = np.abs(small.ravel() - (np.median(small[cells]) if len(occupied) else small.min()))
    chance = (cv2.distanceTransform(free, cv2.DIST_L2, 5).ravel() > 0.95 * length_px / step) * (
        0.02 + np.exp(-((unlike / (unlike.mean() + 1) * 2) ** 2))
    )
    if not chance.any():
        return []
    chosen = places[rng.choice(len(places), count, p=chance / chance.sum())]
    return [crop(frame, place, length_px, np.empty((0, BASE)), np.empty((0, 2))) for place in chosen]


def _likeness(example: Example) -> np.ndarray:
    """The crop, with the first animal's grey at 1 and its surroundings' at 0."""
    image, pose = cv2.blur(example.image, (3, 3)).astype(np.float32), example.poses[0]
    spine = np.stack([np.linspace(-0.3, 0.3, 13), np.zeros(13)], axis=-1)
    turn = np.linspace(0, 2 * np.pi, 48)
    body = np.median(_at(image, to_image(pose, spine)))
    around = _at(image, to_image(pose, np.stack([0.75 * np.cos(turn), 0.5 * np.sin(turn)], axis=-1)))
    contrast = body - np.median(around)
    return 1 + (image - body) / (contrast if abs(contrast) > 1 else 1)


def _at(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = np.moveaxis(np.clip(np.rint(points), 0, len(image) - 1).astype(int), -1, 0)
    return image[y, x]


def _measure_widths(animals: list[Example]) -> None:
    """Points say nothing of width, so take it from the silhouette across the middle of the axis."""
    forward, rightward = np.meshgrid(np.linspace(-0.2, 0.1, 5), np.linspace(-0.6, 0.6, 121), indexing="ij")
    grid, widths = np.stack([forward, rightward], axis=-1).reshape(-1, 2), []
    for example in animals:
        inside = _at(_likeness(example), to_image(example.poses[0], grid)).reshape(forward.shape) > 0.6
        runs = [np.cumprod(side, axis=1).sum(axis=1) for side in (inside[:, 61:], inside[:, 60::-1])]
        widths.append(
            np.median(runs[0] + runs[1]) / 100 * np.exp(example.poses[0, LOG_LENGTH]) / example.length
        )
    typical = np.clip(np.median(widths), 0.08, 1)
    for example, width in zip(animals, np.clip(widths, 0.8 * typical, 1.25 * typical), strict=True):
        example.poses[:, LOG_ASPECT] = np.log(typical * example.length) - example.poses[:, LOG_LENGTH]
        example.poses[0, LOG_ASPECT] += np.log(width / typical)


def with_mask(example: Example, body: Body) -> Example:
    """Add the first animal's silhouette: what looks like it, near its midline."""
    pose, near = example.poses[0], np.zeros_like(example.image)
    width = np.exp(pose[LOG_LENGTH] + pose[LOG_ASPECT])
    cv2.polylines(
        near, [np.rint(body.midline(pose)).astype(np.int32)], False, 255, max(1, round(1.3 * width))
    )
    faintest = 0.3 if body.columns == BASE else 0.05  # a fish's tail
    opacity = np.clip((_likeness(example) - faintest) / (0.1 + faintest), 0, 1) * near
    return replace(
        example, mask=cv2.morphologyEx(opacity.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    )
