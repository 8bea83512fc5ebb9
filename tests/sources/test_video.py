from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorRange
from sources_support import (
    COUNT,
    STEADY_TIMES_S,
    assert_gives_colour,
    assert_is_grey,
    assert_reads_every_picture,
    coloured_picture,
    encode,
    number,
)
from support import SHARED

from cprtrack.errors import InputError
from cprtrack.sources import open_source
from cprtrack.sources.ahead import read_ahead
from cprtrack.sources.decoding import Clock

BT709 = 1  # FFmpeg's number for the colour space of HD video


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("小鼠 #3 [día] 50%.MP4", {}),
        ("a.avi", {}),
        ("a.ts", {}),
        ("a.mov", {"rotation": 90}),
        ("a.mkv", {"codec": "libx265"}),
        ("a.mkv", {"pixels": "yuv420p10le"}),
        ("a.mkv", {"codec": "ffv1", "pixels": "gray16le"}),
        ("a.avi", {"codec": "mjpeg", "pixels": "yuvj422p"}),
        ("a.avi", {"codec": "rawvideo", "pixels": "bgr24"}),
        ("a.wmv", {"codec": "wmv2"}),
        ("a.mpg", {"codec": "mpeg2video"}),
    ],
)
def test_every_frame_has_its_number_time_and_greys(tmp_path, name, options):
    assert_reads_every_picture(open_source(encode(tmp_path / name, **options)), STEADY_TIMES_S)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.mp4", {"tags": {"color_range": ColorRange.JPEG}}),
        ("a.mp4", {"tags": {"colorspace": BT709}}),
        ("a.mkv", {"codec": "ffv1", "tags": {"color_range": ColorRange.JPEG}}),
        ("a.mov", {"rotation": 90}),
        ("a.mov", {"rotation": 180}),
        ("a.mov", {"rotation": 270}),
        ("a.mkv", {"pixels": "yuv420p10le"}),
        ("a.avi", {"codec": "mjpeg", "pixels": "yuvj422p"}),
        ("a.avi", {"codec": "rawvideo", "pixels": "bgr24"}),
    ],
)
def test_colour_is_upright_and_has_the_full_range(tmp_path, name, options):
    path = encode(tmp_path / name, draw=coloured_picture, **options)
    assert_gives_colour(open_source(path), tolerance=6)  # compression alone moves colours by up to 5


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_mirror_tag_is_followed_as_players_do(tmp_path, rotation):
    stored = np.random.default_rng(0).integers(0, 256, (32, 48), np.uint8)
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        stream = container.add_stream("png", 30, width=48, height=32, pix_fmt="gray")
        stream.set_display_rotation(rotation, hflip=True)  # turned, and then mirrored
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(stored, "gray")))
        container.mux(stream.encode())
    shown = np.fliplr(np.rot90(stored, rotation // 90))
    assert np.array_equal(next(open_source(tmp_path / "a.mov").frames()).grey(), shown)


@pytest.mark.parametrize("pixels", ["gray", "gray16le"])
def test_grey_video_offers_no_colour(tmp_path, pixels):
    assert_is_grey(open_source(encode(tmp_path / "a.mkv", codec="ffv1", pixels=pixels)))


def test_colour_is_converted_only_when_it_is_asked_for(tmp_path, monkeypatch):
    converted = []
    monkeypatch.setattr("cprtrack.sources.video.colour_picture", converted.append)
    frames = list(open_source(encode(tmp_path / "a.mp4", draw=coloured_picture)).frames())
    assert not converted
    frames[7].colour()
    assert len(converted) == 1


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("a.mp4", {}, (24, 32)),
        ("a.mp4", {"pixels": "yuv444p"}, (48, 64)),
        ("a.mov", {"rotation": 90}, (24, 32)),
        ("a.avi", {"codec": "mjpeg", "pixels": "yuvj422p"}, (48, 32)),
    ],
)
def test_chroma_is_upright_and_needs_no_conversion(tmp_path, name, options, shape):
    frame = next(open_source(encode(tmp_path / name, draw=coloured_picture, **options)).frames())
    converted = replace(frame, read_chroma=None).chroma()
    for plane, expected in zip(frame.read_chroma(), converted, strict=True):
        assert plane.shape == shape
        corners = np.ix_([1, -2], [1, -2])
        np.testing.assert_allclose(plane[corners], expected[corners], atol=13)  # the ranges may differ


