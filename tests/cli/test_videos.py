import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from support import ROOT, SAMPLES, rows

from cprtrack.simulate import Scenario, Simulation
from cprtrack.sources import open_source


def test_track_writes_rows_record_and_overlay(cli, clip, model_file, tmp_path):
    out = tmp_path / "new" / "out.csv"
    result = cli("track", clip, "--model", model_file, "--px-per-cm", 8, "--start", 1, "--overlay", "-o", out)
    assert result.exit_code == 0 and not result.stdout and "90 frames" in result.stderr
    assert {file.name for file in out.parent.iterdir()} == {
        "out.csv",
        "out.json",
        "out.events.csv",
        "out.overlay.mp4",
    }
    table, truth = rows(out), Simulation(Scenario(seconds=4, seed=2)).points[30, 0]
    first = {key: float(value) for key, value in table[0].items() if key != "status"}
    assert (first["frame"], first["time_s"], len(table)) == (30, 1, 90)
    np.testing.assert_allclose([first["x"], first["y"]], (truth[0] + truth[3]) / 2, atol=2)
    np.testing.assert_allclose([first["leftear_x"], first["leftear_y"]], truth[1], atol=2)
    assert first["heading_deg"] == pytest.approx(np.degrees(np.arctan2(*(truth[0] - truth[3])[::-1])), abs=4)
    assert first["snout_x_cm"] == pytest.approx(first["snout_x"] / 8, abs=0.01)
    record = json.loads(out.with_suffix(".json").read_text())
    assert (record["format_version"], record["finished"], record["frames"]) == (1, True, 90)
    assert len(list(open_source(out.with_suffix(".overlay.mp4")).frames())) == 90


def test_the_first_command_saves_a_model_that_gives_the_same_rows(cli, tmp_path):
    video = shutil.copy(SAMPLES / "mouse.mp4", tmp_path)
    assert cli("track", video).exit_code == 0
    assert (
        cli(
            "track", video, "--model", tmp_path / "mouse.poses.model.npz", "-o", tmp_path / "again.csv"
        ).exit_code
        == 0
    )
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "mouse.poses.csv").read_bytes()
    result = cli("evaluate", tmp_path / "again.csv", "--reference", SAMPLES / "mouse.truth.csv")
    assert "found: 100.00%\nflipped rows: 0\n" in result.stdout


