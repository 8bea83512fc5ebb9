import numpy as np
import pytest
from support import measured, tracked

import cprtrack
from cprtrack.detectors.scene import survey
from cprtrack.imaging.arenas import Arenas
from cprtrack.simulate import Scenario, Simulation
from cprtrack.tracking.job import open_job

SIMULATION = Simulation(Scenario(seed=4))


@pytest.mark.parametrize("light", [False, True])
def test_the_survey_finds_contrast_and_size(light):
    scene = survey(Simulation(Scenario(seed=4, light_animals=light, sitting=0.8)).sample(40))
    assert scene.sign == (1 if light else -1)
    assert scene.length_px == pytest.approx(60, rel=0.2) and scene.width_px == pytest.approx(24, rel=0.2)


def test_a_model_follows_the_animal_to_another_resolution(mouse_model):
    larger = Simulation(Scenario(seconds=5, seed=4, size=(900, 700), length_px=150))
    assert (
        np.median(mouse_model.body.distance(larger.poses, measured(tracked(larger, model=mouse_model)))) < 1
    )


def test_blobs_that_are_no_animal_do_not_change_a_models_size(mouse_model, monkeypatch):
    job = open_job(Simulation(Scenario(seconds=5, seed=4, size=(900, 700), length_px=150)), model=mouse_model)
    monkeypatch.setattr(job, "_fit_at", lambda length_px: (-4.0 if length_px < 100 else -2.0, length_px))
    assert job.length_px == mouse_model.length_px


def test_a_video_in_which_nothing_moves_is_still_tracked(mouse_model):
    poses = measured(tracked([SIMULATION.image(0)] * 5, fps=30, model=mouse_model))
    assert (mouse_model.body.distance(SIMULATION.poses[0], poses) < 2.5).all()


def test_shapes_and_holes():
    arenas = Arenas.parse(
        ["Rectangle: 0, 0, 4.5, 2.5", "polygon:6,0,9.5,0,9.5,3.9"], ["circle:2,1,0.5"], [], None
    )
    assert ["".join(map(str, row)) for row in arenas.grid((4, 10), 1)] == [
        "1111101111",
        "1101100111",
        "1111100011",
        "0000000001",
    ]


@pytest.mark.parametrize(
    "text", ["circle:1,2", "rectangle:5,5,1,1", "star:1,2,3", "circle:a,b,c", "circle:1,2,nan"]
)
def test_a_wrong_shape_is_named(text):
    with pytest.raises(cprtrack.InputError, match=text):
        Arenas.parse([text], [], [], None)


def test_nothing_is_tracked_outside_the_arena(mouse_model):
    x, border = SIMULATION.poses[:, 0, 0], np.median(SIMULATION.poses[:, 0, 0])
    found = np.isfinite(
        measured(tracked(SIMULATION, model=mouse_model, arena=f"rectangle:0,0,{border},300"))[:, 0, 0]
    )
    assert found[x < border - 15].mean() > 0.99 and not found[x > border + 15].any()
