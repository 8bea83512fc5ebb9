import logging

import numpy as np
import pytest
from support import measured, tracked

import cprtrack
from cprtrack.pose.algebra import ANGLE, wrap
from cprtrack.simulate import Scenario, Simulation

HAZARDS = {
    "plain": {},
    "light on dark": {"light_animals": True},
    "bedding": {"floor": "bedding"},
    "grid lines": {"floor": "grid"},
    "drifting light": {"light": "drifting"},
    "switched light": {"light": "switched"},
    "sits for most of it": {"sitting": 0.9},
    "never leaves its place": {"sitting": 1.0},
    "wall reflections": {"reflections": True},
    "droppings": {"droppings": True},
    "tether": {"tether": True},
    "arm": {"arm": True, "empty": 0.1},
    "empty before and after": {"empty": 0.3},
    "shelter": {"shelter": True},
}


@pytest.mark.slow
@pytest.mark.parametrize("hazard", HAZARDS)
def test_a_mouse_is_tracked_with_no_labels_and_no_settings(hazard, tmp_path):
    simulation = Simulation(Scenario(seed=21, **HAZARDS[hazard]))
    results = tracked(simulation.save(tmp_path / "video.mp4"))
    visible = simulation.visible[:, 0]
    errors = (measured(results) - simulation.poses)[visible == 1, 0]
    assert np.mean(np.linalg.norm(errors[:, :2], axis=-1) < 15) >= 0.99
    assert np.mean(np.abs(wrap(errors[:, ANGLE])) < np.pi / 4) >= 0.95
    assert all(np.isnan(results[index].poses).all() for index in np.flatnonzero(visible == 0))


@pytest.mark.slow
def test_a_fish_gets_a_midline(tmp_path):
    simulation = Simulation(Scenario("fish", seed=22, length_px=60))
    results = tracked(simulation.save(tmp_path / "video.mp4"), species="fish")
    points = np.array([result.points[0, :, :2] for result in results])
    errors = np.median(np.linalg.norm(points - simulation.points[:, 0], axis=-1), axis=0)
    assert errors[0] < 2  # the snout
    assert errors.max() < 5


@pytest.mark.slow
def test_a_short_video_starts_from_the_simulator_and_says_so(caplog):
    simulation = Simulation(Scenario(seconds=2, seed=23))
    with caplog.at_level(logging.INFO, "cprtrack"):
        poses = measured(tracked(simulation))
    assert "simulated mouse" in caplog.text
    assert (np.abs(wrap(poses - simulation.poses)[..., ANGLE]) < 0.5).all()


def test_nothing_is_learned_from_an_empty_arena():
    with pytest.raises(cprtrack.InputError, match=r"cannot tell what the animal is.*--clicks"):
        tracked(Simulation(Scenario(seconds=2, empty=1)))


def test_an_animal_that_is_too_small_for_a_pose_gets_a_position_and_no_model():
    simulation = Simulation(Scenario(fps=10, size=(120, 90), length_px=9))
    job, pipeline = cprtrack.prepare(simulation)
    poses = measured(pipeline.track(job.source.frames()))
    assert np.mean(np.linalg.norm((poses - simulation.poses)[..., :2], axis=-1) < 3) > 0.95
    assert np.isnan(poses[..., ANGLE:]).all()
    with pytest.raises(cprtrack.InputError, match=r"cannot learn a model.*--model"):
        _ = job.model
