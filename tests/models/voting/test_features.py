import cv2
import numpy as np
import pytest

from cprtrack.models.voting.features import DESCRIPTOR_BYTES, find_features

SIDE = 160


@pytest.mark.parametrize("name", DESCRIPTOR_BYTES)
def test_a_descriptor_knows_a_feature_again_when_the_image_is_turned_and_dimmed(name):
    noise = np.random.default_rng(0).integers(256, size=(SIDE, SIDE), dtype=np.uint8)
    image = cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 2), None, 0, 255, cv2.NORM_MINMAX)
    before = find_features(image, [name], upright=False)
    after = find_features(np.rot90(image) // 4 * 3 + 20, [name], upright=False)

    differences = after.descriptors[name][:, None].astype(float) - before.descriptors[name]
    most_alike = np.linalg.norm(differences, axis=-1).argmin(axis=1)
    turned_places = 1j * (SIDE - 1 - before.places[most_alike])
    assert np.mean(np.abs(turned_places - after.places) < 1.5) > 0.7


@pytest.mark.parametrize("upright", [False, True])
def test_a_blank_image_has_no_features(upright):
    features = find_features(np.zeros((SIDE, SIDE), np.uint8), list(DESCRIPTOR_BYTES), upright)
    assert len(features.places) == 0
    for name, size in DESCRIPTOR_BYTES.items():
        assert features.descriptors[name].shape == (0, size)
