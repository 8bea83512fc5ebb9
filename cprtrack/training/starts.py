"""Initial poses to train from (section 2.3 of the paper)."""

import numpy as np

from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, as_points, compose


def initial_poses(
    truth: np.ndarray, count: int, settings: TrainingSettings, rng: np.random.Generator
) -> np.ndarray:
    """`count` rough poses (G, count, D) for each true one (G, D), with other examples' size and shape."""
    shape, limit = (len(truth), count), np.radians(settings.start_angle_deg)
    starts = truth[rng.integers(len(truth), size=shape)]
    if not settings.upright:
        starts[..., ANGLE] = truth[:, None, ANGLE] + rng.uniform(-limit, limit, shape)
    if settings.start_radius is not None:
        radius = settings.start_radius * np.exp(truth[:, None, LOG_LENGTH] + truth[:, None, LOG_ASPECT])
        starts[..., :2] = truth[:, None, :2] + in_disc(shape, rng) * radius[..., None]
        return starts
    # A detection knows only the rough position; a track's prediction is close in everything.
    spread = rng.choice([0.07, 0.17], (*shape, 1)) * np.exp(truth[:, None, LOG_LENGTH, None])
    starts[..., :2] = truth[:, None, :2] + rng.standard_normal((*shape, 2)) * spread
    starts[..., LOG_LENGTH] += rng.normal(0, 0.06, shape)
    noise = np.array([0.06, 0.06, 0.22, 0.08, 0.1, 0.3, 0.3])[: truth.shape[1]]
    return np.where(rng.random((*shape, 1)) < 0.4, nudged(truth, count, noise, rng), starts)


def nudged(poses: np.ndarray, count: int, spread: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`count` poses (G, count, D) scattered normally round each of (G, D)."""
    return compose(poses[:, None], rng.standard_normal((len(poses), count, poses.shape[1])) * spread)


def in_disc(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    return as_points(np.sqrt(rng.random(shape)) * np.exp(2j * np.pi * rng.random(shape)))
