import shutil

import numpy as np
from webapp_support import TWO_POINT_PLAN

from cprtrack.labels.files import read_labels


def test_a_video_that_takes_anothers_name_has_neither_its_poses_nor_its_labels(served_with_model):
    server, folder = served_with_model
    server.call("labels/plan", **TWO_POINT_PLAN)
    server.call("labels/update", video="a.mp4", frame=7, after=[[[1, 2], [50, 60]]])
    server.run_task("task/track", video="a.mp4")
    shutil.copy(folder / "mouse.mp4", folder / "a.mp4")
    assert server.call("video", video="a.mp4")["frames"] == 600
    assert server.call("results", video="a.mp4") == server.call("labels", video="a.mp4")["frames"] == []
    server.call("labels/update", video="a.mp4", frame=7, after=[[[3, 4], [50, 60]]])
    old, new = read_labels(folder / "cprtrack-project").stills
    assert (old.points[0, 0, 0], new.points[0, 0, 0]) == (1, 3)
    assert not np.array_equal(old.image(), new.image())
