import av
import numpy as np
import pytest
from sources_support import UPPER_RIGHT, coloured_picture

from cprtrack.sources.pictures import colour_picture, has_colour

RESERVED_COLOUR_SPACE = 3


def decoded_as(pixels):
    return av.VideoFrame.from_ndarray(coloured_picture(0), "bgr24").reformat(format=pixels)


@pytest.mark.parametrize("pixels", ["yuyv422", "uyvy422", "nv12", "rgb24", "bgra"])
def test_the_formats_of_cameras_give_blue_green_and_red(pixels):
    decoded = decoded_as(pixels)
    assert has_colour(decoded)
    np.testing.assert_allclose(colour_picture(decoded)[10, 48], UPPER_RIGHT, atol=3)


def test_a_colour_space_that_ffmpeg_refuses_is_read_as_the_usual_one():
    decoded = decoded_as("yuv420p")
    decoded.colorspace = RESERVED_COLOUR_SPACE
    np.testing.assert_allclose(colour_picture(decoded)[10, 48], UPPER_RIGHT, atol=3)


def test_drawing_on_the_picture_leaves_the_frame_as_it_was():
    decoded = decoded_as("bgr24")
    colour_picture(decoded)[:] = 0
    np.testing.assert_array_equal(colour_picture(decoded), coloured_picture(0))
