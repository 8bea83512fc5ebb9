"""Train the parts of a CPR model on examples. The numbers are empirical."""

from dataclasses import replace
from math import ceil

import numpy as np

from cprtrack.imaging.grids import to_pixels
from cprtrack.imaging.patches import FINDER_BODY_PX, shrink, shrink_factor
from cprtrack.models.cpr.cascade import Cascade
from cprtrack.models.cpr.lanes import LANES
from cprtrack.models.cpr.model import CprModel
from cprtrack.models.cpr.settings import CascadeSettings, TrainingSettings
from cprtrack.models.cpr.training import train_cascade, train_scorer
from cprtrack.pose.algebra import BASE_COLUMNS, LOG_LENGTH
from cprtrack.pose.bodies import ELLIPSE, FAILURE_DISTANCE, turned_round
from cprtrack.records import Patches
from cprtrack.training.augment import Augmenter, Batch
from cprtrack.training.examples import Examples
from cprtrack.training.fit_keypoints import fit_keypoints, fit_point_verifier, label_offset_px
from cprtrack.training.random_starts import in_disc, initial_poses, scattered, verifier_starts
from cprtrack.training.truth import distances_to_animals, softly_within

POSES_PER_PATCH = LANES  # as many as the kernels work on at once
EMPTY_PATCHES_PER_ANIMAL = 0.2  # for the verifier and the finder
ANIMALS_PER_EMPTY_COVERED_PATCH = 10  # for the points' verifier

# Some of the cascade's results are replaced before the verifier learns from them.
NEAR_MISS_SHARE = 0.3
NEAR_MISS_SIGMAS = (0.5, 3)  # the range of their spread around the truth, in the body's sigmas
TURNED_ROUND_SHARE = 0.15

FINDER_WINDOW_RADII = (0.3, 0.8)  # body lengths from a patch's centre; each window lies within one of them
FINDER_TARGET_RADIUS = 0.22  # body lengths from an animal's centre, at which the finder's target is 1/e


def fit(examples: Examples, settings: TrainingSettings, finder: bool = True) -> CprModel:
    """Train a model whose confidence is not calibrated. Without `finder`, it cannot search a whole frame."""
    rng = np.random.default_rng(settings.seed)
    augmenter = Augmenter(examples, settings, rng)
    cascade = fit_cascade(augmenter, settings, rng)
    model = CprModel(
        cascade=cascade,
        verifier=cascade,  # a placeholder, until the verifier is trained
        finder=None,
        keypoints=None,
        typical=examples.typical,
        upright=settings.upright,
    )

    # The other parts get fresh patches, so that the cascade errs on them much as it will on new images.
    count = ceil(settings.verifier.samples / POSES_PER_PATCH)
    batch = augmenter.batch(count, empty=round(EMPTY_PATCHES_PER_ANIMAL * count))
    model = replace(model, verifier=_fit_verifier(model, batch, settings.verifier, rng))
    if finder:
        model = replace(model, finder=_fit_finder(batch, settings.finder, rng))
    if not examples.skeleton:
        return model

    mirror_order = augmenter.mirror_order if settings.augment else None
    keypoints = fit_keypoints(examples, batch.first(count), mirror_order, settings.keypoints, rng)
    keypoints = replace(keypoints, offset_px=label_offset_px(keypoints, examples))
    if settings.point_verifier:
        covered = augmenter.batch(count, empty=count // ANIMALS_PER_EMPTY_COVERED_PATCH, covers=True)
        point_verifier = fit_point_verifier(model, keypoints, covered, settings.point_verifier, rng)
        keypoints = replace(keypoints, verifier=point_verifier)
    return replace(model, keypoints=keypoints)


def fit_cascade(
    augmenter: Augmenter, settings: TrainingSettings, rng: np.random.Generator, pose_indexed: bool = True
) -> Cascade:
    """Train the cascade that takes a rough pose to the right one. For `pose_indexed`, see `train_cascade`."""
    examples = augmenter.examples
    samples = settings.pose.samples
    patch_count = ceil(samples / POSES_PER_PATCH) if settings.augment else len(examples.animals)
    batch = augmenter.batch(patch_count)
    starts_per_patch = max(1, round(samples / patch_count))
    starts = initial_poses(batch.own_poses, starts_per_patch, settings, rng)
    truth = batch.own_poses[:, None]
    return train_cascade(
        examples.body, batch.patches, starts, truth, settings.pose, rng, pose_indexed=pose_indexed
    )


def _fit_verifier(
    model: CprModel, batch: Batch, settings: CascadeSettings, rng: np.random.Generator
) -> Cascade:
    """Train the scorer of poses: on the cascade's own results, near misses, and both turned round."""
    poses = model.cascade.run(batch.patches, verifier_starts(model, batch, rng))
    one_per_pose = (len(poses), POSES_PER_PATCH, 1)

    spreads = model.body.sigma_array * rng.uniform(*NEAR_MISS_SIGMAS, size=one_per_pose)
    is_near_miss = rng.random(one_per_pose) < NEAR_MISS_SHARE
    has_animal = np.isfinite(batch.own_poses[:, None])
    near_misses = scattered(batch.own_poses, POSES_PER_PATCH, spreads, rng)
    poses = np.where(is_near_miss & has_animal, near_misses, poses)

    is_turned = rng.random(one_per_pose) < TURNED_ROUND_SHARE
    poses = np.where(is_turned, turned_round(poses), poses)

    distances = distances_to_animals(model.body, batch.poses[:, None], poses).min(axis=-1)
    targets = softly_within(distances, FAILURE_DISTANCE)
    return train_scorer(model.body, batch.patches, poses, targets[..., None], settings, rng)


def _fit_finder(batch: Batch, settings: CascadeSettings, rng: np.random.Generator) -> Cascade:
    """Train the scorer that says, on a coarse image, whether a window is centred on an animal."""
    patch_count = len(batch.poses)
    step = shrink_factor(batch.length, FINDER_BODY_PX)
    images = np.stack([shrink(image, step) for image in batch.patches.images])
    origin = to_pixels(0, step)
    placement = np.tile(np.array([origin, origin, step], np.float32), (patch_count, 1))

    # A window is a pose of the typical length, with no heading and an aspect of 1.
    shape = (patch_count, ceil(settings.samples / patch_count))
    offsets = in_disc(shape, rng) * rng.choice(FINDER_WINDOW_RADII, (*shape, 1))
    windows = np.zeros((*shape, BASE_COLUMNS))
    windows[..., :2] = batch.centre + batch.length * offsets
    windows[..., LOG_LENGTH] = np.log(batch.length)

    to_animals = windows[:, :, None, :2] - batch.poses[:, None, :, :2]
    gaps = np.linalg.norm(to_animals, axis=-1) / batch.length
    closeness = np.nan_to_num(np.exp(-((gaps / FINDER_TARGET_RADIUS) ** 2)))
    targets = closeness.max(axis=-1, keepdims=True)
    return train_scorer(ELLIPSE, Patches(images, placement), windows, targets, settings, rng)
