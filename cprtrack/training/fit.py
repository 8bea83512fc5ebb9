"""Train the parts of a model on examples."""

import warnings
from dataclasses import replace

import numpy as np

from cprtrack.imaging.patches import FINDER_BODY_PX, shrink, shrink_factor, unplaced
from cprtrack.models.cpr import search
from cprtrack.models.cpr.cascade import Cascade
from cprtrack.models.cpr.keypoints import TOLERANCE, KeypointModel
from cprtrack.models.cpr.lanes import WIDTH
from cprtrack.models.cpr.model import CprModel
from cprtrack.models.cpr.settings import CascadeSettings, TrainingSettings
from cprtrack.models.cpr.training import train_cascade, train_scorer
from cprtrack.pose.algebra import BASE, LOG_ASPECT, LOG_LENGTH, compose, to_body, to_image
from cprtrack.pose.bodies import ELLIPSE, FAILURE_DISTANCE, Body, keypoint_body, turned_round
from cprtrack.pose.starts import all_headings
from cprtrack.records import Patches
from cprtrack.training.augment import Augmenter, Batch
from cprtrack.training.examples import Examples
from cprtrack.training.starts import in_disc, initial_poses, nudged

EMPTY_SHARE = 0.2
USUAL_CALIBRATION = (-6.0, 0.5, -2.0, 0.0), (-2.0, 0.2, -0.7, 0.7)  # of points, until labels say better
_RANKS = np.array([0, 1, 2, 3, 4, 5, 7, 9, 12, 15, 0, 1, 2, 3, 4, 5])  # the last six are turned round
FINDER_RADIUS = 0.22  # body lengths from an animal's centre, at which the finder's target falls to 1/e


