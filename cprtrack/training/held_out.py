"""Labels that training spares: choosing them, calibrating on them, and reporting their error."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize

from cprtrack.training.examples import Examples

HELD_OUT_SHARE = 0.2
BLOCKS = 3  # of neighbouring stills; one alone may show a single posture
LEAST_STILLS = 5  # with fewer, none can be spared


def spare(examples: Examples) -> tuple[Examples, Examples] | None:
    """The examples to train on and those held out; None if there are too few."""
    stills = np.unique([example.still for example in examples.animals])
    if len(stills) < LEAST_STILLS:
        return None
    blocks = np.array_split(stills, min(BLOCKS, len(stills) // LEAST_STILLS))
    spared = np.concatenate([part[-max(1, round(HELD_OUT_SHARE * len(part))) :] for part in blocks])
    return examples.of_stills(np.setdiff1d(stills, spared)), examples.of_stills(spared)


def summary(right: np.ndarray, errors_px: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
    """For a model's notes, from which poses (G,) were right, and the points' errors (G, N)."""
    known = np.ma.masked_invalid(errors_px)
    points = {
        name: {"mean_px": float(own.mean()), "median_px": float(np.ma.median(own))}
        for name, own in zip(names, known.T, strict=True)
        if own.count()
    }
    return {"animals": len(right), "failure_rate": float(1 - right.mean()), "points": points}


def platt(scores: np.ndarray, right: np.ndarray, prior: tuple[float, float] = (1, 0)) -> tuple[float, float]:
    """The slope and offset that make `scores` the log odds of being right."""
    slope, offset = logistic(np.stack([scores, np.ones(len(scores))], axis=-1), right, np.array(prior, float))
    return max(float(slope), 0.2), float(offset)


def point_weights(
    features: np.ndarray, right: np.ndarray, known: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Each point's weights (N, F) for features (G, N, F), pulled towards those that suit all points."""
    shared = logistic(features[known], right[known], prior)
    return np.array(
        [logistic(features[k, point], right[k, point], shared) for point, k in enumerate(known.T)]
    )


def logistic(features: np.ndarray, outcomes: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Logistic regression, pulled towards `prior` where the outcomes say little."""

    def cost(weights: np.ndarray) -> float:
        log_odds = (features * weights).sum(axis=-1)
        return float(np.sum(np.logaddexp(0, log_odds) - outcomes * log_odds) + np.sum((weights - prior) ** 2))

    return minimize(cost, prior).x
