"""Clicks and a picture of the empty arena, from the settings to the video's frames."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from sources_support import COUNT, UPPER_RIGHT, coloured_picture, encode, number, picture

import cprtrack
from cprtrack.errors import InputError
from cprtrack.records import Frame
from cprtrack.sources import open_source
from cprtrack.study.tasks import list_tasks, refuse_shared_clicks
from cprtrack.tracking.checkpoints import ChangedError, fingerprint, require_same
from cprtrack.tracking.hints import read_clicks, read_empty_arena
from cprtrack.tracking.job import open_job
from cprtrack.tracking.settings import read_settings

PICTURES = [picture(index) for index in range(COUNT)]
CLICKED = [0, 1, 13, 36, 37, COUNT - 1]
ROWS = [(frame, 10, 20) for frame in reversed(CLICKED)]
SLOW_TIMES_MS = 400 * np.arange(COUNT)  # far enough apart to be sought


def assert_reads_the_clicked_frames(source):
    frames = [frame for frame, _ in read_clicks(read_settings(clicks=ROWS), source)]
    assert [frame.index for frame in frames] == [number(frame) for frame in frames] == CLICKED
    return frames


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("fps", [None, 10])
def test_clicked_frames_are_exact_even_outside_the_span(tmp_path, name, fps):
    source = open_source(encode(tmp_path / name, times_ms=SLOW_TIMES_MS), fps, span=(2, 3))
    frames = assert_reads_the_clicked_frames(source)
    np.testing.assert_allclose([frame.time_s for frame in frames], np.array(CLICKED) / (fps or 2.5))


@pytest.mark.parametrize("name", ["a.avi", "a.h264"])
def test_clicked_frames_are_exact_without_true_timestamps(tmp_path, name, monkeypatch):
    monkeypatch.setattr("cprtrack.sources.video.SEEK_MARGIN_S", 0.2)
    assert_reads_the_clicked_frames(open_source(encode(tmp_path / name), 25, span=(1, 2)))


def test_clicked_frames_are_exact_where_the_clock_starts_again(tmp_path):
    path = encode(tmp_path / "a.ts", times_ms=SLOW_TIMES_MS)
    path.write_bytes(path.read_bytes() * 2)
    [(frame, _)] = read_clicks(read_settings(clicks=[(50, 1, 1)]), open_source(path, 10))
    assert number(frame) == 50


def test_clicked_frames_come_from_images_and_from_a_source_that_reuses_its_memory():
    class Reusing:
        def frames(self):
            image = picture(0)
            for index in range(COUNT):
                image[:] = picture(index)
                yield Frame(index, index / 10, image)

    assert_reads_the_clicked_frames(open_source(PICTURES, 10, span=(2, 3)))
    assert_reads_the_clicked_frames(Reusing())


def test_a_frame_has_all_its_places():
    settings = read_settings(clicks=np.array([(3, 1, 2), (5, 63.5, 0), (3, 30, 40)]))
    places = [places.tolist() for _, places in read_clicks(settings, open_source(PICTURES, 10))]
    assert places == [[[1, 2], [30, 40]], [[63.5, 0]]]


def test_without_hints_nothing_is_read():
    assert read_clicks(read_settings(), source=None) == []
    assert read_empty_arena(read_settings(), source=None) is None


@pytest.mark.parametrize(
    ("row", "message"), [("60,1,1", "no frame 60"), ("5,64,1", "outside"), ("5,1,-1", "outside")]
)
def test_a_click_that_misses_the_video_is_named(tmp_path, row, message):
    (tmp_path / "c.csv").write_text(f"frame,x,y\n2,1,1\n{row}\n")
    for source in (open_source(encode(tmp_path / "a.mp4")), open_source(PICTURES, 10)):
        with pytest.raises(InputError, match=rf"c\.csv, row 3: .*{message}"):
            read_clicks(read_settings(clicks=tmp_path / "c.csv"), source)


def test_a_recipe_s_files_lie_beside_it_and_keywords_override_them(tmp_path):
    (tmp_path / "r.toml").write_text('clicks = "c.csv"\nempty_arena = "e.png"\n')
    (tmp_path / "c.csv").write_text("frame,x,y\n2,1,1\n")
    cv2.imwrite(str(tmp_path / "e.png"), coloured_picture(0))
    source = open_source(PICTURES, 10)

    settings = read_settings(pipeline=tmp_path / "r.toml")
    assert read_clicks(settings, source)[0][0].index == 2
    assert tuple(read_empty_arena(settings, source).colour()[5, 50]) == UPPER_RIGHT

    settings = read_settings(pipeline=tmp_path / "r.toml", clicks=[(4, 1, 1)], empty_arena=picture(9))
    assert read_clicks(settings, source)[0][0].index == 4
    assert number(read_empty_arena(settings, source)) == 9


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros((64, 48), np.uint8), "is 48 x 64, and the video is 64 x 48"),
        (np.zeros((48, 64)), "the empty arena: .*8 or 16 bits"),
        ("missing.png", "no such image"),
    ],
)
def test_an_unusable_picture_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        read_empty_arena(read_settings(empty_arena=given), open_source(PICTURES, 10))


def test_hints_count_in_the_fingerprint_by_their_contents(tmp_path):
    video = encode(tmp_path / "a.mp4")
    (tmp_path / "c.csv").write_text("frame,x,y\n2,1,1\n")
    cv2.imwrite(str(tmp_path / "e.png"), picture(0))
    stored = fingerprint(open_job(video, clicks=tmp_path / "c.csv", empty_arena=tmp_path / "e.png"))
    same = {"clicks": [(2, 1, 1)], "empty_arena": picture(0)}
    assert fingerprint(open_job(video, **same)) == stored

    for change in ({"clicks": [(2, 1, 2)]}, {"clicks": None}, {"empty_arena": picture(1)}):
        with pytest.raises(ChangedError, match=r"the (clicks|picture of the empty arena) changed"):
            require_same(Path("out.csv"), stored, fingerprint(open_job(video, **same | change)))


@pytest.mark.parametrize("command", ["track", "check", "live"])
@pytest.mark.parametrize("option", ["--clicks", "--empty-arena"])
def test_the_commands_name_a_missing_file(cli, tmp_path, command, option):
    output = tmp_path / ("out.png" if command == "check" else "out.csv")
    done = cli(command, encode(tmp_path / "a.mp4"), option, "missing", "-o", output)
    assert done.exit_code == 1
    assert "missing: no such" in done.output


def test_live_refuses_clicks(tmp_path):
    with pytest.raises(InputError, match="a live run takes none"):
        cprtrack.live(encode(tmp_path / "a.mp4"), clicks=[(0, 1, 1)])


def tasks_of(tmp_path, text):
    (tmp_path / "sheet.csv").write_text(text)
    return list_tasks(tmp_path / "sheet.csv", tmp_path / "out")


def test_a_sheet_gives_each_video_its_hints_and_trials_may_share_clicks(tmp_path):
    rows = "a.mp4,a.csv,e.png,0,3\na.mp4,a.csv,e.png,9,4\nb.mp4,b.csv,e.png,0,5\n"
    tasks = tasks_of(tmp_path, "video,clicks,empty_arena,start_s,licks\n" + rows)
    refuse_shared_clicks(tasks)
    assert tasks[2].settings == {
        "start_s": 0,
        "clicks": tmp_path / "b.csv",
        "empty_arena": tmp_path / "e.png",
    }


@pytest.mark.parametrize("rows", ["a.mp4,c.csv,\nb.mp4,./c.csv,\n", "a.mp4,c.csv,\nb.mp4,,r.toml\n"])
def test_two_videos_cannot_share_clicks(tmp_path, rows):
    (tmp_path / "r.toml").write_text('clicks = "c.csv"\n')
    with pytest.raises(InputError, match=r"c\.csv: cannot serve both .*a\.mp4 and .*b\.mp4"):
        refuse_shared_clicks(tasks_of(tmp_path, "video,clicks,pipeline\n" + rows))


def test_a_batch_refuses_one_set_of_clicks_for_a_folder(tmp_path):
    for name in ("a.mp4", "b.mp4"):
        encode(tmp_path / name)
    with pytest.raises(InputError, match="cannot serve both"):
        cprtrack.batch(tmp_path, tmp_path / "out", clicks=[(0, 1, 1)])


def test_a_result_never_replaces_its_clicks(tmp_path):
    clicks = tmp_path / "c.csv"
    clicks.write_text("frame,x,y\n2,1,1\n")
    with pytest.raises(InputError, match=r"c\.csv: this run reads it"):
        cprtrack.track(encode(tmp_path / "a.mp4"), clicks, clicks=clicks, overwrite=True)