@pytest.mark.parametrize("pixels", ["gray", "yuv420p10le", "bgr0"])
def test_other_formats_offer_no_chroma_planes(tmp_path, pixels):
    frame = next(open_source(encode(tmp_path / "a.mkv", codec="ffv1", pixels=pixels)).frames())
    assert frame.read_chroma is None


def test_times_follow_a_varying_rate(tmp_path):
    times_ms = np.cumsum([0] + [20] * 30 + [500] + [50] * 28)
    assert_reads_every_picture(open_source(encode(tmp_path / "a.mp4", times_ms=times_ms)), times_ms / 1000)


def test_a_raw_stream_needs_a_rate(tmp_path):
    path = encode(tmp_path / "a.h264")
    with pytest.raises(InputError, match=r"a\.h264.*--fps"):
        open_source(path)
    assert_reads_every_picture(open_source(path, fps=50), np.arange(COUNT) / 50)


def test_a_time_range_keeps_frame_numbers_and_times(tmp_path):
    source = open_source(encode(tmp_path / "a.mp4"), span=(1, 2))
    assert [(frame.index, number(frame)) for frame in source.frames()] == [(n, n) for n in range(25, 50)]
    assert all(25 <= number(frame) < 50 for frame in source.sample(6))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.avi", {"codec": "mjpeg", "pixels": "yuvj422p"}),
        ("a.mkv", {"codec": "ffv1"}),
        ("a.mp4", {"movflags": "faststart"}),
    ],
)
def test_a_file_cut_short_gives_its_frames_and_then_an_error(tmp_path, name, options):
    path = encode(tmp_path / name, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 5 // 6])
    numbers = []
    with pytest.raises(InputError, match=rf"{name}: damaged after \d+ frames"):
        for frame in read_ahead(open_source(path).frames()):
            numbers.append(number(frame))
    assert 20 < len(numbers) < COUNT
    assert numbers[:20] == list(range(20))


def test_a_late_start_is_sought_and_keeps_the_frames_numbers(tmp_path, monkeypatch):
    path = encode(tmp_path / "a.mp4", times_ms=200 * np.arange(COUNT))
    source = open_source(path, span=(9.9, 11.1))
    decoded_times_s = []
    time_of = Clock.time_of

    def recorded_time_of(clock, decoded):
        decoded_times_s.append(time_of(clock, decoded))
        return decoded_times_s[-1]

    monkeypatch.setattr(Clock, "time_of", recorded_time_of)
    assert [(frame.index, number(frame)) for frame in source.frames()] == [(n, n) for n in range(50, 56)]
    assert min(decoded_times_s) > 5


@pytest.mark.skipif(not SHARED.exists(), reason="needs the open-field recording")
@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_seek_in_a_file_of_an_old_x264_gives_the_right_pictures(threads, monkeypatch):
    monkeypatch.setenv("CPRTRACK_THREADS", threads)
    path = SHARED / "openfield" / "video.mp4"
    sums = {frame.time_s: cv2.sumElems(frame.image) for frame in open_source(path, span=(0, 41)).frames()}
    sample = list(open_source(path, span=(20, 40)).sample(40))
    assert len(sample) == 40
    assert sample[0].time_s < 21
    assert sample[-1].time_s > 35
    assert all(cv2.sumElems(frame.image) == sums[frame.time_s] for frame in sample)


def test_a_sample_names_damage_and_goes_on_beyond_it(tmp_path, caplog):
    path = encode(tmp_path / "a.mp4")
    with av.open(path) as container:
        second_key_frame = [packet for packet in container.demux(video=0) if packet.is_keyframe][1]
    with path.open("r+b") as file:
        file.seek(second_key_frame.pos)
        file.write(b"\xff" * second_key_frame.size)
    last_sampled = list(open_source(path).sample(10))[-1]
    assert number(last_sampled) > 40
    assert caplog.text.count("a.mp4 cannot be read near") == 1


def test_tags_that_are_not_utf_8_do_no_harm(tmp_path):
    path = encode(tmp_path / "a.avi")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"M\xe4us"))
    assert_reads_every_picture(open_source(path), STEADY_TIMES_S)
