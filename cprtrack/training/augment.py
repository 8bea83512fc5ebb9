"""Make many training patches from few examples, by varying posture, neighbours, scene, light and camera.

The numbers are empirical. A spread is the standard deviation of a normal draw.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cprtrack.imaging.patches import PATCH_SIDE_LENGTHS, unplaced
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, Y, to_body
from cprtrack.records import Patches
from cprtrack.training import image_effects
from cprtrack.training.body_warp import Warp
from cprtrack.training.crops import Example
from cprtrack.training.examples import Examples
from cprtrack.training.masks import OPAQUE

MAX_ANIMALS_PER_PATCH = 4  # whose poses are kept
MAX_EXAMPLES_FOR_GREYS = 200  # on which the greys of animal and floor are measured

# The chance that a patch gets each of these.
NEIGHBOUR_CHANCE = 0.5  # for a lone animal; it falls as the patch fills
CLUTTER_CHANCE = 0.3  # another part of the scene, laid over the floor
CABLE_CHANCE = 0.25
WALL_CHANCE = 0.12  # for a patch with an animal
ARM_CHANCE = 0.5  # for a patch with none
FRAME_EDGE_CHANCE = 0.15
COVER_CHANCE = 0.25  # in a batch with covers
MIRROR_CHANCE = 0.5

# How the animal's own shape varies.
LOG_SIZE_SPREAD = 0.08
LOG_WIDTH_SPREAD = 0.07
UPRIGHT_TURN_SPREAD_RAD = 0.15  # other subjects are turned to any heading
ELLIPSE_BEND_SPREAD = 0.45  # per body length; a mouse turns more tightly than most labelled frames show
JOINTED_BEND_SPREAD = 0.5
# In body lengths: how far from symmetric the points may be, beyond their own scatter, and still be mirrored.
MAX_ASYMMETRY = 0.03

# A neighbour's centre is put on an ellipse around the animal. Its half axes, in body lengths, are these
# two plus half the animal's width and its whole width. A random factor then shrinks or enlarges it.
NEIGHBOUR_REACH_ALONG = 0.6
NEIGHBOUR_REACH_ACROSS = 0.2
NEIGHBOUR_REACH_FACTORS = (0.5, 1.1)
SLENDER_NEIGHBOUR_REACH_FACTORS = (0.15, 1.1)
MAX_SLENDER_ASPECT = 0.25  # width over length; such animals swim over each other, and are translucent
NEIGHBOUR_BEHIND_CHANCE = 0.5
PARALLEL_NEIGHBOUR_CHANCE = 0.4  # animals often travel together
PARALLEL_TURN_SPREAD_RAD = 0.5


@dataclass(frozen=True)
class Batch:
    """G patches and their truth, in the patches' pixels."""

    patches: Patches
    poses: np.ndarray  # (G, MAX_ANIMALS_PER_PATCH, D), NaN for no animal; a patch is centred on its first
    points: np.ndarray  # (G, N, 2) of the first animal
    length: float  # of a typical animal

    @property
    def own_poses(self) -> np.ndarray:
        """(G, D) the animal that each patch is centred on; NaN for a patch of the empty scene."""
        return self.poses[:, 0]

    @property
    def centre(self) -> float:
        """Both coordinates of a patch's centre."""
        return self.patches.images.shape[1] / 2

    def first(self, count: int) -> Batch:
        patches = unplaced(self.patches.images[:count])
        return Batch(patches, self.poses[:count], self.points[:count], self.length)


