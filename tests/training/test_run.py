"""`cprtrack.train`, judged by what its models do on a recording that they have not seen."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import TINY, measured, tracked

import cprtrack
from cprtrack.imaging.grids import to_cells
from cprtrack.models.storage import to_bytes
from cprtrack.pose.bodies import ELLIPSE, FAILURE_DISTANCE
from cprtrack.simulate import Scenario, Simulation

SEEN = Simulation(Scenario(seconds=60, seed=1))
UNSEEN = Simulation(Scenario(seconds=20, seed=7))
FLOOR_GREY = 170
SNOUT = 0
CONFIDENCE = 2  # the column of a point after x and y


def point_errors_px(model, change=lambda image: image, scale=1.0):
    """The errors on unseen stills, after a `change` that enlarges them by `scale`."""
    stills = UNSEEN.labels(30).stills
    predictions = cprtrack.predict([change(still.image()) for still in stills], model)
    found = np.array([prediction.points[0, :, :2] for prediction in predictions])
    truth = np.array([still.points[0] for still in stills])
    return np.linalg.norm(to_cells(found, scale) - truth, axis=-1)


def predicted_snouts(images, model):
    return np.array([prediction.points[0, SNOUT] for prediction in cprtrack.predict(images, model)])


def test_the_same_seed_gives_the_same_bytes_on_any_number_of_cores(monkeypatch):
    labels = UNSEEN.labels(20)

    def trained_bytes(seed):
        return to_bytes(cprtrack.train(labels, preset=TINY, seed=seed))

    first = trained_bytes(seed=3)
    assert trained_bytes(seed=4) != first
    monkeypatch.setattr("cprtrack._util.threads.cores", lambda: 1)
    assert trained_bytes(seed=3) == first


@pytest.mark.slow
def test_the_papers_preset_is_one_fern_and_one_parameter_a_phase():
    model = cprtrack.train(SEEN.labels(150, points=False), preset="paper")
    cascade = model.cpr.cascade
    assert cascade.thresholds.shape == (512, 1, 5)
    parameters_moved = cascade.leaves.any(axis=-1).sum(axis=-1)
    assert (parameters_moved == 1).all()
    distances = ELLIPSE.distance(UNSEEN.poses, measured(tracked(UNSEEN, model=model)))
    assert np.mean(distances < FAILURE_DISTANCE) > 0.97


@pytest.mark.parametrize(
    ("change", "scale"),
    [
        pytest.param(lambda image: image, 1, id="as trained"),
        pytest.param(lambda image: image // 2 + 10, 1, id="dimmer"),
        pytest.param(lambda image: cv2.GaussianBlur(image, (0, 0), 1), 1, id="blurred"),
        pytest.param(lambda image: cv2.resize(image, None, fx=1.15, fy=1.15), 1.15, id="camera closer"),
    ],
)
def test_keypoints_survive_a_change_of_light_or_camera(mouse_model, change, scale):
    assert np.median(point_errors_px(mouse_model, change, scale)) < 1.2


@pytest.mark.slow
def test_unlabelled_points_are_left_out_of_the_loss():
    labels = SEEN.labels(100)
    rng = np.random.default_rng(0)
    stills = []
    for still in labels.stills:
        is_unlabelled = rng.random((1, 4, 1)) < 0.3
        stills.append(replace(still, poses=None, points=np.where(is_unlabelled, np.nan, still.points)))
    model = cprtrack.train(replace(labels, stills=tuple(stills)))
    assert np.median(point_errors_px(model)) < 1.2


def test_a_hidden_point_that_is_misplaced_seldom_passes_a_cut_off_of_0_9(mouse_model):
    stills = UNSEEN.labels(40).stills
    clear = predicted_snouts([still.image() for still in stills], mouse_model)
    assert np.median(clear[:, CONFIDENCE]) > 0.9

    snouts = np.array([still.points[0, SNOUT] for still in stills])
    images = [
        cv2.circle(still.image(), snout.astype(int).tolist(), 22, FLOOR_GREY, cv2.FILLED)
        for still, snout in zip(stills, snouts, strict=True)
    ]
    hidden = predicted_snouts(images, mouse_model)
    is_misplaced = np.linalg.norm(hidden[:, :2] - snouts, axis=-1) > 6
    assert is_misplaced.sum() > 5
    assert np.mean(hidden[is_misplaced, CONFIDENCE] > 0.9) < 0.2


def test_a_bare_floor_has_no_animal(mouse_model):
    (prediction,) = cprtrack.predict([np.full_like(UNSEEN.image(0), FLOOR_GREY)], mouse_model)
    assert prediction.status[0] == cprtrack.Status.ABSENT
    assert np.isnan(prediction.poses).all()


def test_predict_separates_touching_animals(mouse_model):
    pair = Simulation(Scenario(animals=2, sociability=1, seconds=20, seed=8))
    centres = pair.poses[..., :2]
    apart_px = np.linalg.norm(centres[:, 0] - centres[:, 1], axis=-1)
    touching = np.flatnonzero(apart_px < 42)[::8]
    assert len(touching) > 5

    predictions = cprtrack.predict([pair.image(index) for index in touching], mouse_model, animals=2)
    found = np.array([prediction.poses[:, :2] for prediction in predictions])
    to_nearest_px = np.linalg.norm(centres[touching, :, None] - found[:, None], axis=-1).min(axis=-1)
    assert np.mean(to_nearest_px < 8) > 0.85
