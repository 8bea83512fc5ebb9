import shutil

import numpy as np
import pytest
from support import SAMPLES
from webapp_support import TWO_POINT_PLAN

import cprtrack
from cprtrack.labels.files import read_labels

pytestmark = pytest.mark.slow

ARENA = {"key": "arena", "kind": "circle", "points": [[200, 150], [400, 150]]}


@pytest.fixture
def worked_on(served_with_model):
    server, folder = served_with_model
    server.set_plan(**TWO_POINT_PLAN)
    server.call("labels/update", video="a.mp4", frame=7, after=[[[1, 2], [50, 60]]])
    server.call("cohort/cells", cells=[["a.mp4", "group", "mutant"]])
    server.call("setup/shape", video="a.mp4", new=ARENA)
    server.track()
    return server, folder


def test_a_video_that_is_moved_while_the_app_is_closed_keeps_all_that_it_had(worked_on, serve):
    server, folder = worked_on
    server.close()
    (folder / "day2").mkdir()
    (folder / "a.mp4").rename(folder / "day2/m7.mp4")
    server, _ = serve()
    (standing,) = server.standings().values()
    assert standing["video"] == "day2/m7.mp4" and standing["cells"] == {"group": "mutant"}
    assert standing["results"] == ["a.poses.csv"] and not standing["needs_tracking"]
    assert server.call("labels", video="day2/m7.mp4")["frames"] == [7]
    assert server.call("setup", video="day2/m7.mp4")["problem"] == ""
    (trial,) = cprtrack.report(folder)["by-trial"].itertuples()
    assert (trial.video, trial.group, trial.quality) == ("a.poses.csv of m7.mp4", "mutant", "good")


def test_videos_that_exchange_their_names_take_their_groups_and_results_along(worked_on):
    server, folder = worked_on
    shutil.copy(SAMPLES / "mouse.mp4", folder / "b.mp4")
    server.standings()
    server.call("cohort/cells", cells=[["b.mp4", "group", "wild type"]])
    for old, new in ("ac", "ba", "cb"):
        (folder / f"{old}.mp4").rename(folder / f"{new}.mp4")
    now = {video: (one["cells"]["group"], one["results"]) for video, one in server.standings().items()}
    assert now == {"a.mp4": ("wild type", []), "b.mp4": ("mutant", ["a.poses.csv"])}
    assert server.call("labels", video="b.mp4")["frames"] == [7]


def test_a_video_that_takes_anothers_name_has_neither_its_poses_nor_its_labels(worked_on):
    server, folder = worked_on
    shutil.copy(SAMPLES / "mouse.mp4", folder / "a.mp4")
    assert server.call("video", video="a.mp4")["frames"] == 600
    assert server.standings()["a.mp4"]["results"] == server.call("labels", video="a.mp4")["frames"] == []
    server.call("labels/update", video="a.mp4", frame=7, after=[[[3, 4], [50, 60]]])
    old, new = read_labels(folder / "cprtrack-project").stills
    assert (old.points[0, 0, 0], new.points[0, 0, 0]) == (1, 3)
    assert not np.array_equal(old.image(), new.image())
    assert server.call("cohort")["pictures"] == ["cprtrack-project/labeled-data/a"]


def test_a_video_that_is_gone_still_counts_and_its_labels_stay_in_view(worked_on, tmp_path):
    server, folder = worked_on
    shutil.move(folder / "a.mp4", tmp_path)
    cohort = server.call("cohort")
    assert [(one["state"], one["is_gone"]) for one in cohort["videos"]] == [("done", True)]
    assert server.call("labels", video=cohort["pictures"][0])["frames"] == [0]
    server.run_task("outputs/report", results=[], by="group")


def test_a_video_that_is_copied_and_later_deleted_has_moved(worked_on):
    server, folder = worked_on
    shutil.copy(folder / "a.mp4", folder / "b.mp4")
    assert server.standings()["b.mp4"]["results"] == []
    (folder / "a.mp4").unlink()
    (standing,) = server.standings().values()
    assert (standing["cells"], standing["results"]) == ({"group": "mutant"}, ["a.poses.csv"])


def test_a_result_that_moves_with_its_video_keeps_its_set_up(worked_on):
    server, folder = worked_on
    (folder / "day2").mkdir()
    for path in list(folder.glob("a.*")):
        shutil.move(path, folder / "day2")
    assert not server.standings()["day2/a.mp4"]["needs_tracking"]
    assert cprtrack.report(folder)["by-trial"]["group"].item() == "mutant"
