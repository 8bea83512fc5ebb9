import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest
from support import rows

import cprtrack
from cprtrack.study import on_dask, workers
from cprtrack.study.tasks import list_tasks

STAGE = """
import os, pathlib, time
class Trouble:
    def __init__(self, job):
        if "deadly" in job.name:
            os._exit(9)
        pathlib.Path(job.name).with_name(f"{os.getpid()}.busy").touch()
        with open(job.name + ".starts", "a") as starts:
            print(os.getpid(), file=starts)
    def write(self, poses):
        time.sleep(0.01)
    def close(self, finished):
        pass
"""


@pytest.fixture
def videos(clip, tmp_path):
    for name in ("a.mp4", "a.mov", "day 2/a.mp4"):
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        shutil.copy(clip, tmp_path / "in" / name)
    (tmp_path / "trouble.py").write_text(STAGE)
    (tmp_path / "recipe.toml").write_text("[[writers]]\nuse = 'trouble:Trouble'")
    return tmp_path / "in"


@pytest.mark.slow
def test_bad_files_and_dead_workers_spoil_nothing_else(cli, videos, model_file, tmp_path):
    shutil.copy(videos / "a.mp4", videos / "deadly.mp4")
    (videos / "=bad.avi").write_text("junk")
    words = (
        "batch",
        videos,
        "--model",
        model_file,
        "--pipeline",
        tmp_path / "recipe.toml",
        "-o",
        videos / "results",
    )
    for outcome in ("done", "skipped"):
        result = cli(*words)
        assert result.exit_code == 1 and "2 of 5 videos failed" in result.stderr
        table = {row["video"]: row for row in rows(videos / "results" / "batch.csv")}
        assert {name: row["outcome"] for name, row in table.items()} == {
            "'=bad.avi": "failed",
            "deadly.mp4": "failed",
        } | dict.fromkeys(("a.mp4", "a.mov", "day 2/a.mp4"), outcome)
        assert table["a.mp4"]["found_percent"] == "100.0" and "died" in table["deadly.mp4"]["message"]
    assert len(rows(videos / "results" / "day 2" / "a.mp4.poses.csv")) == 120


def test_a_sheet_gives_each_trial_its_settings(videos, model_file, tmp_path):
    sheet = tmp_path / "trials.csv"
    sheet.write_text("Trials\nVideo;Start_s;notes\nin\\a.mp4;1,5;first\n\nin/a.mp4;3;\nin/a.mov;;\n")
    assert [outcome.frames for outcome in cprtrack.batch(sheet, tmp_path / "out", model=model_file)] == [
        75,
        30,
        120,
    ]
    for text, cause in (
        ("video,strat_s\na.mp4,1", "row 1.*strat_s"),
        ("video,animals\na.mp4,0", "row 2.*animals"),
        ("video;end_s\na.mp4;1.308", "row 2.*thousands"),
    ):
        sheet.write_text(text)
        with pytest.raises(cprtrack.InputError, match=cause):
            list_tasks(sheet, tmp_path / "out")


