"""The random initial poses that training starts from (section 2.3 of the paper).

The numbers are empirical. A spread is the standard deviation of a normal draw.
"""

import numpy as np

from cprtrack.models.cpr.model import CprModel
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, as_points, compose
from cprtrack.pose.starts import all_headings
from cprtrack.training.augment import Batch

# A start from a detection knows only the rough position.
DETECTION_PLACE_SPREADS = (0.07, 0.17)  # body lengths; each start takes one of the two
DETECTION_LOG_LENGTH_SPREAD = 0.06
# A start from a track's prediction is close in every column of the pose.
PREDICTION_SHARE = 0.4
PREDICTION_SPREADS = np.array([0.06, 0.06, 0.22, 0.08, 0.1, 0.3, 0.3])

# In body lengths; each patch takes one. A quarter of the searches may thus begin off the body, so that a
# verifier learns that a tail or a reflection is no animal.
VERIFIER_SEARCH_RADII = (0.3, 0.3, 0.3, 0.9)


def initial_poses(
    truth: np.ndarray, count: int, settings: TrainingSettings, rng: np.random.Generator
) -> np.ndarray:
    """`count` rough poses (G, count, D) for each true one (G, D), with other examples' size and shape."""
    shape = (len(truth), count)
    own = truth[:, None]
    starts = truth[rng.integers(len(truth), size=shape)]
    if not settings.upright:
        max_turn = np.radians(settings.start_angle_deg)
        starts[..., ANGLE] = own[..., ANGLE] + rng.uniform(-max_turn, max_turn, shape)

    if settings.start_radius is not None:
        widths = np.exp(own[..., LOG_LENGTH] + own[..., LOG_ASPECT])
        radii = settings.start_radius * widths
        starts[..., :2] = own[..., :2] + in_disc(shape, rng) * radii[..., None]
        return starts

    lengths = np.exp(own[..., LOG_LENGTH, None])
    place_spreads = rng.choice(DETECTION_PLACE_SPREADS, (*shape, 1)) * lengths
    starts[..., :2] = own[..., :2] + rng.standard_normal((*shape, 2)) * place_spreads
    starts[..., LOG_LENGTH] += rng.normal(0, DETECTION_LOG_LENGTH_SPREAD, shape)

    is_prediction = rng.random((*shape, 1)) < PREDICTION_SHARE
    predictions = scattered(truth, count, PREDICTION_SPREADS[: truth.shape[1]], rng)
    return np.where(is_prediction, predictions, starts)


def search_starts(
    model: CprModel, batch: Batch, radius: float | np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Starts (G, 16, D) at all headings, around a place within `radius` body lengths of a patch's centre."""
    places = batch.centre + radius * batch.length * in_disc((len(batch.poses),), rng)
    return all_headings(model.typical, model.upright, places, batch.length)


def verifier_starts(model: CprModel, batch: Batch, rng: np.random.Generator) -> np.ndarray:
    """The `search_starts` whose results, right and wrong, a verifier learns to tell apart."""
    radii = rng.choice(VERIFIER_SEARCH_RADII, (len(batch.poses), 1))
    return search_starts(model, batch, radii, rng)


def scattered(poses: np.ndarray, count: int, spreads: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`count` poses (G, count, D) scattered normally round each of (G, D), with a spread for each column."""
    steps = rng.standard_normal((len(poses), count, poses.shape[1])) * spreads
    return compose(poses[:, None], steps)


def in_disc(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Random points (*shape, 2), uniform over the unit disc."""
    radii = np.sqrt(rng.random(shape))
    directions = np.exp(2j * np.pi * rng.random(shape))
    return as_points(radii * directions)
