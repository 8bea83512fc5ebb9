"""Train twice, side by side: on everything, and without some labels, which then measure and calibrate."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import msgspec
import numpy as np
from scipy.optimize import minimize

from cprtrack.cpr import search
from cprtrack.cpr.keypoints import TOLERANCE
from cprtrack.cpr.model import Model
from cprtrack.cpr.settings import TrainingSettings
from cprtrack.learning.augment import Augmenter, Batch
from cprtrack.learning.examples import Examples
from cprtrack.learning.fit import fit, rough_positions
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import FAILURE_DISTANCE, turned_round
from cprtrack.records import calibrated

HELD_OUT_SHARE = 0.2
BLOCKS = 3  # of neighbouring stills; one alone may show a single posture
LEAST_STILLS = 5  # with fewer, none can be spared
TRIALS = 600
ROUGH = 0.2  # body lengths: about half a width, as in the paper


@dataclass(frozen=True)
class Trial:
    """A model's results on a batch, from rough positions."""

    scores: np.ndarray  # (G,)
    still_scores: np.ndarray  # (G,)
    distances: np.ndarray  # (G,) normalised, to the nearest animal; huge if there is none
    errors: np.ndarray  # (G, N) in body lengths; NaN if unlabelled, or if the pose is a neighbour's
    spreads: np.ndarray  # (G, N)

    @property
    def right(self) -> np.ndarray:
        return self.distances < FAILURE_DISTANCE


def try_on(model: Model, batch: Batch, rng: np.random.Generator) -> Trial:
    starts = search.all_headings(model, rough_positions(batch, ROUGH, rng), batch.length)
    rough = search.best(model, *search.regress(model, batch.patches, starts))[0]
    ways = [search.polish(model, batch.patches, way) for way in (rough, turned_round(rough))]
    opinions = np.array([search.second_opinion(model, batch.patches, *way) for way in ways])
    better = opinions.argmax(axis=0), np.arange(len(rough))
    poses, scores = (np.array(both)[better] for both in zip(*ways, strict=True))
    errors = spreads = np.empty((len(poses), 0))
    if model.keypoints:
        points = model.keypoints.locate(batch.patches, poses, np.ones(len(poses)))
        errors = np.linalg.norm(points[..., :2] - batch.points, axis=-1) / np.exp(
            batch.poses[:, :1, LOG_LENGTH]
        )
        gaps = np.nan_to_num(np.linalg.norm(batch.poses[..., :2] - poses[:, None, :2], axis=-1), nan=np.inf)
        errors[gaps.argmin(axis=1) > 0], spreads = np.nan, points[..., 3]
        poses = model.keypoints.on_ends(poses, points)
    distances = np.nan_to_num(model.body.distance(batch.poses, poses[:, None]), nan=1e3).min(axis=1)
    return Trial(scores, opinions[better], distances, errors, spreads)


def train_model(examples: Examples, settings: TrainingSettings) -> Model:
    """A calibrated model, with its held-out error in its notes."""
    stills = np.unique([example.still for example in examples.animals])
    notes = {"animals": len(examples.animals), "settings": msgspec.to_builtins(settings)}
    if len(stills) < LEAST_STILLS:
        return replace(fit(examples, settings), notes=notes)
    blocks = min(BLOCKS, len(stills) // LEAST_STILLS)
    spared = np.concatenate(
        [part[-max(1, round(HELD_OUT_SHARE * len(part))) :] for part in np.array_split(stills, blocks)]
    )
    held_out, rng = examples.of_stills(spared), np.random.default_rng(settings.seed)
    with ThreadPoolExecutor(1) as pool:
        whole = pool.submit(fit, examples, settings)
        rehearsal = fit(examples.of_stills(np.setdiff1d(stills, spared)), settings, finder=False)
        plain = Augmenter(held_out, msgspec.structs.replace(settings, augment=False), rng)
        honest = try_on(rehearsal, plain.batch(len(held_out.animals)), rng)
        varied = Augmenter(held_out, msgspec.structs.replace(settings, augment=True, neighbours=False), rng)
        trial = try_on(rehearsal, varied.batch(TRIALS, empty=TRIALS // 20), rng)
        model = calibrate(whole.result(), trial)
    summary = {"animals": len(held_out.animals), "failure_rate": float(1 - honest.right.mean())}
    errors_px = np.ma.masked_invalid(honest.errors) * held_out.length_px
    by_point = (
        zip(
            model.point_names,
            errors_px.mean(axis=0).tolist(),
            np.ma.median(errors_px, axis=0).tolist(),
            strict=True,
        )
        if model.keypoints
        else ()
    )
    points = {name: {"mean_px": mean, "median_px": median} for name, mean, median in by_point}
    return replace(model, notes=notes | {"held_out": summary | {"points": points}})


def calibrate(model: Model, trial: Trial) -> Model:
    """Platt scaling: make the confidences match how often the trial's poses and points were right."""
    calibration, keypoints = _platt(trial.scores, trial.right), model.keypoints
    if keypoints:
        chance = np.clip(calibrated(trial.scores, calibration), 1e-3, 1 - 1e-3)[:, None]
        features = np.stack(np.broadcast_arrays(1.0, np.log(chance / (1 - chance)), trial.spreads), axis=-1)
        known, right = np.isfinite(trial.errors), trial.errors < TOLERANCE
        shared = logistic(features[known], right[known], keypoints.calibration[0])
        own = [logistic(features[k, point], right[k, point], shared) for point, k in enumerate(known.T)]
        keypoints = replace(keypoints, calibration=np.array(own))
    return replace(
        model,
        calibration=calibration,
        still_calibration=_platt(trial.still_scores, trial.right),
        keypoints=keypoints,
    )


def _platt(scores: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    slope, offset = logistic(np.stack([scores, np.ones(len(scores))], axis=-1), right, np.array([1.0, 0]))
    return max(float(slope), 0.2), float(offset)


def logistic(features: np.ndarray, outcomes: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Logistic regression, pulled towards `prior` where the outcomes say little."""

    def cost(weights: np.ndarray) -> float:
        log_odds = (features * weights).sum(axis=-1)
        return float(np.sum(np.logaddexp(0, log_odds) - outcomes * log_odds) + np.sum((weights - prior) ** 2))

    return minimize(cost, prior).x
