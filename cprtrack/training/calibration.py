"""Train a CPR model, measure its error, and calibrate its confidence.

A model cannot be judged on labels that it has learned. So two are trained, side by side. The final model
learns from all the labels. The calibration model learns without some, and is then tried on those. Its
results give the error that is reported, and the final model's calibration.
"""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from cprtrack._util.threads import run_both
from cprtrack.models.cpr import search
from cprtrack.models.cpr.keypoint_kernels import MIN_CHANCE
from cprtrack.models.cpr.keypoints import POINT_TOLERANCE_LENGTHS, KeypointModel
from cprtrack.models.cpr.model import CprModel
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import FAILURE_DISTANCE, turned_round
from cprtrack.records import Patches, calibrated
from cprtrack.training import held_out
from cprtrack.training.augment import Augmenter, Batch
from cprtrack.training.examples import Examples
from cprtrack.training.fit_cpr import fit
from cprtrack.training.logistic_regression import platt_scaling, point_weights
from cprtrack.training.random_starts import search_starts
from cprtrack.training.truth import distances_to_animals, is_on_neighbour

# How many patches the calibration model is tried on.
VARIED_PATCHES = 500
EMPTY_PATCHES = 25
COVERED_PATCHES = 250

START_RADIUS = 0.2  # body lengths from the truth: about half a width, as in the paper

# Points are placed in two ways: quickly, as in video, and then carefully, as on stills.
CAREFUL = 1
FIRST_CALIBRATION_TERM = 3  # the column of a placed point that follows x, y and confidence


@dataclass(frozen=True)
class Trial:
    """A model's results on the G patches of a batch, from rough positions."""

    scores: np.ndarray  # (G,) the verifier's
    still_scores: np.ndarray  # (G,) the better scores that stills have time for
    distances: np.ndarray  # (G,) normalised, to the nearest animal; huge if there is none
    # The first axis of these two is for the quick points and the careful ones.
    point_errors: np.ndarray  # (2, G, N) in body lengths; NaN if unlabelled, or if the pose is a neighbour's
    point_terms: np.ndarray  # (2, G, N, 2) what each point's confidence is computed from

    @property
    def right(self) -> np.ndarray:
        return self.distances < FAILURE_DISTANCE


@dataclass(frozen=True)
class _HeldOutTrials:
    plain: Trial  # on the held-out examples as they are; this gives the error
    varied: Trial  # on varied copies; this calibrates the poses
    covered: Trial  # on varied copies, some with an end hidden; this calibrates the points


def train_model(
    examples: Examples, settings: TrainingSettings, max_distance: float = FAILURE_DISTANCE
) -> CprModel:
    """A calibrated model, with its held-out error in its notes. With too few stills, it has neither.

    Its confidence is the chance that a pose is within the normalised `max_distance` of a label.
    """
    notes = {"animals": len(examples.animals), "settings": msgspec.to_builtins(settings)}
    split = held_out.split(examples)
    if split is None:
        return replace(fit(examples, settings), notes=notes)

    used, spared = split
    trials, model = run_both(
        lambda: _try_calibration_model(used, spared, settings),
        lambda: fit(examples, settings),
    )
    errors_px = trials.plain.point_errors[CAREFUL] * spared.length_px
    notes["held_out"] = held_out.summary(trials.plain.right, errors_px, examples.point_names)
    return replace(_with_calibration(model, trials, max_distance), notes=notes)


def _try_calibration_model(used: Examples, spared: Examples, settings: TrainingSettings) -> _HeldOutTrials:
    """Train a model on the `used` examples, and try it on the `spared` ones."""
    calibration_model = fit(used, settings, finder=False)
    rng = np.random.default_rng(settings.seed)

    augmenter = Augmenter(spared, msgspec.structs.replace(settings, augment=False), rng)
    plain = try_on(calibration_model, augmenter.batch(len(spared.animals)), rng)

    augmenter = Augmenter(spared, msgspec.structs.replace(settings, augment=True, neighbours=False), rng)
    varied = try_on(calibration_model, augmenter.batch(VARIED_PATCHES, EMPTY_PATCHES), rng)

    # Covers are rarer in use than in this batch. So it serves only for the points, and only if they have a
    # verifier, which has learned what a cover looks like.
    covered = varied
    if settings.point_verifier:
        covered = try_on(calibration_model, augmenter.batch(COVERED_PATCHES, covers=True), rng)
    return _HeldOutTrials(plain, varied, covered)


