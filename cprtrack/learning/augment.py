"""Make many training patches from few examples: another day's light, camera, posture and company."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cprtrack.cpr.patches import SIDE, unplaced
from cprtrack.learning.examples import Example, Examples
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, as_complex, as_points, from_ends, to_body
from cprtrack.pose.bodies import Body, three_part_from
from cprtrack.records import Patches

MOST_ANIMALS = 4  # whose poses are kept per patch
SLENDER = 0.25  # width over length; such animals swim over each other
NEIGHBOUR_SHARE = 0.5
CABLE_SHARE = 0.25
CLUTTER_SHARE = 0.3
EDGE_SHARE = 0.15
OBJECT_SHARE, DECOY_SHARE = 0.12, 0.5  # of patches with an animal, and of those without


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


@dataclass(frozen=True)
class _Warp:
    """Stretch and bend along the animal, mirror it, then turn, scale and move it."""

    origin: complex  # in the example
    forward: complex  # the animal's unit direction there
    target: complex  # in the patch
    turned: complex  # its direction and scale there
    squeeze: float = 1.0  # across the body; negative mirrors
    bend: float = 0.0  # per pixel

    def points(self, points: np.ndarray) -> np.ndarray:
        body = (as_complex(points) - self.origin) / self.forward
        along, across = body.real, body.imag
        return as_points(
            self.target + self.turned * (along + 1j * (self.squeeze * across + self.bend * along**2))
        )

    def poses(self, poses: np.ndarray, body: Body) -> np.ndarray:
        line, aspect = self.points(body.midline(poses)), np.exp(poses[:, LOG_ASPECT]) * abs(self.squeeze)
        return (
            from_ends(line[:, 0], line[:, 1], aspect) if line.shape[1] == 2 else three_part_from(line, aspect)
        )

    def images(self, side: int, *images: np.ndarray) -> list[np.ndarray]:
        back, steps = 1 / self.turned, np.arange(side, dtype=np.float32)
        x, y = steps - self.target.real, steps[:, None] - self.target.imag
        along = back.real * x - back.imag * y
        across = (back.imag * x + back.real * y - self.bend * along * along) / self.squeeze
        map_x = self.origin.real + self.forward.real * along - self.forward.imag * across
        map_y = self.origin.imag + self.forward.imag * along + self.forward.real * across
        return [
            cv2.remap(image, map_x, map_y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for image in images
        ]


class Augmenter:
    def __init__(
        self, examples: Examples, rng: np.random.Generator, vary: bool, neighbours: bool, upright: bool
    ):
        self.examples, self.rng = examples, rng
        self.vary, self.neighbours, self.upright = vary, neighbours, upright
        self.length = float(np.median([example.length for example in examples.animals]))
        self.side = int(SIDE * self.length) + 1
        self.mirror_order = _mirror_order(examples)
        self.noise = rng.standard_normal((2 * self.side, 2 * self.side), np.float32)

    def batch(self, count: int, empty: int = 0) -> Batch:
        """`count` patches of animals, then `empty` of the scene alone, if there are such examples."""
        chosen = self._evenly(self.examples.animals, count) + self._evenly(self.examples.empty, empty)
        images = np.empty((len(chosen), self.side, self.side), np.uint8)
        poses = np.full((len(chosen), MOST_ANIMALS, self.examples.body.columns), np.nan, np.float32)
        points = np.full((len(chosen), *chosen[0].points.shape), np.nan, np.float32)
        for index, example in enumerate(chosen):
            warp = self._warp(example, complex(self.side, self.side) / 2)
            (image,), truth = warp.images(self.side, example.image), poses[index, :0]
            if len(example.poses):
                truth = warp.poses(example.poses, self.examples.body)
            if len(example.points) and self.examples.skeleton:
                order = self.mirror_order if warp.squeeze < 0 else slice(None)
                points[index] = warp.points(example.points[order])
            while (
                self.vary
                and self.neighbours
                and len(truth)
                and self.rng.random() < NEIGHBOUR_SHARE / len(truth) ** 0.5
            ):
                image, neighbour = self._paste(image, example, warp)
                truth = np.concatenate([truth[:1], neighbour, truth[1:]])
            if self.vary and len(truth) and self.examples.empty and self.rng.random() < CLUTTER_SHARE:
                image = self._clutter(image, example, warp)
            if self.vary and self.rng.random() < (OBJECT_SHARE if len(truth) else DECOY_SHARE):
                self._add_object(image, beside=len(truth) > 0)
            images[index] = self._cut_off(self._relight(image)) if self.vary else image
            poses[index, : len(truth)] = truth[:MOST_ANIMALS]
        return Batch(unplaced(images), poses, points, self.length)

    def _evenly(self, examples: list[Example], count: int) -> list[Example]:
        order = np.resize(self.rng.permutation(len(examples)), count) if examples else []
        return [examples[index] for index in order]

    def _warp(self, example: Example, target: complex) -> _Warp:
        rng, scale = self.rng, self.length / example.length
        origin, forward = complex(len(example.image), len(example.image)) / 2, 1 + 0j
        if len(example.poses):
            origin, forward = complex(*example.poses[0, :2]), complex(np.exp(1j * example.poses[0, ANGLE]))
        if not self.vary:
            return _Warp(
                origin,
                forward,
                origin + round((target - origin).real) + 1j * round((target - origin).imag),
                forward * scale,
            )
        turn = rng.normal(0, 0.15) if self.upright else rng.uniform(-np.pi, np.pi)
        mirror = -1 if self.mirror_order is not None and rng.random() < 0.5 else 1
        turned = complex(forward * scale * np.exp(rng.normal(0, 0.08) + 1j * turn))
        squeeze, bend = (
            mirror * float(np.exp(rng.normal(0, 0.07))),
            rng.normal(0, 0.2 if len(self.examples.body.parts) == 1 else 0.5) / example.length,
        )
        return _Warp(
            origin, forward, target + complex(*rng.random(2)), turned, squeeze, 0 if self.upright else bend
        )

    def _paste(self, image: np.ndarray, own: Example, own_warp: _Warp) -> tuple[np.ndarray, np.ndarray]:
        """Lay another animal against this one, over or under it. Return the image and its pose (1, D)."""
        other, pose = self.examples.animals[self.rng.integers(len(self.examples.animals))], own.poses[0]
        aspect, direction = np.exp(pose[LOG_ASPECT]), np.exp(2j * np.pi * self.rng.random())
        slender = aspect < SLENDER
        reach = direction.real * (0.6 + aspect / 2) + 1j * direction.imag * (0.2 + aspect)
        offset = (
            reach
            * self.rng.uniform(0.15 if slender else 0.5, 1.1)
            * np.exp(pose[LOG_LENGTH])
            * own_warp.turned
        )
        warp = self._warp(other, own_warp.target + complex(offset))
        if self.rng.random() < 0.4:  # animals often travel together
            warp = replace(
                warp,
                turned=own_warp.turned
                * complex(np.exp(self.rng.normal(0, 0.08) + 1j * self.rng.normal(0, 0.5)))
                * own.length
                / other.length,
            )
        assert other.mask is not None and own.mask is not None
        pixels, mask = warp.images(self.side, other.image, other.mask)
        opacity = mask.astype(np.float32) / 255
        if self.rng.random() < 0.5:
            opacity *= 1 - own_warp.images(self.side, own.mask)[0].astype(np.float32) / 255
        if slender:  # they are translucent: neither hides the other
            opacity, pixels = (
                mask.astype(np.float32) / 255,
                _overlaid(pixels, image, other),
            )
        return cv2.blendLinear(pixels, image, opacity, 1 - opacity), warp.poses(
            other.poses[:1], self.examples.body
        )

    def _clutter(self, image: np.ndarray, own: Example, warp: _Warp) -> np.ndarray:
        """Lay another part of the scene round the animal, leaving what stands out more, such as its tail."""
        assert own.mask is not None
        other = self.examples.empty[self.rng.integers(len(self.examples.empty))]
        (scene,) = self._warp(other, warp.target).images(self.side, other.image)
        body = warp.images(self.side, own.mask)[0].astype(np.float32) / 255
        return cv2.blendLinear(image, _overlaid(image, scene, own), body, 1 - body)

    def _add_object(self, image: np.ndarray, beside: bool) -> None:
        """A bar with a blunt end, such as an arm or a wall: as dark as an animal, or over part of one."""
        rng, direction = self.rng, np.exp(2j * np.pi * self.rng.random())
        example, width = self._evenly(self.examples.animals, 1)[0], self.length * rng.uniform(0.15, 1.0)
        own, floor = (
            float(example.image[len(example.image) // 2, len(example.image) // 2]),
            np.median(image[::8, ::8]),
        )
        grey = own + (rng.random() if beside else 0.4 * rng.random()) * (floor - own)
        gap = (
            width / 2 + self.length * rng.uniform(0.15, 0.7)
            if beside
            else self.length * rng.uniform(-0.3, 0.3)
        )
        end = complex(self.side, self.side) / 2 + gap * direction
        strokes = [(end + self.side * direction * np.exp(1j * rng.normal(0, 0.6)), width)]
        for _ in range(0 if beside else rng.integers(5)):  # fingers
            strokes.append(
                (
                    end - (0.5 * self.length + width / 2) * direction * np.exp(1j * rng.normal(0, 0.6)),
                    0.2 * self.length,
                )
            )
        for other, thickness in strokes:
            cv2.line(
                image,
                (round(end.real), round(end.imag)),
                (round(other.real), round(other.imag)),
                grey,
                max(1, round(thickness)),
                cv2.LINE_AA,
            )

    def _cut_off(self, image: np.ndarray) -> np.ndarray:
        """Now and then, put the frame's edge close by: beyond it, a patch repeats the last pixels."""
        if self.rng.random() < EDGE_SHARE:
            turned, edge = (
                np.rot90(image, self.rng.integers(4)),
                round(self.side / 2 + self.length * self.rng.uniform(0.03, 0.5)),
            )
            turned[edge:] = turned[edge]
        return image

    def _relight(self, image: np.ndarray) -> np.ndarray:
        rng, side = self.rng, self.side
        if rng.random() < CABLE_SHARE:  # a tether, a bar or a neighbour's tail
            bends = side * rng.uniform(0.1, 0.9, (3, 2))
            along = np.linspace(0, 1, 12)[:, None]
            curve = (1 - along) ** 2 * bends[0] + 2 * along * (1 - along) * bends[1] + along**2 * bends[2]
            grey = int(
                image[side // 2, side // 2]
                + rng.random() * (np.mean(image[::8, ::8]) - image[side // 2, side // 2])
            )
            thickness = max(1, round(self.length * rng.uniform(0.01, 0.06)))
            cv2.polylines(image, [curve.astype(np.int32)], False, grey, thickness, cv2.LINE_AA)
        curve = 255 * (np.arange(256, dtype=np.float32) / 255) ** float(np.exp(rng.normal(0, 0.35)))
        grey_levels = cv2.LUT(image, curve * float(np.exp(rng.normal(-0.05, 0.2))) + rng.normal(0, 4))
        blur = rng.uniform(-0.9, 0.9)  # below zero, it sharpens
        grey_levels = cv2.addWeighted(
            grey_levels, 1 - blur, cv2.GaussianBlur(grey_levels, (3, 3), 0), blur, 0
        )
        top, left = rng.integers(side, size=2)
        noise = self.noise[top : top + side, left : left + side]
        return cv2.addWeighted(grey_levels, 1, noise, rng.exponential(1.0), 0, dtype=cv2.CV_8U)


def _overlaid(first: np.ndarray, second: np.ndarray, animal: Example) -> np.ndarray:
    """At each pixel, whichever is further towards the animal's grey."""
    dark = cv2.mean(animal.image, animal.mask)[0] < cv2.mean(animal.image)[0]
    return np.minimum(first, second) if dark else np.maximum(first, second)


def _mirror_order(examples: Examples) -> np.ndarray | None:
    """Which point becomes which in a mirror, or None if a mirror image would be wrongly labelled."""
    if examples.skeleton is None:
        return np.empty(0, int)
    order = examples.skeleton.mirror_order()
    rightward = np.ma.masked_invalid([to_body(e.poses[0], e.points)[:, 1] for e in examples.animals])
    side = rightward.mean(axis=0).filled(0)
    lopsided = np.abs(side + side[order]) / 2 > 0.03 + rightward.std(axis=0).filled(0)
    return None if lopsided.any() else order
