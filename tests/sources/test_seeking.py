import numpy as np
import pytest
from sources_support import COUNT, encode, number_in

from cprtrack.sources.seeking import FrameReader

UNEVEN_TIMES_MS = np.cumsum(np.resize([0, 20, 900, 40], COUNT)) + np.arange(COUNT)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.avi", {}),
        ("a.ts", {}),
        ("a.h264", {}),
        ("a.wmv", {"codec": "wmv2"}),
        ("a.mpg", {"codec": "mpeg2video"}),
        ("a.mkv", {"times_ms": UNEVEN_TIMES_MS}),
    ],
)
def test_frames_asked_for_in_any_order_are_the_right_ones(tmp_path, name, options, monkeypatch):
    monkeypatch.setattr("cprtrack.sources.seeking.MAX_KEPT_FRAMES", 6)
    monkeypatch.setattr("cprtrack.sources.video.SEEK_MARGIN_S", 0.6)
    reader = FrameReader(encode(tmp_path / name, **options))
    shuffled = np.random.default_rng(0).permutation(COUNT).tolist()
    order = [*shuffled, *reversed(range(COUNT)), *range(COUNT)]
    assert len(reader.times_s) == COUNT
    assert [number_in(reader.image(index)) for index in order] == order
