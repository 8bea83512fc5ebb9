"""The poster's experiments, on faces, mice and flies. Keep the machine otherwise idle for `speed`."""

import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import matplotlib.pyplot as plt
import numpy as np
from common import MS_PER_S, Options, print_row, real_data, run_parts

import cprtrack
from cprtrack.imaging.patches import shrink, shrink_factor
from cprtrack.labels.files import read_labels
from cprtrack.labels.model import Labels
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.models.model import Model
from cprtrack.models.voting.features import detector
from cprtrack.models.voting.voter import Voter
from cprtrack.pose.algebra import LOG_ASPECT, to_image
from cprtrack.training import fit_voter, held_out
from cprtrack.training.augment import Augmenter
from cprtrack.training.examples import from_labels
from cprtrack.training.reference_patches import views_of

# Where each set lies within --data.
DATA_SETS = {"faces": "faces/labeled-data", "mice": "openfield", "flies": "flies/clip.slp"}
# The animals' test stills come later in their recordings than their training stills.
TRAINING_STILLS = {"mice": range(87), "flies": range(0, 750, 3)}
TEST_STILLS = {"mice": range(87, 116), "flies": range(750, 1500, 15)}
TUNING_PATCHES = 200

# For `curves`.
FIGURE_INCHES = (13, 7)
TRIANGLE_CORNERS = np.exp(2j * np.pi * (np.arange(3) / 3 + 0.25))  # as complex numbers, the first on top
CORNER_LABEL_HEIGHTS = 1.1 * TRIANGLE_CORNERS.imag - 0.05  # just outside the triangle
TRIANGLE_Y_LIMITS = (-0.7, 1.2)
MAX_PLOTTED_ERROR_LENGTHS = 0.5

# For `occlusion`.
HIDDEN_SHARES = (0, 0.1, 0.2, 0.3, 0.4, 0.5)
MAX_SCENES = 100  # the test stills are repeated as often as fits in this
OUTLINE_POINTS = 24
COVER_MARGIN = 0.1  # the cover reaches beyond the outline by this share of the outline's size
MAX_POINT_ERROR_LENGTHS = 0.1

# For `speed`.
TIMED_STILLS = 25
TIMINGS = 3  # the quickest counts


class Split(NamedTuple):
    training: Labels
    test: Labels


class VotedSet(NamedTuple):
    """A voter with every descriptor, and its votes on two sets of patches that it has not seen."""

    voter: Voter
    tuning: fit_voter.Trial  # from spared training labels, to learn the scale and the mix on
    test: fit_voter.Trial


class Scene(NamedTuple):
    image: np.ndarray
    visible_points: np.ndarray  # (N, 2) of the animal that is partly covered; NaN under the cover


@cache
def read_split(name: str, path: Path) -> Split:
    if name == "faces":
        return Split(read_labels(path / "train"), read_labels(path / "test"))
    labels = read_labels(path)
    return Split(labels.subset(TRAINING_STILLS[name]), labels.subset(TEST_STILLS[name]))


@cache
def cast_votes(name: str, path: Path) -> VotedSet:
    split = read_split(name, path)
    training = from_labels(split.training)
    test = from_labels(split.test)
    used, spared = held_out.split(training)
    settings = TrainingSettings()
    rng = np.random.default_rng(0)
    voter = fit_voter.untuned_voter(training, views_of(used, settings, 1, rng), settings)
    tuning_settings = TrainingSettings(augment=name != "faces", neighbours=False)
    tuning_batch = Augmenter(spared, tuning_settings, rng).batch(TUNING_PATCHES)
    test_batch = Augmenter(test, TrainingSettings(augment=False), rng).batch(len(test.animals))
    return VotedSet(voter, fit_voter.Trial.of(voter, tuning_batch), fit_voter.Trial.of(voter, test_batch))


def error_percent(voter: Voter, trial: fit_voter.Trial) -> float:
    """The median over the animals of their points' mean error, in % of a body."""
    return float(100 * np.median(trial.errors(voter)))


