"""Make many training patches from few examples: another day's light, camera, posture and company."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cprtrack.imaging.patches import SIDE, unplaced
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, to_body
from cprtrack.records import Patches
from cprtrack.training import effects
from cprtrack.training.examples import Example, Examples
from cprtrack.training.warp import Warp

MOST_ANIMALS = 4  # whose poses are kept per patch
SLENDER = 0.25  # width over length; such animals swim over each other
# The shares of the patches that get each of these.
NEIGHBOUR, CLUTTER, CABLE, OBJECT, EDGE, COVER = 0.5, 0.3, 0.25, 0.12, 0.15, 0.25
DECOY = 0.5  # of those with no animal


@dataclass(frozen=True)
class Batch:
    """Patches and their truth, in the patches' pixels."""

    patches: Patches
    poses: np.ndarray  # (G, MOST_ANIMALS, D) with NaN for no animal; the patch is about the first
    points: np.ndarray  # (G, N, 2) of the first animal
    length: float  # of a typical animal

    def first(self, count: int) -> "Batch":
        return Batch(
            unplaced(self.patches.images[:count]), self.poses[:count], self.points[:count], self.length
        )


class Augmenter:
    def __init__(self, examples: Examples, settings: TrainingSettings, rng: np.random.Generator):
        self.examples, self.rng, self._vary, self._upright = examples, rng, settings.augment, settings.upright
        crowded = any(len(example.poses) > 1 for example in examples.animals)
        self._neighbours = crowded if settings.neighbours is None else settings.neighbours
        self._length = float(np.median([example.length for example in examples.animals]))
        self._side, self.mirror_order = int(SIDE * self._length) + 1, _mirror_order(examples)
        greys = np.median(
            [(cv2.mean(e.image, e.mask)[0], cv2.mean(e.image)[0]) for e in examples.animals[:200]], axis=0
        )
        self._grey, self._overlaid = float(greys[0]), np.minimum if greys[0] < greys[1] else np.maximum
        self._noise = effects.noise_for(self._side, self._length, float(np.ptp(greys)), rng)

    def batch(self, count: int, empty: int = 0, covers: bool = False) -> Batch:
        """`count` patches of animals, then `empty` of the scene alone, if there are such examples.

        With `covers`, some animals have an end hidden, which teaches when not to trust a point.
        """
        chosen = self._evenly(self.examples.animals, count) + self._evenly(self.examples.empty, empty)
        images = np.empty((len(chosen), self._side, self._side), np.uint8)
        poses = np.full((len(chosen), MOST_ANIMALS, self.examples.body.columns), np.nan, np.float32)
        points = np.full((len(chosen), *chosen[0].points.shape), np.nan, np.float32)
        for index, example in enumerate(chosen):
            warp = self._warp(example, complex(self._side, self._side) / 2)
            (image,), occupied = warp.images(self._side, example.image), len(example.poses) > 0
            if occupied:
                image, truth = self._surround(image, example, warp)
                poses[index, : len(truth)] = truth[:MOST_ANIMALS]
            if occupied and self.examples.skeleton:
                points[index] = warp.points(
                    example.points[self.mirror_order if warp.squeeze < 0 else slice(None)]
                )
            if occupied and covers and self._vary and self.rng.random() < COVER:
                effects.add_cover(image, poses[index, 0], self.rng)
            images[index] = self._photograph(image, occupied) if self._vary else image
        return Batch(unplaced(images), poses, points, self._length)

    def _evenly(self, examples: list[Example], count: int) -> list[Example]:
        return [examples[i] for i in np.resize(self.rng.permutation(len(examples)), count if examples else 0)]

    def _any(self, examples: list[Example]) -> Example:
        return examples[self.rng.integers(len(examples))]

    def _warp(self, example: Example, target: complex) -> Warp:
        rng, scale = self.rng, self._length / example.length
        origin, forward = complex(*example.image.shape) / 2, 1 + 0j
        if len(example.poses):
            origin, forward = complex(*example.poses[0, :2]), complex(np.exp(1j * example.poses[0, ANGLE]))
        if not self._vary:  # a whole shift blurs nothing
            return Warp(origin, forward, origin + complex(np.round(target - origin)), forward * scale)
        turn = rng.normal(0, 0.15) if self._upright else rng.uniform(-np.pi, np.pi)
        mirror = -1 if self.mirror_order is not None and rng.random() < 0.5 else 1
        turned = complex(forward * scale * np.exp(rng.normal(0, 0.08) + 1j * turn))
        supple = 0 if self._upright else 0.2 if len(self.examples.body.parts) == 1 else 0.5
        squeeze, bend = mirror * float(np.exp(rng.normal(0, 0.07))), rng.normal(0, supple) / example.length
        return Warp(origin, forward, target + complex(*rng.random(2)), turned, squeeze, bend)

    def _opacity(self, example: Example, warp: Warp) -> np.ndarray:
        assert example.mask is not None
        return warp.images(self._side, example.mask)[0].astype(np.float32) / 255

    def _surround(self, image: np.ndarray, own: Example, warp: Warp) -> tuple[np.ndarray, np.ndarray]:
        """Add neighbours and another part of the scene. Return the image and all poses in it."""
        truth = warp.poses(own.poses, self.examples.body)
        while self._vary and self._neighbours and self.rng.random() < NEIGHBOUR / len(truth) ** 0.5:
            image, neighbour = self._paste(image, own, warp)
            truth = np.concatenate([truth[:1], neighbour, truth[1:]])
        if self._vary and self.examples.empty and self.rng.random() < CLUTTER:
            other, body = self._any(self.examples.empty), self._opacity(own, warp)
            (scene,) = self._warp(other, warp.target).images(self._side, other.image)
            image = cv2.blendLinear(
                image, self._overlaid(image, scene), body, 1 - body
            )  # this keeps the tail
        return image, truth

    def _paste(self, image: np.ndarray, own: Example, own_warp: Warp) -> tuple[np.ndarray, np.ndarray]:
        """Lay another animal against this one, over or under it. Return the image and its pose (1, D)."""
        rng, other, pose = self.rng, self._any(self.examples.animals), own.poses[0]
        aspect, direction = np.exp(pose[LOG_ASPECT]), np.exp(2j * np.pi * rng.random())
        reach = direction.real * (0.6 + aspect / 2) + 1j * direction.imag * (0.2 + aspect)
        reach *= rng.uniform(0.15 if aspect < SLENDER else 0.5, 1.1) * np.exp(pose[LOG_LENGTH])
        warp = self._warp(other, own_warp.target + complex(reach * own_warp.turned))
        if rng.random() < 0.4:  # animals often travel together
            alike = complex(np.exp(rng.normal(0, 0.08) + 1j * rng.normal(0, 0.5))) * own.length / other.length
            warp = replace(warp, turned=own_warp.turned * alike)
        (pixels,), opacity = warp.images(self._side, other.image), self._opacity(other, warp)
        if aspect < SLENDER:  # they are translucent: neither hides the other
            pixels = self._overlaid(pixels, image)
        elif rng.random() < 0.5:
            opacity *= 1 - self._opacity(own, own_warp)
        return cv2.blendLinear(pixels, image, opacity, 1 - opacity), warp.poses(
            other.poses[:1], self.examples.body
        )

    def _photograph(self, image: np.ndarray, occupied: bool) -> np.ndarray:
        rng, length = self.rng, self._length
        if rng.random() < (OBJECT if occupied else DECOY):
            effects.add_object(image, length, self._grey, occupied, rng)
        if rng.random() < CABLE:
            effects.add_cable(image, length, self._grey, rng)
        image = effects.relight(image, self._noise, rng)
        if rng.random() < EDGE:
            effects.cut_off(image, length, rng)
        return image


def _mirror_order(examples: Examples) -> np.ndarray | None:
    """Which point becomes which in a mirror, or None if a mirror image would be wrongly labelled."""
    if examples.skeleton is None:
        return np.empty(0, int)
    order = examples.skeleton.mirror_order()
    rightward = np.ma.masked_invalid([to_body(e.poses[0], e.points)[:, 1] for e in examples.animals])
    side = rightward.mean(axis=0).filled(0)
    lopsided = np.abs(side + side[order]) / 2 > 0.03 + rightward.std(axis=0).filled(0)
    return None if lopsided.any() else order
