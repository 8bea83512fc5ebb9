"""What reads a result must be right for rows with only a position, also among rows with a pose."""

import json
from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd
import pytest
from support import result_of

import cprtrack
from cprtrack.analysis.doubts import Doubt
from cprtrack.analysis.exports.cleaning import cleaned
from cprtrack.analysis.reporting.pictures import CLOSE_UP_LENGTHS, doubtful_frame
from cprtrack.evaluation.tracks import evaluate_tracks
from cprtrack.imaging.drawing import close_up, draw_poses
from cprtrack.preview.view import Painter, View
from cprtrack.results.edits import Edit

FRAMES = 60


def walkers(folder, length_px=20, posed_frames=()):
    """Animal 0 walks 2 px a frame, and animal 1 jitters on the line x = 100."""
    poses = np.full((FRAMES, 2, 5), np.nan)
    poses[:, 0, 0] = 20 + 2 * np.arange(FRAMES)
    poses[:, 1, 0] = 100 + 0.4 * (-1) ** np.arange(FRAMES)
    poses[..., 1] = [30, 70]
    poses[list(posed_frames), :, 2:] = [0.5, np.log(20), -1]
    if length_px:
        (folder / "made.json").write_text(json.dumps({"length_px": length_px}))
    return result_of(poses, folder)


@pytest.mark.parametrize("posed_frames", [(), range(10, 30)])
def test_distance_immobility_and_zones_are_measured(tmp_path, posed_frames):
    tables = cprtrack.report(
        walkers(tmp_path, posed_frames=posed_frames).path, zones=["right=rectangle:100,0,200,100"]
    )
    table = tables["by-animal"]
    assert table["distance"].tolist() == pytest.approx([118, 0])
    assert table["immobile_s"].tolist() == pytest.approx([0, 2], abs=0.01)
    assert tables["by-zone"]["entries"].tolist() == [1, 1]
    assert tables["by-group"]["polarisation"].isna().all() == (not posed_frames)


def test_what_needs_a_length_or_a_point_is_empty_or_refused_without_one(tmp_path):
    results = walkers(tmp_path, length_px=None)
    tables = cprtrack.report(results.path, zones=["all=circle:0,0,999"], point="head")
    assert tables["by-animal"]["distance"].tolist() == pytest.approx([118, 0])
    assert tables["by-animal"]["immobile_s"].isna().all()
    assert tables["by-zone"]["time_s"].isna().all()
    with pytest.raises(cprtrack.InputError, match="no lengths"):
        cprtrack.export(results.path, "mot", tmp_path / "out.txt")


def test_exports_keep_every_position(tmp_path):
    results = walkers(tmp_path, posed_frames=[1])
    cprtrack.export(results.path, "dlc-csv", tmp_path / "dlc.csv")
    table = pd.read_csv(tmp_path / "dlc.csv", header=[0, 1, 2, 3], index_col=0)["cprtrack"]["animal0"]
    assert table["centre", "x"].tolist() == results.column("x")[:, 0].tolist()
    assert table["head", "x"].notna().sum() == 1

    cprtrack.export(results.path, "mot", tmp_path / "out.txt")
    boxes = np.loadtxt(tmp_path / "out.txt", delimiter=",")
    assert len(boxes) == 2 * FRAMES and np.isfinite(boxes).all()
    assert boxes[0, 2:6] == pytest.approx([11, 21, 20, 20])


def test_smoothing_and_edits_neither_lose_nor_invent_headings(tmp_path):
    results = walkers(tmp_path, posed_frames=range(10, 30))
    edits = [Edit("flip", 0, FRAMES, (0,)), Edit("swap", 0, FRAMES, (0, 1))]
    for changed in (cleaned(results, fill_s=0, smooth_s=0.2), results.edited(edits)):
        assert (changed.lacks_pose == results.lacks_pose).all()
        assert changed.table["x"].notna().all()


def test_evaluation_takes_its_radius_from_the_record(tmp_path):
    path = walkers(tmp_path).path
    score = evaluate_tracks(path, path)
    assert (score.found, score.flips) == (1, None)


def test_a_position_is_drawn_as_a_ring(tmp_path):
    results = walkers(tmp_path)
    poses = results.at(0)
    picture = np.zeros((100, 200, 3), np.uint8)
    draw_poses(picture, results.body, poses)
    assert picture[30, 12].any() and not picture[30, 20].any() and not picture[:15].any()
    assert close_up(picture, poses.poses[0, :2], side=np.nan, size=40)[20, 12].any()

    view = View(np.zeros((100, 200), np.uint8), 1, "", results.body, poses, poses.poses[:, None])
    assert Painter({}, shows_restarts=True).paint(view, paused=False)[30, 12].any()


@pytest.mark.parametrize("length_px", [12, 24])
def test_a_reports_close_up_spans_a_few_usual_lengths(tmp_path, length_px):
    grey_is_x = np.tile(np.arange(200, dtype=np.uint8), (100, 1))
    reader = SimpleNamespace(image=lambda frame: grey_is_x)
    doubt = Doubt("low confidence", first=30, last=30, worst=30, animals=(1,), severity=1)
    jpeg = doubtful_frame(reader, walkers(tmp_path, length_px), doubt)
    top_row = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)[0]
    assert np.ptp(top_row) == pytest.approx(CLOSE_UP_LENGTHS * length_px, abs=3)
