import numpy as np
import pytest

import cprtrack
from cprtrack.models.storage import to_bytes
from cprtrack.simulate import Scenario, Simulation
from cprtrack.testing import are_same_results


@pytest.fixture
def path(voting_model, tmp_path):
    path = tmp_path / "votes.npz"
    cprtrack.save_model(voting_model, path)
    return path


def test_the_file_gives_the_same_poses(voting_model, path):
    stills = Simulation(Scenario(seconds=20, seed=61)).labels(30).stills
    images = [still.image() for still in stills[:5]]
    loaded = cprtrack.load_model(path)
    assert are_same_results(cprtrack.predict(images, voting_model), cprtrack.predict(images, loaded))
    assert to_bytes(loaded) == path.read_bytes()


def test_a_damaged_file_is_refused(path):
    arrays = dict(np.load(path))
    arrays["votes.owners"] += 10**6
    np.savez(path, **arrays)
    with pytest.raises(cprtrack.InputError, match="does not exist"):
        cprtrack.load_model(path)
