"""Cross-validation, with stand-ins for training and for finding the animals."""

import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import cprtrack
from cprtrack.evaluation import models
from cprtrack.evaluation.models import Evaluation, Outcome, split_into
from cprtrack.pose.bodies import ELLIPSE
from cprtrack.simulate import Scenario, Simulation

LABELS = Simulation(Scenario(animals=2, seconds=4, seed=3)).labels(8)


@pytest.fixture
def training_threads(monkeypatch):
    """The threads that trained. Their models find the true animals, in the opposite order."""
    threads = []
    still_showing = {still.image().tobytes(): still for still in LABELS.stills}

    def learn(*arguments, **options):
        threads.append(threading.current_thread())
        threading.Event().wait(0.05)  # so that a pool of several threads would start another
        return SimpleNamespace(body=ELLIPSE)

    def find_poses(model, frame, animals):
        still = still_showing[frame.image.tobytes()]
        return SimpleNamespace(poses=still.poses[::-1], points=still.points[::-1])

    monkeypatch.setattr(models, "learn", learn)
    monkeypatch.setattr(models, "find_poses", find_poses)
    return threads


def test_every_animal_is_tested_once_and_paired_by_position(training_threads):
    evaluation = cprtrack.evaluate(LABELS, folds=4)
    assert len(training_threads) == 4
    assert len(evaluation.outcomes) == 16
    assert evaluation.failure_rate == 0
    assert not np.any([outcome.errors_px for outcome in evaluation.outcomes])


def test_the_limit_on_threads_is_obeyed(training_threads, monkeypatch):
    monkeypatch.setenv("CPRTRACK_THREADS", "1")
    cprtrack.evaluate(LABELS, folds=4)
    assert len(set(training_threads)) == 1


def test_there_are_no_more_folds_than_recordings():
    stills = [replace(still, recording="ab"[index % 2]) for index, still in enumerate(LABELS.stills)]
    _, description = split_into(replace(LABELS, stills=tuple(stills)), 4)
    assert description == "recording (2 folds)"


@pytest.mark.parametrize("folds", [1, 5])
def test_a_number_of_folds_that_the_stills_do_not_allow_is_refused(folds):
    with pytest.raises(cprtrack.InputError, match=f"8 stills cannot be split into {folds} folds"):
        split_into(LABELS, folds)


def test_a_missed_animal_counts_as_a_failure_and_an_unlabelled_point_does_not():
    truth = np.array([50, 50, 0, np.log(100), -1])
    snout = np.array([[100.0, 50.0]])
    near = Outcome(LABELS.stills[0], truth, snout, truth, snout + np.array([3, 4]), distance=1.0)
    unlabelled = replace(near, true_points=snout * np.nan)
    missed = replace(near, pose=truth * np.nan, points=snout * np.nan, distance=np.inf)
    evaluation = Evaluation(ELLIPSE, ("snout",), "recording", [near, unlabelled, missed])

    counts, failures, mean_error, _, centre_row, snout_row = evaluation.table().splitlines()
    assert counts == "3 animals, held out by recording; 1 not found"
    assert failures.endswith("33.3%")
    assert mean_error.endswith("1.00")
    assert centre_row.split() == ["centre", "0.00", "0.00", "66.7%"]
    assert snout_row.split() == ["snout", "5.00", "5.00", "50.0%"]
    assert evaluation.worst().shape == (320, 1280, 3)


def test_folds_keep_neighbours_and_recordings_together():
    labels = Simulation(Scenario(seconds=20, seed=7)).labels(8)
    folds, _ = split_into(labels, 4)
    assert folds.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]

    alternating = [replace(still, recording="ab"[index % 2]) for index, still in enumerate(labels.stills)]
    folds, _ = split_into(replace(labels, stills=tuple(alternating)), 4)
    assert folds.tolist() == [0, 1] * 4
