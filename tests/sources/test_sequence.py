import cv2
import numpy as np
import pytest
from sources_support import (
    COUNT,
    FPS,
    assert_gives_colour,
    assert_is_grey,
    assert_reads_every_picture,
    coloured_picture,
    number,
    picture,
)

from cprtrack.errors import InputError
from cprtrack.sources import open_source

AT_EACH_BIT_DEPTH = pytest.mark.parametrize(
    "scale", [np.uint8(1), np.uint16(16), np.uint16(257)], ids=["8", "12", "16 bits"]
)


@AT_EACH_BIT_DEPTH
def test_a_folder_is_read_in_natural_order(tmp_path, scale):
    for index in range(COUNT):
        cv2.imwrite(str(tmp_path / f"frame{index}.png"), picture(index) * scale)
    for stray in ("Thumbs.db", "._frame1.png"):
        (tmp_path / stray).write_bytes(b"0")
    with pytest.raises(InputError, match="--fps"):
        open_source(tmp_path)
    assert_reads_every_picture(open_source(tmp_path, fps=10), np.arange(COUNT) / 10)
    assert_is_grey(open_source(tmp_path, fps=10))


@AT_EACH_BIT_DEPTH
def test_a_folder_of_colour_images_gives_their_colour(tmp_path, scale):
    for index in range(COUNT):
        cv2.imwrite(str(tmp_path / f"frame{index}.png"), coloured_picture(index) * scale)
    assert_gives_colour(open_source(tmp_path, FPS), tolerance=1)


@pytest.mark.parametrize("channels", [3, 4], ids=["BGR", "BGRA"])
def test_an_array_gives_its_colour_and_is_safe_from_drawing_on_it(channels):
    images = np.full((COUNT, 48, 64, channels), 255, np.uint8)
    images[..., :3] = [coloured_picture(index) for index in range(COUNT)]
    source = open_source(images, FPS)
    next(source.frames()).colour()[:] = 0
    assert_gives_colour(source)


@pytest.mark.parametrize("shape", [(48, 64), (48, 64, 1)])
def test_a_grey_array_offers_no_colour(shape):
    assert_is_grey(open_source([picture(index).reshape(shape) for index in range(COUNT)], FPS))


def test_a_time_range_keeps_frame_numbers_and_times():
    source = open_source([picture(index) for index in range(COUNT)], FPS, span=(1, 2))
    assert [(frame.index, number(frame)) for frame in source.frames()] == [(n, n) for n in range(25, 50)]
    assert all(25 <= number(frame) < 50 for frame in source.sample(6))
