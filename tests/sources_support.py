"""Small videos whose pixels spell the frame number, for the tests of sources."""

from fractions import Fraction

import av
import numpy as np
import pytest

COUNT = 60
FPS = 25
STEADY_TIMES_S = np.arange(COUNT) / FPS
# Blue, green and red of the coloured parts of `coloured_picture`.
UPPER_RIGHT = (30, 60, 220)
LOWER_RIGHT = (200, 140, 20)


def picture(index):
    """Its left half spells the frame number; the upper right is white and the lower right black."""
    image = np.zeros((48, 64), np.uint8)
    image[:, :32] = 8 + 4 * index
    image[:24, 32:] = 255
    return image


def coloured_picture(index):
    """The same, as BGR, with the upper right red and the lower right blue."""
    image = np.dstack([picture(index)] * 3)
    image[:24, 32:] = UPPER_RIGHT
    image[24:, 32:] = LOWER_RIGHT
    return image


def number_in(image):
    return round((image[10:38, 8:24].mean() - 8) / 4)


def number(frame):
    return number_in(frame.grey())


def encode(
    path,
    codec="libx264",
    pixels="yuv420p",
    times_ms=None,
    rotation=0,
    draw=picture,
    tags=None,
    key_frame_interval=12,
    **options,
):
    """Write the pictures of `draw`. `tags` may give a `color_range` and a `colorspace` to store them in."""
    tags = tags or {}
    tick = Fraction(1, FPS if times_ms is None else 1000)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, FPS)
        context = stream.codec_context
        context.height, context.width = np.rot90(picture(0), rotation // 90).shape
        context.pix_fmt = pixels
        context.time_base = tick
        context.gop_size = key_frame_interval
        for name, value in tags.items():
            setattr(context, name, value)
        if codec == "libx264":
            context.options = {"crf": "10", "sc_threshold": "0"}
        elif codec == "libx265":
            context.options = {"crf": "10", "x265-params": "log-level=none"}
        else:
            context.bit_rate = 4_000_000
        if rotation:
            stream.set_display_rotation(rotation)

        for index in range(COUNT):
            stored = np.rot90(draw(index), -rotation // 90).copy()
            frame = av.VideoFrame.from_ndarray(stored, "gray" if stored.ndim == 2 else "bgr24")
            if tags:
                frame = frame.reformat(format=pixels, **{f"dst_{name}": tags[name] for name in tags})
            frame.pts = index if times_ms is None else int(times_ms[index])
            frame.time_base = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def assert_reads_every_picture(source, times_s):
    frames = list(source.frames())
    assert [number(frame) for frame in frames] == [frame.index for frame in frames] == list(range(COUNT))
    np.testing.assert_allclose([frame.time_s for frame in frames], times_s, atol=1e-3)
    assert frames[3].grey()[8, 48] > 250
    assert frames[3].grey()[40, 48] < 5

    sample = list(source.sample(5))
    assert len(sample) >= 4
    assert number(sample[-1]) > COUNT / 2
    for frame in sample:
        assert frame.time_s == pytest.approx(times_s[number(frame)], abs=0.021)


def assert_gives_colour(source, tolerance=0):
    """However a frame of `coloured_picture` was reached, and though later frames have been read since."""
    frames = list(source.frames())
    resumed = list(source.frames_from(55, frames[55].time_s))
    sample = list(source.sample(5))
    assert resumed and sample
    for frame in [*frames, *resumed, *sample]:
        colour = frame.colour()
        assert colour.shape == (*frame.image.shape, 3)
        assert colour.dtype == np.uint8
        for row, column in [(24, 16), (10, 48), (38, 48)]:
            expected = coloured_picture(number(frame))[row, column]
            np.testing.assert_allclose(colour[row, column], expected, atol=tolerance)


def assert_is_grey(source):
    for frame in [*source.frames(), *source.sample(3)]:
        assert frame.read_colour is None
