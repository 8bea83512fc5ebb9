"""The model beside dlib's, and the memory of a long run. Keep the machine otherwise idle."""

import re
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from common import (
    US_PER_S,
    Options,
    print_row,
    real_data,
    repeat_video,
    run_parts,
    time_python,
)
from peers import DLIB_CROP_PX, run_dlib

import cprtrack
from cprtrack.evaluation.models import split_into
from cprtrack.imaging.patches import cut
from cprtrack.labels.files import read_labels
from cprtrack.labels.model import Labels
from cprtrack.models.cpr import search
from cprtrack.models.model import Model
from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, X, Y, as_points, to_body
from cprtrack.pose.skeleton import Skeleton
from cprtrack.records import Patches
from cprtrack.simulate import Scenario, Simulation
from cprtrack.training.examples import poses_of

# For `dlib`.
FOLDS = 4
TRAINING_STILLS = 87
CROP_JITTER = (3, 3, 0.08)  # the standard deviations of x and y in pixels, and of the angle in radians
DLIB_SETTINGS = (
    {"tree_depth": 3, "nu": 0.1, "oversampling_amount": 20, "oversampling_translation_jitter": 0},
    {"tree_depth": 2, "nu": 0.1, "oversampling_amount": 30, "oversampling_translation_jitter": 0.05},
    {"tree_depth": 4, "nu": 0.05, "oversampling_amount": 20, "oversampling_translation_jitter": 0.1},
)
DLIB_ROW_TITLE = (
    "dlib, 10 x 500 trees of depth {tree_depth}, nu {nu}, {oversampling_amount} copies, "
    "shift {oversampling_translation_jitter}"
)
PASSES_PER_TIMING = 5
TIMINGS = 3  # the quickest counts

# For `memory`.
SMALL_CLIP = Scenario(size=(160, 120), length_px=30, seconds=1000 / 30)
SMALL_CLIP_LABELS = 100
SMALL_CLIP_COPIES = (10, 1000)
KB_PER_MB = 1000


def dlib(options: Options) -> None:
    """four contiguous folds of the open-field stills; dlib gets crops aligned to within 3 px and 5 degrees"""
    if not options.dlib:
        sys.exit("This part needs --dlib.")
    labels = read_labels(real_data(options, "openfield"))
    poses = rough_poses(labels)
    print_row("", "mean error px", "training s", "us per pose")
    print_dlib_rows(options, labels, poses)

    train_s, call_s = time_cpr(labels, poses, "paper", run_cascade)
    print_row("16 restarts, the paper's settings", "", train_s, call_s * US_PER_S)
    train_s, call_s = time_cpr(labels, poses, "standard", run_whole_model)
    errors_px = [outcome.errors_px for outcome in cprtrack.evaluate(labels).outcomes]
    print_row("16 restarts, verifier and keypoints", float(np.mean(errors_px)), train_s, call_s * US_PER_S)


def rough_poses(labels: Labels) -> np.ndarray:
    """The labels' poses (stills, D), jittered, since exact ones would give the labels away."""
    poses = np.concatenate(poses_of(labels, Skeleton.named(labels.names)))
    poses[:, LOG_LENGTH] = 0  # with a length of 1, `to_body` gives pixels
    poses[:, [X, Y, ANGLE]] += np.random.default_rng(0).normal(0, CROP_JITTER, (len(poses), len(CROP_JITTER)))
    return poses


def aligned_crop(image: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """A square around the pose, turned so that the animal faces along x."""
    forward = np.exp(1j * pose[ANGLE])
    rightward = 1j * forward
    corner = complex(pose[X], pose[Y]) - (forward + rightward) * DLIB_CROP_PX / 2
    crop_to_image = as_points(np.array([forward, rightward, corner])).T
    return cv2.warpAffine(
        image,
        crop_to_image,
        (DLIB_CROP_PX, DLIB_CROP_PX),
        flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )


def print_dlib_rows(options: Options, labels: Labels, poses: np.ndarray) -> None:
    crops = [aligned_crop(still.image(), pose) for still, pose in zip(labels.stills, poses, strict=True)]
    image_points = np.array([still.points[0] for still in labels.stills])
    crop_points = to_body(poses, image_points) + DLIB_CROP_PX / 2
    folds, _ = split_into(labels, FOLDS)
    for settings in DLIB_SETTINGS:
        result = run_dlib(options, crops, crop_points, folds, settings)
        print_row(
            DLIB_ROW_TITLE.format(**settings), result.error_px, result.train_s, result.call_s * US_PER_S
        )


def run_cascade(model: Model, patches: Patches, starts: np.ndarray) -> None:
    model.cpr.cascade.run(patches, starts)


def run_whole_model(model: Model, patches: Patches, starts: np.ndarray) -> None:
    poses, scores = model.regress(patches, starts)
    best_poses, _ = search.best(model.body, poses, scores)
    model.cpr.keypoints.locate(patches, best_poses, np.ones(1))


def time_cpr(labels: Labels, poses: np.ndarray, preset: str, estimate: Callable) -> tuple[float, float]:
    """The seconds to train at a preset, and those that `estimate` takes for one animal."""
    began = time.perf_counter()
    model = cprtrack.train(labels.subset(range(TRAINING_STILLS)), preset=preset)
    train_s = time.perf_counter() - began

    inputs = []
    for still, pose in zip(labels.stills, poses, strict=True):
        position = pose[None, :2]
        patches = cut(cprtrack.Frame(0, 0, still.image()), position, model.length_px)
        inputs.append((patches, model.all_headings(position, model.length_px)))

    def estimate_all() -> None:
        for patches, starts in inputs:
            estimate(model, patches, starts)

    quickest_s = min(timeit.repeat(estimate_all, number=PASSES_PER_TIMING, repeat=TIMINGS))
    return train_s, quickest_s / (PASSES_PER_TIMING * len(inputs))


def memory(options: Options) -> None:
    """peak MB of the whole process, on a simulated mouse at 160 x 120"""
    simulation = Simulation(SMALL_CLIP)
    clip = simulation.save(options.out / "small.mp4")
    model = options.out / "small.npz"
    cprtrack.train(simulation.labels(SMALL_CLIP_LABELS), model, overwrite=True)
    for copies in SMALL_CLIP_COPIES:
        video = repeat_video(clip, options.out / "many.mp4", copies)
        print_row(f"{SMALL_CLIP.frame_count * copies} frames", peak_mb_of_tracking(video, model, options.out))


def peak_mb_of_tracking(video: Path, model: Path, folder: Path) -> int:
    """Track in a new process, which at its end saves what Linux says about it."""
    status_file = folder / "peak.txt"
    statements = [
        "import cprtrack, shutil",
        f"cprtrack.track({str(video)!r}, {str(folder / 'out.csv')!r}, model={str(model)!r}, overwrite=True)",
        f"shutil.copyfile('/proc/self/status', {str(status_file)!r})",
    ]
    time_python("-c", "; ".join(statements))
    peak_kb = re.search(r"VmHWM:\s*(\d+)", status_file.read_text()).group(1)
    return int(peak_kb) // KB_PER_MB


if __name__ == "__main__":
    run_parts(__doc__, dlib, memory)
