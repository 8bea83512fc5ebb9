from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import tifffile
from support import SHARED

from cprtrack.errors import InputError
from cprtrack.records import Frame
from cprtrack.sources import open_source
from cprtrack.sources.ahead import read_ahead
from cprtrack.sources.seeking import FrameReader

COUNT = 60


def picture(index):
    """Its left half spells the frame number; the upper right is white and the lower right black."""
    image = np.zeros((48, 64), np.uint8)
    image[:, :32], image[:24, 32:] = 8 + 4 * index, 255
    return image


def number(frame):
    return round((frame.grey()[10:38, 8:24].mean() - 8) / 4)


def encode(path, codec="libx264", pixels="yuv420p", times_ms=None, rotation=0, **options):
    with av.open(str(path), "w", options=options) as container:
        stream, tick = container.add_stream(codec, 25), Fraction(1, 25 if times_ms is None else 1000)
        stream.codec_context.height, stream.codec_context.width = np.rot90(picture(0), rotation // 90).shape
        stream.codec_context.pix_fmt = pixels
        stream.codec_context.time_base = tick
        stream.codec_context.gop_size = 12
        if codec == "libx264":
            stream.codec_context.options = {"crf": "10"}
        elif codec == "libx265":
            stream.codec_context.options = {"crf": "10", "x265-params": "log-level=none"}
        else:
            stream.codec_context.bit_rate = 4_000_000
        if rotation:
            stream.set_display_rotation(rotation)
        for index in range(COUNT):
            frame = av.VideoFrame.from_ndarray(np.rot90(picture(index), -rotation // 90).copy(), "gray")
            frame.pts, frame.time_base = index if times_ms is None else int(times_ms[index]), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def check(source, times_s):
    frames = list(source.frames())
    assert [number(frame) for frame in frames] == [frame.index for frame in frames] == list(range(COUNT))
    np.testing.assert_allclose([frame.time_s for frame in frames], times_s, atol=1e-3)
    assert frames[3].grey()[8, 48] > 250 and frames[3].grey()[40, 48] < 5
    sample = list(source.sample(5))
    assert len(sample) >= 4 and number(sample[-1]) > COUNT / 2
    for frame in sample:
        assert frame.time_s == pytest.approx(times_s[number(frame)], abs=0.021)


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
    check(open_source(encode(tmp_path / name, **options)), np.arange(COUNT) / 25)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.avi", {}),
        ("a.ts", {}),
        ("a.h264", {}),
        ("a.wmv", {"codec": "wmv2"}),
        ("a.mpg", {"codec": "mpeg2video"}),
        ("a.mkv", {"times_ms": np.cumsum(np.resize([0, 20, 900, 40], COUNT)) + np.arange(COUNT)}),
    ],
)
def test_frames_asked_for_in_any_order_are_the_right_ones(tmp_path, name, options, monkeypatch):
    monkeypatch.setattr("cprtrack.sources.seeking.KEPT_FRAMES", 6)
    monkeypatch.setattr("cprtrack.sources.video.SEEK_MARGIN_S", 0.6)
    reader = FrameReader(encode(tmp_path / name, **options))
    order = [*np.random.default_rng(0).permutation(COUNT).tolist(), *range(COUNT - 1, -1, -1), *range(COUNT)]
    assert len(reader.times_s) == COUNT
    assert [number(Frame(0, 0, reader.image(index))) for index in order] == order


def test_times_follow_a_varying_rate(tmp_path):
    times_ms = np.cumsum([0] + [20] * 30 + [500] + [50] * 28)
    check(open_source(encode(tmp_path / "a.mp4", times_ms=times_ms)), times_ms / 1000)


def test_a_raw_stream_needs_a_rate(tmp_path):
    with pytest.raises(InputError, match=r"a\.h264.*--fps"):
        open_source(path := encode(tmp_path / "a.h264"))
    check(open_source(path, 50), np.arange(COUNT) / 50)


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(16), np.uint16(257)], ids=["8", "12", "16 bits"])
def test_a_folder_is_read_in_natural_order(tmp_path, scale):
    for index in range(COUNT):
        cv2.imwrite(str(tmp_path / f"frame{index}.png"), picture(index) * scale)
    for stray in ("Thumbs.db", "._frame1.png"):
        (tmp_path / stray).write_bytes(b"0")
    with pytest.raises(InputError, match="--fps"):
        open_source(tmp_path)
    check(open_source(tmp_path, 10), np.arange(COUNT) / 10)


@pytest.mark.parametrize(
    "options", [{"compression": "lzw"}, {"imagej": True, "truncate": True}, {"bigtiff": True}]
)
def test_tiff_stacks(tmp_path, options):
    tifffile.imwrite(
        path := tmp_path / "a.tif", np.array([*map(picture, range(COUNT))]) * np.uint16(16), **options
    )
    check(open_source(path, 10), np.arange(COUNT) / 10)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"a\.tif"):
        list(open_source(path, 10).frames())


def test_a_time_range_keeps_frame_numbers_and_times(tmp_path):
    for source in (
        open_source(encode(tmp_path / "a.mp4"), span=(1, 2)),
        open_source([*map(picture, range(COUNT))], 25, (1, 2)),
    ):
        assert [(f.index, number(f)) for f in source.frames()] == [(index, index) for index in range(25, 50)]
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
    path, numbers = encode(tmp_path / name, **options), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 5 // 6])
    with pytest.raises(InputError, match=rf"{name}: damaged after \d+ frames"):
        for frame in read_ahead(open_source(path).frames()):
            numbers.append(number(frame))
    assert 20 < len(numbers) < COUNT and numbers[:20] == list(range(20))


def test_a_late_start_is_sought_and_keeps_the_frames_numbers(tmp_path, monkeypatch):
    path, decoded = encode(tmp_path / "a.mp4", times_ms=200 * np.arange(COUNT)), []
    source = open_source(path, span=(9.9, 11.1))
    seconds = type(source)._seconds
    monkeypatch.setattr(
        type(source), "_seconds", lambda *given: decoded.append(seconds(*given)) or decoded[-1]
    )
    assert [(frame.index, number(frame)) for frame in source.frames()] == [(n, n) for n in range(50, 56)]
    assert min(decoded) > 5


@pytest.mark.skipif(not SHARED.exists(), reason="needs the open-field recording")
@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_seek_in_a_file_of_an_old_x264_gives_the_right_pictures(threads, monkeypatch):
    monkeypatch.setenv("CPRTRACK_THREADS", threads)
    path = SHARED / "openfield" / "video.mp4"
    sums = {frame.time_s: cv2.sumElems(frame.image) for frame in open_source(path, span=(0, 41)).frames()}
    sample = list(open_source(path, span=(20, 40)).sample(40))
    assert len(sample) == 40 and sample[0].time_s < 21 and sample[-1].time_s > 35
    assert all(cv2.sumElems(frame.image) == sums[frame.time_s] for frame in sample)


def test_a_sample_names_damage_and_goes_on_beyond_it(tmp_path, caplog):
    path = encode(tmp_path / "a.mp4")
    with av.open(path) as container:
        second_key_frame = [packet for packet in container.demux(video=0) if packet.is_keyframe][1]
    with path.open("r+b") as file:
        file.seek(second_key_frame.pos)
        file.write(b"\xff" * second_key_frame.size)
    assert number(list(open_source(path).sample(10))[-1]) > 40
    assert caplog.text.count("a.mp4 cannot be read near") == 1


def test_tags_that_are_not_utf_8_do_no_harm(tmp_path):
    path = encode(tmp_path / "a.avi")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"M\xe4us"))
    check(open_source(path), np.arange(COUNT) / 25)
