"""The poster's experiments, on faces, mice and flies. Keep the machine otherwise idle for `speed`."""

import timeit
from dataclasses import replace
from functools import cache

import cv2
import matplotlib.pyplot as plt
import numpy as np
from common import row, run_parts

import cprtrack
from cprtrack.imaging.patches import shrink, shrink_factor
from cprtrack.labels.files import read_labels
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.models.model import Model
from cprtrack.models.voting.features import detector
from cprtrack.pose.algebra import to_image
from cprtrack.training import fit_voter, held_out
from cprtrack.training.augment import Augmenter
from cprtrack.training.examples import from_labels
from cprtrack.training.reference_patches import views_of

SETS = ("faces", "mice", "flies")


@cache
def split(data, name):
    """Labels to train and to test on. The animals' tests come later in their recordings."""
    if name == "faces":
        return [read_labels(data / "faces/labeled-data" / part) for part in ("train", "test")]
    labels = read_labels(data / ("openfield" if name == "mice" else "flies/clip.slp"))
    parts = (range(87), range(87, 116)) if name == "mice" else (range(0, 750, 3), range(750, 1500, 15))
    return [labels.subset(part) for part in parts]


@cache
def trials(data, name):
    """A voter with every descriptor, the votes on labels that it did not use, and those on the test."""
    train, test = map(from_labels, split(data, name))
    (used, spared), settings, rng = held_out.spare(train), TrainingSettings(), np.random.default_rng(0)
    voter = fit_voter.unlearned(train, views_of(used, settings, 1, rng), settings)
    learning = Augmenter(spared, TrainingSettings(augment=name != "faces", neighbours=False), rng).batch(200)
    testing = Augmenter(test, TrainingSettings(augment=False), rng).batch(len(test.animals))
    return voter, fit_voter.Trial.of(voter, learning), fit_voter.Trial.of(voter, testing)


def error(voter, trial):
    """The median over the animals of their points' mean error, in % of a body."""
    return float(100 * np.median(trial.errors(voter)))


def methods(options):
    """error in % of a body on crops; the scale and the mix are learned on other labels"""
    row("", "", *TrainingSettings().descriptors, "mix", "its weights", "s")
    for name in SETS:
        voter, learning, test = trials(options.data, name)
        alone = [{other: float(other == own) for other in voter.mix} for own in voter.mix]
        # Plain votes have one spread for all parts, and every neighbour counts alike.
        plain = [
            fit_voter.with_best_scale(replace(voter, mix=mix, growth=0.0), equal(learning)) for mix in alone
        ]
        row(name, "plain ISM", *(error(each, equal(test)) for each in plain), "", "", plain[0].scale)
        learned = [fit_voter.with_best_scale(replace(voter, mix=mix), learning) for mix in alone]
        learned.append(mixed := fit_voter.learned(voter, learning))
        row(
            name,
            "learned",
            *(error(each, test) for each in learned),
            " ".join(f"{w:.2f}" for w in mixed.mix.values()),
            mixed.scale,
        )


def equal(trial):
    return replace(
        trial, votes=[votes._replace(weights=np.ones_like(votes.weights)) for votes in trial.votes]
    )


def curves(options):
    """voting.png: the error over the triangle of weights, and against the covariance scale"""
    figure, axes = plt.subplots(2, len(SETS), figsize=(13, 7), layout="constrained")
    for name, (above, below) in zip(SETS, axes.T, strict=True):
        voter, learning, test = trials(options.data, name)
        voter, mixes = fit_voter.learned(voter, learning), fit_voter.mixes(list(voter.mix))
        corners = np.exp(2j * np.pi * (np.arange(3) / 3 + 0.25))
        places = np.array([[*mix.values()] for mix in mixes]) @ corners
        errors = [error(replace(voter, mix=mix), test) for mix in mixes]
        figure.colorbar(above.tricontourf(places.real, places.imag, errors), label="error, % of a body")
        for corner, descriptor in zip(corners, voter.mix, strict=True):
            above.text(corner.real, 1.1 * corner.imag - 0.05, descriptor, ha="center")
        above.set(title=name, aspect=1, ylim=(-0.7, 1.2))
        above.axis("off")
        by_scale = 100 * np.minimum([test.errors(replace(voter, scale=s)) for s in fit_voter.SCALES], 0.5)
        below.errorbar(fit_voter.SCALES, by_scale.mean(axis=1), by_scale.std(axis=1))
        below.set(xscale="log", xlabel="covariance scale s", ylabel="mean and deviation of the error, %")
        row(name, "triangle", min(errors), max(errors), "scales", *np.median(by_scale, axis=1).tolist())
    figure.savefig(options.out / "voting.png")


