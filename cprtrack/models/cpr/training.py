"""Train a cascade (figure 4 of the paper), or a scorer made of the same ferns."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import cv2
import numpy as np

from cprtrack.models.cpr.boosting import boost_ferns
from cprtrack.models.cpr.cascade import ARRAY_DTYPES, Cascade
from cprtrack.models.cpr.lanes import LANES
from cprtrack.models.cpr.pixels import POINT_FIELDS, read_pixels
from cprtrack.models.cpr.random_ferns import MAX_OUTPUTS, MAX_THRESHOLD_GREYS, best_random_fern
from cprtrack.models.cpr.settings import CascadeSettings
from cprtrack.pose.algebra import LOG_ASPECT, between, compose
from cprtrack.pose.bodies import Body
from cprtrack.records import Patches

# The values are empirical.
GREEDY_PRIOR_SAMPLES = 20.0  # pseudo-samples that pull a greedy fern's leaves towards zero
MAX_PULL_MEDIANS = 2.0  # an error beyond this many times the median pulls no harder
STRIPS_PER_RADIUS = 3  # control points are listed in strips across each part
NEAR_PAIR_SHARE = 0.6  # of the candidate tests, the share whose two points are drawn close in that list
NEAR_PAIR_STOP_CHANCE = 0.06  # how close: the gap is geometric, with a mean of 1 / 0.06 places

TINY_ERROR = 1e-6  # avoids a division by zero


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
    moved_columns = slice(body.columns - (moved or body.columns), None)
    sigmas = np.array(body.sigmas, np.float32)[moved_columns]
    truth = truth.astype(np.float32)

    def errors_of(poses: np.ndarray) -> np.ndarray:
        """The step that each pose has yet to take, in sigmas."""
        return between(poses, truth)[..., moved_columns] / sigmas

    poses = starts.astype(np.float32)
    errors = errors_of(poses)
    is_labelled = np.isfinite(errors).astype(np.float32)
    phases: list[Cascade] = []
    for index in range(settings.phases):
        errors = np.nan_to_num(errors)
        trainer = _PhaseTrainer(body, patches, poses if pose_indexed else starts, settings, index, rng)
        if settings.search == "random":
            phase = trainer.random_fern(errors)
        else:
            phase = trainer.boost(errors, is_labelled * _robust_weights(errors))
        phase = replace(phase, leaves=phase.leaves * sigmas[:, None])  # from sigmas to the pose's units

        poses = phase.run(patches, poses) if pose_indexed else compose(poses, phase.score(patches, starts))
        remaining_errors = errors_of(poses)
        if phases and _loss(remaining_errors, settings) >= _loss(errors, settings):
            break  # The phase did not help (equation 6).
        phases.append(phase)
        errors = remaining_errors
    return _join(phases)


def train_scorer(
    body: Body,
    patches: Patches,
    poses: np.ndarray,
    targets: np.ndarray,
    settings: CascadeSettings,
    rng: np.random.Generator,
) -> Cascade:
    """Learn the log odds of `targets` (G, K, O), from 0 to 1 or NaN, for poses (G, K, D)."""
    phases = []
    log_odds = np.zeros(targets.shape, np.float32)
    for index in range(settings.phases):
        trainer = _PhaseTrainer(body, patches, poses, settings, index, rng)
        phase = trainer.boost(np.nan_to_num(targets), np.isfinite(targets), log_odds)
        phases.append(phase)
        log_odds += phase.score(patches, poses)
    return _join(phases)


def _robust_weights(errors: np.ndarray) -> np.ndarray:
    """Weights (G, K, 1) that keep the few samples with huge errors (G, K, O) from ruling the fit."""
    sizes = np.sqrt((errors**2).mean(axis=-1, keepdims=True)) + TINY_ERROR
    return np.minimum(1, MAX_PULL_MEDIANS * np.median(sizes) / sizes)


def _loss(errors: np.ndarray, settings: CascadeSettings) -> float:
    squared_distances = np.nansum(errors**2, axis=-1, dtype=np.float64)
    if settings.search == "random":
        return float(np.sum(squared_distances))
    return float(np.sum(np.sqrt(squared_distances)))


def _join(phases: Sequence[Cascade]) -> Cascade:
    arrays = {}
    for name in ARRAY_DTYPES:
        arrays[name] = np.concatenate([getattr(phase, name) for phase in phases])
    return Cascade(phases[0].body, **arrays)


def control_points(
    body: Body, aspect: float, settings: CascadeSettings, phase: int, rng: np.random.Generator
) -> np.ndarray:
    """Random points (P, 3) in and around the body's parts, shared evenly among them."""
    count = 2 * settings.features
    first_margin, last_margin = settings.margin
    share_to_go = 1 - phase / max(1, settings.phases - 1)
    margin = last_margin + (first_margin - last_margin) * share_to_go**2

    part_count = len(body.parts)
    parts = rng.permutation(max(count, part_count))[:count] % part_count
    centres = np.array([part.centre for part in body.parts])[parts]
    lengths = np.array([part.length for part in body.parts])[parts]
    widths = np.where(lengths > 0, 1.0, 0.0)  # a part is as wide as the body, unless it is a keypoint

    radii = np.sqrt(rng.random(count))
    in_disc = radii * np.exp(2j * np.pi * rng.random(count))
    forward = centres + in_disc.real * (settings.enlarge * lengths / 2 + margin)
    rightward = in_disc.imag * (settings.enlarge * widths / 2 + margin / aspect)
    points = np.stack([parts, forward, rightward], axis=-1).astype(np.float32)
    if settings.search == "random":
        return points

    # List them in strips across each part, so that points close in the list are close on the animal.
    strips = np.round(in_disc.real * STRIPS_PER_RADIUS)
    return points[np.lexsort((rightward, strips, parts))]


