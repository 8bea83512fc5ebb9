import numpy as np
from support import TINY

from cprtrack.pose.algebra import Y, to_body
from cprtrack.simulate import Scenario, Simulation
from cprtrack.training.augment import Augmenter
from cprtrack.training.examples import from_labels

LEFT_EAR = 1
RIGHT_EAR = 2


def test_mirrored_patches_swap_left_and_right():
    examples = from_labels(Simulation(Scenario(seconds=20, seed=7)).labels(20))
    batch = Augmenter(examples, TINY, np.random.default_rng(0)).batch(100)
    rightward = to_body(batch.own_poses, batch.points)[..., Y]
    assert (rightward[:, LEFT_EAR] < rightward[:, RIGHT_EAR]).all()
