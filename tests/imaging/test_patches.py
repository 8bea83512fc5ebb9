import numpy as np
import pytest

from cprtrack.imaging.patches import cut, mirrored
from cprtrack.records import Frame

RAMP = np.tile(np.arange(240, dtype=np.uint8), (240, 1))  # each pixel holds its own x


def x_of_each_column(patches):
    left, _, step = patches.placement[0]
    return left + step * np.arange(patches.images.shape[2])


@pytest.mark.parametrize("length_px", [40, 190])
def test_placement_says_where_a_patchs_pixels_came_from(length_px):
    patches = cut(Frame(0, 0, RAMP), np.array([[120.3, 99.8]]), length_px, side=1)
    np.testing.assert_array_equal(patches.images[0, 0], x_of_each_column(patches))


def test_the_frames_edge_is_repeated_beyond_it():
    patches = cut(Frame(0, 0, RAMP), np.array([[500.0, -30.0]]), 40)
    np.testing.assert_array_equal(patches.images[0, 0], np.minimum(x_of_each_column(patches), 239))


def test_patches_of_limited_range_video_have_the_full_range():
    image = np.where(RAMP < 120, 16, 235).astype(np.uint8)
    patches = cut(Frame(0, 0, image, limited_range=True), np.array([[120.0, 120.0]]), 40)
    assert np.unique(patches.images).tolist() == [0, 255]


def test_mirroring_negates_x():
    patches = mirrored(cut(Frame(0, 0, RAMP), np.array([[120.0, 120.0]]), 190, side=1))
    np.testing.assert_array_equal(patches.images[0, 0], -x_of_each_column(patches))


@pytest.mark.parametrize("centre", [(0, 0), (199, 50), (-500, 900), (100, 100)])
def test_patches_keep_their_place_at_the_edge(centre):
    ramp = np.tile(np.arange(200, dtype=np.uint8), (160, 1))  # each pixel's grey level is its x
    patches = cut(Frame(0, 0, ramp), np.array([centre], float), 190)
    left, _, step = patches.placement[0]
    expected = np.clip(left + step * np.arange(patches.images.shape[1]), 1, 196)
    np.testing.assert_allclose(patches.images[0, 5], expected, atol=0.5)
