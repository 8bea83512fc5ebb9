"""Cross-validate training on labelled stills."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from cprtrack._util.threads import map_on_threads
from cprtrack.errors import InputError
from cprtrack.imaging.drawing import Colour, close_up, draw_points, draw_pose, draw_text, in_colour, sheet
from cprtrack.labels.files import LabelInput, read_labels
from cprtrack.labels.model import Labels, Still
from cprtrack.models.cpr.keypoints import POINT_TOLERANCE_LENGTHS
from cprtrack.models.cpr.settings import TrainingSettings, settings_for
from cprtrack.models.model import Model
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH
from cprtrack.pose.bodies import FAILURE_DISTANCE, Body
from cprtrack.records import Frame
from cprtrack.tracking.stills import find_poses
from cprtrack.training.examples import from_labels, poses_of
from cprtrack.training.run import learn

MIN_FOLDS = 2
MIN_STILLS_PER_FOLD = 2
MAX_FOLDS_AT_ONCE = 2  # how many models are trained side by side
UNKNOWN_GAP_PX = 1e6  # to a pose that was not found: far, but finite, as the assignment needs
STAND_IN_LOG_ASPECT = -1  # to draw an animal whose width neither the labels nor the model gave

# The picture of the worst animals. Colours are blue, green, red.
WORST_COUNT = 12
TILE_COLUMNS = 4
TILE_PX = 320
TILE_SIDE_LENGTHS = 2  # in body lengths
POINT_RADII_PER_LENGTH = 50
LABEL_COLOUR = (0, 220, 0)
ESTIMATE_COLOUR = (0, 60, 255)
CAPTION_FONT_SCALE = 0.45
MAX_CAPTION_CHARACTERS = 30  # from the end of the label's file and row


@dataclass(frozen=True)
class Outcome:
    """One labelled animal and the pose paired with it, which is NaN if none was found."""

    still: Still
    truth: np.ndarray  # (D,)
    true_points: np.ndarray  # (N, 2)
    pose: np.ndarray  # (D,)
    points: np.ndarray  # (N, 2)
    distance: float  # normalised, as in `Body.distance`; infinite if the animal was missed

    @property
    def length_px(self) -> float:
        return np.exp(self.truth[LOG_LENGTH])

    @property
    def centre_error_px(self) -> float:
        """This is infinite if the animal was missed."""
        centre = np.nan_to_num(self.pose[:2], nan=np.inf)
        return float(np.linalg.norm(centre - self.truth[:2]))

    @property
    def errors_px(self) -> np.ndarray:
        """Each point's error (N,). It is NaN if the point has no label, and infinite if it was missed."""
        points = np.nan_to_num(self.points, nan=np.inf)
        return np.linalg.norm(points - self.true_points, axis=-1)


@dataclass(frozen=True)
class Evaluation:
    """How each labelled animal fared under a model that had not seen it."""

    body: Body
    names: tuple[str, ...]  # of the points
    split: str  # how the stills were divided, in words
    outcomes: list[Outcome]

    @property
    def failure_rate(self) -> float:
        return float(np.mean([outcome.distance > FAILURE_DISTANCE for outcome in self.outcomes]))

    def table(self) -> str:
        """The failure rate, and the errors of the centre and of each point, as text."""
        return "\n".join(self._summary_lines() + self._error_lines())

    def worst(self, count: int = WORST_COUNT) -> np.ndarray:
        """A BGR picture of the worst animals: labels in green, estimates in red."""
        worst_first = sorted(self.outcomes, key=lambda outcome: outcome.distance, reverse=True)
        tiles = [self._tile(outcome) for outcome in worst_first[:count]]
        return sheet(tiles, TILE_COLUMNS)

    def _summary_lines(self) -> list[str]:
        distances = np.array([outcome.distance for outcome in self.outcomes])
        missed = np.isinf(distances).sum()
        without_failures = np.ma.masked_greater(distances, FAILURE_DISTANCE)
        return [
            f"{len(self.outcomes)} animals, held out by {self.split}; {missed} not found",
            f"failure rate (normalised distance over {FAILURE_DISTANCE}): {self.failure_rate:.1%}",
            f"mean normalised error of the others: {without_failures.mean():.2f}",
        ]

    def _error_lines(self) -> list[str]:
        errors_px_of = {"centre": np.array([outcome.centre_error_px for outcome in self.outcomes])}
        point_errors_px = np.array([outcome.errors_px for outcome in self.outcomes])  # (animals, N)
        errors_px_of.update(zip(self.names, point_errors_px.T, strict=True))
        tolerances_px = POINT_TOLERANCE_LENGTHS * np.array([outcome.length_px for outcome in self.outcomes])

        width = max(len(name) for name in errors_px_of)
        lines = [f"{'':{width}}  mean px  median px  within a tenth of a body"]
        for name, errors_px in errors_px_of.items():
            found = errors_px[np.isfinite(errors_px)]
            if len(found) == 0:
                continue
            labelled_count = np.sum(~np.isnan(errors_px))
            share_within = np.sum(errors_px < tolerances_px) / labelled_count
            lines.append(f"{name:{width}}  {found.mean():7.2f}  {np.median(found):9.2f}  {share_within:.1%}")
        return lines

    def _tile(self, outcome: Outcome) -> np.ndarray:
        picture = in_colour(outcome.still.image())
        point_radius_px = outcome.length_px / POINT_RADII_PER_LENGTH

        def draw(pose: np.ndarray, points: np.ndarray, colour: Colour) -> None:
            if np.isfinite(pose).all():
                draw_pose(picture, self.body, pose, colour)
                draw_points(picture, points, point_radius_px, colour)

        draw(outcome.truth, outcome.true_points, LABEL_COLOUR)
        draw(outcome.pose, outcome.points, ESTIMATE_COLOUR)
        tile = close_up(picture, outcome.truth[:2], TILE_SIDE_LENGTHS * outcome.length_px, TILE_PX)
        caption = f"{outcome.distance:.1f}  ...{outcome.still.where[-MAX_CAPTION_CHARACTERS:]}"
        draw_text(tile, caption, size=CAPTION_FONT_SCALE)
        return tile


