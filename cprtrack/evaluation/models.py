"""Cross-validate training on labelled stills."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from cprtrack.errors import InputError
from cprtrack.imaging.drawing import close_up, draw_points, draw_pose, in_colour, sheet, write
from cprtrack.labels.files import LabelInput, read_labels
from cprtrack.labels.model import Labels, Still
from cprtrack.models.cpr.keypoints import TOLERANCE
from cprtrack.models.cpr.settings import TrainingSettings, settings_for
from cprtrack.models.model import Model
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH
from cprtrack.pose.bodies import FAILURE_DISTANCE, Body
from cprtrack.records import Frame
from cprtrack.tracking.stills import find_poses
from cprtrack.training.examples import from_labels, poses_of
from cprtrack.training.run import learn

TILE_PX = 320
LABELLED, FOUND = (0, 220, 0), (0, 60, 255)


@dataclass(frozen=True)
class Outcome:
    """One labelled animal and the pose paired with it, which is NaN if none was found."""

    still: Still
    truth: np.ndarray
    true_points: np.ndarray
    pose: np.ndarray
    points: np.ndarray
    distance: float  # normalised; infinite if missed

    @property
    def errors_px(self) -> np.ndarray:
        """Per point; NaN if unlabelled, infinite if missed."""
        return np.linalg.norm(np.nan_to_num(self.points, nan=np.inf) - self.true_points, axis=-1)


@dataclass(frozen=True)
class Evaluation:
    body: Body
    names: tuple[str, ...]
    split: str
    outcomes: list[Outcome]

    @property
    def failure_rate(self) -> float:
        return float(np.mean([outcome.distance > FAILURE_DISTANCE for outcome in self.outcomes]))

    def table(self) -> str:
        distances = np.ma.masked_greater([outcome.distance for outcome in self.outcomes], FAILURE_DISTANCE)
        missed = sum(np.isinf(outcome.distance) for outcome in self.outcomes)
        lines = [
            f"{len(self.outcomes)} animals, held out by {self.split}; {missed} not found",
            f"failure rate (normalised distance over {FAILURE_DISTANCE}): {self.failure_rate:.1%}",
            f"mean normalised error of the others: {distances.mean():.2f}",
        ]
        rows = {
            "centre": np.array(
                [np.linalg.norm(np.nan_to_num(o.pose[:2], nan=np.inf) - o.truth[:2]) for o in self.outcomes]
            )
        }
        rows |= zip(self.names, np.array([outcome.errors_px for outcome in self.outcomes]).T, strict=True)
        tolerance, width = (
            TOLERANCE * np.exp([o.truth[LOG_LENGTH] for o in self.outcomes]),
            max(map(len, rows)),
        )
        lines.append(f"{'':{width}}  mean px  median px  within a tenth of a body")
        for name, errors in rows.items():
            if len(found := errors[np.isfinite(errors)]):
                within = np.sum(errors < tolerance) / np.sum(~np.isnan(errors))
                lines.append(f"{name:{width}}  {found.mean():7.2f}  {np.median(found):9.2f}  {within:.1%}")
        return "\n".join(lines)

    def worst(self, count: int = 12) -> np.ndarray:
        """A BGR picture of the worst animals: labels in green, estimates in red."""
        return sheet([self._tile(o) for o in sorted(self.outcomes, key=lambda o: -o.distance)[:count]], 4)

    def _tile(self, outcome: Outcome) -> np.ndarray:
        picture, length = in_colour(outcome.still.image()), np.exp(outcome.truth[LOG_LENGTH])
        for pose, points, colour in (
            (outcome.truth, outcome.true_points, LABELLED),
            (outcome.pose, outcome.points, FOUND),
        ):
            if np.isfinite(pose).all():
                draw_pose(picture, self.body, pose, colour)
                draw_points(picture, points, length / 50, colour)
        tile = close_up(picture, outcome.truth[:2], 2 * length, TILE_PX)
        write(tile, f"{outcome.distance:.1f}  ...{outcome.still.where[-30:]}", size=0.45)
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
    """Hold out whole recordings or, if there is only one, contiguous blocks: neighbours look alike."""
    read = read_labels(labels)
    examples, (fold_of, split) = from_labels(read, axis), split_into(read, folds)
    truths, settings = poses_of(read, examples.skeleton), settings_for(preset, read.crowded, **changes)

    def hold_out(fold: int) -> list[Outcome]:
        model = learn(examples.of_stills(np.flatnonzero(fold_of != fold)), method, settings, rehearse=False)
        return [
            o
            for index in np.flatnonzero(fold_of == fold)
            for o in _outcomes(model, read.stills[index], truths[index])
        ]

    with ThreadPoolExecutor(2) as pool:
        outcomes = [outcome for fold in pool.map(hold_out, np.unique(fold_of)) for outcome in fold]
    return Evaluation(read.body, read.names, split, outcomes)


def split_into(labels: Labels, folds: int) -> tuple[np.ndarray, str]:
    """Each still's fold, and a description of the split."""
    count, (recordings, recording_of) = (
        len(labels.stills),
        np.unique([s.recording for s in labels.stills], return_inverse=True),
    )
    if not 2 <= folds <= count // 2:
        raise InputError(
            f"{labels.stills[0].where}: {count} stills cannot be split into {folds} folds; label more"
        )
    if len(recordings) > 1:
        return recording_of % folds, f"recording ({min(folds, len(recordings))} folds)"
    return np.arange(count) * folds // count, f"contiguous block ({folds} folds)"


def _outcomes(model: Model, still: Still, truths: np.ndarray) -> list[Outcome]:
    found, outcomes = find_poses(model, Frame(0, 0, still.image()), len(truths)), []
    points = np.empty((len(truths), 0, 2)) if found.points is None else found.points[..., :2]
    gaps = np.nan_to_num(np.linalg.norm(truths[:, None, :2] - found.poses[:, :2], axis=-1), nan=1e6)
    for own, other in zip(*linear_sum_assignment(gaps), strict=True):
        truth, pose, share = truths[own].copy(), found.poses[other], 1.0
        if still.poses is None:  # points give no width, so it is left out of the distance
            truth[LOG_ASPECT], share = np.nan_to_num(pose[LOG_ASPECT], nan=-1), (len(truth) - 1) / len(truth)
        if np.isfinite(truth).all():
            distance = float(np.nan_to_num(model.body.distance(truth, pose) / np.sqrt(share), nan=np.inf))
            outcomes.append(
                Outcome(
                    still,
                    truth,
                    points[other] if still.points is None else still.points[own],
                    pose,
                    points[other],
                    distance,
                )
            )
    return outcomes
