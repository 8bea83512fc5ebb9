import pytest

from cprtrack.detectors.scene import survey
from cprtrack.simulate import Scenario, Simulation


@pytest.mark.parametrize("light", [False, True])
def test_the_survey_finds_contrast_and_size(light):
    scene = survey(Simulation(Scenario(seed=4, light_animals=light, sitting=0.8)).sample(40))
    assert scene.sign == (1 if light else -1)
    assert scene.length_px == pytest.approx(60, rel=0.2)
    assert scene.width_px == pytest.approx(24, rel=0.2)