def try_on(model: CprModel, batch: Batch, rng: np.random.Generator) -> Trial:
    """Search each patch from a rough position, as on a still, and compare the result with the truth."""
    starts = search_starts(model, batch, START_RADIUS, rng)
    rough, _ = search.best(model.body, *search.regress(model, batch.patches, starts))
    poses, scores, still_scores = _better_way_round(model, batch.patches, rough)

    point_errors = point_terms = np.empty((2, len(poses), 0))
    if model.keypoints:
        full_confidence = np.ones(len(poses))
        quick = model.keypoints.locate(batch.patches, poses, full_confidence)
        careful = model.keypoints.search(batch.patches, poses, full_confidence)
        points = np.array([quick, careful])
        lengths = np.exp(batch.own_poses[:, LOG_LENGTH, None])
        point_errors = np.linalg.norm(points[..., :2] - batch.points, axis=-1) / lengths
        point_errors[:, is_on_neighbour(batch.poses, poses)] = np.nan
        point_terms = points[..., FIRST_CALIBRATION_TERM:]
        poses = model.keypoints.on_ends(poses, careful)

    distances = distances_to_animals(model.body, batch.poses, poses).min(axis=-1)
    return Trial(scores, still_scores, distances, point_errors, point_terms)


def _better_way_round(
    model: CprModel, patches: Patches, rough: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Polish poses (G, D) as they are and turned round, and keep whichever has the better still score.

    Return the poses (G, D), their scores (G,) and their still scores (G,).
    """
    poses = []
    scores = []
    still_scores = []
    for start in (rough, turned_round(rough)):
        polished, polished_scores = search.polish(model, patches, start)
        poses.append(polished)
        scores.append(polished_scores)
        still_scores.append(search.second_opinion(model, patches, polished, polished_scores))
    better = (np.argmax(still_scores, axis=0), np.arange(len(rough)))
    return np.array(poses)[better], np.array(scores)[better], np.array(still_scores)[better]


def _with_calibration(model: CprModel, trials: _HeldOutTrials, max_distance: float) -> CprModel:
    """Make the model's confidences match how often the trials' poses and points were right."""
    is_right = trials.varied.distances < max_distance
    calibration = platt_scaling(trials.varied.scores, is_right)
    still_calibration = platt_scaling(trials.varied.still_scores, is_right)
    keypoints = model.keypoints
    if keypoints:
        keypoints = _with_point_calibration(keypoints, trials.covered, calibration)
    return replace(model, calibration=calibration, still_calibration=still_calibration, keypoints=keypoints)


def _with_point_calibration(
    keypoints: KeypointModel, trial: Trial, pose_calibration: tuple[float, float]
) -> KeypointModel:
    """Fit the weights of the points' confidence, for the quick points and for the careful ones."""
    chance = np.clip(calibrated(trial.scores, pose_calibration), MIN_CHANCE, 1 - MIN_CHANCE)[:, None]
    pose_log_odds = np.broadcast_to(np.log(chance / (1 - chance)), trial.point_errors.shape[1:])
    constant = np.ones_like(pose_log_odds)
    weights = []
    for terms, errors, usual in zip(
        trial.point_terms, trial.point_errors, keypoints.calibration, strict=True
    ):
        features = np.dstack([constant, pose_log_odds, terms])
        prior = usual[0]  # before calibration, all the points have the same weights
        weights.append(point_weights(features, errors, POINT_TOLERANCE_LENGTHS, prior))
    return replace(keypoints, calibration=np.array(weights))
