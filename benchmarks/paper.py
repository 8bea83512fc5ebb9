"""The experiments of the CPR paper's section 4, at its settings, as tables and plots."""

from dataclasses import dataclass, fields, replace
from functools import partial

import cv2
import matplotlib.pyplot as plt
import numpy as np
from common import Options, print_row, real_data, run_parts
from msgspec import structs

from cprtrack._util.threads import map_on_threads
from cprtrack.labels.files import read_labels
from cprtrack.labels.model import Labels, Still
from cprtrack.models.cpr.cascade import Cascade
from cprtrack.models.cpr.settings import PRESETS
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH, between, compose, from_ends
from cprtrack.pose.bodies import FAILURE_DISTANCE
from cprtrack.pose.compare import densest
from cprtrack.records import Patches
from cprtrack.simulate import Scenario, Simulation
from cprtrack.training.augment import Augmenter
from cprtrack.training.examples import from_labels
from cprtrack.training.fit_cpr import fit_cascade
from cprtrack.training.random_starts import in_disc, initial_poses

SEEDS = 3
RESTARTS = 16
TRAINING_SAMPLES = 4000
DETECTOR_ERROR_WIDTHS = 0.5  # a detection lies within this many body widths of the animal

# What the curves vary.
PHASE_COUNTS = (1, 4, 16, 64, 128, 256, 512)
SMALL_LABEL_COUNTS = (16, 32, 64)
MAX_LABEL_COUNT = 250
DETECTOR_ERRORS_WIDTHS = (0.25, 0.5, 1.0, 1.5)

POSE_COLUMN_NAMES = ("x", "y", "angle", "length", "aspect", "head bend", "tail bend")
PANELS = 4
FIGURE_INCHES = (18, 4)
MAX_PLOTTED_ERROR = 6

MOUSE_TRAINING_STILLS = 87
FACE_TRAINING_STILLS = 1000
FACE_END_REACH = 1.5  # a face's ellipse ends this many eyes-to-mouth distances from the further of the two
FISH_SCENARIO = Scenario("fish", seconds=190, length_px=60, noise=8, seed=1)
FISH_STILLS = 380
FISH_TRAINING_STILLS = 250
MEDIAN_FILTER_PX = 3


@dataclass(frozen=True)
class Trial:
    """A trained cascade, and the G animals to test it on."""

    cascade: Cascade
    patches: Patches
    truth: np.ndarray  # (G, 1, D)
    starts: np.ndarray  # (G, RESTARTS, D), all at one detection of each animal


@dataclass(frozen=True)
class Errors:
    """The test animals' normalised errors (G,), under each value of each thing that is varied."""

    by_method: dict[str, np.ndarray]
    by_phases: dict[int, np.ndarray]  # these are (G, D): each column's error, in sigmas
    by_augmented_labels: dict[int, np.ndarray]
    by_plain_labels: dict[int, np.ndarray]
    by_detector_error: dict[float, np.ndarray]


