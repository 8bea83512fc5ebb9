import pytest

from cprtrack._util import text
from cprtrack._util.text import cell, guarded, read_text, unguarded
from cprtrack.errors import InputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_the_usual_encodings_and_line_endings_read_alike(tmp_path, encoding, line_ending):
    content = "video,group\nkäfig.mp4,contrôle\n"
    path = tmp_path / "sheet.csv"
    path.write_bytes(content.replace("\n", line_ending).encode(encoding))
    assert read_text(path) == content


def test_a_file_that_is_not_text_is_refused(tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_bytes(b"\x81\x8d\x90")
    with pytest.raises(InputError, match="not a text file"):
        read_text(path)


def test_a_huge_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_SIZE_MB", 0)
    path = tmp_path / "sheet.csv"
    path.write_text("a")
    with pytest.raises(InputError, match="larger than the limit"):
        read_text(path)


@pytest.mark.parametrize("formula", ["=1+1", "+a", "-a", "@a", "\ta"])
def test_a_formula_is_guarded_and_read_back(formula):
    assert guarded(formula) == "'" + formula
    assert unguarded(guarded(formula)) == formula


@pytest.mark.parametrize("plain", ["nest", "'quoted'", "a=b", ""])
def test_other_text_is_left_alone(plain):
    assert guarded(plain) == plain
    assert unguarded(plain) == plain


def test_a_cell_is_quoted_only_if_it_needs_to_be():
    assert cell("nest") == "nest"
    assert cell('=a,"b"') == '"\'=a,""b"""'
