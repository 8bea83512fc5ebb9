"""No run costs the user a file, and no failure leaves a result made of two runs."""

import errno
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from support import SAMPLES, rows

import cprtrack
from cprtrack._util.claims import claimed
from cprtrack.sources import open_source

KILLED_WHILE_PUBLISHING = """
import os, sys
from pathlib import Path
from cprtrack._util.claims import claimed

main, left, replace = Path(sys.argv[1]), int(sys.argv[2]), Path.replace

def replace_then_die(source, target):
    global left
    replace(source, target)
    if not (left := left - 1):
        os._exit(9)

Path.replace = replace_then_die
beside = [main.with_name(name) for name in ("kept.txt", "added.txt", "dropped.txt")]
with claimed(main, ".txt", True, beside=beside) as staged:
    for path in (main, *beside[:2]):
        staged(path).write_text("new")
"""


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


class Hook:
    """A writer that calls a function at the first frame."""

    def __init__(self, function):
        self.function = function

    def write(self, poses):
        if poses.frame == 0:
            self.function()

    def close(self, finished):
        pass


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("resume", [(), ("--resume",)], ids=["new", "resumed"])
@pytest.mark.parametrize("name", ["trial.json", "trial.events.csv", "trial.overlay.mp4", "trial.model.npz"])
def test_the_users_own_files_beside_the_output_are_refused_before_any_work(cli, clip, tmp_path, name, resume):
    (tmp_path / name).write_text('{"animal": "m12"}')
    done = cli("track", clip, "--overlay", *resume, "-o", tmp_path / "trial.csv")
    assert done.exit_code == 1 and f"{name}: already exists" in done.stderr and "Learning" not in done.stderr
    assert contents(tmp_path) == {name: b'{"animal": "m12"}'}


def test_predict_and_live_refuse_them_too(clip, model_file, tmp_path):
    (tmp_path / "a.json").write_text("mine")
    (tmp_path / "b.zones.csv").write_text("mine")
    with pytest.raises(cprtrack.InputError, match=r"a\.json: already exists"):
        cprtrack.predict([SAMPLES / "mouse_labels/img00.jpg"], model_file, tmp_path / "a.csv")
    with pytest.raises(cprtrack.InputError, match=r"b\.zones\.csv: already exists"):
        cprtrack.live(clip, tmp_path / "b.csv", model=model_file, zones=["nest=circle:9,9,9"])
    assert set(contents(tmp_path).values()) == {b"mine"}


def test_a_failed_run_leaves_them_alone_even_with_overwrite(clip, model_file, tmp_path):
    (tmp_path / "trial.json").write_text("mine")
    with pytest.raises(KeyboardInterrupt):
        cprtrack.track(
            clip, tmp_path / "trial.csv", model=model_file, overwrite=True, writers=[Hook(interrupt)]
        )
    assert (tmp_path / "trial.json").read_text() == "mine"


@pytest.mark.slow
def test_a_second_run_to_one_output_is_refused_while_the_first_lasts(clip, model_file, tmp_path):
    words = [sys.executable, "-m", "cprtrack", "track", SAMPLES / "mouse.mp4", "--model", model_file]
    out, second = tmp_path / "out.csv", []

    def run_another():
        second.append(subprocess.run([*words, "--overwrite", "-o", out], capture_output=True, text=True))
        with pytest.raises(cprtrack.InputError, match="another run is writing"):
            cprtrack.train(SAMPLES / "mouse_labels", tmp_path / "out.model.npz", overwrite=True)

    cprtrack.track(clip, out, writers=[Hook(run_another)])
    assert second[0].returncode == 1 and "another run is writing" in second[0].stderr
    assert len(rows(out)) == 120
    assert set(contents(tmp_path)) == {
        "out.csv",
        "out.json",
        "out.events.csv",
        "out.model.npz",
        "out.check.png",
    }


@pytest.mark.parametrize("name", ["x.overlay.mp4", "x.overlay.partial.mp4"])
def test_an_input_is_never_replaced(cli, clip, model_file, tmp_path, name):
    video = shutil.copy(clip, tmp_path / name)
    done = cli("track", video, "--model", model_file, "--overlay", "--overwrite", "-o", tmp_path / "x.csv")
    assert done.exit_code == 1 and "this run reads it" in done.stderr
    assert contents(tmp_path) == {name: clip.read_bytes()}