class Experiment:
    """The test stills come after the training stills, so that neighbouring frames are not on both sides."""

    def __init__(self, labels: Labels, training_stills: int, upright: bool = False):
        examples = from_labels(labels)
        self.body = examples.body
        self.settings = structs.replace(PRESETS["paper"], upright=upright)
        self.training = examples.of_stills(range(training_stills))
        self.test = examples.of_stills(range(training_stills, len(labels.stills)))

    def run(self, seed: int) -> Errors:
        def errors_with(**changes: float) -> np.ndarray:
            return root_mean_square(self.clustered_errors(self.trial(seed, **changes)))

        standard = self.trial(seed)
        by_phases = {}
        for count in PHASE_COUNTS:
            shortened = replace(standard, cascade=standard.cascade.first_phases(count))
            by_phases[count] = self.clustered_errors(shortened)
        label_counts = sorted({*SMALL_LABEL_COUNTS, min(MAX_LABEL_COUNT, len(self.training.animals))})
        return Errors(
            by_method=self.compare_methods(standard, boosted=self.trial(seed, pose_indexed=False)),
            by_phases=by_phases,
            by_augmented_labels={count: errors_with(label_count=count) for count in label_counts},
            by_plain_labels={count: errors_with(label_count=count, samples=count) for count in label_counts},
            by_detector_error={radius: errors_with(radius=radius) for radius in DETECTOR_ERRORS_WIDTHS},
        )

    def trial(
        self,
        seed: int,
        label_count: int | None = None,
        samples: int = TRAINING_SAMPLES,
        radius: float = DETECTOR_ERROR_WIDTHS,
        pose_indexed: bool = True,
    ) -> Trial:
        """Train a cascade on `samples` copies of `label_count` random labels, or of all of them."""
        rng = np.random.default_rng(seed)
        cascade_settings = structs.replace(self.settings.pose, samples=samples)
        settings = structs.replace(self.settings, start_radius=radius, pose=cascade_settings)
        chosen = rng.permutation(len(self.training.animals))[:label_count]
        training = replace(self.training, animals=[self.training.animals[index] for index in chosen])
        cascade = fit_cascade(Augmenter(training, settings, rng), settings, rng, pose_indexed)

        batch = Augmenter(self.test, settings, rng).batch(len(self.test.animals))
        truth = batch.poses[:, :1]
        starts = initial_poses(truth[:, 0], RESTARTS, settings, rng)
        widths_px = np.exp(truth[..., LOG_LENGTH, None] + truth[..., LOG_ASPECT, None])
        detections = truth[..., :2] + radius * widths_px * in_disc((len(truth), 1), rng)
        starts[..., :2] = detections
        return Trial(cascade, batch.patches, truth, starts)

    def compare_methods(self, trial: Trial, boosted: Trial) -> dict[str, np.ndarray]:
        """The errors (G,) of each method, by the paper's name for it."""
        distance = self.body.distance
        boosted_poses = compose(boosted.starts, boosted.cascade.score(boosted.patches, boosted.starts))
        restart_errors = distance(trial.truth, trial.cascade.run(trial.patches, trial.starts))
        return {
            "Boosted-Reg": distance(boosted.truth, boosted_poses)[:, 0],
            "Rand-16-Best": distance(trial.truth, trial.starts).min(axis=1),
            "CPR-1": restart_errors[:, 0],
            "CPR-16-Clust": root_mean_square(self.clustered_errors(trial)),
            "CPR-16-Best": restart_errors.min(axis=1),
        }

    def clustered_errors(self, trial: Trial) -> np.ndarray:
        """Each column's error in sigmas (G, D), for the restart that most others agree with."""
        poses = trial.cascade.run(trial.patches, trial.starts)
        chosen = poses[np.arange(len(poses)), densest(poses, np.array(self.body.sigmas))]
        return between(trial.truth[:, 0], chosen) / self.body.sigmas


def root_mean_square(errors: np.ndarray) -> np.ndarray:
    return np.sqrt((errors**2).mean(axis=-1))


def pooled(runs: list[Errors]) -> Errors:
    """The errors of several seeds, end to end."""
    joined = {}
    for field in fields(Errors):
        curves = [getattr(run, field.name) for run in runs]
        joined[field.name] = {key: np.concatenate([curve[key] for curve in curves]) for key in curves[0]}
    return Errors(**joined)


def failure_rate(errors: np.ndarray) -> float:
    return 1 - float(np.mean(errors < FAILURE_DISTANCE))


def mean_without_failures(errors: np.ndarray) -> float:
    small = errors[errors < FAILURE_DISTANCE]
    return float(small.mean()) if len(small) else np.nan


def report(name: str, experiment: Experiment, options: Options, human: np.ndarray | None = None) -> None:
    """Print the table, and save the plots. `human` has the distances between two people's labels."""
    errors = pooled(list(map_on_threads(experiment.run, range(SEEDS), max_threads=2)))
    if human is not None:
        errors.by_method["Human"] = human
    print_row("", "failures, %", "mean error")
    for method, method_errors in errors.by_method.items():
        print_row(method, 100 * failure_rate(method_errors), mean_without_failures(method_errors))

    figure, panels = plt.subplots(1, PANELS, figsize=FIGURE_INCHES, layout="constrained")
    for plot, axes in zip((plot_methods, plot_phases, plot_labels, plot_detector_error), panels, strict=True):
        plot(axes, errors)
        axes.legend()
    figure.suptitle(name)
    figure.savefig(options.out / f"paper-{name}.png")


def plot_methods(axes: plt.Axes, errors: Errors) -> None:
    for method, method_errors in errors.by_method.items():
        axes.ecdf(method_errors, label=method)
    axes.set(xlim=(0, MAX_PLOTTED_ERROR), xlabel="normalised error", ylabel="share of poses")


