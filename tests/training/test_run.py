from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import TINY, measured, tracked

import cprtrack
from cprtrack.evaluation.models import split_into
from cprtrack.imaging.patches import unplaced
from cprtrack.models.cpr.settings import CascadeSettings
from cprtrack.models.cpr.training import train_cascade
from cprtrack.models.storage import to_bytes
from cprtrack.pose.algebra import to_body
from cprtrack.pose.bodies import ELLIPSE
from cprtrack.simulate import Scenario, Simulation
from cprtrack.training.augment import Augmenter
from cprtrack.training.examples import from_labels

UNSEEN = Simulation(Scenario(seconds=20, seed=7))


def point_errors(model, change=lambda image: image, scale=1.0):
    stills = UNSEEN.labels(30).stills
    found = np.array(
        [p.points[0, :, :2] for p in cprtrack.predict([change(s.image()) for s in stills], model)]
    )
    return np.linalg.norm((found + 0.5) / scale - 0.5 - [s.points[0] for s in stills], axis=-1)


def test_the_same_seed_gives_the_same_bytes_on_any_number_of_cores(monkeypatch):
    labels = UNSEEN.labels(20)
    first, other = (to_bytes(cprtrack.train(labels, preset=TINY, seed=seed)) for seed in (3, 4))
    monkeypatch.setattr("cprtrack._util.threads.cores", lambda: 1)
    assert first == to_bytes(cprtrack.train(labels, preset=TINY, seed=3)) != other


def test_training_stops_when_a_phase_gains_nothing():
    truth = np.tile([10.0, 10, 0, 2, -1], (8, 16, 1))
    settings = CascadeSettings(phases=50, search="random", features=16, tries=4)
    cascade = train_cascade(
        ELLIPSE, unplaced(np.zeros((8, 20, 20), np.uint8)), truth, truth, settings, np.random.default_rng(0)
    )
    assert len(cascade.leaves) == 1


def test_the_papers_preset_is_one_fern_and_one_parameter_a_phase():
    model = cprtrack.train(Simulation(Scenario(seconds=60, seed=1)).labels(150, points=False), preset="paper")
    assert model.cpr.cascade.thresholds.shape == (512, 1, 5)
    assert (model.cpr.cascade.leaves.any(axis=-1).sum(axis=-1) == 1).all()
    assert np.mean(ELLIPSE.distance(UNSEEN.poses, measured(tracked(UNSEEN, model=model))) < 2.5) > 0.97


@pytest.mark.parametrize(
    ("change", "scale"),
    [
        (lambda image: image, 1),
        (lambda image: image // 2 + 10, 1),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 1), 1),
        (lambda image: cv2.resize(image, None, fx=1.15, fy=1.15), 1.15),
    ],
    ids=["as trained", "dimmer", "blurred", "camera closer"],
)
def test_keypoints_survive_another_day(mouse_model, change, scale):
    assert np.median(point_errors(mouse_model, change, scale)) < 1.2


def test_unlabelled_points_are_left_out_of_the_loss():
    labels, rng = Simulation(Scenario(seconds=60, seed=1)).labels(100), np.random.default_rng(0)
    gappy = [
        replace(s, poses=None, points=np.where(rng.random((1, 4, 1)) < 0.3, np.nan, s.points))
        for s in labels.stills
    ]
    assert np.median(point_errors(cprtrack.train(replace(labels, stills=tuple(gappy))))) < 1.2


def test_mirrored_patches_swap_left_and_right():
    batch = Augmenter(from_labels(UNSEEN.labels(20)), TINY, np.random.default_rng(0)).batch(100)
    rightward = to_body(batch.poses[:, 0], batch.points)[..., 1]
    assert (rightward[:, 1] < rightward[:, 2]).all()


def test_a_hidden_point_that_is_misplaced_seldom_passes_a_cut_off_of_0_9(mouse_model):
    stills = UNSEEN.labels(40).stills
    snouts = np.array([still.points[0, 0] for still in stills])
    hidden = [cv2.circle(s.image(), s.points[0, 0].astype(int).tolist(), 22, 170, -1) for s in stills]
    clear, covered = (
        np.array([poses.points[0, 0] for poses in cprtrack.predict(images, mouse_model)])
        for images in ([still.image() for still in stills], hidden)
    )
    wrong = np.linalg.norm(covered[:, :2] - snouts, axis=-1) > 6
    assert np.median(clear[:, 2]) > 0.9 and wrong.sum() > 5 and np.mean(covered[wrong, 2] > 0.9) < 0.2
    (empty,) = cprtrack.predict([np.full_like(hidden[0], 170)], mouse_model)
    assert empty.status[0] == cprtrack.Status.ABSENT and np.isnan(empty.poses).all()


def test_predict_separates_touching_animals(mouse_model):
    pairs = Simulation(Scenario(animals=2, sociability=1, seconds=20, seed=8))
    close = np.flatnonzero(np.linalg.norm(np.diff(pairs.poses[..., :2], axis=1)[:, 0], axis=-1) < 42)[::8]
    found = np.array(
        [p.poses for p in cprtrack.predict([pairs.image(i) for i in close], mouse_model, animals=2)]
    )
    gaps = np.linalg.norm(pairs.poses[close, :, None, :2] - found[:, None, :, :2], axis=-1).min(axis=-1)
    assert len(close) > 5 and np.mean(gaps < 8) > 0.85


def test_folds_keep_neighbours_and_recordings_together():
    labels = UNSEEN.labels(8)
    assert split_into(labels, 4)[0].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    mixed = replace(
        labels, stills=tuple(replace(s, recording="ab"[i % 2]) for i, s in enumerate(labels.stills))
    )
    assert split_into(mixed, 4)[0].tolist() == [0, 1] * 4
