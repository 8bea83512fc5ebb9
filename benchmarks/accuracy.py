"""Accuracy on real recordings and on simulated ones."""

import cv2
import numpy as np
from common import row, run_parts, tracked
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata

import cprtrack
from cprtrack.detectors.background import BackgroundDetector
from cprtrack.evaluation.reference import read_tracks
from cprtrack.evaluation.tracks import score_tracks
from cprtrack.labels.files import read_labels
from cprtrack.models.cpr.settings import PRESETS, TrainingSettings
from cprtrack.records import calibrated
from cprtrack.selectors.single_frame import Clustering, Oracle
from cprtrack.simulate import Scenario, Simulation
from cprtrack.sources import open_source
from cprtrack.training.augment import Augmenter
from cprtrack.training.calibration import train_model, try_on
from cprtrack.training.examples import from_labels
from cprtrack.writers.encoder import encode


def selector(options):
    """simulated; failures in % of five unseen 40 s videos; median errors of bends over 20 degrees"""
    row("", "clustering", "Kalman", "oracle", "head bend", "tail bend")
    for species, length_px in (("mouse", 60), ("fish", 44)):
        labels = Simulation(Scenario(species, seconds=60, seed=1, length_px=length_px)).labels(
            200, points=False
        )
        model, truths, runs = cprtrack.train(labels), [], []
        for seed in range(201, 206):
            simulation = Simulation(Scenario(species, seconds=40, seed=seed, length_px=length_px))
            video = simulation.save(options.out / "simulated.mp4")
            selectors = Clustering(model.body, 1), None, Oracle(model.body, 1, simulation.poses.__getitem__)
            runs.append([tracked(video, model=model, selector=stage)[1] for stage in selectors])
            truths.append(simulation.poses)
        truth, poses = np.concatenate(truths), np.concatenate(runs, axis=1)
        bent = {column: np.abs(truth[..., column]) > np.radians(20) for column in range(5, truth.shape[-1])}
        bends = [
            np.degrees(np.nanmedian(np.abs(poses[1] - truth)[where, column]))
            for column, where in bent.items()
        ]
        row(species, *(100 - 100 * (model.body.distance(truth, poses) < 2.5).mean(axis=(1, 2))), *bends)


def keypoints(options):
    """open-field stills: mean error in px on the 91 that 25 evenly spaced ones leave"""
    labels = read_labels(options.data / "openfield")
    known = np.linspace(0, len(labels.stills) - 1, 25).round().astype(int)
    rest = labels.subset(np.setdiff1d(range(len(labels.stills)), known)).stills
    found = cprtrack.predict([still.image() for still in rest], cprtrack.train(labels.subset(known)))
    row(
        "25 stills",
        np.mean(
            [np.linalg.norm(p.points[..., :2] - s.points, axis=-1) for p, s in zip(found, rest, strict=True)]
        ),
    )


def confidence(options):
    """cage pairs, each recording on a model of the other two, from five rough positions per mouse"""
    labels, chances, right = read_labels(options.data / "cage-pairs"), [], []
    examples, recordings = from_labels(labels), np.array([still.recording for still in labels.stills])
    for recording in np.unique(recordings):
        model = train_model(examples.of_stills(np.flatnonzero(recordings != recording)), PRESETS["large"])
        held_out, rng = examples.of_stills(np.flatnonzero(recordings == recording)), np.random.default_rng(0)
        trial = try_on(
            model,
            Augmenter(held_out, TrainingSettings(augment=False), rng).batch(5 * len(held_out.animals)),
            rng,
        )
        chances.append(
            [
                calibrated(trial.still_scores, model.still_calibration),
                calibrated(trial.scores, model.calibration),
            ]
        )
        right.append(trial.right)
    right = np.concatenate(right)
    row("", "right, %", "AUROC", "poses at 0.85-0.95", "of those right, %")
    for name, chance in zip(("predict", "track"), np.concatenate(chances, axis=1), strict=True):
        auroc, near = (
            (rankdata(chance)[right].mean() - (right.sum() + 1) / 2) / (~right).sum(),
            np.abs(chance - 0.9) < 0.05,
        )
        row(name, 100 * right.mean(), auroc, near.sum(), 100 * right[near].mean())


