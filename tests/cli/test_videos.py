"""`cprtrack track` and `cprtrack check`."""

import json
import shutil

import cv2
import numpy as np
import pytest
from support import SAMPLES, rows

from cprtrack.simulate import Scenario, Simulation
from cprtrack.sources import open_source

CLIP_SCENARIO = Scenario(seconds=4, seed=2)  # that of the `clip` fixture


def test_track_writes_rows_record_and_overlay(cli, clip, model_file, tmp_path):
    out = tmp_path / "new" / "out.csv"
    result = cli("track", clip, "--model", model_file, "--px-per-cm", 8, "--start", 1, "--overlay", "-o", out)
    assert result.exit_code == 0
    assert not result.stdout
    assert "90 frames" in result.stderr
    written = {file.name for file in out.parent.iterdir()}
    assert written == {"out.csv", "out.json", "out.events.csv", "out.overlay.mp4"}

    table = rows(out)
    assert len(table) == 90
    first = {key: float(value) for key, value in table[0].items() if key not in ("status", "pixel_motion")}
    assert (first["frame"], first["time_s"]) == (30, 1)
    snout, left_ear, _, tail_base = Simulation(CLIP_SCENARIO).points[30, 0]
    np.testing.assert_allclose([first["x"], first["y"]], (snout + tail_base) / 2, atol=2)
    np.testing.assert_allclose([first["leftear_x"], first["leftear_y"]], left_ear, atol=2)
    forward_x, forward_y = snout - tail_base
    assert first["heading_deg"] == pytest.approx(np.degrees(np.arctan2(forward_y, forward_x)), abs=4)
    assert first["snout_x_cm"] == pytest.approx(first["snout_x"] / 8, abs=0.01)

    record = json.loads(out.with_suffix(".json").read_text())
    assert (record["format_version"], record["finished"], record["frames"]) == (1, True, 90)
    overlay_frames = list(open_source(out.with_suffix(".overlay.mp4")).frames())
    assert len(overlay_frames) == 90


@pytest.mark.slow
def test_the_first_command_saves_a_model_that_gives_the_same_poses(cli, tmp_path):
    video = shutil.copy(SAMPLES / "mouse.mp4", tmp_path)
    assert cli("track", video).exit_code == 0
    again = tmp_path / "again.csv"
    assert cli("track", video, "--model", tmp_path / "mouse.poses.model.npz", "-o", again).exit_code == 0
    # A given model teaches the detector itself, so the restarts begin at slightly different places.
    first, second = (
        np.loadtxt(path, delimiter=",", skiprows=1, usecols=(5, 6))
        for path in (tmp_path / "mouse.poses.csv", again)
    )
    assert np.linalg.norm(first - second, axis=1).mean() < 0.5
    result = cli("evaluate", again, "--reference", SAMPLES / "mouse.truth.csv")
    assert "found: 100.00%\nflipped rows: 0\n" in result.stdout


def test_a_result_is_replaced_only_on_request_and_only_by_a_whole_one(cli, clip, model_file, tmp_path):
    out = tmp_path / "out.csv"
    record = tmp_path / "out.json"
    cli("track", clip, "--model", model_file, "-o", out)
    before = (out.read_bytes(), record.read_bytes())
    assert "--overwrite" in cli("track", clip, "--model", model_file, "-o", out).stderr

    cut_video = Simulation(CLIP_SCENARIO).save(tmp_path / "video.mkv")
    whole = cut_video.read_bytes()
    cut_video.write_bytes(whole[: len(whole) * 2 // 3])
    assert cli("track", cut_video, "--model", model_file, "--overwrite", "-o", out).exit_code == 1
    assert (out.read_bytes(), record.read_bytes()) == before
    assert 40 < len(rows(tmp_path / "out.partial.csv")) < 120
    assert json.loads((tmp_path / "out.partial.json").read_text())["finished"] is False


def test_check_draws_a_picture(cli, clip, model_file, tmp_path):
    picture = tmp_path / "a.png"
    result = cli("check", clip, "--model", model_file, "--arena", "circle:200,150,140", "-o", picture)
    assert result.exit_code == 0
    _, green, _ = cv2.split(cv2.imread(picture))
    assert green.max() == 255


def test_check_draws_a_picture_even_when_learning_fails(cli, tmp_path):
    video = Simulation(Scenario(seconds=1, empty=1)).save(tmp_path / "empty.mp4")
    result = cli("check", video)
    assert result.exit_code == 1
    assert "cannot tell what the animal is" in result.stderr
    assert (tmp_path / "empty.check.png").exists()
