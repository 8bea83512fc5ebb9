"""`cprtrack train`, `predict` and `evaluate`."""

import shutil

import cv2
import pytest
from support import SAMPLES, rows

LABELS = SAMPLES / "mouse_labels"


@pytest.mark.slow
def test_a_trained_model_predicts_even_an_image_named_like_a_formula(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("train", LABELS, "-o", "model.npz")
    assert result.exit_code == 0
    assert "tailbase: mean" in result.stderr

    shutil.copy(LABELS / "img00.jpg", "=1+1,a.jpg")
    result = cli("predict", "=1+1,a.jpg", "--model", "model.npz", "--animals", 2, "-o", "out.csv")
    assert result.exit_code == 0
    written = [(row["image"], row["status"]) for row in rows("out.csv")]
    assert written == [("./=1+1,a.jpg", "tracked"), ("./=1+1,a.jpg", "absent")]


@pytest.mark.slow
def test_evaluate_prints_a_table_and_draws_the_worst_frames(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("evaluate", LABELS, "--folds", 2)
    assert "failure rate" in result.stdout
    assert cv2.imread("worst.png").shape == (960, 1280, 3)
