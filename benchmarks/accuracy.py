"""Accuracy on real recordings and on simulated ones."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from common import Options, measured_poses, print_row, real_data, run_parts, track_in_memory
from scipy.stats import rankdata

import cprtrack
from cprtrack.evaluation.reference import read_tracks
from cprtrack.evaluation.tracks import score_tracks
from cprtrack.imaging.grids import to_pixels
from cprtrack.labels.files import read_labels
from cprtrack.models.cpr.settings import PRESETS, TrainingSettings
from cprtrack.models.model import Model
from cprtrack.pose.algebra import BASE_COLUMNS
from cprtrack.pose.bodies import FAILURE_DISTANCE
from cprtrack.records import calibrated
from cprtrack.selectors.single_frame import Clustering, Oracle
from cprtrack.simulate import Scenario, Simulation
from cprtrack.sources import open_source
from cprtrack.training.augment import Augmenter
from cprtrack.training.calibration import train_model, try_on
from cprtrack.training.examples import from_labels
from cprtrack.writers.encoder import encode

# For `selector`.
TRAINING_SCENARIOS = (
    Scenario("mouse", seconds=60, seed=1, length_px=60),
    Scenario("fish", seconds=60, seed=1, length_px=44),
)
TRAINING_LABELS = 200
TEST_SEEDS = range(201, 206)
TEST_VIDEO_S = 40
MIN_BEND_DEG = 20

# For `keypoints`.
FEW_STILLS = 25

# For `confidence`.
TRIALS_PER_ANIMAL = 5
CHECKED_CONFIDENCE = 0.9
CONFIDENCE_HALF_RANGE = 0.05

# For `recordings`. A pose matches the reference within the radius.
OPEN_FIELD_RADIUS_PX = 40
FLY_RADIUS_PX = 25
SHRINK_STEP = 3
CONTRAST_DIVISOR = 3
DIMMED_BLACK = 85  # puts the narrowed greys in the middle of the range
CHANGED_VIDEO_CRF = 18
SHORT_LEARNING_S = 10
FIRST_HALF_FLY_FRAMES = 750
FIRST_HALF_FLY_S = 30


def selector(options: Options) -> None:
    """simulated; failures in % of five unseen 40 s videos; median errors of bends over 20 degrees"""
    print_row("", "clustering", "Kalman", "oracle", "head bend", "tail bend")
    for scenario in TRAINING_SCENARIOS:
        model = cprtrack.train(Simulation(scenario).labels(TRAINING_LABELS, points=False))
        truth, poses_by_selector = track_with_each_selector(scenario, model, options.out / "simulated.mp4")
        failure_percents = []
        for poses in poses_by_selector.values():
            is_right = model.body.distance(truth, poses) < FAILURE_DISTANCE
            failure_percents.append(100 - 100 * is_right.mean())
        print_row(scenario.species, *failure_percents, *bend_errors_deg(truth, poses_by_selector["Kalman"]))


def track_with_each_selector(
    scenario: Scenario, model: Model, video: Path
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The true poses (frames, 1, D) of the test videos, end to end, and those of each selector."""
    truths = []
    runs = {"clustering": [], "Kalman": [], "oracle": []}
    for seed in TEST_SEEDS:
        simulation = Simulation(replace(scenario, seconds=TEST_VIDEO_S, seed=seed))
        simulation.save(video)
        truths.append(simulation.poses)
        stages = {
            "clustering": Clustering(model.body, 1),
            "Kalman": None,  # the default
            "oracle": Oracle(model.body, 1, simulation.poses.__getitem__),
        }
        for name, stage in stages.items():
            runs[name].append(measured_poses(track_in_memory(video, model=model, selector=stage)))
    return np.concatenate(truths), {name: np.concatenate(poses) for name, poses in runs.items()}


def bend_errors_deg(truth: np.ndarray, poses: np.ndarray) -> list[float]:
    """The median error of each bend that the body has, where the true bend is large."""
    medians = []
    for column in range(BASE_COLUMNS, truth.shape[-1]):
        is_bent = np.abs(truth[..., column]) > np.radians(MIN_BEND_DEG)
        errors = np.abs(poses[..., column] - truth[..., column])
        medians.append(np.degrees(np.nanmedian(errors[is_bent])))
    return medians


def keypoints(options: Options) -> None:
    """open-field stills: mean error in px on the 91 that 25 evenly spaced ones leave"""
    labels = read_labels(real_data(options, "openfield"))
    still_count = len(labels.stills)
    for_training = np.linspace(0, still_count - 1, FEW_STILLS).round().astype(int)
    test_stills = labels.subset(np.setdiff1d(range(still_count), for_training)).stills
    model = cprtrack.train(labels.subset(for_training))
    results = cprtrack.predict([still.image() for still in test_stills], model)
    errors_px = []
    for result, still in zip(results, test_stills, strict=True):
        errors_px.append(np.linalg.norm(result.points[..., :2] - still.points, axis=-1))
    print_row(f"{FEW_STILLS} stills", np.mean(errors_px))