def test_train_predict_and_evaluate(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("train", SAMPLES / "mouse_labels", "-o", "model.npz")
    assert result.exit_code == 0 and "tailbase: mean" in result.stderr
    shutil.copy(SAMPLES / "mouse_labels" / "img00.jpg", "=1+1,a.jpg")
    assert (
        cli("predict", "=1+1,a.jpg", "--model", "model.npz", "--animals", 2, "-o", "out.csv").exit_code == 0
    )
    assert [(row["image"], row["status"]) for row in rows("out.csv")] == [
        ("./=1+1,a.jpg", "tracked"),
        ("./=1+1,a.jpg", "absent"),
    ]
    result = cli("evaluate", SAMPLES / "mouse_labels", "--folds", 2)
    assert "failure rate" in result.stdout and cv2.imread("worst.png").shape == (960, 1280, 3)


def test_check_draws_a_picture_even_when_learning_fails(cli, clip, model_file, tmp_path):
    assert (
        cli(
            "check", clip, "--model", model_file, "--arena", "circle:200,150,140", "-o", tmp_path / "a.png"
        ).exit_code
        == 0
    )
    assert cv2.imread(tmp_path / "a.png")[..., 1].max() == 255
    result = cli("check", Simulation(Scenario(seconds=1, empty=1)).save(tmp_path / "empty.mp4"))
    assert (
        result.exit_code == 1
        and "nothing in it moves" in result.stderr
        and (tmp_path / "empty.check.png").exists()
    )


@pytest.mark.parametrize(
    "content", [None, b"", b"junk\n" * 99, "half"], ids=["missing", "empty", "junk", "half"]
)
@pytest.mark.parametrize("name", ["bad.mp4", "bad.npz", "bad.csv", "bad.slp", "bad.png"])
def test_bad_input_gets_one_line_and_harms_nothing(cli, clip, model_file, tmp_path, name, content):
    bad, results = tmp_path / name, tmp_path / "results"
    whole = {"bad.mp4": clip}.get(name, model_file).read_bytes()
    if content is not None:
        bad.write_bytes(whole[: len(whole) // 2] if content == "half" else content)
    results.mkdir()
    for earlier in ("out.csv", "out.json", "out.npz"):
        (results / earlier).write_text("earlier")
    words = {
        "bad.mp4": ("track", bad, "--model", model_file),
        "bad.npz": ("track", clip, "--model", bad),
        "bad.png": ("predict", bad, "--model", model_file),
    }.get(name, ("train", bad))
    result = cli(*words, "--overwrite", "-o", results / ("out.npz" if words[0] == "train" else "out.csv"))
    assert result.exit_code == 1 and name in result.stderr and result.stderr.count("\n") == 1
    assert [file.read_text() for file in results.iterdir()] == ["earlier"] * 3


def test_a_result_is_replaced_only_on_request_and_only_by_a_whole_one(cli, clip, model_file, tmp_path):
    out, video = tmp_path / "out.csv", Simulation(Scenario(seconds=4, seed=2)).save(tmp_path / "video.mkv")
    cli("track", clip, "--model", model_file, "-o", out)
    before = out.read_bytes(), out.with_suffix(".json").read_bytes()
    assert "--overwrite" in cli("track", clip, "--model", model_file, "-o", out).stderr
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    assert cli("track", video, "--model", model_file, "--overwrite", "-o", out).exit_code == 1
    assert before == (out.read_bytes(), out.with_suffix(".json").read_bytes())
    assert 40 < len(rows(tmp_path / "out.partial.csv")) < 120
    assert json.loads((tmp_path / "out.partial.json").read_text())["finished"] is False


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("animals = 0", "animals"),
        ("animal = 2", "unknown field `animal`"),
        ("fps = 29,97", "not valid TOML"),
        ("[selector]\nuse = 'best'", "no selector is called 'best'"),
        ("[selector]\nlook_ahead_s = -1", "do not suit"),
        ("[detector]\nuse = 'nowhere:Thing'", "cannot load"),
        ("[detector]\nuse = 'fractions:Fraction'", "methods of a detector"),
        ("arena = 'circle:9000,9000,5'", "covers nothing"),
        ("start_s = 99", "no frames"),
    ],
)
def test_a_wrong_recipe_is_explained(cli, clip, model_file, tmp_path, recipe, message):
    (path := tmp_path / "recipe.toml").write_text(recipe)
    result = cli("track", clip, "--model", model_file, "--pipeline", path, "-o", tmp_path / "out.csv")
    assert result.exit_code == 1 and message in result.stderr


@pytest.mark.parametrize("recipe", sorted((ROOT / "pipelines").glob("*.toml")), ids=lambda path: path.stem)
def test_ready_recipes(cli, model_file, tmp_path, recipe):
    words = (
        [SAMPLES / "shoal.mp4"] if recipe.stem == "shoal" else [SAMPLES / "mouse.mp4", "--model", model_file]
    )
    assert cli("track", *words, "--pipeline", recipe, "-o", tmp_path / "out.csv").exit_code == 0
    table = rows(tmp_path / "out.csv")
    assert len(table) == (2400 if recipe.stem == "shoal" else 600)
    assert np.mean([row["status"] != "absent" for row in table]) > 0.98


@pytest.mark.parametrize(
    ("name", "says"), [("iterate", "travelled"), ("own_loop", "3.967 s"), ("custom_stage", "'tracked': 120")]
)
def test_python_examples(clip, model_file, tmp_path, name, says):
    words = [sys.executable, ROOT / "pipelines" / f"{name}.py", clip, model_file, tmp_path / "out.csv"]
    assert says in subprocess.run(words, capture_output=True, text=True, check=True).stdout


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "cprtrack", "track", "--help"],
        capture_output=True,
        text=True,
    )
    assert "--causal" in done.stdout and not any(name in done.stderr for name in ("numba", "numpy", "cv2"))


@pytest.mark.parametrize(
    ("reference", "says"),
    [
        ("frame,x,y\n0,5,5\n1,6,5\n", "flipped rows: unknown"),
        ("frame,x,y,heading_deg\n0,5,5,170\n1,6,5,\n", "flipped rows: 1, and 1 unknown"),
        ("frame,x,y\n0,5,5\n0,60,5\n", "row 3: a second row of one frame"),
        ("frame,x,y\n0,,\n", "no measured position"),
    ],
)
def test_evaluate_does_not_score_what_the_reference_lacks(cli, tmp_path, reference, says):
    (tmp_path / "poses.csv").write_text("frame,x,y,heading_deg,length\n0,5,5,0,30\n1,6,5,0,30\n")
    (tmp_path / "reference.csv").write_text(reference)
    assert says in cli("evaluate", tmp_path / "poses.csv", "--reference", tmp_path / "reference.csv").output
