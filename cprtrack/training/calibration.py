"""Train twice, side by side: on everything, and without some labels, which then measure and calibrate."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from cprtrack.models.cpr import search
from cprtrack.models.cpr.keypoints import TOLERANCE
from cprtrack.models.cpr.model import CprModel
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import FAILURE_DISTANCE, turned_round
from cprtrack.pose.starts import all_headings
from cprtrack.records import calibrated
from cprtrack.training import held_out
from cprtrack.training.augment import Augmenter, Batch
from cprtrack.training.examples import Examples
from cprtrack.training.fit import fit, rough_positions

TRIALS = 500
ROUGH = 0.2  # body lengths: about half a width, as in the paper


@dataclass(frozen=True)
class Trial:
    """A model's results on a batch, from rough positions."""

    scores: np.ndarray  # (G,)
    still_scores: np.ndarray  # (G,)
    distances: np.ndarray  # (G,) normalised, to the nearest animal; huge if there is none
    # For the quick points and the careful ones:
    errors: np.ndarray  # (2, G, N) in body lengths; NaN if unlabelled, or if the pose is a neighbour's
    terms: np.ndarray  # (2, G, N, 2) for calibration

    @property
    def right(self) -> np.ndarray:
        return self.distances < FAILURE_DISTANCE


def try_on(model: CprModel, batch: Batch, rng: np.random.Generator) -> Trial:
    starts = all_headings(model.typical, model.upright, rough_positions(batch, ROUGH, rng), batch.length)
    rough = search.best(model.body, *search.regress(model, batch.patches, starts))[0]
    ways = [search.polish(model, batch.patches, way) for way in (rough, turned_round(rough))]
    opinions = np.array([search.second_opinion(model, batch.patches, *way) for way in ways])
    better = opinions.argmax(axis=0), np.arange(len(rough))
    poses, scores = (np.array(both)[better] for both in zip(*ways, strict=True))
    errors = terms = np.empty((2, len(poses), 0))
    if model.keypoints:
        placing = model.keypoints.locate, model.keypoints.search
        points = np.array([place(batch.patches, poses, np.ones(len(poses))) for place in placing])
        errors = np.linalg.norm(points[..., :2] - batch.points, axis=-1) / np.exp(
            batch.poses[:, :1, LOG_LENGTH]
        )
        gaps = np.nan_to_num(np.linalg.norm(batch.poses[..., :2] - poses[:, None, :2], axis=-1), nan=np.inf)
        errors[:, gaps.argmin(axis=1) > 0], terms = np.nan, points[..., 3:]
        poses = model.keypoints.on_ends(poses, points[1])
    distances = np.nan_to_num(model.body.distance(batch.poses, poses[:, None]), nan=1e3).min(axis=1)
    return Trial(scores, opinions[better], distances, errors, terms)


def train_model(examples: Examples, settings: TrainingSettings) -> CprModel:
    """A calibrated model, with its held-out error in its notes."""
    notes = {"animals": len(examples.animals), "settings": msgspec.to_builtins(settings)}
    if (split := held_out.spare(examples)) is None:
        return replace(fit(examples, settings), notes=notes)
    (used, spared), rng = split, np.random.default_rng(settings.seed)
    with ThreadPoolExecutor(1) as pool:
        whole = pool.submit(fit, examples, settings)
        rehearsal = fit(used, settings, finder=False)
        plain = Augmenter(spared, msgspec.structs.replace(settings, augment=False), rng)
        honest = try_on(rehearsal, plain.batch(len(spared.animals)), rng)
        varied = Augmenter(spared, msgspec.structs.replace(settings, augment=True, neighbours=False), rng)
        trial = try_on(rehearsal, varied.batch(TRIALS, TRIALS // 20), rng)
        # Covers are rarer in use than here, so only the points, whose verifier knows them, are tried on them.
        covered = (
            try_on(rehearsal, varied.batch(TRIALS // 2, covers=True), rng)
            if settings.point_verifier
            else trial
        )
        model = calibrate(whole.result(), trial, covered)
    names = model.skeleton.names if model.skeleton else ()
    return replace(
        model,
        notes=notes
        | {"held_out": held_out.summary(honest.right, honest.errors[1] * spared.length_px, names)},
    )


def calibrate(model: CprModel, trial: Trial, of_points: Trial) -> CprModel:
    """Platt scaling: make the confidences match how often the trial's poses and points were right."""
    calibration, keypoints = held_out.platt(trial.scores, trial.right), model.keypoints
    if keypoints:
        chance = np.clip(calibrated(of_points.scores, calibration), 1e-3, 1 - 1e-3)[:, None]
        odds = np.broadcast_to(np.log(chance / (1 - chance)), of_points.errors.shape[1:])
        weights = [
            held_out.point_weights(
                np.dstack([np.ones_like(odds), odds, terms]),
                errors < TOLERANCE,
                np.isfinite(errors),
                prior[0],
            )
            for terms, errors, prior in zip(
                of_points.terms, of_points.errors, keypoints.calibration, strict=True
            )
        ]
        keypoints = replace(keypoints, calibration=np.array(weights))
    still = held_out.platt(trial.still_scores, trial.right)
    return replace(model, calibration=calibration, still_calibration=still, keypoints=keypoints)
