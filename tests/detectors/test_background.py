import numpy as np
from support import measured, tracked

from cprtrack.pose.algebra import X
from cprtrack.simulate import Scenario, Simulation

SIMULATION = Simulation(Scenario(seed=4))


def test_a_video_in_which_nothing_moves_is_still_tracked(mouse_model):
    poses = measured(tracked([SIMULATION.image(0)] * 5, fps=30, model=mouse_model))
    assert (mouse_model.body.distance(SIMULATION.poses[0], poses) < 2.5).all()


def test_nothing_is_tracked_outside_the_arena(mouse_model):
    true_x = SIMULATION.poses[:, 0, X]
    border = np.median(true_x)
    poses = measured(tracked(SIMULATION, model=mouse_model, arena=f"rectangle:0,0,{border},300"))
    is_found = np.isfinite(poses[:, 0, X])
    assert is_found[true_x < border - 15].mean() > 0.99
    assert not is_found[true_x > border + 20].any()  # a third of a length
