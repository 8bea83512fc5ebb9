"""The experiments of the CPR paper's section 4, at its settings, as tables and plots."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import cv2
import matplotlib.pyplot as plt
import numpy as np
from common import row, run_parts
from msgspec import structs

from cprtrack.labels.files import read_labels
from cprtrack.labels.model import Labels
from cprtrack.models.cpr.settings import PRESETS
from cprtrack.pose.algebra import between, compose, from_ends
from cprtrack.pose.bodies import FAILURE_DISTANCE
from cprtrack.pose.compare import densest
from cprtrack.simulate import Scenario, Simulation
from cprtrack.training.augment import Augmenter
from cprtrack.training.examples import from_labels
from cprtrack.training.fit import fit_cascade
from cprtrack.training.starts import in_disc, initial_poses

SEEDS = 3
PARAMETERS = ("x", "y", "angle", "length", "aspect", "head bend", "tail bend")
PHASES, RADII = (1, 4, 16, 64, 128, 256, 512), (0.25, 0.5, 1.0, 1.5)


class Experiment:
    """Test images come after the training images, so that neighbouring frames are not on both sides."""

    def __init__(self, labels: Labels, training_stills: int, upright: bool = False):
        examples = from_labels(labels)
        self.body, self.settings = examples.body, structs.replace(PRESETS["paper"], upright=upright)
        self.train = examples.of_stills(range(training_stills))
        self.test = examples.of_stills(range(training_stills, len(labels.stills)))

    def trial(self, seed, labels=None, samples=4000, radius=0.5, pose_indexed=True):
        """A cascade, the test patches, their truth (G, 1, D) and 16 starts from one detection each."""
        rng, train = np.random.default_rng(seed), self.train
        settings = structs.replace(
            self.settings, start_radius=radius, pose=structs.replace(self.settings.pose, samples=samples)
        )
        train = replace(
            train, animals=[train.animals[i] for i in rng.permutation(len(train.animals))[:labels]]
        )
        cascade = fit_cascade(Augmenter(train, settings, rng), settings, rng, pose_indexed)
        batch = Augmenter(self.test, settings, rng).batch(len(self.test.animals))
        truth = batch.poses[:, :1]
        starts = initial_poses(truth[:, 0], 16, settings, rng)
        starts[..., :2] = truth[..., :2] + radius * np.exp(truth[..., 3:4] + truth[..., 4:5]) * in_disc(
            (len(truth), 1), rng
        )
        return cascade, batch.patches, truth, starts

    def clustered(self, cascade, patches, truth, starts):
        """Each parameter's error in sigmas (G, D), for CPR-16-Clust."""
        poses = cascade.run(patches, starts)
        return (
            between(truth[:, 0], poses[np.arange(len(poses)), densest(poses, np.array(self.body.sigmas))])
            / self.body.sigmas
        )

    def run(self, seed):
        results, distance, trial = {}, self.body.distance, self.trial(seed)
        cascade, patches, truth, starts = trial
        boosted, *same = self.trial(seed, pose_indexed=False)
        poses = cascade.run(patches, starts)
        results["method", "Boosted-Reg"] = distance(
            same[1], compose(same[2], boosted.score(same[0], same[2]))
        )[:, 0]
        results["method", "Rand-16-Best"] = distance(truth, starts).min(axis=1)
        results["method", "CPR-1"] = distance(truth, poses)[:, 0]
        results["method", "CPR-16-Clust"] = norm(self.clustered(*trial))
        results["method", "CPR-16-Best"] = distance(truth, poses).min(axis=1)
        for phases in PHASES:
            results["phases", phases] = self.clustered(cascade.first_phases(phases), *trial[1:])
        for labels in sorted({16, 32, 64, min(250, len(self.train.animals))}):
            results["augmented", labels] = norm(self.clustered(*self.trial(seed, labels)))
            results["plain", labels] = norm(self.clustered(*self.trial(seed, labels, samples=labels)))
        for radius in RADII:
            results["radius", radius] = norm(self.clustered(*self.trial(seed, radius=radius)))
        return results


def norm(errors):
    return np.sqrt((errors**2).mean(axis=-1))