def confidence(options: Options) -> None:
    """cage pairs, each recording on a model of the other two, from five rough positions per mouse"""
    labels = read_labels(real_data(options, "cage-pairs"))
    examples = from_labels(labels)
    recording_of_still = np.array([still.recording for still in labels.stills])
    confidences_by_command = {"predict": [], "track": []}
    were_right = []
    for recording in np.unique(recording_of_still):
        is_held_out = recording_of_still == recording
        model = train_model(examples.of_stills(np.flatnonzero(~is_held_out)), PRESETS["large"])
        held_out = examples.of_stills(np.flatnonzero(is_held_out))
        rng = np.random.default_rng(0)
        augmenter = Augmenter(held_out, TrainingSettings(augment=False), rng)
        trial = try_on(model, augmenter.batch(TRIALS_PER_ANIMAL * len(held_out.animals)), rng)
        confidences_by_command["predict"].append(calibrated(trial.still_scores, model.still_calibration))
        confidences_by_command["track"].append(calibrated(trial.scores, model.calibration))
        were_right.append(trial.right)

    is_right = np.concatenate(were_right)
    print_row("", "right, %", "AUROC", "poses at 0.85-0.95", "of those right, %")
    for command, by_recording in confidences_by_command.items():
        confidences = np.concatenate(by_recording)
        is_checked = np.abs(confidences - CHECKED_CONFIDENCE) < CONFIDENCE_HALF_RANGE
        print_row(
            command,
            100 * is_right.mean(),
            auroc(confidences, is_right),
            is_checked.sum(),
            100 * is_right[is_checked].mean(),
        )


def auroc(confidences: np.ndarray, is_right: np.ndarray) -> float:
    """The chance that a right pose has more confidence than a wrong one."""
    mean_rank = rankdata(confidences)[is_right].mean()
    lowest_mean_rank = (is_right.sum() + 1) / 2
    return (mean_rank - lowest_mean_rank) / (~is_right).sum()


def recordings(options: Options) -> None:
    """real video against each recording's reference tracks"""
    print_row("", "found, %", "flipped rows", "switches")
    score_open_field(real_data(options, "openfield"), options.out / "changed.mp4")
    score_flies(real_data(options, "flies"))


def score_open_field(folder: Path, scratch_video: Path) -> None:
    video = folder / "video.mp4"

    def score_changed(name: str, change: Callable[[np.ndarray], np.ndarray], step: int = 1) -> None:
        originals = open_source(video).frames()
        frames = (cprtrack.Frame(frame.index, frame.time_s, change(frame.grey())) for frame in originals)
        results = track_in_memory(encode(scratch_video, frames, CHANGED_VIDEO_CRF))
        print_score(f"open field, no labels, {name}", results, folder, OPEN_FIELD_RADIUS_PX, step)

    score_changed("shrunk to a third", shrunk, SHRINK_STEP)
    score_changed("inverted", np.invert)
    score_changed("a third of the contrast", dimmed)
    job, _ = cprtrack.prepare(video, end_s=SHORT_LEARNING_S)
    results = track_in_memory(video, model=job.model)
    print_score(
        f"open field, learned from its first {SHORT_LEARNING_S} s", results, folder, OPEN_FIELD_RADIUS_PX
    )


def shrunk(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=1 / SHRINK_STEP, fy=1 / SHRINK_STEP, interpolation=cv2.INTER_AREA)


def dimmed(image: np.ndarray) -> np.ndarray:
    return image // CONTRAST_DIVISOR + DIMMED_BLACK


def score_flies(folder: Path) -> None:
    model = cprtrack.train(read_labels(folder / "clip.slp").subset(range(FIRST_HALF_FLY_FRAMES)))
    results = track_in_memory(folder / "clip.mp4", model=model, animals=2, start_s=FIRST_HALF_FLY_S)
    print_score("flies, second half", results, folder, FLY_RADIUS_PX)


def print_score(
    name: str, results: list[cprtrack.Poses], folder: Path, radius_px: float, step: int = 1
) -> None:
    """Compare results with the folder's reference. The tracked video was shrunk by `step`."""
    poses = measured_poses(results)
    poses[..., :2] = to_pixels(poses[..., :2], step)
    frame_numbers = np.array([result.frame for result in results])
    reference = read_tracks(folder / "reference.csv").at(frame_numbers)
    score = score_tracks(reference, poses, radius_px)
    print_row(name, 100 * score.found, score.flips, len(score.switches))


if __name__ == "__main__":
    run_parts(__doc__, selector, keypoints, confidence, recordings)