def test_videos_that_differ_only_in_their_ending_get_outputs_of_their_own(cli, clip, model_file, tmp_path):
    videos = shutil.copy(clip, tmp_path / "a.mp4"), shutil.copy(SAMPLES / "mouse.mp4", tmp_path / "a.avi")
    for video in (*videos, *videos):
        assert cli("track", video, "--model", model_file, "--overwrite").exit_code == 0
    assert [len(rows(tmp_path / name)) for name in ("a.poses.csv", "a.avi.poses.csv")] == [120, 600]


@pytest.mark.parametrize("options", [(), ("--resume", "--overlay")])
def test_a_result_whose_csv_was_deleted_is_tracked_again(cli, clip, model_file, tmp_path, options):
    words = "track", clip, "--model", model_file, *options, "-o", tmp_path / "out.csv"
    cli(*words, "--end", 1)
    (tmp_path / "out.csv").unlink()
    assert cli(*words).exit_code == 0 and cprtrack.load(tmp_path / "out.csv").record["frames"] == 120


def test_stopped_rows_give_way_only_to_a_run_of_the_same_video(clip, model_file, tmp_path):
    out = tmp_path / "out.csv"
    with pytest.raises(KeyboardInterrupt):
        cprtrack.track(clip, out, model=model_file, writers=[Hook(interrupt)])
    before = contents(tmp_path)
    with pytest.raises(cprtrack.InputError, match="an earlier run that did not finish"):
        cprtrack.track(SAMPLES / "mouse.mp4", out, model=model_file)
    cprtrack.export(tmp_path / "out.partial.csv", "dlc-csv", out)
    out.unlink()
    assert contents(tmp_path) == before
    cprtrack.track(clip, out, model=model_file)
    assert set(contents(tmp_path)) == {"out.csv", "out.json", "out.events.csv"}


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.events.csv"])
def test_a_file_that_is_open_in_excel_leaves_the_old_result_whole(
    cli, clip, model_file, tmp_path, monkeypatch, name
):
    words = "track", clip, "--model", model_file, "-o", tmp_path / "out.csv"
    cli(*words, "--end", 1)
    old, replace = contents(tmp_path), Path.replace

    def as_windows_does(source, target):
        if name in (source.name, target.name):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_windows_does)
        done = cli(*words, "--overwrite")
    assert done.exit_code == 1 and f"{name} cannot be replaced" in done.stderr
    assert old.items() <= contents(tmp_path).items()
    assert "the settings changed" in cli(*words, "--resume").stderr
    assert "Wrote" in cli(*words, "--resume", "--overwrite").stderr
    assert len(rows(tmp_path / "out.csv")) == 120 and set(contents(tmp_path)) == set(old)


def test_a_kill_at_any_step_of_publishing_leaves_all_old_or_all_new(tmp_path):
    old = dict.fromkeys(("main.txt", "kept.txt", "dropped.txt"), b"old")
    new = dict.fromkeys(("main.txt", "kept.txt", "added.txt"), b"new")
    outcomes = []
    for steps in count(1):
        (folder := tmp_path / str(steps)).mkdir()
        for name, content in old.items():
            (folder / name).write_bytes(content)
        words = [sys.executable, "-c", KILLED_WHILE_PUBLISHING, folder / "main.txt", str(steps)]
        if subprocess.run(words).returncode == 0:
            break
        with pytest.raises(cprtrack.InputError, match="was killed"):
            cprtrack.load(folder / "main.txt")
        with pytest.raises(cprtrack.InputError, match="exists"), claimed(folder / "main.txt", ".txt", False):
            pass
        outcomes.append({name: content for name, content in contents(folder).items() if name[0] != "."})
    assert outcomes == [old] * 5 + [new]


def test_a_prepared_pipeline_that_never_runs_holds_nothing(clip, mouse_model, tmp_path):
    first, second = (cprtrack.prepare(clip, tmp_path / "out.csv", model=mouse_model) for _ in range(2))
    second[1].run(second[0].source.frames())
    with pytest.raises(cprtrack.InputError, match="already exists"):
        first[1].run(first[0].source.frames())
    assert len(rows(tmp_path / "out.csv")) == 120


def test_a_recipe_and_an_option_may_both_ask_for_the_overlay(cli, clip, model_file, tmp_path):
    (tmp_path / "r.toml").write_text("[[writers]]\nuse = 'overlay'")
    options = "--model", model_file, "--overlay", "--pipeline", tmp_path / "r.toml"
    assert cli("track", clip, *options, "-o", tmp_path / "out.csv").exit_code == 0
    assert len(list(open_source(tmp_path / "out.overlay.mp4").frames())) == 120
