import numpy as np

from cprtrack.imaging.patches import unplaced
from cprtrack.models.cpr.settings import CascadeSettings
from cprtrack.models.cpr.training import train_cascade
from cprtrack.pose.bodies import ELLIPSE


def test_training_stops_when_a_phase_gains_nothing():
    patches = unplaced(np.zeros((8, 20, 20), np.uint8))
    truth = np.tile([10.0, 10, 0, 2, -1], (8, 16, 1))
    starts = truth
    settings = CascadeSettings(phases=50, search="random", features=16, tries=4)
    cascade = train_cascade(ELLIPSE, patches, starts, truth, settings, np.random.default_rng(0))
    assert len(cascade.leaves) == 1
