import numpy as np
import pytest

from cprtrack.detectors.subtraction import subtract

SHAPE = (40, 60)
ANIMAL = np.s_[10:14, 20:28]


def subtracted(image, background, update_share=0.0):
    return subtract(
        sampled=image,
        grey_table=np.arange(256, dtype=np.uint8),
        background=background,
        threshold=np.full(SHAPE, 50, np.float32),
        tile=16,
        sign=-1.0,
        update_share=update_share,
    )


@pytest.mark.parametrize("light", [1.0, 0.4])
def test_only_the_dark_animal_is_found_in_bright_or_dim_light(light):
    scene = np.full(SHAPE, 200)
    scene[ANIMAL] = 40
    scene[30, 50] = 255
    mask = subtracted((light * scene).astype(np.uint8), np.full(SHAPE, 200, np.float32))
    np.testing.assert_array_equal(mask, scene == 40)


def test_the_background_follows_the_floor_but_not_the_animal():
    image = np.full(SHAPE, 200, np.uint8)
    image[ANIMAL] = 40
    image[30, 50] = 180
    background = np.full(SHAPE, 200, np.float32)
    subtracted(image, background, update_share=0.25)
    assert background[30, 50] == 195
    assert (background[ANIMAL] == 200).all()
