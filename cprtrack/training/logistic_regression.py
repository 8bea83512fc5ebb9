"""Turn scores into the log odds of being right, from trials whose outcome is known."""

import numpy as np
from scipy.optimize import minimize

MIN_SLOPE = 0.2  # a higher score must mean more confidence, whatever a few trials say


def logistic(features: np.ndarray, outcomes: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The weights (F,) that predict true or false `outcomes` (n,) from `features` (n, F).

    They are pulled towards `prior` (F,) where the outcomes say little.
    """

    def cost(weights: np.ndarray) -> float:
        log_odds = (features * weights).sum(axis=-1)
        misfit = np.sum(np.logaddexp(0, log_odds) - outcomes * log_odds)  # the negative log likelihood
        penalty = np.sum((weights - prior) ** 2)
        return float(misfit + penalty)

    return minimize(cost, prior).x


def platt_scaling(
    scores: np.ndarray, right: np.ndarray, prior: tuple[float, float] = (1, 0)
) -> tuple[float, float]:
    """The slope and offset that make `scores` (n,) the log odds of being `right` (n,)."""
    features = np.stack([scores, np.ones(len(scores))], axis=-1)
    slope, offset = logistic(features, right, np.array(prior, float))
    return max(float(slope), MIN_SLOPE), float(offset)


def point_weights(
    features: np.ndarray, errors: np.ndarray, tolerance: float, prior: np.ndarray
) -> np.ndarray:
    """Each point's weights (N, F) that give, from features (G, N, F), the log odds of a tolerable error.

    `errors` (G, N) are NaN where they are not known. Each point's weights are pulled towards those that
    suit all the points together.
    """
    is_known = np.isfinite(errors)
    is_right = errors < tolerance
    shared = logistic(features[is_known], is_right[is_known], prior)
    weights = []
    for point, rows in enumerate(is_known.T):
        weights.append(logistic(features[rows, point], is_right[rows, point], shared))
    return np.array(weights)
