import cv2
import numpy as np
import pytest

from cprtrack.detectors.blobs import find_blobs, tidied

STEP = 3
ANIMAL_CELLS = 20.0
MIN_CELLS = 4.0
MAX_CELLS = 150.0


def random_mask(seed):
    noise = np.random.default_rng(seed).standard_normal((61, 83))
    return (cv2.GaussianBlur(noise, (0, 0), 1.5) > 0.12).astype(np.uint8)


def opencv_blobs(mask):
    """The labels, and each blob's image moments."""
    # Unlike OpenCV's default, this algorithm numbers the blobs row by row.
    count, components = cv2.connectedComponentsWithAlgorithm(mask, 8, cv2.CV_32S, cv2.CCL_SAUF)
    labels = np.zeros(mask.shape, np.int32)
    moments = []
    for component in range(1, count):
        blob = (components == component).astype(np.uint8)
        if MIN_CELLS <= blob.sum() <= MAX_CELLS:
            moments.append(cv2.moments(blob, binaryImage=True))
            labels[cv2.dilate(blob, np.ones((3, 3), np.uint8)) > 0] = len(moments)
    return labels, moments


@pytest.mark.parametrize("seed", range(4))
def test_blobs_are_those_that_opencv_finds(seed):
    mask = random_mask(seed)
    chances = np.indices(mask.shape, np.float32)[1] / 100  # so a blob's score tells its mean column
    expected_labels, expected_moments = opencv_blobs(mask)

    labels, blobs = find_blobs(mask, chances, STEP, ANIMAL_CELLS, MIN_CELLS, MAX_CELLS, np.inf)

    assert len(blobs) == len(expected_moments) > 5
    np.testing.assert_array_equal(labels, expected_labels)
    for (*position, angle, size, score), moments in zip(blobs, expected_moments, strict=True):
        centre_cell = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        np.testing.assert_allclose(position, STEP * centre_cell + 1)  # the first cell's centre is pixel 1
        assert size == moments["m00"] / ANIMAL_CELLS
        assert score == pytest.approx(centre_cell[0] / 100)
        # Doubling the angle makes an axis the same whichever way it points.
        doubled_axis = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
        assert abs(doubled_axis) * np.exp(2j * angle) == pytest.approx(doubled_axis, abs=1e-6)


@pytest.mark.parametrize("value", [0, 1], ids=["empty", "full"])
def test_a_uniform_mask_has_no_blob_of_an_animals_size(value):
    mask = np.full((20, 30), value, np.uint8)
    labels, blobs = find_blobs(
        mask, mask.astype(np.float32), STEP, ANIMAL_CELLS, MIN_CELLS, MAX_CELLS, np.inf
    )
    assert len(blobs) == 0
    assert not labels.any()


@pytest.mark.parametrize("seed", range(2))
def test_tidying_is_opencvs_closing_and_then_its_opening(seed):
    mask = random_mask(seed)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, cross)
    np.testing.assert_array_equal(tidied(mask), cv2.morphologyEx(closed, cv2.MORPH_OPEN, cross))
