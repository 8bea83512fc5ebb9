"""Identities in simulated groups, with no labels."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from common import Options, measured_poses, print_row, run_parts
from scipy.optimize import linear_sum_assignment

import cprtrack
from cprtrack.detectors.background import BackgroundDetector
from cprtrack.evaluation.tracks import score_tracks
from cprtrack.pose.algebra import ANGLE, X
from cprtrack.simulate import Scenario, Simulation
from cprtrack.sources.ahead import read_ahead
from cprtrack.tracking.job import Job

MICE = Scenario(animals=2, sociability=0.8, seconds=300, seed=301)
FISH = Scenario("fish", animals=20, seconds=300, size=(640, 480), length_px=40, sociability=0.05, seed=302)
HOUR_S = 3600
RADII_PER_LENGTH = 3  # a pose matches the truth within a third of a length
HEADINGS = (
    "",
    "frames with contact, %",
    "IDF1 of blobs",
    "IDF1",
    "flipped rows, %",
    "right identity, %",
    "its estimate, %",
    "events",
    "the pass, % of the time",
)


class Run(NamedTuple):
    poses: np.ndarray  # (frames, A, D), NaN unless measured
    contact_share: float  # of the frames
    estimated_accuracy: float
    events: int
    pass_share: float  # of the wall time, which does not include learning


def minutes(options: Options) -> None:
    """five minutes each"""
    print_row(*HEADINGS)
    for scenario in (MICE, FISH):
        print_figures(scenario, options)


def hour(options: Options) -> None:
    """an hour; making the video takes about half an hour, the first time"""
    print_row(*HEADINGS)
    print_figures(replace(FISH, seconds=HOUR_S), options)


def print_figures(scenario: Scenario, options: Options) -> None:
    simulation = Simulation(scenario)
    name = f"{scenario.animals} {scenario.species}, {scenario.seconds:.0f} s"
    video = options.out / f"{name}.mp4"
    if not video.exists():
        simulation.save(options.out / "unfinished.mp4").rename(video)
    job, pipeline = cprtrack.prepare(
        video, animals=scenario.animals, species=scenario.species, whole_video=True
    )
    run = track(job, pipeline)

    radius_px = scenario.length_px / RADII_PER_LENGTH
    ours = score_tracks(simulation.poses, run.poses, radius_px)
    blobs = score_tracks(simulation.poses, track_nearest_blobs(job), radius_px)
    measured_rows = np.isfinite(run.poses[..., X]).sum()
    right_rows = ours.idf1 * (simulation.poses[..., X].size + measured_rows) / 2
    print_row(
        name,
        100 * run.contact_share,
        blobs.idf1,
        f"{ours.idf1:.4f}",
        100 * ours.flips / measured_rows,
        f"{100 * right_rows / measured_rows:.2f}",
        f"{100 * run.estimated_accuracy:.2f}",
        run.events,
        100 * run.pass_share,
    )


def track(job: Job, pipeline: cprtrack.Pipeline) -> Run:
    """The pass runs between the last frame's going in and the first result's coming out."""
    times_s = {"start": time.perf_counter()}

    def frames() -> Iterator[cprtrack.Frame]:
        yield from read_ahead(job.source.frames())
        times_s["last frame"] = time.perf_counter()

    poses = []
    has_contact = []
    confidences = []
    events = 0
    for result in pipeline.track(frames()):
        times_s.setdefault("first result", time.perf_counter())
        poses.append(measured_poses([result])[0])
        has_contact.append((result.status == cprtrack.Status.CONTACT).any())
        confidences.append(result.identity_confidence[result.status < cprtrack.Status.PREDICTED])
        events += len(result.events)
    pass_s = times_s["first result"] - times_s["last frame"]
    pass_share = pass_s / (times_s["first result"] - times_s["start"])
    return Run(np.array(poses), np.mean(has_contact), np.concatenate(confidences).mean(), events, pass_share)


def track_nearest_blobs(job: Job) -> np.ndarray:
    """The classical tracker: each track takes the nearest free blob, or waits.

    The result (frames, A, 3) has x, y and a heading that is always NaN.
    """
    detector = BackgroundDetector(job.required_scene)
    last_positions = np.zeros((job.animals, 2))
    poses_by_frame = []
    for frame in job.source.frames():
        blob_positions = detector.detect(frame).positions
        gaps_px = np.linalg.norm(last_positions[:, None] - blob_positions, axis=-1)
        animals, blobs = linear_sum_assignment(gaps_px)
        last_positions[animals] = blob_positions[blobs]
        poses = np.full((job.animals, ANGLE + 1), np.nan)
        poses[animals, :2] = blob_positions[blobs]
        poses_by_frame.append(poses)
    return np.array(poses_by_frame)


if __name__ == "__main__":
    run_parts(__doc__, minutes, hour)