class Augmenter:
    """Draws batches of patches from examples. Without `settings.augment`, it only scales and centres them."""

    def __init__(self, examples: Examples, settings: TrainingSettings, rng: np.random.Generator):
        self.examples = examples
        self.rng = rng
        self.mirror_order = _mirror_order(examples)
        self._varies = settings.augment
        self._upright = settings.upright
        self._adds_neighbours = settings.neighbours
        if settings.neighbours is None:
            self._adds_neighbours = any(len(example.poses) > 1 for example in examples.animals)

        self._length = float(np.median([example.length for example in examples.animals]))
        self._side = int(PATCH_SIDE_LENGTHS * self._length) + 1
        self._animal_grey, floor_grey = _typical_greys(examples)
        # Of two images, this keeps each pixel that lies further towards the animal's side of the floor.
        self._overlay = np.minimum if self._animal_grey < floor_grey else np.maximum
        contrast = abs(self._animal_grey - floor_grey)
        self._noise = image_effects.noise_fields(self._side, self._length, contrast, rng)

    def batch(self, count: int, empty: int = 0, covers: bool = False) -> Batch:
        """`count` patches of animals, then `empty` of the scene alone, if there are such examples.

        With `covers`, some animals have an end hidden, which teaches when not to trust a point.
        """
        chosen = self._draw_evenly(self.examples.animals, count)
        chosen += self._draw_evenly(self.examples.empty, empty)
        images = np.empty((len(chosen), self._side, self._side), np.uint8)
        poses = np.full((len(chosen), MAX_ANIMALS_PER_PATCH, self.examples.body.columns), np.nan, np.float32)
        points = np.full((len(chosen), *chosen[0].points.shape), np.nan, np.float32)
        for index, example in enumerate(chosen):
            warp = self._draw_warp(example, complex(self._side, self._side) / 2)
            image = warp.image(example.image, self._side)
            has_animal = len(example.poses) > 0
            if has_animal:
                image, all_poses = self._with_surroundings(image, example, warp)
                poses[index, : len(all_poses)] = all_poses[:MAX_ANIMALS_PER_PATCH]
                if self.examples.skeleton:
                    points[index] = self._warped_points(example, warp)
                if covers and self._varies and self._happens(COVER_CHANCE):
                    image_effects.add_cover(image, poses[index, 0], self.rng)
            if self._varies:
                image = self._with_effects(image, has_animal)
            images[index] = image
        return Batch(unplaced(images), poses, points, self._length)

    def _happens(self, chance: float) -> bool:
        return self.rng.random() < chance

    def _draw_evenly(self, examples: list[Example], count: int) -> list[Example]:
        """`count` examples in random order, with each used about equally often; none if there are none."""
        if not examples:
            return []
        order = self.rng.permutation(len(examples))
        return [examples[index] for index in np.resize(order, count)]

    def _draw_one(self, examples: list[Example]) -> Example:
        return examples[self.rng.integers(len(examples))]

    def _draw_warp(self, example: Example, target: complex) -> Warp:
        """A warp that brings the example's centre to about `target`, at about the typical size."""
        rng = self.rng
        if len(example.poses):
            origin = complex(*example.poses[0, :2])
            forward = complex(np.exp(1j * example.poses[0, ANGLE]))
        else:
            origin = complex(*example.image.shape) / 2
            forward = 1 + 0j
        scale = self._length / example.length
        if not self._varies:
            shift = complex(np.round(target - origin))  # a shift by whole pixels blurs nothing
            return Warp(origin, forward, origin + shift, forward * scale)

        turn = rng.normal(0, UPRIGHT_TURN_SPREAD_RAD) if self._upright else rng.uniform(-np.pi, np.pi)
        mirrors = self.mirror_order is not None and self._happens(MIRROR_CHANCE)
        log_size = rng.normal(0, LOG_SIZE_SPREAD)
        width_factor = float(np.exp(rng.normal(0, LOG_WIDTH_SPREAD)))
        bend = rng.normal(0, self._bend_spread()) / example.length
        subpixel_shift = complex(*rng.random(2))
        return Warp(
            origin=origin,
            forward=forward,
            target=target + subpixel_shift,
            target_forward=complex(forward * scale * np.exp(log_size + 1j * turn)),
            width_factor=-width_factor if mirrors else width_factor,
            bend=bend,
        )

    def _bend_spread(self) -> float:
        if self._upright:
            return 0
        return JOINTED_BEND_SPREAD if self.examples.body.bends else ELLIPSE_BEND_SPREAD

    def _warped_points(self, example: Example, warp: Warp) -> np.ndarray:
        """The example's points (N, 2) in the patch. In a mirror, left and right exchange their names."""
        points = example.points[self.mirror_order] if warp.mirrors else example.points
        return warp.points(points)

    def _warped_opacity(self, example: Example, warp: Warp) -> np.ndarray:
        """The example's mask in the patch, from 0 to 1."""
        assert example.mask is not None
        return warp.image(example.mask, self._side).astype(np.float32) / OPAQUE

    def _with_surroundings(
        self, image: np.ndarray, own: Example, warp: Warp
    ) -> tuple[np.ndarray, np.ndarray]:
        """Perhaps add neighbours and clutter. Return the image and all poses (n, D) in it, `own` first."""
        poses = warp.poses(own.poses, self.examples.body)
        if not self._varies:
            return image, poses
        while self._adds_neighbours and self._happens(NEIGHBOUR_CHANCE / len(poses) ** 0.5):
            image, neighbour_pose = self._with_neighbour(image, own, warp)
            poses = np.concatenate([poses[:1], neighbour_pose, poses[1:]])
        if self.examples.empty and self._happens(CLUTTER_CHANCE):
            image = self._with_clutter(image, own, warp)
        return image, poses

    def _with_clutter(self, image: np.ndarray, own: Example, own_warp: Warp) -> np.ndarray:
        """Lay another part of the scene around the animal."""
        other = self._draw_one(self.examples.empty)
        scene = self._draw_warp(other, own_warp.target).image(other.image, self._side)
        # Overlaying the scene, rather than replacing the floor, keeps the tail, which is not in the mask.
        cluttered = self._overlay(image, scene)
        opacity = self._warped_opacity(own, own_warp)
        return cv2.blendLinear(image, cluttered, opacity, 1 - opacity)

    def _with_neighbour(
        self, image: np.ndarray, own: Example, own_warp: Warp
    ) -> tuple[np.ndarray, np.ndarray]:
        """Lay another animal against this one, over or under it. Return the image and its pose (1, D)."""
        other = self._draw_one(self.examples.animals)
        warp = self._draw_neighbour_warp(other, own, own_warp)
        pixels = warp.image(other.image, self._side)
        opacity = self._warped_opacity(other, warp)
        if _is_slender(own):
            pixels = self._overlay(pixels, image)  # neither hides the other
        elif self._happens(NEIGHBOUR_BEHIND_CHANCE):
            opacity *= 1 - self._warped_opacity(own, own_warp)
        image = cv2.blendLinear(pixels, image, opacity, 1 - opacity)
        return image, warp.poses(other.poses[:1], self.examples.body)

    def _draw_neighbour_warp(self, other: Example, own: Example, own_warp: Warp) -> Warp:
        """A warp that puts `other` close enough to `own` to touch it."""
        rng = self.rng
        aspect = np.exp(own.poses[0, LOG_ASPECT])
        length = np.exp(own.poses[0, LOG_LENGTH])
        direction = np.exp(2j * np.pi * rng.random())
        along = direction.real * (NEIGHBOUR_REACH_ALONG + aspect / 2)
        across = direction.imag * (NEIGHBOUR_REACH_ACROSS + aspect)
        factors = SLENDER_NEIGHBOUR_REACH_FACTORS if _is_slender(own) else NEIGHBOUR_REACH_FACTORS
        offset = (along + 1j * across) * (rng.uniform(*factors) * length)
        warp = self._draw_warp(other, own_warp.target + complex(offset * own_warp.target_forward))
        if not self._happens(PARALLEL_NEIGHBOUR_CHANCE):
            return warp
        log_size = rng.normal(0, LOG_SIZE_SPREAD)
        turn = rng.normal(0, PARALLEL_TURN_SPREAD_RAD)
        relative_to_own = complex(np.exp(log_size + 1j * turn)) * own.length / other.length
        return replace(warp, target_forward=own_warp.target_forward * relative_to_own)

    def _with_effects(self, image: np.ndarray, has_animal: bool) -> np.ndarray:
        """Perhaps add objects, then change the light and the camera."""
        if has_animal and self._happens(WALL_CHANCE):
            image_effects.add_wall(image, self._length, self._animal_grey, self.rng)
        if not has_animal and self._happens(ARM_CHANCE):
            image_effects.add_arm(image, self._length, self._animal_grey, self.rng)
        if self._happens(CABLE_CHANCE):
            image_effects.add_cable(image, self._length, self._animal_grey, self.rng)
        image = image_effects.relit(image, self._noise, self.rng)
        if self._happens(FRAME_EDGE_CHANCE):
            image_effects.add_frame_edge(image, self._length, self.rng)
        return image


