import http.client
import shutil
import threading
from contextlib import suppress
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
import yaml
from support import SAMPLES
from webapp_support import TWO_POINT_PLAN

from cprtrack.labels.files import read_labels
from cprtrack.webapp.label_store import LabelStore
from cprtrack.webapp.project import Project


def snout_xs(folder):
    """The x of the first animal's first point, in each labelled frame on the disk."""
    return [still.points[0, 0, 0] for still in read_labels(folder / "cprtrack-project").stills]


def test_a_kill_while_saving_loses_no_label_that_was_confirmed(serve):
    server, folder = serve("mouse.mp4")
    server.set_plan(**TWO_POINT_PLAN)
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
    server.set_plan(**TWO_POINT_PLAN)
    server.call("labels/update", video="mouse.mp4", after=[[[1, 2], [50, 60]]])
    assert "would lose" in server.refusal(
        "labels/plan", plan={"kind": "keypoints", "points": ["nose", "tailbase"]}
    )
    assert "would lose" in server.refusal("labels/plan", plan={"kind": "ellipse"})
    server.set_plan(kind="keypoints", points=["tailbase", "ear", "snout"])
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
    server.set_plan(**TWO_POINT_PLAN)
    for offset, video in enumerate(server.standings()):
        server.call("labels/update", video=video, after=[[[offset, 2], [50, 60]]])
    assert sorted(snout_xs(folder)) == [0, 1]


def test_a_deeplabcut_project_keeps_all_that_was_not_corrected(serve, deeplabcut_project):
    file = deeplabcut_project / "labeled-data/day1/CollectedData_Lab.csv"
    config = deeplabcut_project / "config.yaml"
    text_before, config_before = file.read_text(), config.read_text()
    server, _ = serve()
    at = {"video": "labeled-data/day1", "frame": 0}
    before = server.call("labels/frame", **at)["saved"]
    after = [[before[0][0], [170, 110]], before[1]]
    server.call("labels/update", **at, before=before, after=after)
    assert file.read_text() == text_before.replace("160.0,100.0", "170.0,110.0")
    assert config.read_text() == config_before
    as_deeplabcut_converts_it = pd.read_csv(file, header=[0, 1, 2, 3], index_col=[0, 1, 2])
    hdf5 = pd.read_hdf(file.with_suffix(".h5"))
    pd.testing.assert_frame_equal(
        hdf5, as_deeplabcut_converts_it, check_index_type=False, check_column_type=False
    )
    assert "room for 2" in server.refusal("labels/update", **at, before=after, after=[*after, after[0]])


def test_points_can_exchange_their_names_but_cannot_share_one(serve, deeplabcut_project):
    server, folder = serve()
    plan = {"kind": "keypoints", "points": ["snout", "tailbase"]}
    assert "would lose" in server.refusal("labels/plan", plan=plan, new_names={"snout": "tailbase"})
    server.set_plan(**plan, new_names={"snout": "tailbase", "tailbase": "snout"})
    assert server.call("labels/frame", video="labeled-data/day1", frame=1)["saved"][1] == [
        [110, 60],
        [50, 60],
    ]
    assert yaml.safe_load((folder / "config.yaml").read_text())["skeleton"] == [["tailbase", "snout"]]


def test_without_pytables_no_outdated_hdf5_is_left_to_train_on(deeplabcut_project, monkeypatch):
    monkeypatch.setattr("cprtrack.labels.deeplabcut_table.find_spec", lambda name: None)
    hdf5 = deeplabcut_project / "labeled-data/day1/CollectedData_Lab.h5"
    hdf5.write_text("earlier")
    store = LabelStore(Project(deeplabcut_project))
    store.put("labeled-data/day1", 2, np.array([[[1.0, 2], [50, 60]]]))
    assert store.needs_converting and not hdf5.exists()
    assert hdf5.with_suffix(".h5.outdated").read_text() == "earlier"


def test_new_labels_do_not_mix_with_pictures_that_may_be_cropped(serve, deeplabcut_project):
    shutil.copy(SAMPLES / "mouse.mp4", deeplabcut_project / "day1.mp4")
    server, folder = serve()
    server.call("labels/update", video="day1.mp4", frame=1, after=[[[1, 2], [50, 60]]])
    assert server.call("cohort")["pictures"] == ["labeled-data/day1"]
    videos = yaml.safe_load((folder / "config.yaml").read_text())["video_sets"]
    sets = {path.name for path in folder.glob("labeled-data/*")}
    assert {PureWindowsPath(video).stem for video in videos} == sets and len(sets) == 2
    assert len(read_labels(folder).stills) == 3
