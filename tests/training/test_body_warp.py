import cv2
import numpy as np
import pytest

from cprtrack.training.body_warp import Warp


@pytest.mark.parametrize("width_factor", [1.1, -0.9], ids=["widened", "mirrored"])
def test_a_label_stays_on_the_spot_that_it_marks(width_factor):
    spot = (55, 34)
    image = cv2.circle(np.zeros((80, 80), np.uint8), spot, 2, 255, cv2.FILLED)
    warp = Warp(40 + 40j, 0.8 + 0.6j, 50 + 48j, 1.2j, width_factor, bend=0.02)
    moments = cv2.moments(warp.image(image, 100))
    spot_in_patch = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert warp.points(np.array(spot)) == pytest.approx(spot_in_patch, abs=0.2)
