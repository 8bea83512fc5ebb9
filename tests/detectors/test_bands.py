import numpy as np
import pytest

from cprtrack.detectors import bands
from cprtrack.detectors.classifier import Classifier, log_odds
from cprtrack.detectors.features import GREY_FEATURES, features_at
from cprtrack.detectors.scene import Floor
from cprtrack.detectors.subtraction import TILE_CELLS, relit


@pytest.mark.parametrize("planes", [1, 3])
def test_bands_give_what_the_whole_picture_does(planes, monkeypatch):
    monkeypatch.setattr(bands, "BAND_CELLS", 1)  # Python calls the helper as it stands
    rng = np.random.default_rng(0)
    shape = (3 * bands.MIN_BAND_ROWS + 1, 80)
    background = np.float32(rng.uniform(100, 130, (planes, *shape)))
    floor = Floor(background, np.float32(rng.random(shape)))
    cells = np.uint8(0.8 * background + rng.normal(0, 6, background.shape))
    arenas = rng.integers(3, size=shape, dtype=np.int16)
    thresholds, leaves = (np.float32(rng.normal(0, 8, (20, columns))) for columns in (4, 16))
    classifier = Classifier(rng.integers(GREY_FEATURES, size=(20, 4)), thresholds, leaves)

    found, total, may_be_hand = bands.classify_changes(
        cells, background, floor.noise, arenas, 12.0, classifier
    )

    whole = floor.compare(relit(cells, background, TILE_CELLS))
    indices = np.flatnonzero((whole.change > 12) & (arenas > 0)).astype(np.int32)
    assert len(indices) > 100 and total == (whole.change > 12).sum()
    expected = [indices, whole.change.ravel()[indices], log_odds(classifier, features_at(whole, indices))]
    np.testing.assert_array_equal(np.transpose(found), expected)
    np.testing.assert_array_equal(may_be_hand, whole.change > bands.MIN_CHANGE_GREYS)
