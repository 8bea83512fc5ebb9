import numpy as np
from support import measured, tracked

from cprtrack.pose.algebra import X
from cprtrack.simulate import Scenario, Simulation
from cprtrack.tracking import survey
from cprtrack.tracking.job import open_job

SIMULATION = Simulation(Scenario(seed=4))
LARGER = Scenario(seconds=5, seed=4, size=(900, 700), length_px=150)


def test_a_model_follows_the_animal_to_another_resolution(mouse_model):
    larger = Simulation(LARGER)
    poses = measured(tracked(larger, model=mouse_model))
    assert np.median(mouse_model.body.distance(larger.poses, poses)) < 1


def test_blobs_that_are_no_animal_do_not_change_a_models_size(mouse_model, monkeypatch):
    job = open_job(Simulation(LARGER), model=mouse_model)

    def unlikely_fit(self, model, animals, length_px):
        return survey._Fit(score=-4.0 if length_px < 100 else -2.0, length_px=length_px)

    monkeypatch.setattr(survey.Survey, "_fit", unlikely_fit)
    assert job.length_px == mouse_model.length_px


def test_a_video_in_which_nothing_moves_is_still_tracked(mouse_model):
    poses = measured(tracked([SIMULATION.image(0)] * 5, fps=30, model=mouse_model))
    assert (mouse_model.body.distance(SIMULATION.poses[0], poses) < 2.5).all()


def test_nothing_is_tracked_outside_the_arena(mouse_model):
    true_x = SIMULATION.poses[:, 0, X]
    border = np.median(true_x)
    poses = measured(tracked(SIMULATION, model=mouse_model, arena=f"rectangle:0,0,{border},300"))
    is_found = np.isfinite(poses[:, 0, X])
    assert is_found[true_x < border - 15].mean() > 0.99
    assert not is_found[true_x > border + 15].any()