def covered(image, outline, share, rng):
    """A black rectangle from one side over `share` of the outline's area: the image, and its corners."""
    inside = cv2.fillConvexPoly(np.zeros_like(image), cv2.convexHull(outline.astype(np.int32)), 1)
    places, margin = np.argwhere(inside)[:, ::-1], 0.1 * np.ptp(outline, axis=0).max()
    box, side, along = (
        np.array([places.min(axis=0) - margin, places.max(axis=0) + margin]),
        *rng.integers(2, size=2),
    )
    box[1 - side, along] = np.quantile(places[:, along], abs(side - share))
    box = box.round().astype(int) * (share > 0)
    return cv2.rectangle(image.copy(), *box.tolist(), 0, cv2.FILLED), box


def occlusion(options):
    """whole stills: the % of visible points within a tenth of a body, as more of one animal is hidden"""
    shares, turn = (0, 0.1, 0.2, 0.3, 0.4, 0.5), np.linspace(0, 2 * np.pi, 24)
    row("", "", *(f"{share:.0%}" for share in shares))
    for name in SETS:
        train, test = split(options.data, name)
        both, scenes = cprtrack.train(train, method="voting+cpr"), {share: [] for share in shares}
        ellipse = np.stack([np.cos(turn), np.exp(both.typical[4]) * np.sin(turn)], axis=-1) / 2
        rng = np.random.default_rng(0)
        for still in test.stills * (100 // len(test.stills)):
            points = still.points[rng.integers(len(still.points))]
            outline = to_image(both.skeleton.ellipses(points[None])[0], ellipse)
            outline = points if name == "faces" else outline
            for share in shares:
                image, (low, high) = covered(still.image(), outline, share, rng)
                scenes[share].append(
                    (
                        image,
                        np.where(((points >= low) & (points <= high)).all(axis=1)[:, None], np.nan, points),
                    )
                )
        for model in (Model(both.cpr), Model(voter=both.voter), both):
            row(name, model.method, *(placed(model, scenes[share], len(still.points)) for share in shares))


def placed(model, scenes, animals):
    images, truth = zip(*scenes, strict=True)
    found = np.array([poses.points[..., :2] for poses in cprtrack.predict(images, model, animals=animals)])
    right = np.linalg.norm(found - np.array(truth)[:, None], axis=-1) < 0.1 * model.length_px
    return float(100 * right.sum(axis=-1).max(axis=-1).sum() / np.isfinite(truth)[..., 0].sum())


def speed(options):
    """one thread, SIFT alone: a whole still's poses, against OpenCV detecting and describing its features"""
    cv2.setNumThreads(1)
    row("", "OpenCV ms", "pose ms", "ratio")
    for name in SETS:
        row(name, *timed(*split(options.data, name)))


def timed(train, test):
    model, sift = cprtrack.train(train, method="voting", descriptors=("sift",)), detector()
    images, animals = [still.image() for still in test.stills[:25]], len(test.stills[0].points)
    small = [shrink(image, shrink_factor(model.length_px)) for image in images]
    bare, ours = (
        min(timeit.repeat(work, number=1, repeat=3)) * 1000 / len(images)
        for work in (
            lambda: [sift.detectAndCompute(image, None) for image in small],
            lambda: [cprtrack.predict([image], model, animals=animals) for image in images],
        )
    )
    return bare, ours, ours / bare


if __name__ == "__main__":
    run_parts(__doc__, methods, curves, occlusion, speed)