def _is_slender(example: Example) -> bool:
    return np.exp(example.poses[0, LOG_ASPECT]) < MAX_SLENDER_ASPECT


def _typical_greys(examples: Examples) -> tuple[float, float]:
    """The grey of an animal, and that of a whole crop, which is mostly floor."""
    sample = examples.animals[:MAX_EXAMPLES_FOR_GREYS]
    animal_greys = [cv2.mean(example.image, example.mask)[0] for example in sample]
    crop_greys = [cv2.mean(example.image)[0] for example in sample]
    return float(np.median(animal_greys)), float(np.median(crop_greys))


def _mirror_order(examples: Examples) -> np.ndarray | None:
    """Which point becomes which in a mirror, or None if a mirror image would be wrongly labelled."""
    if examples.skeleton is None:
        return np.empty(0, int)
    order = examples.skeleton.mirror_order()
    on_body = np.array([to_body(example.poses[0], example.points) for example in examples.animals])
    rightward = np.ma.masked_invalid(on_body[..., Y])
    usual = rightward.mean(axis=0).filled(0)
    scatter = rightward.std(axis=0).filled(0)
    # In a symmetric skeleton, each point lies as far to the right as its partner does to the left.
    asymmetry = np.abs(usual + usual[order]) / 2
    return None if (asymmetry > MAX_ASYMMETRY + scatter).any() else order