def recordings(options):
    """real video against each recording's reference tracks"""

    def score(name, video, folder, radius_px, scale=1.0, **settings):
        results, poses = tracked(video, **settings)
        poses[..., :2] = (poses[..., :2] + 0.5) / scale - 0.5
        reference = read_tracks(options.data / folder / "reference.csv").at(
            np.array([r.frame for r in results])
        )
        found = score_tracks(reference, poses, radius_px)
        row(name, 100 * found.found, found.flips, len(found.switches))

    row("", "found, %", "flipped rows", "switches")
    video = options.data / "openfield/video.mp4"
    changes = {
        "shrunk to a third": (
            lambda image: cv2.resize(image, None, None, 1 / 3, 1 / 3, cv2.INTER_AREA),
            1 / 3,
        ),
        "inverted": (lambda image: 255 - image, 1),
        "a third of the contrast": (lambda image: image // 3 + 85, 1),
    }
    for name, (change, scale) in changes.items():
        frames = (cprtrack.Frame(f.index, f.time_s, change(f.grey())) for f in open_source(video).frames())
        score(
            f"open field, no labels, {name}",
            encode(options.out / "changed.mp4", frames, 18),
            "openfield",
            40,
            scale,
        )
    score(
        "open field, learned from its first 10 s",
        video,
        "openfield",
        40,
        model=cprtrack.prepare(video, end_s=10)[0].model,
    )
    model = cprtrack.train(read_labels(options.data / "flies/clip.slp").subset(range(750)))
    score(
        "flies, second half", options.data / "flies/clip.mp4", "flies", 25, model=model, animals=2, start_s=30
    )


def blobs_with_assignment(job):
    """The classical tracker: each track takes the nearest free blob, or waits."""
    detector, places, tracks = BackgroundDetector(job.scene), np.zeros((job.animals, 3)), []
    for frame in job.source.frames():
        found, now = detector.detect(frame).positions, np.full_like(places, np.nan)
        own, blobs = linear_sum_assignment(np.linalg.norm(places[:, None, :2] - found, axis=-1))
        places[own, :2] = now[own, :2] = found[blobs]
        tracks.append(now)
    return np.array(tracks)


def identities(options):
    """simulated, five minutes each, no labels"""
    row("", "frames with contact, %", "IDF1 of blobs", "IDF1", "switches", "of those in events, %")
    for scenario in (
        Scenario(animals=2, sociability=0.8, seconds=300, seed=301),
        Scenario("fish", 20, 300, size=(640, 480), length_px=40, sociability=0.05, seed=302),
    ):
        simulation, settings = (
            Simulation(scenario),
            {"animals": scenario.animals, "species": scenario.species},
        )
        job = cprtrack.prepare(video := simulation.save(options.out / "group.mp4"), **settings)[0]
        results, poses = tracked(video, model=job.model, **settings)
        ours, blobs = (
            score_tracks(simulation.poses, p, scenario.length_px / 3)
            for p in (poses, blobs_with_assignment(job))
        )
        events = [event for r in results for event in r.events if event.kind == "identity"]
        listed = [
            any(
                e.start_s - 0.5 <= frame / scenario.fps <= e.end_s + 0.5 and {a, b} & set(e.animals)
                for e in events
            )
            for frame, a, b in ours.switches
        ]
        contact = 100 * np.mean([(r.status == cprtrack.Status.CONTACT).any() for r in results])
        row(
            f"{scenario.animals} {scenario.species}",
            contact,
            blobs.idf1,
            f"{ours.idf1:.4f}",
            len(listed),
            100 * np.mean(listed) if listed else "",
        )


if __name__ == "__main__":
    run_parts(__doc__, selector, keypoints, confidence, recordings, identities)
