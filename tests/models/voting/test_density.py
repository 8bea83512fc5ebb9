import numpy as np
import pytest

from cprtrack.models.voting.database import Votes
from cprtrack.models.voting.density import HEAD, MIN_SPREAD, WHOLE_BODY_WIDENING, climb, peaks, place_parts
from cprtrack.pose.algebra import as_complex

LENGTH_PX = 50.0
GROWTH = 1.0
SCALE = 5.0


@pytest.fixture
def votes():
    """Noisy votes for two animals that head towards +y: 140 for one at (100, 100), 60 at (300, 100)."""
    rng = np.random.default_rng(0)
    body_places = as_complex(rng.normal(0, 0.3, (200, 2)))
    noise = as_complex(rng.normal(0, 0.05, (200, 2)))
    centres = np.repeat([100 + 100j, 300 + 100j], [140, 60])
    axis = LENGTH_PX * 1j
    return Votes(
        places=centres + axis * body_places,
        axes=axis * np.exp(noise),
        body_places=body_places,
        pose_indices=np.zeros(200, np.int32),
        descriptor_indices=np.zeros(200, int),
        weights=np.ones(200),
    )


def density_at(ends, votes):
    """The density at a head and a tail, in plain numpy."""
    patch_to_ends = np.array([0.5, -0.5]) - votes.body_places[:, None]
    voted_ends = votes.places[:, None] + votes.axes[:, None] * patch_to_ends
    unit_px = WHOLE_BODY_WIDENING * np.abs(votes.axes[:, None]) / SCALE
    variances = (GROWTH * np.abs(patch_to_ends) ** 2 + MIN_SPREAD**2) * unit_px**2
    exponents = (np.abs(voted_ends - ends) ** 2 / variances).sum(axis=1) / 2
    return np.exp(-exponents).sum()


def test_mean_shift_finds_both_animals(votes):
    modes, densities = climb(votes, peaks(votes, LENGTH_PX, 8), GROWTH, SCALE)
    assert np.allclose(modes[densities.argmax()], [100 + 125j, 100 + 75j], atol=0.5)
    assert np.abs(modes[:, HEAD] - (300 + 125j)).min() < 1


def test_mean_shift_ends_on_the_peak_of_the_votes_density(votes):
    modes, densities = climb(votes, peaks(votes, LENGTH_PX, 8), GROWTH, SCALE)
    best = modes[densities.argmax()]
    assert densities.max() == pytest.approx(density_at(best, votes), 1e-3)
    for step in ([1, 0], [-1j, 0], [0, 1j], [0, -1]):
        assert density_at(best + np.array(step), votes) < density_at(best, votes)


def test_a_part_is_placed_by_its_votes_and_an_unlabelled_one_is_not(votes):
    modes = np.array([[100 + 125j, 100 + 75j]])
    shapes = np.array([[0.2 + 0.1j, np.nan]], np.complex64)
    parts, support, _ = place_parts(votes, modes, shapes, np.zeros(1, np.float32), GROWTH, SCALE)
    assert parts[0, 0] == pytest.approx(95 + 110j, abs=0.5)
    assert support[0, 0] > 0
    assert np.isnan(parts[0, 1])
    assert support[0, 1] == 0