def test_names_differ_even_where_case_does_not_count(tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text("video\nA.mp4\na.mp4\n../a.mp4\n")
    assert len({task.name.lower() for task in list_tasks(sheet, tmp_path)}) == 3


def test_trials_of_one_video_keep_their_names_when_their_zones_change(tmp_path):
    def names(radius):
        lines = [f"a.mp4;{end_s};a=circle:9,9,{radius}" for end_s in (1, 2)]
        (tmp_path / "sheet.csv").write_text("\n".join(["video;end_s;zones", *lines]))
        return [task.name for task in list_tasks(tmp_path / "sheet.csv", tmp_path / "out")]

    assert names(5) == names(7) and len(set(names(5))) == 2


def test_several_zones_in_one_cell(videos, model_file, tmp_path):
    zones = ["centre=circle:200,150,90", "object 2=rectangle:0;0;90;90", "3=circle:5,5,5"]
    (sheet := tmp_path / "trials.csv").write_text(
        f'video,zones\nin/a.mp4,"{zones[0]}; {zones[1]}\n{zones[2]}"'
    )
    cprtrack.batch(sheet, tmp_path / "out", model=model_file)
    assert cprtrack.load(tmp_path / "out/in/a.mp4.poses.csv").settings["zones"] == zones
    sheet.write_text('video,zones\nin/a.mp4,"centre=circle:1,2,3,object=circle:4,5,6"')
    with pytest.raises(cprtrack.InputError, match=r"row 2.*several shapes"):
        list_tasks(sheet, tmp_path / "out")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_utf_8_is_tracked_and_reported(clip, model_file, tmp_path):
    name = os.fsdecode(b"M\xe4use.mp4")  # as an old Windows share gives it
    (tmp_path / "in").mkdir()
    shutil.copy(clip, tmp_path / "in" / name)
    for expected in ("done", "skipped"):
        (outcome,) = cprtrack.batch(tmp_path / "in", tmp_path / "out", model=model_file)
        assert (outcome.video, outcome.outcome, outcome.frames) == (name, expected, 120)
    tables = cprtrack.report(tmp_path / "out", tmp_path / "report.html")
    assert list(tables["by-video"].video) == [f"{name}.poses.csv"]
    assert b"M\xe4use.mp4" in (tmp_path / "report.by-video.csv").read_bytes()


def test_a_table_of_the_users_own_is_not_replaced(videos, model_file, tmp_path):
    (table := tmp_path / "batch.csv").write_text("animal,batch\nm1,2\n")
    with pytest.raises(cprtrack.InputError, match="not a batch's table"):
        cprtrack.batch(videos, tmp_path, model=model_file)
    assert table.read_text() == "animal,batch\nm1,2\n"


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("whole_group", [True, False], ids=["from a terminal", "to the parent only"])
@pytest.mark.slow
def test_ctrl_c_stops_a_batch_and_it_goes_on_later(videos, model_file, tmp_path, whole_group):
    (tmp_path / "trouble.py").write_text(STAGE.replace("0.01", "5"))
    words = [sys.executable, "-m", "cprtrack", "batch", videos, "--model", model_file, "-o", tmp_path / "out"]
    words += ["--pipeline", tmp_path / "recipe.toml", "--workers", "1"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        while process.poll() is None and not any(videos.rglob("*.busy")):
            time.sleep(0.05)
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGINT)
        said = process.communicate(timeout=60)[1]  # one video alone would take ten minutes
    assert process.returncode == 1 and "Traceback" not in said
    assert [row["outcome"] for row in rows(tmp_path / "out/batch.csv")] == ["waiting"] * 3
    (tmp_path / "trouble.py").write_text(STAGE.replace("0.01", "0.0"))
    assert subprocess.run(words).returncode == 0


def test_windows_gets_no_more_workers_than_it_allows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert [workers.usable_workers(wanted) for wanted in (8, 128)] == [8, 61]


@pytest.fixture
def dask():
    """A scheduler's address, and two workers in processes that a test may kill."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", processes=False, protocol="tcp", dashboard_address="127.0.0.1:0"
    ) as cluster:
        words = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        words += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        processes = [subprocess.Popen(words, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=60)
            yield cluster.scheduler_address, processes
        finally:
            for process in processes:
                process.kill()
                process.wait()


def kill_when_busy(process, videos):
    def watch():
        while process.poll() is None and not any(videos.rglob(f"{process.pid}.busy")):
            time.sleep(0.02)
        process.kill()

    threading.Thread(target=watch, daemon=True).start()


@pytest.mark.slow
def test_dask_survives_a_killed_worker_with_the_local_bytes(dask, videos, model_file, tmp_path):
    scheduler, processes = dask
    settings = {"model": model_file, "pipeline": tmp_path / "recipe.toml"}
    kill_when_busy(processes[0], videos)
    outcomes = cprtrack.batch(videos, tmp_path / "dask", scheduler=scheduler, **settings)
    assert processes[0].poll() is not None and [o.outcome for o in outcomes] == ["done"] * 3
    cprtrack.batch(videos, tmp_path / "local", **settings)
    from_dask, local = (
        {f.relative_to(tmp_path / d): f.read_bytes() for f in (tmp_path / d).rglob("*.*")}
        for d in ("dask", "local")
    )
    assert from_dask == local


@pytest.mark.slow
def test_dask_does_not_track_a_lost_workers_finished_video_again(dask, videos, model_file, tmp_path):
    scheduler, processes = dask
    for number in range(3):
        shutil.copy(videos / "a.mp4", videos / f"more{number}.mp4")
    settings = {"model": model_file, "pipeline": tmp_path / "recipe.toml", "overwrite": True}
    tasks = [replace(task, settings=settings) for task in list_tasks(videos, tmp_path / "out")]
    outcomes = on_dask.track_on_dask(tasks, tmp_path / "out", scheduler)
    first = next(outcomes)
    starts = videos / f"{first.video}.starts"
    next(process for process in processes if process.pid == int(starts.read_text())).kill()
    assert [outcome.outcome for outcome in (first, *outcomes)] == ["done"] * 6
    assert len(starts.read_text().split()) == 1


@pytest.mark.slow
def test_dask_says_so_and_ends_when_all_workers_are_gone(
    dask, videos, model_file, tmp_path, monkeypatch, caplog
):
    scheduler, processes = dask
    monkeypatch.setattr(on_dask, "PATIENCE_S", 1.0)
    for process in processes:
        kill_when_busy(process, videos)
    settings = {"model": model_file, "pipeline": tmp_path / "recipe.toml"}
    outcomes = cprtrack.batch(videos, tmp_path / "out", scheduler=scheduler, **settings)
    assert [(outcome.outcome, outcome.message) for outcome in outcomes] == [
        ("failed", on_dask.NO_WORKERS_LEFT)
    ] * 3
    assert "no workers left" in caplog.text
