import numpy as np
import pytest
from cpr_support import bins_of, random_poses, smooth_image

from cprtrack.imaging.patches import unplaced
from cprtrack.models.cpr.kernels import BINS
from cprtrack.models.cpr.random_ferns import MAX_OUTPUTS, PRIOR_SHARE, best_random_fern
from cprtrack.models.cpr.settings import CascadeSettings
from cprtrack.models.cpr.training import train_cascade
from cprtrack.pose.bodies import keypoint_body


@pytest.mark.parametrize("outputs", [3, MAX_OUTPUTS])
def test_the_best_random_fern_agrees_with_numpy(outputs):
    rng = np.random.default_rng(3)
    pixels = rng.integers(256, size=(16, 500), dtype=np.uint8)
    targets = np.float32(rng.normal(1, 1, (500, outputs)))
    features = rng.integers(8, size=(6, 5))
    thresholds = np.float32(rng.uniform(-50, 50, (6, 5)))

    differences = pixels[::2].astype(int) - pixels[1::2]
    prior = PRIOR_SHARE * len(targets)
    loss_changes = np.empty((len(features), outputs))
    leaves = np.zeros((len(features), outputs, outputs, BINS))  # for each choice of fern and output
    for fern in range(len(features)):
        bins = bins_of(thresholds[fern] < differences[features[fern]].T)
        counts = np.bincount(bins, minlength=BINS)
        for output, target in enumerate(targets.T):
            means = (np.bincount(bins, target, BINS) + prior * target.mean()) / (counts + prior)
            loss_changes[fern, output] = np.sum((target - means[bins]) ** 2 - target**2)
            leaves[fern, output, output] = means
    best_fern, best_output = np.unravel_index(loss_changes.argmin(), loss_changes.shape)

    found_fern, found_leaves = best_random_fern(pixels, targets, features, thresholds)
    assert found_fern == best_fern
    np.testing.assert_allclose(found_leaves, leaves[best_fern, best_output], atol=1e-4)


def test_a_random_search_refuses_more_columns_than_its_lanes_hold():
    rng = np.random.default_rng(0)
    body = keypoint_body(8)
    patches = unplaced(smooth_image(rng)[None])
    poses = random_poses(body, rng, 16)[None]
    with pytest.raises(ValueError, match="at most 15 columns, not 16"):
        train_cascade(body, patches, poses, poses, CascadeSettings(search="random"), rng, moved=16)
