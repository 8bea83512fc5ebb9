"""Reduce labelled stills to crops, so that memory follows the number of labels and not the frame size."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from cprtrack.errors import InputError
from cprtrack.labels.model import Labels, Still
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, X
from cprtrack.pose.bodies import Body
from cprtrack.pose.skeleton import Skeleton
from cprtrack.records import Frame
from cprtrack.training.crops import Example, crop, empty_crops
from cprtrack.training.masks import set_measured_widths, with_mask

MIN_ANIMALS = 2
MIN_LENGTH_PX = 6  # labels of smaller animals are taken to be in some other unit
MAX_SHARE_OUTSIDE = 0.25  # of the image's size: further out than this, a label belongs to another image
EMPTY_CROPS = 400  # wanted of all the stills together
MAX_EMPTY_CROPS_PER_STILL = 12


@dataclass(frozen=True)
class Examples:
    """All that a model is trained on."""

    animals: list[Example]
    empty: list[Example]  # crops of the scene with no animal at their centre
    body: Body
    skeleton: Skeleton | None

    def of_stills(self, stills: Iterable[int]) -> Examples:
        """Those that were cut from the stills with these indices."""
        wanted = set(stills)
        animals = [example for example in self.animals if example.still in wanted]
        empty = [example for example in self.empty if example.still in wanted]
        return replace(self, animals=animals, empty=empty)

    @property
    def point_names(self) -> tuple[str, ...]:
        return self.skeleton.names if self.skeleton else ()

    @property
    def length_px(self) -> float:
        """The length of a typical animal, in the frame's pixels."""
        return float(np.median([example.length * example.step for example in self.animals]))

    @property
    def typical(self) -> np.ndarray:
        """(D,) the median pose, at the origin."""
        poses = np.array([example.poses[0] for example in self.animals])
        typical = np.zeros(poses.shape[1])
        typical[ANGLE] = np.angle(np.exp(1j * poses[:, ANGLE]).sum())
        typical[LOG_LENGTH] = np.log(self.length_px)
        typical[LOG_ASPECT] = np.median(poses[:, LOG_ASPECT])
        return typical


def from_labels(labels: Labels, axis: tuple[str, str] | None = None) -> Examples:
    """Cut an example around each animal whose head and tail are labelled, and some of the empty scene.

    `axis` names the head and the tail, where the points' names do not tell.
    """
    skeleton = Skeleton.named(labels.names, axis) if labels.names else None
    poses_by_still = poses_of(labels, skeleton)
    typical_lengths_px = _typical_lengths_px(labels, poses_by_still)
    animals: list[Example] = []
    empty: list[Example] = []
    rng = np.random.default_rng(0)
    for index, (still, poses) in enumerate(zip(labels.stills, poses_by_still, strict=True)):
        has_pose = np.isfinite(poses[:, X])
        if not has_pose.any():
            continue
        frame = Frame(index, 0, still.image())
        length_px = typical_lengths_px[still.recording]
        _check_labels(still, frame.image.shape, length_px)
        # A wild label on a later still can make the typical length huge. Keep the crops small until that
        # still is reached, and its check says which label is wrong.
        length_px = min(length_px, max(frame.image.shape))
        animals += _animal_crops(frame, still, poses, length_px)

        if has_pose.all():  # otherwise an animal might be in a crop that is meant to be empty
            wanted = int(EMPTY_CROPS / len(labels.stills) + rng.random())  # rounded up or down at random
            if wanted:
                count = min(wanted, MAX_EMPTY_CROPS_PER_STILL)
                empty += empty_crops(frame, poses[:, :2], length_px, count, rng)

    if len(animals) < MIN_ANIMALS:
        raise InputError(
            f"{labels.stills[0].where}: "
            f"training needs at least {MIN_ANIMALS} animals with head and tail labelled"
        )
    if labels.stills[0].poses is None:
        set_measured_widths(animals)
    masked = [with_mask(example, labels.body) for example in animals]
    return Examples(masked, empty, labels.body, skeleton)


def poses_of(labels: Labels, skeleton: Skeleton | None) -> list[np.ndarray]:
    """Each still's poses (animals, D): as labelled, or else from its points, with aspect 1."""
    if skeleton is None or labels.stills[0].poses is not None:
        return [np.array(still.poses) for still in labels.stills]
    points_by_still = [np.asarray(still.points) for still in labels.stills]
    all_poses = skeleton.ellipses(np.concatenate(points_by_still))
    ends_of_stills = np.cumsum([len(points) for points in points_by_still])
    return np.split(all_poses, ends_of_stills[:-1])


def _typical_lengths_px(labels: Labels, poses_by_still: list[np.ndarray]) -> dict[str, float]:
    """The animals' median length in each recording, since the camera's distance may differ."""
    lengths = defaultdict[str, list[float]](list)
    for still, poses in zip(labels.stills, poses_by_still, strict=True):
        for log_length in poses[:, LOG_LENGTH]:
            if np.isfinite(log_length):
                lengths[still.recording].append(float(np.exp(log_length)))
    return {recording: float(np.median(values)) for recording, values in lengths.items()}


def _animal_crops(frame: Frame, still: Still, poses: np.ndarray, length_px: float) -> list[Example]:
    """An example for each of a still's poses (animals, D) that is not NaN."""
    usable = np.flatnonzero(np.isfinite(poses[:, X]))
    crops = []
    for animal in usable:
        own_first = [animal, *usable[usable != animal]]
        points = np.empty((0, 2)) if still.points is None else still.points[animal]
        crops.append(crop(frame, poses[animal], length_px, poses[own_first], points))
    return crops


def _check_labels(still: Still, image_shape: tuple[int, ...], length_px: float) -> None:
    """Raise InputError if the labels cannot be in the pixels of this image."""
    places = np.asarray(still.poses)[:, :2] if still.points is None else still.points.reshape(-1, 2)
    height, width = image_shape
    size = np.array([width, height])
    from_centre = np.abs(places - size / 2)
    is_far_outside = (from_centre > size * (0.5 + MAX_SHARE_OUTSIDE)).any(axis=-1)
    if is_far_outside.any():
        x, y = places[is_far_outside][0]
        raise InputError(
            f"{still.where}: the label at ({x:g}, {y:g}) is far outside its {width} x {height} image; "
            "correct it, or restore the image's original size"
        )
    if not length_px >= MIN_LENGTH_PX:
        raise InputError(f"{still.where}: the animals are {length_px:.3g} px long; labels must be in pixels")
