"""What a live run remembers to learn from."""

from types import SimpleNamespace

import av
import numpy as np
import pytest

from cprtrack.realtime.camera import _FrameSequence
from cprtrack.sources.common import with_own_memory


def camera_frame(pixel_format):
    red = np.full((34, 50, 3), (30, 60, 220), np.uint8)
    picture = av.VideoFrame.from_ndarray(red, "bgr24").reformat(format=pixel_format)
    return _FrameSequence("camera").add(SimpleNamespace(picture=picture, arrived_at=0.0, pixel_aspect=1.0))


def test_a_camera_gives_views_of_its_chroma():
    frame = camera_frame("yuv420p")
    assert frame.read_chroma()[0].shape == (17, 25)
    assert np.shares_memory(frame.read_chroma()[0], frame.read_chroma()[0])


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuyv422", "nv12"])
def test_a_remembered_frame_has_chroma_of_its_own(pixel_format):
    frame = camera_frame(pixel_format)
    for kept, original in zip(with_own_memory(frame).chroma(), frame.chroma(), strict=True):
        assert np.array_equal(kept, original)
        assert not np.shares_memory(kept, original)


def test_a_remembered_grey_frame_has_no_chroma():
    assert with_own_memory(camera_frame("gray")).chroma() is None