def fit(examples: Examples, settings: TrainingSettings, finder: bool = True) -> CprModel:
    """An uncalibrated model."""
    rng = np.random.default_rng(settings.seed)
    augmenter = Augmenter(examples, settings, rng)
    cascade = fit_cascade(augmenter, settings, rng)
    # Fresh patches, so that the cascade errs on them much as it will on new images.
    count = -(-settings.verifier.samples // WIDTH)
    batch = augmenter.batch(count, empty=round(EMPTY_SHARE * count))
    model = CprModel(cascade, cascade, None, None, examples.typical, upright=settings.upright)
    model = replace(model, verifier=_fit_verifier(model, batch, settings, rng))
    if finder:
        model = replace(model, finder=_fit_finder(batch, settings, rng))
    if examples.skeleton:
        model = replace(model, keypoints=_fit_keypoints(model, augmenter, batch.first(count), settings, rng))
        model = _with_label_offset(model, examples)
        if settings.point_verifier:
            model = _with_point_verifier(
                model, augmenter.batch(count, empty=count // 10, covers=True), settings.point_verifier, rng
            )
    return model


def _with_point_verifier(
    model: CprModel, batch: Batch, settings: CascadeSettings, rng: np.random.Generator
) -> CprModel:
    """Teach it the points as they fall on the poses that the verifier likes, and on those turned round."""
    assert model.keypoints is not None
    starts = all_headings(
        model.typical, model.upright, rough_positions(batch, _far_or_near(batch, rng), rng), batch.length
    )
    poses, scores = search.regress(model, batch.patches, starts)
    poses = np.take_along_axis(poses, np.argsort(-scores, axis=1)[:, _RANKS, None], axis=1)
    poses[:, 10:] = turned_round(poses[:, 10:])
    poses = compose(poses, rng.standard_normal(poses.shape) * np.array(model.body.sigmas) * 0.7)
    placed = model.keypoints.place_once(batch.patches, poses)
    points = to_image(placed, placed[..., BASE:].reshape(*poses.shape[:2], -1, 2))
    errors = np.linalg.norm(points - batch.points[:, None], axis=-1) / batch.length
    distances = np.nan_to_num(model.body.distance(batch.poses[:, None], poses[:, :, None]), nan=1e3)
    errors[(distances.argmin(axis=-1) > 0) & (distances.min(axis=-1) < 2 * FAILURE_DISTANCE)] = (
        np.nan
    )  # a neighbour's
    errors[np.isnan(batch.poses[:, 0, 0])] = np.inf
    right = 1 / (1 + (errors / TOLERANCE) ** 4)
    verifier = train_scorer(model.keypoints.cascade.body, batch.patches, placed, right, settings, rng)
    return replace(model, keypoints=replace(model.keypoints, verifier=verifier))


def _with_label_offset(model: CprModel, examples: Examples) -> CprModel:
    """Tools and people put every label a little to one side, and turning the patches averages that away."""
    assert model.keypoints is not None
    shifts = []
    for example in examples.animals[:: len(examples.animals) // 500 + 1]:
        patches = unplaced(np.array(example.image[None]))
        found = model.keypoints.locate(patches, example.poses[:1], np.ones(1))[0, :, :2]
        shifts.append((example.points - found) * example.step)
    offset = np.clip(np.nan_to_num(np.nanmedian(np.concatenate(shifts), axis=0)), -1, 1)
    return replace(model, keypoints=replace(model.keypoints, offset_px=(float(offset[0]), float(offset[1]))))


def fit_cascade(
    augmenter: Augmenter, settings: TrainingSettings, rng: np.random.Generator, pose_indexed: bool = True
) -> Cascade:
    samples, examples = settings.pose.samples, augmenter.examples
    batch = augmenter.batch(-(-samples // WIDTH) if settings.augment else len(examples.animals))
    truth = batch.poses[:, 0]
    starts = initial_poses(truth, max(1, round(samples / len(truth))), settings, rng)
    return train_cascade(
        examples.body, batch.patches, starts, truth[:, None], settings.pose, rng, None, pose_indexed
    )


def nearest_distance(body: Body, truth: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """From poses (G, K, D) to the nearest of their patch's animals (G, n, D); huge if there is none."""
    return np.nan_to_num(body.distance(truth[:, None], poses[:, :, None]), nan=1e3).min(axis=-1)


def _far_or_near(batch: Batch, rng: np.random.Generator) -> np.ndarray:
    """Some restarts begin off the body, so that a tail or a reflection is learned to be no animal."""
    return rng.choice([0.3, 0.3, 0.3, 0.9], (len(batch.poses), 1))


def rough_positions(batch: Batch, radius: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(G, 2) within `radius` body lengths of each patch's centre."""
    return batch.patches.images.shape[1] / 2 + radius * batch.length * in_disc((len(batch.poses),), rng)


def _fit_verifier(
    model: CprModel, batch: Batch, settings: TrainingSettings, rng: np.random.Generator
) -> Cascade:
    """Teach it the cascade's own results, the same turned round, and near misses."""
    starts = all_headings(
        model.typical, model.upright, rough_positions(batch, _far_or_near(batch, rng), rng), batch.length
    )
    poses, truth = model.cascade.run(batch.patches, starts), batch.poses[:, 0]
    sigmas = np.array(model.body.sigmas) * rng.uniform(0.5, 3, (len(truth), WIDTH, 1))
    draw = rng.random((len(truth), WIDTH, 1))
    poses = np.where((draw < 0.3) & np.isfinite(truth[:, None]), nudged(truth, WIDTH, sigmas, rng), poses)
    poses = np.where(rng.random(draw.shape) < 0.15, turned_round(poses), poses)
    right = 1 / (1 + (nearest_distance(model.body, batch.poses, poses) / FAILURE_DISTANCE) ** 4)
    return train_scorer(model.body, batch.patches, poses, right[..., None], settings.verifier, rng)


def _fit_finder(batch: Batch, settings: TrainingSettings, rng: np.random.Generator) -> Cascade:
    step, count = shrink_factor(batch.length, FINDER_BODY_PX), len(batch.poses)
    images = np.stack([shrink(image, step) for image in batch.patches.images])
    placement = np.tile(np.array([(step - 1) / 2, (step - 1) / 2, step], np.float32), (count, 1))
    windows = np.zeros((count, -(-settings.finder.samples // count), BASE))
    offsets = in_disc(windows.shape[:2], rng) * rng.choice([0.3, 0.8], (*windows.shape[:2], 1))
    windows[..., :2] = batch.patches.images.shape[1] / 2 + batch.length * offsets
    windows[..., LOG_LENGTH] = np.log(batch.length)
    gaps = np.linalg.norm(windows[:, :, None, :2] - batch.poses[:, None, :, :2], axis=-1) / batch.length
    near = np.nan_to_num(np.exp(-((gaps / FINDER_RADIUS) ** 2))).max(axis=-1, keepdims=True)
    return train_scorer(ELLIPSE, Patches(images, placement), windows, near, settings.finder, rng)


def _fit_keypoints(
    model: CprModel, augmenter: Augmenter, batch: Batch, settings: TrainingSettings, rng: np.random.Generator
) -> KeypointModel:
    skeleton, order = augmenter.examples.skeleton, augmenter.mirror_order if settings.augment else None
    assert skeleton is not None
    truth, count = batch.poses[:, 0], len(skeleton.names)
    with warnings.catch_warnings(action="ignore"):  # a point that these examples never label
        shape = np.nan_to_num(np.nanmean(to_body(truth, batch.points), axis=0)).astype(float)
    restarts = -(-settings.keypoints.samples // len(truth))
    spread = np.array(model.body.sigmas) * rng.choice([0.7, 1.0, 1.8], (len(truth), restarts, 1))
    frames = nudged(truth, restarts, spread, rng)[..., :BASE]
    frames[..., LOG_ASPECT] = 0
    starts = np.concatenate([frames, np.broadcast_to(shape.ravel(), (*frames.shape[:2], 2 * count))], axis=-1)
    goals = np.concatenate(
        [frames, to_body(frames, batch.points[:, None]).reshape(*frames.shape[:2], -1)], axis=-1
    )
    cascade = train_cascade(
        keypoint_body(count), batch.patches, starts, goals, settings.keypoints, rng, 2 * count
    )
    calibration = np.tile(np.array(USUAL_CALIBRATION)[:, None], (1, count, 1))
    return KeypointModel(
        skeleton, cascade, None, shape, calibration, None if order is None else order.tolist()
    )
