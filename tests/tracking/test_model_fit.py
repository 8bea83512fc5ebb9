"""A given model is used at the size and in the view that suit the video, or is said not to fit."""

import cv2
import numpy as np
import pytest
from drawn_support import FPS, GREY, ORANGE
from support import measured, tracked

import cprtrack
from cprtrack.detectors.matte import View
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.simulate import Scenario, Simulation
from cprtrack.tracking import model_fit
from cprtrack.tracking.job import open_job

SIMULATION = Simulation(Scenario(seconds=6, fps=FPS, seed=4))


def at_scale(scale):
    return Simulation(
        Scenario(seconds=5, seed=4, size=(int(400 * scale), int(300 * scale)), length_px=60 * scale)
    )


def in_colour_only(image):
    """A picture of one grey all over, which is the more orange the darker the image was."""
    darkness = np.interp(cv2.blur(image, (2, 2)), (50, 130), (1, 0))
    return np.round(GREY + darkness[..., None] * np.subtract(ORANGE, GREY)).astype(np.uint8)


def test_a_model_that_fits_is_used_as_it_is(mouse_model):
    job = open_job(SIMULATION, model=mouse_model)
    assert (job.length_px, job.view, job.concerns) == (mouse_model.length_px, None, [])


@pytest.mark.parametrize("scale", [0.5, 2.5])
def test_a_model_follows_the_animal_to_another_resolution(scale, mouse_model):
    simulation = at_scale(scale)
    job, pipeline = cprtrack.prepare(simulation, model=mouse_model)
    poses = measured(pipeline.track(job.source.frames()))
    true_length_px = np.exp(np.median(simulation.poses[..., LOG_LENGTH]))
    assert job.length_px == pytest.approx(true_length_px, rel=0.15)
    assert np.median(mouse_model.body.distance(simulation.poses, poses)) < 1


def test_blobs_that_are_no_animal_do_not_change_a_models_size(mouse_model, monkeypatch):
    def unlikely_fit(model, frames, places, length_px):
        return model_fit.Fit(score=-4.0 if length_px < 100 else -2.0, length_px=length_px)

    monkeypatch.setattr(model_fit, "_fit", unlikely_fit)
    job = open_job(at_scale(2.5), model=mouse_model)
    assert job.scene.length_px > 100
    assert job.length_px == mouse_model.length_px


def test_a_model_of_another_rig_is_a_concern(fish_model, tmp_path):
    summary = cprtrack.track(SIMULATION, tmp_path / "out.csv", model=fish_model)
    assert any("another rig" in concern for concern in summary.concerns)


def test_a_model_of_dark_mice_tracks_one_that_differs_from_the_floor_only_in_colour(mouse_model):
    images = [in_colour_only(frame.image) for frame in SIMULATION.frames()]
    job, pipeline = cprtrack.prepare(images, fps=FPS, model=mouse_model)
    poses = measured(pipeline.track(job.source.frames()))
    assert job.view == View.DARK_ON_LIGHT
    assert np.mean(mouse_model.body.distance(SIMULATION.poses, poses) < 2.5) > 0.95


def test_a_second_animal_that_is_not_there_stays_absent(mouse_model):
    poses = measured(tracked(SIMULATION, model=mouse_model, animals=2))
    assert np.mean(mouse_model.body.distance(SIMULATION.poses[:, 0], poses[:, 0]) < 2.5) > 0.95
    assert np.isnan(poses[:, 1]).all()
