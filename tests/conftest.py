import pytest
from click.testing import CliRunner

import cprtrack
from cprtrack.cli import main
from cprtrack.simulate import Scenario, Simulation


@pytest.fixture(scope="session")
def mouse_model():
    return cprtrack.train(Simulation(Scenario(seconds=60, seed=1)).labels(150), neighbours=True)


@pytest.fixture(scope="session")
def voting_model():
    return cprtrack.train(Simulation(Scenario(seconds=60, seed=1)).labels(150), method="voting")


@pytest.fixture(scope="session")
def fish_model():
    labels = Simulation(Scenario("fish", seconds=60, seed=1, length_px=44)).labels(200, points=False)
    return cprtrack.train(labels, neighbours=True)


@pytest.fixture(scope="session")
def model_file(mouse_model, tmp_path_factory):
    cprtrack.save_model(mouse_model, path := tmp_path_factory.mktemp("model") / "mouse.npz")
    return path


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Four seconds of one mouse."""
    return Simulation(Scenario(seconds=4, seed=2)).save(tmp_path_factory.mktemp("clip") / "clip.mp4")


@pytest.fixture
def cli():
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