def plot_phases(axes: plt.Axes, errors: Errors) -> None:
    overall = [np.median(root_mean_square(each)) for each in errors.by_phases.values()]
    by_column = np.array([np.median(np.abs(each), axis=0) for each in errors.by_phases.values()])
    axes.loglog(PHASE_COUNTS, overall, "k", label="all")
    axes.loglog(PHASE_COUNTS, by_column, label=POSE_COLUMN_NAMES[: by_column.shape[1]])
    axes.set(xlabel="phases", ylabel="median error")


def plot_labels(axes: plt.Axes, errors: Errors) -> None:
    for name, by_count in (("augmented", errors.by_augmented_labels), ("plain", errors.by_plain_labels)):
        medians = [np.median(each) for each in by_count.values()]
        axes.loglog(list(by_count), medians, "o-", label=name)
    axes.set(xlabel="labels", ylabel="median error")


def plot_detector_error(axes: plt.Axes, errors: Errors) -> None:
    for name, measure in (("failure rate", failure_rate), ("mean error", mean_without_failures)):
        values = [measure(each) for each in errors.by_detector_error.values()]
        axes.plot(DETECTOR_ERRORS_WIDTHS, values, "o-", label=name)
    axes.set(xlabel="detector error, widths")


def mice(options: Options) -> None:
    """the open-field stills"""
    labels = read_labels(real_data(options, "openfield"))
    report("mice", Experiment(labels, MOUSE_TRAINING_STILLS), options)


def cage(options: Options) -> None:
    """the cage pairs: two recordings to train, one to test"""
    labels = read_labels(real_data(options, "cage-pairs"))
    report("cage", Experiment(labels, len(labels.stills) * 2 // 3), options)


def faces(options: Options) -> None:
    """BioID, as an ellipse from the eyes and the mouth"""
    folder = real_data(options, "faces/labeled-data")
    labels = read_labels([folder / "train", folder / "test"])
    stills = tuple(face_as_ellipse(still, labels.names) for still in labels.stills)
    report("faces", Experiment(Labels(stills), FACE_TRAINING_STILLS, upright=True), options)


def face_as_ellipse(still: Still, names: tuple[str, ...]) -> Still:
    left_eye = still.points[:, names.index("left_pupil")]
    right_eye = still.points[:, names.index("right_pupil")]
    eyes = (left_eye + right_eye) / 2
    mouth = (still.points[:, names.index("left_mouth")] + still.points[:, names.index("right_mouth")]) / 2
    aspect = np.linalg.norm(right_eye[0] - left_eye[0]) / np.linalg.norm(eyes - mouth)
    top = FACE_END_REACH * eyes - (FACE_END_REACH - 1) * mouth
    bottom = FACE_END_REACH * mouth - (FACE_END_REACH - 1) * eyes
    return replace(still, points=None, poses=from_ends(top, bottom, aspect))


def fish(options: Options) -> None:
    """simulated"""
    labels = Simulation(FISH_SCENARIO).labels(FISH_STILLS, points=False)
    report("simulated-fish", Experiment(labels, FISH_TRAINING_STILLS), options)


def fish_median(options: Options) -> None:
    """simulated, after a 3 x 3 median filter"""
    labels = Simulation(FISH_SCENARIO).labels(FISH_STILLS, points=False)
    stills = []
    for still in labels.stills:
        load_filtered = partial(cv2.medianBlur, still.image(), MEDIAN_FILTER_PX)
        stills.append(replace(still, image=load_filtered))
    filtered = replace(labels, stills=tuple(stills))
    report("simulated-fish-median", Experiment(filtered, FISH_TRAINING_STILLS), options)


def own(options: Options) -> None:
    """the pose labels that --labels names; a second file of the same animals adds sigmas and a Human row"""
    if not options.labels:
        return
    labels = read_labels(options.labels[0])
    human = None
    if len(options.labels) > 1:
        first, second = (all_poses(read_labels(path)) for path in options.labels)
        labels = replace(labels, body=labels.body.with_sigmas_from(first, second))
        human = labels.body.distance(first, second)
    report("own", Experiment(labels, len(labels.stills) * 2 // 3), options, human)


def all_poses(labels: Labels) -> np.ndarray:
    return np.concatenate([still.poses for still in labels.stills])


if __name__ == "__main__":
    run_parts(__doc__, mice, cage, faces, fish, fish_median, own)