def evaluate(
    labels: LabelInput,
    *,
    folds: int = 4,
    method: str = "cpr",
    axis: tuple[str, str] | None = None,
    preset: str | TrainingSettings = "auto",
    **changes: Any,
) -> Evaluation:
    """Divide the labels into folds, and test each fold on a model that is trained on the others.

    A fold holds whole recordings or, if there is only one, a contiguous block of it, because
    neighbouring frames look alike. The other arguments are those of `train`.
    """
    labelled = read_labels(labels)
    examples = from_labels(labelled, axis)
    fold_of_still, split = split_into(labelled, folds)
    truths_of_still = poses_of(labelled, examples.skeleton)
    settings = settings_for(preset, labelled.crowded, **changes)

    def test_fold(fold: int) -> list[Outcome]:
        training_examples = examples.of_stills(np.flatnonzero(fold_of_still != fold))
        model = learn(training_examples, method, settings, calibrate=False)
        fold_outcomes = []
        for index in np.flatnonzero(fold_of_still == fold):
            fold_outcomes += _test_still(model, labelled.stills[index], truths_of_still[index])
        return fold_outcomes

    outcomes = []
    for fold_outcomes in map_on_threads(test_fold, np.unique(fold_of_still), max_threads=MAX_FOLDS_AT_ONCE):
        outcomes += fold_outcomes
    return Evaluation(labelled.body, labelled.names, split, outcomes)


def split_into(labels: Labels, folds: int) -> tuple[np.ndarray, str]:
    """Each still's fold (stills,), and a description of the split."""
    still_count = len(labels.stills)
    if not MIN_FOLDS <= folds <= still_count // MIN_STILLS_PER_FOLD:
        raise InputError(
            f"{labels.stills[0].where}: {still_count} stills cannot be split into {folds} folds; label more"
        )
    recording_names = [still.recording for still in labels.stills]
    recordings, recording_of_still = np.unique(recording_names, return_inverse=True)
    if len(recordings) > 1:
        return recording_of_still % folds, f"recording ({min(folds, len(recordings))} folds)"
    return np.arange(still_count) * folds // still_count, f"contiguous block ({folds} folds)"


def _test_still(model: Model, still: Still, truths: np.ndarray) -> list[Outcome]:
    """Find the still's animals, and pair them with the true poses (A, D) by position."""
    found = find_poses(model, Frame(0, 0, still.image()), len(truths))
    found_points = np.empty((len(truths), 0, 2)) if found.points is None else found.points[..., :2]
    gaps_px = np.linalg.norm(truths[:, None, :2] - found.poses[:, :2], axis=-1)
    true_indices, found_indices = linear_sum_assignment(np.nan_to_num(gaps_px, nan=UNKNOWN_GAP_PX))

    outcomes = []
    for true_index, found_index in zip(true_indices, found_indices, strict=True):
        truth = truths[true_index].copy()
        pose = found.poses[found_index]
        points = found_points[found_index]
        share_of_columns = 1.0  # that count towards the distance
        if still.poses is None:
            # Points give no width. The truth takes the estimate's, which leaves it out of the distance.
            truth[LOG_ASPECT] = np.nan_to_num(pose[LOG_ASPECT], nan=STAND_IN_LOG_ASPECT)
            share_of_columns = (len(truth) - 1) / len(truth)
        if not np.isfinite(truth).all():
            continue
        distance = model.body.distance(truth, pose) / np.sqrt(share_of_columns)
        outcome = Outcome(
            still=still,
            truth=truth,
            true_points=points if still.points is None else still.points[true_index],
            pose=pose,
            points=points,
            distance=float(np.nan_to_num(distance, nan=np.inf)),
        )
        outcomes.append(outcome)
    return outcomes
