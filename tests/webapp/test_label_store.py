import http.client
import shutil
import threading
from contextlib import suppress

import numpy as np
import yaml
from support import SAMPLES
from webapp_support import TWO_POINT_PLAN

from cprtrack.labels.files import read_labels


def snout_xs(folder):
    """The x of the first animal's first point, in each labelled frame on the disk."""
    return [still.points[0, 0, 0] for still in read_labels(folder / "cprtrack-project").stills]


def test_a_kill_while_saving_loses_no_label_that_was_confirmed(serve):
    server, folder = serve("mouse.mp4")
    server.call("labels/plan", **TWO_POINT_PLAN)
    confirmed = []
    with suppress(OSError, http.client.HTTPException):
        for frame in range(600):
            server.call("labels/update", video="mouse.mp4", frame=frame, after=[[[frame % 300, 5], [60, 70]]])
            confirmed.append(frame)
            if frame == 10:
                threading.Timer(0.1, server.process.kill).start()
    assert 10 < len(confirmed) < 600
    restarted, _ = serve()
    assert restarted.call("labels", video="mouse.mp4")["frames"][: len(confirmed)] == confirmed
    assert snout_xs(folder)[:10] == confirmed[:10]


def test_the_skeleton_and_the_animals_can_grow_but_labels_are_never_dropped(serve):
    server, folder = serve("mouse.mp4", "two_mice.mp4")
    server.call("labels/plan", **TWO_POINT_PLAN)
    server.call("labels/update", video="mouse.mp4", after=[[[1, 2], [50, 60]]])
    assert "would lose" in server.refusal("labels/plan", kind="keypoints", points=["nose", "tailbase"])
    assert "would lose" in server.refusal("labels/plan", kind="ellipse")
    server.call("labels/plan", kind="keypoints", points=["tailbase", "ear", "snout"])
    server.call(
        "labels/update", video="two_mice.mp4", after=[[[5, 5], None, [50, 5]], [[9, 9], None, [9, 60]]]
    )
    one, two = read_labels(folder / "cprtrack-project/config.yaml").stills
    assert np.array_equal(one.points, [[[50, 60], [np.nan, np.nan], [1, 2]]], equal_nan=True)
    assert len(two.points) == 2
    config = yaml.safe_load((folder / "cprtrack-project/config.yaml").read_text())
    assert config["multianimalbodyparts"] == ["tailbase", "ear", "snout"]
    assert len(config["individuals"]) == 2


def test_videos_of_one_name_keep_their_labels_apart(serve):
    server, folder = serve("mouse.mp4")
    (folder / "day2").mkdir()
    shutil.copy(SAMPLES / "two_mice.mp4", folder / "day2/mouse.mp4")
    server.call("labels/plan", **TWO_POINT_PLAN)
    for offset, video in enumerate(server.call("folder")["videos"]):
        server.call("labels/update", video=video, after=[[[offset, 2], [50, 60]]])
    assert sorted(snout_xs(folder)) == [0, 1]