def methods(options: Options) -> None:
    """error in % of a body on crops; the scale and the mix are learned on other labels"""
    print_row("", "", *TrainingSettings().descriptors, "mix", "its weights", "s")
    for name, path in DATA_SETS.items():
        voter, tuning, test = cast_votes(name, real_data(options, path))
        single_voters = [using_only(voter, descriptor) for descriptor in voter.mix]

        # Plain votes have one spread for all parts, and every neighbour counts alike.
        plain_tuning = with_equal_weights(tuning)
        plain = [fit_voter.with_best_scale(replace(each, growth=0.0), plain_tuning) for each in single_voters]
        errors = [error_percent(each, with_equal_weights(test)) for each in plain]
        print_row(name, "plain ISM", *errors, "", "", plain[0].scale)

        learned = [fit_voter.with_best_scale(each, tuning) for each in single_voters]
        mixed = fit_voter.with_best_scale_and_mix(voter, tuning)
        errors = [error_percent(each, test) for each in (*learned, mixed)]
        weights = " ".join(f"{weight:.2f}" for weight in mixed.mix.values())
        print_row(name, "learned", *errors, weights, mixed.scale)


def using_only(voter: Voter, descriptor: str) -> Voter:
    mix = dict.fromkeys(voter.mix, 0.0)
    mix[descriptor] = 1.0
    return replace(voter, mix=mix)


def with_equal_weights(trial: fit_voter.Trial) -> fit_voter.Trial:
    equal_votes = [votes._replace(weights=np.ones_like(votes.weights)) for votes in trial.votes]
    return replace(trial, votes=equal_votes)


def curves(options: Options) -> None:
    """voting.png: the error over the triangle of weights, and against the covariance scale"""
    figure, axes = plt.subplots(2, len(DATA_SETS), figsize=FIGURE_INCHES, layout="constrained")
    for (name, path), (upper, lower) in zip(DATA_SETS.items(), axes.T, strict=True):
        voter, tuning, test = cast_votes(name, real_data(options, path))
        voter = fit_voter.with_best_scale_and_mix(voter, tuning)
        upper.set_title(name)
        by_mix = plot_mixes(upper, voter, test)
        by_scale = plot_scales(lower, voter, test)
        print_row(name, "triangle", min(by_mix), max(by_mix), "scales", *by_scale)
    figure.savefig(options.out / "voting.png")


def plot_mixes(axes: plt.Axes, voter: Voter, test: fit_voter.Trial) -> list[float]:
    """Plot and return the error of each mix of the three descriptors."""
    mixes = fit_voter.mixes(list(voter.mix))
    errors = [error_percent(replace(voter, mix=mix), test) for mix in mixes]
    weights = np.array([list(mix.values()) for mix in mixes])
    places = weights @ TRIANGLE_CORNERS
    contours = axes.tricontourf(places.real, places.imag, errors)
    axes.figure.colorbar(contours, label="error, % of a body")
    for x, y, descriptor in zip(TRIANGLE_CORNERS.real, CORNER_LABEL_HEIGHTS, voter.mix, strict=True):
        axes.text(x, y, descriptor, ha="center")
    axes.set(aspect=1, ylim=TRIANGLE_Y_LIMITS)
    axes.axis("off")
    return errors


def plot_scales(axes: plt.Axes, voter: Voter, test: fit_voter.Trial) -> list[float]:
    """Plot the mean and the deviation of the error at each covariance scale, and return its medians."""
    errors = [test.errors(replace(voter, scale=scale)) for scale in fit_voter.SCALES]
    percents = 100 * np.minimum(errors, MAX_PLOTTED_ERROR_LENGTHS)  # (scales, animals)
    axes.errorbar(fit_voter.SCALES, percents.mean(axis=1), percents.std(axis=1))
    axes.set(xscale="log", xlabel="covariance scale s", ylabel="mean and deviation of the error, %")
    return np.median(percents, axis=1).tolist()


def occlusion(options: Options) -> None:
    """whole stills: the % of visible points within a tenth of a body, as more of one animal is hidden"""
    print_row("", "", *(f"{share:.0%}" for share in HIDDEN_SHARES))
    for name, path in DATA_SETS.items():
        split = read_split(name, real_data(options, path))
        combined = cprtrack.train(split.training, method="voting+cpr")
        scenes_by_share = covered_scenes(name, split.test, combined)
        animals = len(split.test.stills[-1].points)
        for model in (Model(cpr=combined.cpr), Model(voter=combined.voter), combined):
            percents = [percent_placed(model, scenes, animals) for scenes in scenes_by_share.values()]
            print_row(name, model.method, *percents)


