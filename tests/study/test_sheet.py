import pytest

from cprtrack.errors import InputError
from cprtrack.study.sheet import Cell, Sheet

VIDEOS = ["day1/a.mp4", "day1/b.mp4", "day2/b.mp4", "C.avi"]


@pytest.fixture
def sheet(tmp_path):
    sheet = Sheet(tmp_path / "app/sheet.csv", tmp_path)
    sheet.add(VIDEOS)
    return sheet


def take_in(sheet, text):
    path = sheet.path.parent.with_name("other.csv")
    path.write_text(text)
    return sheet.take_in(path, VIDEOS)


def test_any_text_is_read_as_it_was_set(sheet, tmp_path):
    cells = {
        Cell(video, "Dosis µg"): text
        for video, text in zip(VIDEOS, ["+/+", 'a,"b";c', "007", "NA"], strict=True)
    }
    for place, text in cells.items():
        sheet.set(place, text)
    sheet.save()
    assert Sheet(sheet.path, tmp_path).cells() == cells


def test_another_sheet_may_name_its_videos_as_people_do(sheet):
    unknown = take_in(
        sheet, "Cohort 3\nVideo;Group;PX_PER_CM\nA;wt;7,5\n\nD:\\lab\\day2\\b.mp4;ko;\nc.AVI;ko;\nz.mp4;wt;\n"
    )
    assert unknown == ["z.mp4"]
    assert [sheet.row(video).get("Group") for video in VIDEOS] == ["wt", None, "ko", "ko"]
    assert sheet.tasks()["day1/a.mp4"].settings == {"px_per_cm": 7.5}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("video,group\nb.mp4,wt\n", "row 2: b.mp4 may be day1/b.mp4 or day2/b.mp4"),
        ("video,group\na.mp4,wt\nday1/a.mp4,ko\n", "row 3: lists day1/a.mp4 again"),
        ("video,group\nz.mp4,wt\n", "names none of these videos"),
    ],
)
def test_a_sheet_that_is_not_clear_is_refused(sheet, text, cause):
    with pytest.raises(InputError, match=cause):
        take_in(sheet, text)


def test_a_row_that_moves_never_replaces_one_that_is_filled_in(sheet):
    for video in VIDEOS[:3]:
        sheet.set(Cell(video, "was"), video)
    sheet.rename({"day1/a.mp4": "day1/b.mp4", "day2/b.mp4": "C.avi"})
    assert sheet.cells() == {
        ("day1/a.mp4", "was"): "day1/a.mp4",
        ("day1/b.mp4", "was"): "day1/b.mp4",
        ("C.avi", "was"): "day2/b.mp4",
    }
