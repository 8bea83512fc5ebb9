"""Train a cascade (figure 4 of the paper), or a scorer made of the same ferns."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from cprtrack.models.cpr.cascade import ARRAYS, Cascade
from cprtrack.models.cpr.ferns import THRESHOLD_RANGE, best_random_fern, boost_ferns
from cprtrack.models.cpr.kernels import read_pixels
from cprtrack.models.cpr.lanes import WIDTH
from cprtrack.models.cpr.settings import CascadeSettings
from cprtrack.pose.algebra import LOG_ASPECT, between, compose
from cprtrack.pose.bodies import Body
from cprtrack.records import Patches

GREEDY_PRIOR = 20.0  # pseudo-samples that pull a greedy fern's bins towards zero
ROBUST_SIGMAS = 2.0  # errors beyond this many times the median pull no harder


def train_cascade(
    body: Body,
    patches: Patches,
    starts: np.ndarray,
    truth: np.ndarray,
    settings: CascadeSettings,
    rng: np.random.Generator,
    moved: int | None = None,
    pose_indexed: bool = True,
) -> Cascade:
    """Learn to take `starts` (G, K, D) to `truth` (G, 1 or K, D), in which NaN is unlabelled.

    Only the last `moved` columns are regressed. Without `pose_indexed`, every phase reads its pixels
    at the initial pose: this is the paper's Boosted-Reg baseline.
    """
    columns = slice(body.columns - (moved or body.columns), None)
    sigmas = np.array(body.sigmas, np.float32)[columns]
    poses, truth = starts.astype(np.float32), truth.astype(np.float32)
    errors = between(poses, truth)[..., columns] / sigmas
    weights, phases = np.isfinite(errors).astype(np.float32), list[Cascade]()
    for index in range(settings.phases):
        errors = np.nan_to_num(errors)
        sample = _Sample(body, patches, poses if pose_indexed else starts, settings, index, rng)
        if settings.search == "random":
            phase = sample.random_fern(errors)
        else:
            size = np.sqrt((errors**2).mean(axis=-1, keepdims=True)) + 1e-6
            phase = sample.boost(errors, weights * np.minimum(1, ROBUST_SIGMAS * np.median(size) / size))
        phase = replace(phase, leaves=phase.leaves * sigmas[:, None])
        poses = phase.run(patches, poses) if pose_indexed else compose(poses, phase.score(patches, starts))
        before, errors = errors, between(poses, truth)[..., columns] / sigmas
        if phases and _loss(errors, settings) >= _loss(before, settings):  # equation 6
            break
        phases.append(phase)
    return _join(phases)


def _loss(errors: np.ndarray, settings: CascadeSettings) -> float:
    squared = np.nansum(errors**2, axis=-1, dtype=np.float64)
    return float(np.sum(squared if settings.search == "random" else np.sqrt(squared)))


def train_scorer(
    body: Body,
    patches: Patches,
    poses: np.ndarray,
    targets: np.ndarray,
    settings: CascadeSettings,
    rng: np.random.Generator,
) -> Cascade:
    """Learn the log odds of `targets` (G, K, outputs), from 0 to 1 or NaN, for poses (G, K, D)."""
    phases, so_far = [], np.zeros(targets.shape, np.float32)
    for index in range(settings.phases):
        sample = _Sample(body, patches, poses, settings, index, rng)
        phases.append(sample.boost(np.nan_to_num(targets), np.isfinite(targets), so_far))
        so_far += phases[-1].score(patches, poses)
    return _join(phases)


def _join(phases: Sequence[Cascade]) -> Cascade:
    return Cascade(phases[0].body, *(np.concatenate([getattr(p, name) for p in phases]) for name in ARRAYS))


def control_points(
    body: Body, aspect: float, settings: CascadeSettings, phase: int, rng: np.random.Generator
) -> np.ndarray:
    """(2F, 3) random points, shared evenly among the parts."""
    count, (wide, narrow) = 2 * settings.features, settings.margin
    margin = narrow + (wide - narrow) * (1 - phase / max(1, settings.phases - 1)) ** 2
    part = rng.permutation(max(count, len(body.parts)))[:count] % len(body.parts)
    centre, length = np.array([(p.centre, p.length) for p in body.parts])[part].T
    disc = np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
    forward = centre + disc.real * (settings.enlarge * length / 2 + margin)
    rightward = disc.imag * (settings.enlarge * (length > 0) / 2 + margin / aspect)
    points = np.stack([part, forward, rightward], axis=-1).astype(np.float32)
    if settings.search == "random":
        return points
    # In strips across each part, so that points close in the list are close on the animal.
    return points[np.lexsort((rightward, np.round(disc.real * 3), part))]


class _Sample:
    """One phase's control points, read for every pose, in shuffled order."""

    def __init__(
        self,
        body: Body,
        patches: Patches,
        poses: np.ndarray,
        settings: CascadeSettings,
        phase: int,
        rng: np.random.Generator,
    ) -> None:
        self.body, self.settings, self.rng = body, settings, rng
        self.points = control_points(body, float(np.exp(poses[..., LOG_ASPECT].mean())), settings, phase, rng)
        self.rows = rng.permutation(poses.shape[0] * poses.shape[1])
        poses, rows = np.ascontiguousarray(poses, np.float32), self.rows.reshape(poses.shape[:2])
        self.pixels = read_pixels(
            patches.images, patches.placement, poses, body.part_table, self.points[None], rows
        )

    def _shuffled(self, values: np.ndarray) -> np.ndarray:
        ordered = np.empty((len(self.rows), values.shape[-1]), np.float32)
        ordered[self.rows] = values.reshape(ordered.shape)
        return ordered

    def random_fern(self, targets: np.ndarray) -> Cascade:
        shape = self.settings.tries, self.settings.depth
        features = self.rng.integers(self.settings.features, size=shape)
        thresholds = self.rng.uniform(-THRESHOLD_RANGE, THRESHOLD_RANGE, shape).astype(np.float32)
        best, leaves = best_random_fern(
            cv2.transpose(self.pixels), self._shuffled(targets), features, thresholds
        )
        points = self.points.reshape(-1, 2, 3)[features[best]].reshape(1, -1, 3)
        pairs = np.arange(points.shape[1], dtype=np.uint16).reshape(1, 1, -1, 2)
        return Cascade(self.body, points, pairs, thresholds[best][None, None], leaves[None, None])

    def boost(self, targets: np.ndarray, weights: np.ndarray, log_odds: np.ndarray | None = None) -> Cascade:
        """Fit by least squares or, continuing from `log_odds`, by logistic loss."""
        settings, count = self.settings, len(self.rows) // WIDTH * WIDTH
        shape, starts = (
            (settings.ferns, settings.depth, -(-settings.tries // WIDTH)),
            len(self.points) - WIDTH + 1,
        )
        first = self.rng.integers(starts, size=shape)
        near = (first + self.rng.geometric(0.06, shape)) % starts
        second = np.where(self.rng.random(shape) < 0.6, near, self.rng.integers(starts, size=shape))
        draws = np.stack([first, second, self.rng.integers(count, size=shape)], axis=-1)
        fitted = self._shuffled(np.zeros_like(targets) if log_odds is None else log_odds)
        ferns = boost_ferns(
            self.pixels,
            cv2.transpose(self.pixels[:count]),
            self._shuffled(targets)[:count],
            self._shuffled(weights)[:count],
            np.ascontiguousarray(fitted[:count].T),
            draws,
            min(settings.batch, count),
            settings.rate,
            GREEDY_PRIOR,
            log_odds is not None,
        )
        return Cascade(self.body, self.points[None], *(array[None] for array in ferns))
