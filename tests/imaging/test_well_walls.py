import cv2
import numpy as np
import pytest

from cprtrack.imaging.well_walls import well_share
from cprtrack.tracking.layout import Layout
from cprtrack.tracking.recipe import make_recipe

PLATE = make_recipe(wells="2x3:50,50,250,150", zones=["edge=ring:50%,100%"])


@pytest.mark.parametrize("thickness", [cv2.FILLED, 6], ids=["backlit", "a rim"])
@pytest.mark.parametrize("radius", [30, 42])
def test_the_wall_of_the_wells_is_found(radius, thickness):
    image = np.full((200, 300), 60, np.uint8)
    for row, column in np.ndindex(2, 3):
        cv2.circle(
            image, (50 + 100 * column, 50 + 100 * row), radius + max(thickness, 0) // 2, 200, thickness
        )
    share = well_share(image, list(Layout(PLATE).floors.values()))
    assert share == pytest.approx(radius / 50, abs=0.03)
    assert Layout(PLATE, well_share=share).floors["B3"].wall.numbers == pytest.approx(
        (250, 150, radius), abs=1.5
    )


def test_wells_that_do_not_show_fill_their_cells():
    assert well_share(np.full((200, 300), 60, np.uint8), list(Layout(PLATE).floors.values())) == 1
