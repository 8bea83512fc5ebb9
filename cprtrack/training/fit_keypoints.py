"""Train the part of a CPR model that places keypoints on a pose. The numbers are empirical.

A keypoint pose has 5 + 2N numbers: a pose of aspect 1, then each point's x and y in that pose's frame.
"""

import warnings
from math import ceil

import numpy as np

from cprtrack.imaging.patches import unplaced
from cprtrack.models.cpr import search
from cprtrack.models.cpr.cascade import Cascade
from cprtrack.models.cpr.keypoints import POINT_TOLERANCE_LENGTHS, KeypointModel
from cprtrack.models.cpr.model import CprModel
from cprtrack.models.cpr.settings import CascadeSettings
from cprtrack.models.cpr.training import train_cascade, train_scorer
from cprtrack.pose.algebra import BASE_COLUMNS, LOG_ASPECT, X, compose, to_body, to_image
from cprtrack.pose.bodies import FAILURE_DISTANCE, keypoint_body, turned_round
from cprtrack.training.augment import Batch
from cprtrack.training.examples import Examples
from cprtrack.training.random_starts import scattered, verifier_starts
from cprtrack.training.truth import distances_to_animals, softly_within

START_SIGMAS = (0.7, 1.0, 1.8)  # the spread of a start around the truth, in the body's sigmas: one of these

# The weights of a point's confidence, until held-out labels say better. See `KeypointModel.calibration`.
USUAL_QUICK_CALIBRATION = (-6.0, 0.5, -2.0, 0.0)
USUAL_CAREFUL_CALIBRATION = (-2.0, 0.2, -0.7, 0.7)

MAX_EXAMPLES_FOR_OFFSET = 500
MAX_OFFSET_PX = 1

# The points' verifier learns from these of a patch's 16 poses, ranked by the score of the poses' verifier.
RANKS_AS_FOUND = (0, 1, 2, 3, 4, 5, 7, 9, 12, 15)
RANKS_TURNED_ROUND = (0, 1, 2, 3, 4, 5)
VERIFIER_JITTER_SIGMAS = 0.7
MAX_DISTANCE_TO_NEIGHBOUR = 2 * FAILURE_DISTANCE  # of a pose that counts as that neighbour's


def fit_keypoints(
    examples: Examples,
    batch: Batch,
    mirror_order: np.ndarray | None,
    settings: CascadeSettings,
    rng: np.random.Generator,
) -> KeypointModel:
    """Train the cascade that moves the points from their mean places to the right ones.

    Every patch of `batch` must have an animal. The result has no verifier yet.
    """
    assert examples.skeleton is not None
    point_count = len(examples.skeleton.names)
    truth = batch.own_poses
    with warnings.catch_warnings(action="ignore"):  # numpy warns of a point that is never labelled
        mean_shape = np.nan_to_num(np.nanmean(to_body(truth, batch.points), axis=0)).astype(float)

    # The points are placed on poses that are a little wrong, as they will be in use.
    starts_per_patch = ceil(settings.samples / len(truth))
    shape = (len(truth), starts_per_patch)
    spreads = examples.body.sigma_array * rng.choice(START_SIGMAS, (*shape, 1))
    poses = scattered(truth, starts_per_patch, spreads, rng)[..., :BASE_COLUMNS]
    poses[..., LOG_ASPECT] = 0

    mean_points = np.broadcast_to(mean_shape.ravel(), (*shape, 2 * point_count))
    true_points = to_body(poses, batch.points[:, None]).reshape(*shape, -1)
    starts = np.concatenate([poses, mean_points], axis=-1)
    goals = np.concatenate([poses, true_points], axis=-1)
    body = keypoint_body(point_count)
    cascade = train_cascade(body, batch.patches, starts, goals, settings, rng, moved=2 * point_count)

    usual_calibration = np.array([USUAL_QUICK_CALIBRATION, USUAL_CAREFUL_CALIBRATION])
    calibration = np.tile(usual_calibration[:, None], (1, point_count, 1))
    mirror = None if mirror_order is None else mirror_order.tolist()
    return KeypointModel(examples.skeleton, cascade, None, mean_shape, calibration, mirror)


def label_offset_px(keypoints: KeypointModel, examples: Examples) -> tuple[float, float]:
    """How far, in x and y, the labels lie beside the points that the model finds.

    Tools and people put every label a little to one side. Turning the patches averages that away, so it
    is measured here and added back.
    """
    stride = len(examples.animals) // MAX_EXAMPLES_FOR_OFFSET + 1
    full_confidence = np.ones(1)
    offsets_px = []
    for example in examples.animals[::stride]:
        patches = unplaced(np.array(example.image[None]))
        found = keypoints.locate(patches, example.poses[:1], full_confidence)[0, :, :2]
        offsets_px.append((example.points - found) * example.step)
    median_px = np.nan_to_num(np.nanmedian(np.concatenate(offsets_px), axis=0))
    x, y = np.clip(median_px, -MAX_OFFSET_PX, MAX_OFFSET_PX)
    return float(x), float(y)


def fit_point_verifier(
    model: CprModel,
    keypoints: KeypointModel,
    batch: Batch,
    settings: CascadeSettings,
    rng: np.random.Generator,
) -> Cascade:
    """Train the scorer of points, on the points as they fall on poses both right and wrong."""
    poses = _likely_and_reversed_poses(model, batch, rng)
    keypoint_poses = keypoints.place_once(batch.patches, poses)
    on_body = keypoint_poses[..., BASE_COLUMNS:].reshape(*poses.shape[:2], -1, 2)
    points = to_image(keypoint_poses, on_body)
    errors = np.linalg.norm(points - batch.points[:, None], axis=-1) / batch.length

    # A batch has no points for the neighbours, so a pose on one of them teaches nothing.
    distances = distances_to_animals(model.body, batch.poses[:, None], poses)
    is_neighbours = (distances.argmin(axis=-1) > 0) & (distances.min(axis=-1) < MAX_DISTANCE_TO_NEIGHBOUR)
    errors[is_neighbours] = np.nan
    is_empty = np.isnan(batch.own_poses[:, X])
    errors[is_empty] = np.inf

    targets = softly_within(errors, POINT_TOLERANCE_LENGTHS)
    return train_scorer(keypoints.cascade.body, batch.patches, keypoint_poses, targets, settings, rng)


def _likely_and_reversed_poses(model: CprModel, batch: Batch, rng: np.random.Generator) -> np.ndarray:
    """Poses (G, 16, D): mostly those that the model scores highly, and the best of them turned round."""
    poses, scores = search.regress(model, batch.patches, verifier_starts(model, batch, rng))
    best_first = np.take_along_axis(poses, np.argsort(-scores, axis=1)[..., None], axis=1)
    as_found = best_first.take(RANKS_AS_FOUND, axis=1)
    reversed_poses = turned_round(best_first.take(RANKS_TURNED_ROUND, axis=1))
    poses = np.concatenate([as_found, reversed_poses], axis=1)
    jitter = rng.standard_normal(poses.shape) * model.body.sigma_array * VERIFIER_JITTER_SIGMAS
    return compose(poses, jitter)
