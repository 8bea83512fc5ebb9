import numpy as np
import pytest

from cprtrack.detectors.subtraction import change_between, move_towards, relit

SHAPE = (1, 40, 60)
ANIMAL = np.s_[..., 10:14, 20:28]


def floor():
    return np.full(SHAPE, 200, np.float32)


@pytest.mark.parametrize("light", [1.0, 0.4])
def test_only_the_animal_has_changed_in_bright_or_dim_light(light):
    scene = floor()
    scene[ANIMAL] = 40
    change = change_between(relit((light * scene).astype(np.uint8), floor(), 16), floor())
    np.testing.assert_allclose(change, 200 - scene[0], atol=10)


def test_a_change_of_colour_counts_like_one_of_grey():
    background = np.full((3, 2, 2), 128, np.float32)
    cells = background.copy()
    cells[:, 0, 1] = (128, 108, 158)
    assert change_between(cells, background).tolist() == [[0, 50], [0, 0]]


def test_the_background_follows_the_floor_but_not_the_animal():
    cells = floor()
    cells[ANIMAL] = 40
    cells[0, 30, 50] = 180
    labels = np.zeros(SHAPE[1:], np.int32)
    labels[ANIMAL] = 1
    background = floor()
    move_towards(background, cells, labels, 0.25)
    assert background[0, 30, 50] == 195
    assert (background[ANIMAL] == 200).all()
