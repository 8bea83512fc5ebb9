"""Claims by themselves. tests/results/ has them in whole runs, and in runs that are killed."""

from pathlib import Path

import pytest

from cprtrack._util.claims import claimed, is_half_published, locked
from cprtrack.errors import InputError


@pytest.fixture
def main(tmp_path):
    """An earlier run's main file, which has side.txt beside it."""
    (tmp_path / "main.txt").write_text("old")
    (tmp_path / "side.txt").write_text("old")
    return tmp_path / "main.txt"


def visible_files(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if not file.name.startswith(".")}


def test_outputs_appear_at_the_end_and_those_not_written_again_are_removed(main, tmp_path):
    side = tmp_path / "side.txt"
    added = tmp_path / "added.txt"
    with claimed(main, ".txt", overwrite=True, beside=[side, added]) as staged:
        staged(main).write_text("new")
        staged(added).write_text("new")
        assert visible_files(tmp_path) == {"main.txt": "old", "side.txt": "old"}
    assert visible_files(tmp_path) == {"main.txt": "new", "added.txt": "new"}


def test_a_failed_run_leaves_the_old_files_and_no_draft(main, tmp_path):
    with pytest.raises(RuntimeError), claimed(main, ".txt", overwrite=True) as staged:
        staged(main).write_text("new")
        raise RuntimeError
    assert main.read_text() == "old"
    assert not staged(main).exists()


def test_if_the_main_file_cannot_be_replaced_the_others_are_put_back(main, tmp_path, monkeypatch):
    replace = Path.replace

    def refuse_main(source, target):
        if target == main:
            raise PermissionError(13, "in use")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refuse_main)
    side = tmp_path / "side.txt"
    with (
        pytest.raises(OSError, match=r"main\.txt cannot be replaced: in use"),
        claimed(main, ".txt", overwrite=True, beside=[side]) as staged,
    ):
        staged(main).write_text("new")
        staged(side).write_text("new")
    assert visible_files(tmp_path) == {"main.txt": "old", "side.txt": "old"}
    assert not is_half_published(main)


def test_an_existing_file_is_replaced_only_on_request(main):
    with pytest.raises(InputError, match="give --overwrite"), claimed(main, ".txt", overwrite=False):
        pass


def test_an_input_is_never_replaced(main):
    inputs = [None, "not a path " * 999, str(main)]
    with pytest.raises(InputError, match="this run reads it"), claimed(main, ".txt", True, inputs=inputs):
        pass


def test_a_wrong_ending_is_refused(main):
    with pytest.raises(InputError, match=r"ends in \.csv"), claimed(main, ".csv", overwrite=True):
        pass


def test_a_file_has_one_writer_at_a_time(main):
    with locked(main), pytest.raises(InputError, match="another run"), claimed(main, ".txt", overwrite=True):
        pass
    with claimed(main, ".txt", overwrite=True) as staged:
        staged(main).write_text("new")
    assert main.read_text() == "new"
