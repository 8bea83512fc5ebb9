"""Boosted ferns that tell an animal's cells from all others. They are fitted to one video, in milliseconds.

A fern asks a few questions of the form "is this feature over this threshold?". The answers, read as the bits
of a number, choose one of its leaves. The leaves of all ferns add up to the log odds of an animal.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from cprtrack._util.compiling import kernel

FERNS = 20
DEPTH = 4  # questions in each fern
THRESHOLDS = 31  # that are tried for each feature
LEARNING_RATE = 0.6
SHRINKAGE = 5.0  # the weight of made-up examples that pull each leaf towards 0
MAX_LEAF_LOG_ODDS = 2.5


class Classifier(NamedTuple):
    features: np.ndarray  # (ferns, depth) the feature that each question is about
    thresholds: np.ndarray  # (ferns, depth) float32
    leaves: np.ndarray  # (ferns, 2 ** depth) float32


@kernel
def log_odds(classifier: Classifier, features: np.ndarray) -> np.ndarray:
    """(n,) that each cell is part of an animal, from the cells' features (features, n)."""
    count = features.shape[1]
    totals = np.zeros(count, np.float32)
    leaf = np.empty(count, np.uint32)
    for fern in range(len(classifier.leaves)):
        leaf[:] = 0
        for question in range(classifier.features.shape[1]):
            feature = classifier.features[fern, question]
            threshold = classifier.thresholds[fern, question]
            for cell in range(count):
                leaf[cell] += leaf[cell] + np.uint32(features[feature, cell] > threshold)
        for cell in range(count):
            totals[cell] += classifier.leaves[fern, leaf[cell]]
    return totals


def fit_classifier(features: np.ndarray, is_animal: np.ndarray, weights: np.ndarray) -> Classifier:
    """Fit to the features (features, n) of cells whose truth (n,) is known. Both kinds must be there."""
    choices = _thresholds_to_try(features, is_animal)
    bins = np.array([np.searchsorted(*pair) for pair in zip(choices, features, strict=True)], np.uint8)
    classifier = Classifier(
        features=np.empty((FERNS, DEPTH), np.intp),
        thresholds=np.empty((FERNS, DEPTH), np.float32),
        leaves=np.empty((FERNS, 2**DEPTH), np.float32),
    )
    totals = np.zeros(len(is_animal))
    for fern in range(FERNS):
        chances = expit(totals)
        errors = weights * (is_animal - chances)
        curvatures = weights * chances * (1 - chances)

        leaf = np.zeros(len(is_animal), np.intp)
        for question in range(DEPTH):
            feature, choice = _best_question(bins, leaf, 2**question, errors, curvatures)
            classifier.features[fern, question] = feature
            classifier.thresholds[fern, question] = choices[feature, choice]
            leaf = 2 * leaf + (bins[feature] > choice)

        # Each leaf takes a share of Newton's step for the logistic loss.
        steps = np.bincount(leaf, errors, 2**DEPTH) / (np.bincount(leaf, curvatures, 2**DEPTH) + SHRINKAGE)
        classifier.leaves[fern] = np.clip(LEARNING_RATE * steps, -MAX_LEAF_LOG_ODDS, MAX_LEAF_LOG_ODDS)
        totals += classifier.leaves[fern, leaf]
    return classifier


def _thresholds_to_try(features: np.ndarray, is_animal: np.ndarray) -> np.ndarray:
    """(features, THRESHOLDS) in order. They spread over both kinds of cell, and over the gap between."""
    shares = np.linspace(0.01, 0.99, THRESHOLDS // 3)
    of_animals = np.quantile(features[:, is_animal], shares, axis=1).T
    of_others = np.quantile(features[:, ~is_animal], shares, axis=1).T
    both = np.hstack([of_animals, of_others])
    even = np.linspace(both.min(axis=1), both.max(axis=1), THRESHOLDS - both.shape[1] + 2)[1:-1].T
    return np.sort(np.hstack([both, even]), axis=1).astype(np.float32)


@kernel
def _best_question(
    bins: np.ndarray, leaf: np.ndarray, leaf_count: int, errors: np.ndarray, curvatures: np.ndarray
) -> tuple[int, int]:
    """The feature and the index of the threshold that lower the loss most, when every leaf is split there.

    bins (features, n) says how many of a feature's thresholds each cell exceeds.
    """
    best_gain = -np.inf
    best = (0, 0)
    sums = np.empty((leaf_count, THRESHOLDS + 1, 2))  # of the errors and of the curvatures
    for feature in range(len(bins)):
        sums[:] = 0
        for cell in range(len(leaf)):
            sums[leaf[cell], bins[feature, cell], 0] += errors[cell]
            sums[leaf[cell], bins[feature, cell], 1] += curvatures[cell]
        for own in range(leaf_count):
            for choice in range(THRESHOLDS):
                sums[own, choice + 1, 0] += sums[own, choice, 0]
                sums[own, choice + 1, 1] += sums[own, choice, 1]
        for choice in range(THRESHOLDS):
            gain = 0.0
            for own in range(leaf_count):
                error_below = sums[own, choice, 0]
                curvature_below = sums[own, choice, 1]
                error_above = sums[own, THRESHOLDS, 0] - error_below
                curvature_above = sums[own, THRESHOLDS, 1] - curvature_below
                gain += error_below**2 / (curvature_below + SHRINKAGE)
                gain += error_above**2 / (curvature_above + SHRINKAGE)
            if gain > best_gain:
                best_gain = gain
                best = (feature, choice)
    return best