def covered_scenes(name: str, test: Labels, model: Model) -> dict[float, list[Scene]]:
    """For each of `HIDDEN_SHARES`, the test stills with that share of one animal covered."""
    rng = np.random.default_rng(0)
    scenes_by_share = {share: [] for share in HIDDEN_SHARES}
    for still in test.stills * (MAX_SCENES // len(test.stills)):
        points = still.points[rng.integers(len(still.points))]
        outline = points if name == "faces" else body_outline(points, model)
        for share in HIDDEN_SHARES:
            image = still.image().copy()
            low, high = cover_corners(image.shape, outline, share, rng)
            cv2.rectangle(image, low.tolist(), high.tolist(), 0, cv2.FILLED)
            is_hidden = ((points >= low) & (points <= high)).all(axis=1)
            scenes_by_share[share].append(Scene(image, np.where(is_hidden[:, None], np.nan, points)))
    return scenes_by_share


def body_outline(points: np.ndarray, model: Model) -> np.ndarray:
    """The ellipse (n, 2) along an animal's points (N, 2), at the model's usual width."""
    angles = np.linspace(0, 2 * np.pi, OUTLINE_POINTS)
    aspect = np.exp(model.typical[LOG_ASPECT])
    ellipse = np.stack([np.cos(angles), aspect * np.sin(angles)], axis=-1) / 2
    pose = model.skeleton.ellipses(points[None])[0]
    return to_image(pose, ellipse)


def cover_corners(
    image_shape: tuple[int, int], outline: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The low and the high corner of a rectangle that hides `share` of an outline, from a random side."""
    from_high_side, axis = rng.integers(2, size=2)
    if share == 0:
        return np.zeros(2, int), np.zeros(2, int)
    mask = cv2.fillConvexPoly(np.zeros(image_shape, np.uint8), cv2.convexHull(outline.astype(np.int32)), 1)
    inside = np.argwhere(mask)[:, ::-1]  # x and y
    margin_px = COVER_MARGIN * np.ptp(outline, axis=0).max()
    low = inside.min(axis=0) - margin_px
    high = inside.max(axis=0) + margin_px
    if from_high_side:
        low[axis] = np.quantile(inside[:, axis], 1 - share)
    else:
        high[axis] = np.quantile(inside[:, axis], share)
    return low.round().astype(int), high.round().astype(int)


def percent_placed(model: Model, scenes: list[Scene], animals: int) -> float:
    """The share of the visible points that are placed well, by whichever found animal fits them best."""
    results = cprtrack.predict([scene.image for scene in scenes], model, animals=animals)
    found = np.array([result.points[..., :2] for result in results])  # (scenes, A, N, 2)
    truth = np.array([scene.visible_points for scene in scenes])  # (scenes, N, 2)
    is_placed = np.linalg.norm(found - truth[:, None], axis=-1) < MAX_POINT_ERROR_LENGTHS * model.length_px
    placed_per_scene = is_placed.sum(axis=-1).max(axis=-1)
    visible_count = np.isfinite(truth[..., 0]).sum()
    return float(100 * placed_per_scene.sum() / visible_count)


def speed(options: Options) -> None:
    """one thread, SIFT alone: a whole still's poses, against OpenCV detecting and describing its features"""
    cv2.setNumThreads(1)
    print_row("", "OpenCV ms", "pose ms", "ratio")
    for name, path in DATA_SETS.items():
        opencv_ms, pose_ms = time_against_opencv(read_split(name, real_data(options, path)))
        print_row(name, opencv_ms, pose_ms, pose_ms / opencv_ms)


def time_against_opencv(split: Split) -> tuple[float, float]:
    """The milliseconds per still for OpenCV's features alone, and for the poses."""
    model = cprtrack.train(split.training, method="voting", descriptors=("sift",))
    sift = detector()
    animals = len(split.test.stills[0].points)
    images = [still.image() for still in split.test.stills[:TIMED_STILLS]]
    small_images = [shrink(image, shrink_factor(model.length_px)) for image in images]
    opencv_ms = ms_per_image(lambda image: sift.detectAndCompute(image, None), small_images)
    pose_ms = ms_per_image(lambda image: cprtrack.predict([image], model, animals=animals), images)
    return opencv_ms, pose_ms


def ms_per_image(work: Callable[[np.ndarray], object], images: list[np.ndarray]) -> float:
    times_s = timeit.repeat(lambda: [work(image) for image in images], number=1, repeat=TIMINGS)
    return min(times_s) * MS_PER_S / len(images)


if __name__ == "__main__":
    run_parts(__doc__, methods, curves, occlusion, speed)
