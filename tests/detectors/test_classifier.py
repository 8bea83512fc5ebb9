import numpy as np
import pytest
from scipy.special import expit

from cprtrack.detectors.classifier import fit_classifier, log_odds

CELLS = 3000
RULES = {
    "darker": lambda features: features[0] < -0.5,
    "darker or lighter": lambda features: np.abs(features[0]) > 1,
    "two features together": lambda features: (features[1] > 0) & (features[3] < 0.3),
}


def random_features(seed):
    return np.random.default_rng(seed).standard_normal((5, CELLS), np.float32)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_a_rule_is_learned_though_some_examples_are_wrong(rule):
    features = random_features(0)
    is_wrong = np.arange(CELLS) % 20 == 0
    classifier = fit_classifier(features, rule(features) ^ is_wrong, np.ones(CELLS))
    unseen = random_features(1)
    assert np.mean((log_odds(classifier, unseen) > 0) == rule(unseen)) > 0.95


def test_the_weights_decide_where_the_features_say_nothing():
    features = np.zeros((5, CELLS), np.float32)
    is_animal = np.arange(CELLS) % 2 == 0
    classifier = fit_classifier(features, is_animal, np.where(is_animal, 3.0, 1.0))
    np.testing.assert_allclose(expit(log_odds(classifier, features)), 0.75, atol=0.01)


def test_the_kernel_adds_up_the_leaves_as_numpy_does():
    features = random_features(2)
    classifier = fit_classifier(features, features[0] > features[1], np.ones(CELLS))
    answers = features[classifier.features] > classifier.thresholds[..., None]  # (ferns, depth, cells)
    bit_values = 2 ** np.arange(answers.shape[1])[::-1]
    expected = np.take_along_axis(classifier.leaves, bit_values @ answers, axis=1).sum(axis=0)
    np.testing.assert_allclose(log_odds(classifier, features), expected, atol=1e-4)
    assert log_odds(classifier, np.zeros((5, 0), np.float32)).shape == (0,)
