import os

import pytest

from cprtrack._util.files import digest, relative_path, write_whole


def test_digests_stay_as_stored_files_have_them():
    assert digest(b"abc") == "ba7816bf8f01cfea"


def test_a_relative_path_has_forward_slashes_and_may_lead_up(tmp_path):
    assert relative_path(tmp_path / "videos" / "a.mp4", tmp_path / "results") == "../videos/a.mp4"


def test_a_failed_write_leaves_the_old_content_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("no space left")

    path = tmp_path / "new folder" / "record.json"
    write_whole(path, b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        write_whole(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(path.parent.iterdir()) == [path]
