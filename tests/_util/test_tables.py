import math
from pathlib import Path

import pytest

from cprtrack._util.tables import Row, read_table
from cprtrack.errors import InputError


def row_of(*cells, path=Path("table.csv")):
    return Row(path, 7, list(cells), ",")


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_a_table_starts_at_its_headings_and_keeps_the_files_row_numbers(tmp_path, separator):
    path = tmp_path / "table.csv"
    path.write_text("My study\n\nVideo,group\n,\na.mp4, control \n".replace(",", separator))
    headings, first = read_table(path, "video")
    assert (headings.number, headings.cells) == (3, ["Video", "group"])
    assert (first.number, first.cells) == (5, ["a.mp4", "control"])
    assert first.separator == separator


def test_a_table_without_the_heading_is_refused(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="holds video or image"):
        read_table(path, "video", "image")


@pytest.mark.parametrize(
    ("text", "number"), [("1.5", 1.5), ("1,5", 1.5), ("\N{MINUS SIGN}2", -2), ("'3", 3), (".5e-1", 0.05)]
)
def test_numbers_are_read_as_spreadsheets_write_them(text, number):
    assert row_of(text).value(0) == number


def test_blank_and_missing_cells_are_nan():
    row = row_of("", "NaN", "#N/A")
    assert all(math.isnan(row.value(column)) for column in range(4))


@pytest.mark.parametrize("text", ["1,000.5", "1 000", "inf", "1e999", "12 px"])
def test_a_doubtful_number_is_refused_with_its_place(text):
    with pytest.raises(InputError, match="row 7, column 2"):
        row_of("0", text).value(1)


@pytest.mark.parametrize("name", ["img.png", "labeled-data\\day1\\img.png", "renamed/day0/img.png"])
def test_an_image_is_found_from_the_project_or_beside_the_table(tmp_path, name):
    folder = tmp_path / "labeled-data" / "day1"
    folder.mkdir(parents=True)
    (folder / "img.png").touch()
    assert row_of(path=folder / "labels.csv").image(name) == folder / "img.png"


def test_a_missing_image_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot find the image 'gone"):
        row_of(path=tmp_path / "labels.csv").image("gone.png")
