import cv2
import numpy as np
import pytest

from cprtrack.imaging.grids import (
    ANY_BLOB,
    cells_near,
    grid_shape,
    label_at,
    to_cells,
    to_pixels,
    to_rough_cells,
)

STEPS = pytest.mark.parametrize("step", [1, 2, 3, 8])


@STEPS
def test_a_cell_lies_at_the_mean_of_its_pixels(step):
    x_of_each_pixel = np.tile(np.arange(5 * step, dtype=np.float32), (step, 1))
    (means,) = cv2.resize(x_of_each_pixel, (5, 1), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(to_pixels(np.arange(5), step), means, atol=1e-5)


@pytest.mark.parametrize("step", [1, 4, 0.4, 2.5])
def test_the_two_conversions_undo_each_other_and_share_a_corner(step):
    pixels = np.linspace(-3, 50, 17)
    np.testing.assert_allclose(to_pixels(to_cells(pixels, step), step), pixels, atol=1e-12)
    assert to_cells(-0.5, step) == -0.5


@STEPS
def test_the_rough_conversion_is_within_a_cell(step):
    for pixel in np.linspace(0, 50, 17):
        assert abs(to_rough_cells(pixel, step) - to_cells(pixel, step)) < 0.5


def test_a_grid_holds_the_whole_cells_and_at_least_one():
    assert grid_shape((11, 20), 4) == (2, 5)
    assert grid_shape((3, 20, 3), 4) == (1, 5)


@STEPS
def test_every_part_of_a_pixel_has_the_label_of_its_cell(step):
    labels = np.arange(1, 7).reshape(2, 3)
    for y, x in np.ndindex(2 * step, 3 * step):
        for offset in (-0.49, 0, 0.49):
            assert label_at(labels, step, x + offset, y + offset) == labels[y // step, x // step]


@pytest.mark.parametrize("place", [(-0.6, 0), (0, -0.6), (11.6, 0), (0, 7.6), (np.nan, 0)])
def test_there_is_no_label_beyond_the_edge(place):
    assert label_at(np.ones((2, 3), np.int32), 4, *place) == 0


def test_the_cells_near_a_place_are_given_in_pixels():
    labels = np.zeros((10, 10), np.int32)
    labels[2, 2:4] = 1
    labels[4, 2] = 2
    labels[9, 9] = 1  # out of reach

    def places(label, stride=1):
        x, y = cells_near(labels, step=4, x=8.0, y=8.0, reach_px=16.0, stride=stride, label=label)
        return list(zip(x, y, strict=True))

    assert places(1) == [(9.5, 9.5), (13.5, 9.5)]
    assert places(ANY_BLOB) == [(9.5, 9.5), (13.5, 9.5), (9.5, 17.5)]
    assert places(ANY_BLOB, stride=2) == [(9.5, 9.5), (9.5, 17.5)]
    assert places(3) == []
