import numpy as np
import pytest

from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas, Shape


def as_text(cells):
    return ["".join(map(str, row)) for row in cells]


def test_an_arena_is_its_shapes_less_its_holes():
    shapes = ["Rectangle: 0, 0, 4.5, 2.5", "polygon:6,0,9.5,0,9.5,3.9"]
    arenas = Arenas.parse(shapes, holes=["circle:2,1,0.5"], regions=[], wells=None)
    assert as_text(arenas.grid((4, 10), step=1)) == [
        "1111101111",
        "1101100111",
        "1111100011",
        "0000000001",
    ]


def test_a_cell_belongs_to_the_well_that_holds_its_centre():
    arenas = Arenas.parse([], holes=[], regions=[], wells="2x3:10,10,50,30")
    assert arenas.names == ("A1", "A2", "A3", "B1", "B2", "B3")
    assert as_text(arenas.grid((4, 7), step=10)) == ["1122330", "1122330", "4455660", "4455660"]


def test_a_region_beyond_the_frame_is_named():
    arenas = Arenas.parse([], holes=[], regions=["near=circle:5,5,3", "far=circle:99,5,3"], wells=None)
    with pytest.raises(InputError, match="far covers nothing of the 40 x 20 px frame"):
        arenas.grid((10, 20), step=2)


@pytest.mark.parametrize("text", ["circle:10,10,10", "rectangle:0,0,20,20"])
def test_depth_is_the_distance_to_the_edge_and_negative_outside(text):
    depths = Shape.parse(text).depth(np.array([10.0, 17, 24]), np.full(3, 10.0))
    np.testing.assert_allclose(depths, [10, 3, -4])


@pytest.mark.parametrize(
    "text", ["circle:1,2", "rectangle:5,5,1,1", "star:1,2,3", "circle:a,b,c", "circle:1,2,nan"]
)
def test_a_wrong_shape_is_named(text):
    with pytest.raises(InputError, match=text):
        Arenas.parse([text], holes=[], regions=[], wells=None)
