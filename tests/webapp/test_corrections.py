import shutil

import numpy as np
import pytest
from support import SAMPLES

import cprtrack
from cprtrack.errors import InputError
from cprtrack.labels.files import read_labels
from cprtrack.results.edits import Edit
from cprtrack.webapp import corrections, review
from cprtrack.webapp.project import Project

RESULT = "out/pair.csv"


@pytest.fixture
def project(folder, tracked_pair):
    return Project(shutil.copytree(tracked_pair, folder, dirs_exist_ok=True))


def change(function, kind, project, result=RESULT, **fields):
    overview = review.overview(project, review.ResultRequest(result))
    seen = {"version": overview["version"], "seen": list(overview["edits"])}
    return function(project, kind(result, **(seen | fields)))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"edit": Edit("flip", 100, 150, (0,))}, "only the frames 0 to 149"),
        ({"edit": Edit("swap", 0, 9, (0, 2))}, "no animal 2"),
        ({"edit": Edit("flip", 0, 9, (0,)), "version": "1"}, "tracked again"),
        ({"edit": Edit("flip", 0, 9, (0,)), "seen": [Edit("flip", 1, 2, (0,))]}, "another tab"),
    ],
)
def test_an_edit_that_does_not_fit_is_refused(project, fields, cause):
    with pytest.raises(InputError, match=cause):
        change(corrections.add, corrections.AddRequest, project, **fields)
    assert cprtrack.load(project.root / RESULT).edits == ()


def test_keypoints_follow_a_pose_and_a_pose_follows_its_ends(project):
    def place(**fields):
        change(corrections.place, corrections.PlaceRequest, project, frame=3, animal=1, **fields)
        return cprtrack.load(project.root / RESULT).table.iloc[7]

    handles = [(160, 100), (100, 100), (130, 110)]
    row = place(handles=handles)
    assert (row.x, row.heading_deg, row.width, row.snout_x, row.tailbase_x) == (130, 0, 20, 160, 100)
    assert 130 < row.leftear_x < 160
    row = place(handles=handles, points=[(100, 160), None, None, (100, 100)])
    assert (row.x, row.y, row.heading_deg, row.length) == (100, 130, 90, 60)
    assert len(cprtrack.load(project.root / RESULT).edits) == 1


def test_a_fish_that_is_bent_by_hand_can_become_a_label(folder, fish_model):
    video = shutil.copy(SAMPLES / "shoal.mp4", folder)
    cprtrack.track(video, folder / "a.csv", model=fish_model, animals=8, end_s=1)
    project = Project(folder)
    bent = [(130, 115), (130, 100), (115, 100), (100, 100), (122, 104)]
    change(corrections.place, corrections.PlaceRequest, project, "a.csv", frame=3, animal=0, handles=bent)
    row = cprtrack.load(folder / "a.csv").table.iloc[3 * 8]
    assert (row.head_bend_deg, row.head_heading_deg, row.length) == pytest.approx((90, 90, 45), abs=0.1)
    corrections.keep_as_label(project, corrections.LabelRequest("a.csv", "shoal.mp4", 3))
    (still,) = read_labels(folder / "cprtrack-project/labeled-data/shoal/poses.csv").stills
    assert np.allclose(still.poses[0], cprtrack.load(folder / "a.csv").poses()[3, 0], atol=0.01)