class _PhaseTrainer:
    """Draws one phase's control points, reads them for every pose, and fits ferns to those pixels.

    Each pose is a sample. The samples are kept shuffled, so that any run of them is a fair batch.
    """

    def __init__(
        self,
        body: Body,
        patches: Patches,
        poses: np.ndarray,
        settings: CascadeSettings,
        phase: int,
        rng: np.random.Generator,
    ) -> None:
        self.body = body
        self.settings = settings
        self.rng = rng
        aspect = float(np.exp(poses[..., LOG_ASPECT].mean()))
        self.points = control_points(body, aspect, settings, phase, rng)
        self.row_of_sample = rng.permutation(poses.shape[0] * poses.shape[1])
        self.pixels = read_pixels(
            images=patches.images,
            placement=patches.placement,
            poses=np.ascontiguousarray(poses, np.float32),
            parts=body.part_table,
            points=self.points[None],
            rows=self.row_of_sample.reshape(poses.shape[:2]),
        )

    def random_fern(self, targets: np.ndarray) -> Cascade:
        """A phase of one fern, the best of some random ones for `targets` (G, K, O)."""
        if targets.shape[-1] > MAX_OUTPUTS:
            raise ValueError(f"a random search fits at most {MAX_OUTPUTS} columns, not {targets.shape[-1]}")
        shape = (self.settings.tries, self.settings.depth)
        features = self.rng.integers(self.settings.features, size=shape)
        thresholds = self.rng.uniform(-MAX_THRESHOLD_GREYS, MAX_THRESHOLD_GREYS, shape).astype(np.float32)
        best, leaves = best_random_fern(
            cv2.transpose(self.pixels), self._shuffled(targets), features, thresholds
        )

        # Keep only the points that the fern reads, in the order of its tests.
        points_by_feature = self.points.reshape(-1, 2, POINT_FIELDS)
        points = points_by_feature[features[best]].reshape(-1, POINT_FIELDS)
        pairs = np.arange(len(points), dtype=np.uint16).reshape(-1, 2)
        return self._as_cascade(points, pairs[None], thresholds[best][None], leaves[None])

    def boost(self, targets: np.ndarray, weights: np.ndarray, log_odds: np.ndarray | None = None) -> Cascade:
        """A phase of greedy ferns. All three arrays are (G, K, O).

        It is fitted by least squares or, continuing from `log_odds`, by logistic loss.
        """
        count = len(self.pixels) // LANES * LANES  # the kernel takes whole blocks of samples
        earlier = self._shuffled(np.zeros_like(targets) if log_odds is None else log_odds)
        pairs, thresholds, leaves = boost_ferns(
            pixels=self.pixels,
            pixels_by_point=cv2.transpose(self.pixels[:count]),
            targets=self._shuffled(targets)[:count],
            weights=self._shuffled(weights)[:count],
            earlier=earlier[:count],
            draws=self._draw_candidates(count),
            batch_size=min(self.settings.batch, count),
            rate=self.settings.rate,
            prior=GREEDY_PRIOR_SAMPLES,
            logistic=log_odds is not None,
        )
        return self._as_cascade(self.points, pairs, thresholds, leaves)

    def _draw_candidates(self, sample_count: int) -> np.ndarray:
        """The draws (M, S, draws for each test, 3) that `boosting` describes."""
        shape = (self.settings.ferns, self.settings.depth, ceil(self.settings.tries / LANES))
        choices = len(self.points) - LANES + 1  # a draw also takes the 15 points after the one it names
        first_points = self.rng.integers(choices, size=shape)
        near_points = (first_points + self.rng.geometric(NEAR_PAIR_STOP_CHANCE, shape)) % choices
        is_near = self.rng.random(shape) < NEAR_PAIR_SHARE
        any_points = self.rng.integers(choices, size=shape)
        second_points = np.where(is_near, near_points, any_points)
        samples = self.rng.integers(sample_count, size=shape)
        return np.stack([first_points, second_points, samples], axis=-1)

    def _shuffled(self, values: np.ndarray) -> np.ndarray:
        """Values (G, K, O) as (samples, O), in the order of `pixels`."""
        shuffled = np.empty((len(self.pixels), values.shape[-1]), np.float32)
        shuffled[self.row_of_sample] = values.reshape(shuffled.shape)
        return shuffled

    def _as_cascade(
        self, points: np.ndarray, pairs: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray
    ) -> Cascade:
        """The cascade whose only phase has these arrays."""
        return Cascade(self.body, points[None], pairs[None], thresholds[None], leaves[None])
