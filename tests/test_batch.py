import shutil
import subprocess
import sys
import threading
import time

import pytest
from support import rows

import cprtrack
from cprtrack.batching.tasks import list_tasks

STAGE = """
import os, pathlib, time
class Trouble:
    def __init__(self, job):
        if "deadly" in job.name:
            os._exit(9)
        pathlib.Path(job.name).with_name(f"{os.getpid()}.busy").touch()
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


def test_dask_survives_a_killed_worker_with_the_local_bytes(videos, model_file, tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {"model": model_file, "pipeline": tmp_path / "recipe.toml"}
    with distributed.LocalCluster(
        0, host="127.0.0.1", processes=False, protocol="tcp", dashboard_address="127.0.0.1:0"
    ) as cluster:
        words = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
            "--host=127.0.0.1",
        ]
        workers = [subprocess.Popen(words, stderr=subprocess.DEVNULL) for _ in range(2)]

        def kill_when_busy():
            while workers[0].poll() is None and not any(videos.rglob(f"{workers[0].pid}.busy")):
                time.sleep(0.02)
            workers[0].kill()

        try:
            cluster.wait_for_workers(2, timeout=60)
            threading.Thread(target=kill_when_busy, daemon=True).start()
            outcomes = cprtrack.batch(
                videos, tmp_path / "dask", scheduler=cluster.scheduler_address, **settings
            )
            assert workers[0].poll() is not None and [o.outcome for o in outcomes] == ["done"] * 3
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    cprtrack.batch(videos, tmp_path / "local", **settings)
    dask, local = (
        {f.relative_to(tmp_path / d): f.read_bytes() for f in (tmp_path / d).rglob("*.*")}
        for d in ("dask", "local")
    )
    assert dask == local
