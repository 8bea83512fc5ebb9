"""Cut the crops that the cascade reads, the same way for training and for tracking."""

import cv2
import numpy as np

from cprtrack.records import Frame, Patches

BODY_PX = 64  # larger animals are shrunk to about this length, which averages out noise and bedding
FINDER_BODY_PX = 20
SIDE = 2.5  # body lengths


def shrink_factor(length_px: float, body_px: float = BODY_PX) -> int:
    return max(1, round(length_px / body_px))


def shrink(image: np.ndarray, step: int) -> np.ndarray:
    """Average squares of `step` pixels. A remainder at the right and bottom is dropped."""
    if step == 1:
        return image
    rows, columns = max(1, image.shape[0] // step), max(1, image.shape[1] // step)
    return cv2.resize(image[: rows * step, : columns * step], (columns, rows), interpolation=cv2.INTER_AREA)


def cut(frame: Frame, centres: np.ndarray, length_px: float, side: float = SIDE) -> Patches:
    """A patch around each centre (n, 2). Beyond the frame, its edge is repeated."""
    step = shrink_factor(length_px)
    size = int(side * length_px / step) + 1
    rows, columns = max(1, frame.image.shape[0] // step), max(1, frame.image.shape[1] // step)
    images, placement = (
        np.empty((len(centres), size, size), np.uint8),
        np.empty((len(centres), 3), np.float32),
    )
    for index, (x, y) in enumerate(centres.tolist()):
        left = min(max(int(x / step), 0), columns - 1) - size // 2
        top = min(max(int(y / step), 0), rows - 1) - size // 2
        x0, y0, x1, y1 = max(left, 0), max(top, 0), min(left + size, columns), min(top + size, rows)
        inside = shrink(frame.image[y0 * step : y1 * step, x0 * step : x1 * step], step)
        margins = y0 - top, top + size - y1, x0 - left, left + size - x1
        cv2.copyMakeBorder(inside, *margins, cv2.BORDER_REPLICATE, images[index])
        placement[index] = left * step + (step - 1) / 2, top * step + (step - 1) / 2, step
    return Patches(
        frame.grey(images.reshape(len(images), -1)).reshape(images.shape) if len(images) else images,
        placement,
    )


def unplaced(images: np.ndarray) -> Patches:
    """Patches whose poses are given in their own pixels."""
    return Patches(images, np.tile(np.array([0, 0, 1], np.float32), (len(images), 1)))


def mirrored(patches: Patches) -> Patches:
    """The patches of a frame whose x is negated."""
    placement = patches.placement.copy()
    placement[:, 0] = -(placement[:, 0] + (patches.images.shape[2] - 1) * placement[:, 2])
    return Patches(np.ascontiguousarray(patches.images[..., ::-1]), placement)
