"""Cut the crops that the cascade reads, the same way for training and for tracking."""

import cv2
import numpy as np

from cprtrack.imaging.grids import grid_shape, to_pixels, to_rough_cells
from cprtrack.records import Frame, Patches

BODY_PX = 64  # larger animals are shrunk to about this length, which averages out noise and bedding
FINDER_BODY_PX = 20  # the same for the finder, which searches whole frames
PATCH_SIDE_LENGTHS = 2.5  # of a patch, in body lengths
FLOOR_SAMPLE_STRIDE = 8  # every so many pixels of a patch show its usual grey

# The columns of `Patches.placement`.
_LEFT, _TOP, _STEP = range(3)


def shrink_factor(length_px: float, body_px: float = BODY_PX) -> int:
    """The whole factor that shrinks an animal of `length_px` to about `body_px`."""
    return max(1, round(length_px / body_px))


def shrink(image: np.ndarray, step: int) -> np.ndarray:
    """Average squares of `step` pixels. A remainder at the right and bottom is dropped."""
    if step == 1:
        return image
    rows, columns = grid_shape(image.shape, step)
    whole_cells = image[: rows * step, : columns * step]
    return cv2.resize(whole_cells, (columns, rows), interpolation=cv2.INTER_AREA)


def cut(frame: Frame, centres: np.ndarray, length_px: float, side: float = PATCH_SIDE_LENGTHS) -> Patches:
    """Cut a patch of `side` body lengths around each centre (n, 2).

    Beyond the frame, its edge is repeated. A centre outside the frame is moved to the nearest edge.
    """
    step = shrink_factor(length_px)
    size = int(side * length_px / step) + 1
    rows, columns = grid_shape(frame.image.shape, step)
    images = np.empty((len(centres), size, size), np.uint8)
    placement = np.empty((len(centres), 3), np.float32)

    # A patch's pixels are cells of the frame, and all the edges here are counted in cells.
    for index, (x, y) in enumerate(centres.tolist()):
        centre_column = min(max(int(to_rough_cells(x, step)), 0), columns - 1)
        centre_row = min(max(int(to_rough_cells(y, step)), 0), rows - 1)
        left = centre_column - size // 2
        top = centre_row - size // 2
        right = left + size
        bottom = top + size

        seen_left = max(left, 0)
        seen_top = max(top, 0)
        seen_right = min(right, columns)
        seen_bottom = min(bottom, rows)
        seen = frame.image[seen_top * step : seen_bottom * step, seen_left * step : seen_right * step]

        margins = (seen_top - top, bottom - seen_bottom, seen_left - left, right - seen_right)
        cv2.copyMakeBorder(shrink(seen, step), *margins, cv2.BORDER_REPLICATE, images[index])
        placement[index] = (to_pixels(left, step), to_pixels(top, step), step)

    if len(images):
        one_row_each = images.reshape(len(images), -1)  # OpenCV would take a third axis for colours
        images = frame.grey(one_row_each).reshape(images.shape)
    return Patches(images, placement)


def paint_out(patches: Patches, midlines: np.ndarray, widths_px: np.ndarray) -> None:
    """Cover bodies, with these midlines (n, points, 2) and widths (n,), in each patch's usual grey."""
    lowest = midlines.min(axis=1)
    highest = midlines.max(axis=1)
    for image, placement in zip(patches.images, patches.placement, strict=True):
        greys = np.sort(image[::FLOOR_SAMPLE_STRIDE, ::FLOOR_SAMPLE_STRIDE], axis=None, kind="stable")
        floor = int(greys[len(greys) // 2])
        corner = placement[:_STEP]
        step = placement[_STEP]
        near = np.flatnonzero(((highest >= corner) & (lowest < corner + step * len(image))).all(axis=1))
        lines = np.rint((midlines[near] - corner) / step).astype(np.int32)
        for line, width_px in zip(lines, widths_px[near], strict=True):
            cv2.polylines(
                image, [line], isClosed=False, color=floor, thickness=max(1, round(width_px / step))
            )


def unplaced(images: np.ndarray) -> Patches:
    """Patches of images (n, height, width) whose poses are given in their own pixels."""
    placement = np.zeros((len(images), 3), np.float32)
    placement[:, _STEP] = 1
    return Patches(images, placement)


def mirrored(patches: Patches) -> Patches:
    """The same patches as they would be in a frame whose x is negated."""
    placement = patches.placement.copy()
    last_column = patches.images.shape[2] - 1
    right = placement[:, _LEFT] + last_column * placement[:, _STEP]
    placement[:, _LEFT] = -right
    return Patches(np.ascontiguousarray(patches.images[..., ::-1]), placement)
