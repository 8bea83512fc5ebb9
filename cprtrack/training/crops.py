"""One training example: a crop around an animal, or of the empty scene."""

from dataclasses import dataclass

import cv2
import numpy as np

from cprtrack.imaging.grids import to_cells, to_pixels
from cprtrack.imaging.patches import cut, shrink, shrink_factor
from cprtrack.pose.algebra import BASE_COLUMNS, LOG_LENGTH
from cprtrack.records import PLACEMENT_STEP, Frame

CROP_SIDE = 3.0  # body lengths: room to turn, shift and shrink a patch

# Crops of the empty scene are centred on the cells of a coarse grid.
CELLS_PER_BODY_LENGTH = 4
MIN_DISTANCE_FROM_ANIMALS = 0.95  # body lengths
MIN_CELL_WEIGHT = 0.02  # in the draw, however unlike an animal a cell is; one of its very grey has 1 more


@dataclass(frozen=True)
class Example:
    """A crop, with coordinates in its own pixels. The first pose is the animal that it is centred on."""

    image: np.ndarray  # (side, side) uint8
    poses: np.ndarray  # (animals, D); none in a crop of the empty scene
    points: np.ndarray  # (N, 2) of the first animal
    length: float  # of a typical animal of its recording
    still: int = 0  # the index of the image that it was cut from
    step: int = 1  # frame pixels per pixel
    mask: np.ndarray | None = None  # uint8 opacity of the first animal, to paste it elsewhere


def crop(
    frame: Frame, centre: np.ndarray, length_px: float, poses: np.ndarray, points: np.ndarray
) -> Example:
    """The example around `centre`, of poses (animals, D) and points (N, 2) in the frame's pixels."""
    patches = cut(frame, centre[None, :2], length_px, CROP_SIDE)
    origin = patches.placement[0, :2]
    step = int(patches.placement[0, PLACEMENT_STEP])
    distances_px = np.linalg.norm(poses[:, :2] - centre[:2], axis=-1)
    nearby = poses[distances_px < CROP_SIDE * length_px]
    nearby[:, :2] = (nearby[:, :2] - origin) / step
    nearby[:, LOG_LENGTH] -= np.log(step)
    return Example(
        image=patches.images[0],
        poses=nearby,
        points=(points - origin) / step,
        length=length_px / step,
        still=frame.index,
        step=step,
    )


def empty_crops(
    frame: Frame, occupied: np.ndarray, length_px: float, count: int, rng: np.random.Generator
) -> list[Example]:
    """`count` crops at random places away from the `occupied` ones (n, 2); none if there is no room.

    Places of the animals' grey are preferred, since those are the ones that a model may take for animals.
    """
    step = shrink_factor(length_px, CELLS_PER_BODY_LENGTH)
    greys = shrink(frame.image, step).astype(np.float32)
    last_cell = np.array(greys.shape[::-1]) - 1
    columns, rows = np.clip(np.rint(to_cells(occupied, step)), 0, last_cell).astype(int).T

    is_free = np.ones(greys.shape, np.uint8)
    is_free[rows, columns] = 0
    distances = cv2.distanceTransform(is_free, cv2.DIST_L2, cv2.DIST_MASK_5).ravel()
    is_far_enough = distances > MIN_DISTANCE_FROM_ANIMALS * length_px / step

    animal_grey = np.median(greys[rows, columns]) if len(occupied) else greys.min()
    differences = np.abs(greys.ravel() - animal_grey)
    relative_differences = differences / (differences.mean() + 1)
    likeness = np.exp(-((relative_differences * 2) ** 2))
    weights = is_far_enough * (MIN_CELL_WEIGHT + likeness)
    if not weights.any():
        return []

    chosen = rng.choice(greys.size, count, p=weights / weights.sum())
    chosen_rows, chosen_columns = np.unravel_index(chosen, greys.shape)
    places = to_pixels(np.stack([chosen_columns, chosen_rows], axis=-1), step)
    no_poses = np.empty((0, BASE_COLUMNS))
    no_points = np.empty((0, 2))
    return [crop(frame, place, length_px, no_poses, no_points) for place in places]