def summary(distances):
    """The failure rate in %, and the mean error of the rest."""
    fine = distances[distances < FAILURE_DISTANCE]
    return 100 - 100 * len(fine) / len(distances), float(fine.mean()) if len(fine) else np.nan


def report(name, experiment, options, second_labels=None):
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(experiment.run, range(SEEDS)))
    curves = defaultdict(dict)
    for kind, key in runs[0]:
        curves[kind][key] = np.concatenate([run[kind, key] for run in runs])
    if second_labels is not None:
        curves["method"]["Human"] = experiment.body.distance(*second_labels)
    row("", "failures, %", "mean error")
    figure, (methods, phases, labels, radius) = plt.subplots(1, 4, figsize=(18, 4), layout="constrained")
    for method, distances in curves["method"].items():
        row(method, *summary(distances))
        methods.ecdf(distances, label=method)
    methods.set(xlim=(0, 6), xlabel="normalised error", ylabel="share of poses")
    phases.loglog(PHASES, [np.median(norm(e)) for e in curves["phases"].values()], "k", label="all")
    by_parameter = [np.median(np.abs(e), axis=0) for e in curves["phases"].values()]
    phases.loglog(PHASES, by_parameter, label=PARAMETERS[: experiment.body.columns])
    phases.set(xlabel="phases", ylabel="median error")
    for kind in ("augmented", "plain"):
        labels.loglog(list(curves[kind]), [np.median(d) for d in curves[kind].values()], "o-", label=kind)
    labels.set(xlabel="labels", ylabel="median error")
    radius.plot(
        RADII,
        [np.multiply(summary(d), (0.01, 1)) for d in curves["radius"].values()],
        "o-",
        label=("failure rate", "mean error"),
    )
    radius.set(xlabel="detector error, widths")
    for axes in figure.axes:
        axes.legend()
    figure.suptitle(name)
    figure.savefig(options.out / f"paper-{name}.png")


def mice(options):
    """the open-field stills"""
    report("mice", Experiment(read_labels(options.data / "openfield"), 87), options)


def cage(options):
    """the cage pairs: two recordings to train, one to test"""
    labels = read_labels(options.data / "cage-pairs")
    report("cage", Experiment(labels, len(labels.stills) * 2 // 3), options)


def faces(options):
    """BioID, as an ellipse from the eyes and the mouth"""
    labels = read_labels([options.data / "faces/labeled-data" / part for part in ("train", "test")])
    eyes, mouth = (
        [labels.names.index(f"{side}_{part}") for side in ("left", "right")] for part in ("pupil", "mouth")
    )
    stills = []
    for still in labels.stills:
        top, bottom = still.points[:, eyes].mean(axis=1), still.points[:, mouth].mean(axis=1)
        aspect = np.linalg.norm(np.diff(still.points[0, eyes], axis=0)) / np.linalg.norm(top - bottom)
        stills.append(
            replace(
                still,
                points=None,
                poses=from_ends(1.5 * top - 0.5 * bottom, 1.5 * bottom - 0.5 * top, aspect),
            )
        )
    report("faces", Experiment(Labels(tuple(stills)), 1000, upright=True), options)


def fish(options, median_px=0):
    """simulated"""
    labels = Simulation(Scenario("fish", seconds=190, length_px=60, noise=8, seed=1)).labels(
        380, points=False
    )
    if median_px:
        filtered = [replace(s, image=partial(cv2.medianBlur, s.image(), median_px)) for s in labels.stills]
        labels = replace(labels, stills=tuple(filtered))
    report(f"simulated-fish{'-median' if median_px else ''}", Experiment(labels, 250), options)


def fish_median(options):
    """simulated, after a 3 x 3 median filter"""
    fish(options, median_px=3)


def own(options):
    """the pose labels that --labels names; a second file of the same animals adds sigmas and a Human row"""
    if not options.labels:
        return
    first, *others = map(read_labels, options.labels)
    both = [np.concatenate([still.poses for still in labels.stills]) for labels in (first, *others)]
    if others:
        first = replace(first, body=first.body.with_sigmas_from(*both))
    report("own", Experiment(first, len(first.stills) * 2 // 3), options, both if others else None)


if __name__ == "__main__":
    run_parts(__doc__, mice, cage, faces, fish, fish_median, own)
