import numpy as np
from cpr_support import bins_of

from cprtrack.models.cpr.boosting import boost_ferns
from cprtrack.models.cpr.kernels import BINS


def test_a_boosted_fern_is_the_weighted_mean_of_its_bins():
    rng = np.random.default_rng(4)
    samples = 640
    rate = 0.5
    prior = 4.0
    pixels = rng.integers(256, size=(samples, 32), dtype=np.uint8)
    weights = np.float32(rng.random((samples, 2)) < 0.7)
    telling_test = pixels[:, [2]] > pixels[:, [18]]
    targets = np.float32(rng.normal(size=(samples, 2)) + 3 * telling_test)
    draws_for_a_test = [[0, 16, sample] for sample in range(20)]

    pairs, thresholds, leaves = boost_ferns(
        pixels=pixels,
        pixels_by_point=pixels.T.copy(),
        targets=targets,
        weights=weights,
        earlier=np.zeros((samples, 2), np.float32),
        draws=np.array([[draws_for_a_test] * 2] * 2),  # two ferns of two tests
        batch_size=samples,
        rate=rate,
        prior=prior,
        logistic=False,
    )

    assert pairs[0, 0].tolist() == [2, 18]
    differences = pixels[:, pairs[..., 0]].astype(int) - pixels[:, pairs[..., 1]]
    bins = bins_of(differences > thresholds)
    for output in range(2):
        totals = np.bincount(bins[:, 0], (weights * targets)[:, output], BINS)
        bin_weights = np.bincount(bins[:, 0], weights[:, output], BINS)
        np.testing.assert_allclose(leaves[0, output], rate * totals / (bin_weights + prior), atol=1e-4)
        errors = weights[:, output] * (targets[:, output] - leaves[0, output, bins[:, 0]])
        left = np.bincount(bins[:, 1], errors, BINS) / (
            np.bincount(bins[:, 1], weights[:, output], BINS) + prior
        )
        np.testing.assert_allclose(leaves[1, output], rate * left, atol=1e-4)
