"""Learn the empty scene, and how the animals stand out from it, from a sample of frames."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cprtrack.detectors.subtraction import lighting
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.patches import shrink
from cprtrack.records import Frame

MOST_PIXELS = 1_000_000  # larger frames are shrunk
THRESHOLD = 0.4  # of the way from the background's grey to the animal's
LEAST_THRESHOLD = 0.15  # of the animals' usual contrast, where the floor is as dark as they are
SURVEY_LINE = 7  # pixels
LINE_SHARE = 0.008  # of the picture
LEAST_CONTRAST = 7  # grey levels
NOISE_MULTIPLE = 7  # a contrast under this many standard deviations of the noise is no animal


@dataclass(frozen=True)
class Scene:
    """Images are float32, full range, and shrunk by `step`. Sizes are of a typical blob, in frame pixels."""

    background: np.ndarray
    step: int
    sign: int  # -1 for dark animals, +1 for light ones
    animal_grey: float
    contrast: float
    noise: float
    animals: int | None  # if known
    length_px: float = 0.0
    width_px: float = 0.0
    area_px: float = 0.0

    def full_contrast(self, background: np.ndarray) -> np.ndarray:
        """How far an animal would differ from each pixel of a background."""
        least = max(LEAST_THRESHOLD * self.contrast, 4 * self.noise) / THRESHOLD
        return np.maximum(self.sign * (self.animal_grey - background), np.float32(least))

    def blind(self, background: np.ndarray) -> np.ndarray:
        """1 where a background is so like an animal that one would barely show, as on a painted line."""
        return (self.sign * (self.animal_grey - background) < 0.5 * self.contrast).astype(np.uint8)

    def without(self, mask: np.ndarray) -> "Scene":
        """With the masked part of the background painted over from its surroundings."""
        painted = cv2.inpaint(np.clip(self.background, 0, 255).astype(np.uint8), mask, 3, cv2.INPAINT_TELEA)
        return replace(self, background=np.where(mask, painted, self.background))


def relit(image: np.ndarray, background: np.ndarray, tile: int) -> np.ndarray:
    """A uint8 image as it would look in the background's light, as float32."""
    gain = cv2.resize(lighting(image, background, tile), image.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return (image + np.float32(2)) / gain - np.float32(2)


def survey(frames: Iterable[Frame], animals: int | None = 1, arenas: Arenas | None = None) -> Scene | None:
    """None if nothing in the frames moves."""
    images, step = [], 1
    for frame in frames:
        step = int(np.ceil(np.sqrt(frame.image.size / MOST_PIXELS)))
        images.append(np.array(frame.grey(shrink(frame.image, step))))
    if len(images) < 2:
        return None
    inside = np.ones(images[0].shape, bool) if arenas is None else arenas.grid(images[0].shape, step) > 0
    median = _ranked(images[:: len(images) // 8 + 1]).take(len(images[:: len(images) // 8 + 1]) // 2, axis=-1)
    tile = min(median.shape) // 2
    images = [cv2.convertScaleAbs(relit(image, median.astype(np.float32), tile)) for image in images]
    ranked = _ranked(images)
    outliers = len(images) // 24  # an arm, a flash
    low, middle, high = (ranked[..., rank] for rank in (outliers, len(images) // 2, -1 - outliers))
    noise = max(0.5, float(np.median((high - low)[::3, ::3])) / 4)
    sign = _sign(low, middle, high, inside)
    extreme = low if sign > 0 else high
    changes = [cv2.blur(sign * (image - extreme) * inside, (3, 3)) for image in images]
    peaks = np.array([change.max() for change in changes])
    seen = np.flatnonzero(peaks >= 0.5 * np.quantile(peaks, 0.9))
    contrast = float(np.median(peaks[seen]))
    if contrast < max(LEAST_CONTRAST, NOISE_MULTIPLE * noise):
        return None
    grey = float(np.median([cv2.blur(images[i], (3, 3)).flat[changes[i].argmax()] for i in seen]))
    # The median of the samples in which no animal covers the pixel.
    clear = np.count_nonzero(sign * (ranked - extreme[..., None]) < max(0.25 * contrast, 5 * noise), axis=-1)
    rank = clear // 2 if sign > 0 else len(images) - 1 - clear // 2
    background = np.take_along_axis(ranked, rank[..., None], axis=-1)[..., 0].astype(np.float32)
    scene = Scene(background, step, sign, grey, contrast, noise, animals)
    scene = _without_sitter(scene, _masks(scene, images, inside))
    return _measured(scene, _masks(scene, [images[index] for index in seen], inside))


def _ranked(images: list[np.ndarray]) -> np.ndarray:
    """Each pixel's samples in order: (rows, columns, samples) int16."""
    by_pixel = cv2.transpose(np.reshape(images, (len(images), -1))).astype(np.int16)
    by_pixel.sort(axis=-1)
    return by_pixel.reshape(*images[0].shape, -1)


def _sign(low: np.ndarray, middle: np.ndarray, high: np.ndarray, inside: np.ndarray) -> int:
    """Where the picture changes, the animal is the extreme that is less like the floor around."""
    small = cv2.resize(middle.astype(np.uint8), (64, 64), interpolation=cv2.INTER_AREA)
    floor = cv2.resize(cv2.medianBlur(small, 31), middle.shape[::-1]).astype(np.float32)
    change = cv2.blur((high - low) * inside, (3, 3))
    moved = change > 0.5 * change.max()
    return 1 if np.sum(np.abs(high - floor) - np.abs(low - floor), where=moved) > 0 else -1


def _masks(scene: Scene, images: list[np.ndarray], inside: np.ndarray) -> list[np.ndarray]:
    limit = scene.sign * scene.background + THRESHOLD * scene.full_contrast(scene.background)
    masks = [((np.float32(scene.sign) * image > limit) & inside).astype(np.uint8) for image in images]
    lines = thin_lines(scene, scene.background, SURVEY_LINE)
    return masks if lines is None else [bridged(mask, lines, SURVEY_LINE) for mask in masks]


def thin_lines(scene: Scene, background: np.ndarray, side: int) -> np.ndarray | None:
    """Where lines of the animals' grey, thinner than `side`, would cut them; None if there are hardly any."""
    blind = scene.blind(background)
    lines = blind - cv2.morphologyEx(blind, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    return cv2.dilate(lines, np.ones((3, 3), np.uint8)).view(bool) if lines.mean() > LINE_SHARE else None


def bridged(image: np.ndarray, lines: np.ndarray, side: int) -> np.ndarray:
    """A mask or opacity, filled in on the `lines` from what lies on both sides of them."""
    return np.where(lines, cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8)), image)


def _without_sitter(scene: Scene, masks: list[np.ndarray]) -> Scene:
    """Remove an animal that never leaves its place: a patch of its grey, beside nearly all that moves."""
    like = scene.blind(scene.background)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(like)
    cross, beside, moving = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), np.zeros(count), 0
    for mask in masks:
        near = cv2.dilate(cv2.erode(mask, cross), np.ones((7, 7), np.uint8)).view(bool)
        moving += bool(near.any())
        beside[np.unique(labels[near])] += 1
    rows, columns = like.shape
    small = (boxes[:, 2] < 0.6 * columns) & (boxes[:, 3] < 0.6 * rows) & (boxes[:, 4] > 8)
    sitters = small & (beside >= 0.9 * max(moving, 1)) & (np.arange(count) > 0)
    if not sitters.any():
        return scene
    return scene.without(cv2.dilate(sitters[labels].astype(np.uint8), np.ones((9, 9), np.uint8)))


def _measured(scene: Scene, masks: list[np.ndarray]) -> Scene | None:
    """Take the animals' size from each frame's largest blobs, without their tails."""
    sizes = []
    for mask in masks:
        outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        areas = np.array([cv2.contourArea(outline) + len(outline) / 2 for outline in outlines])
        count = scene.animals or np.count_nonzero(areas > 0.15 * areas.max(initial=0))
        for outline in (outlines[index] for index in np.argsort(-areas)[:count]):
            left, top, columns, rows = cv2.boundingRect(outline)
            blob = cv2.drawContours(
                np.zeros((rows + 2, columns + 2), np.uint8), [outline], 0, 1, -1, offset=(1 - left, 1 - top)
            )
            radius = float(cv2.distanceTransform(blob, cv2.DIST_L2, 5).max())
            moments = cv2.moments(opened(blob, 0.35 * radius), binaryImage=True)
            spread = (
                moments["mu20"]
                + moments["mu02"]
                + np.hypot(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
            )
            sizes.append((moments["m00"], np.sqrt(8 * spread / max(moments["m00"], 1)), 2 * radius - 1))
    if not sizes:
        return None
    table = np.array(sizes)
    area, length, width = np.median(
        table[table[:, 0] >= 0.2 * np.quantile(table[:, 0], 0.8)], axis=0
    ).tolist()
    if area < 6:
        return None
    return replace(
        scene, length_px=length * scene.step, width_px=width * scene.step, area_px=area * scene.step**2
    )


def opened(mask: np.ndarray, radius: float) -> np.ndarray:
    """Without the parts that are thinner than twice `radius`."""
    side = 2 * int(radius) + 1
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
