"""What users stored with commit 7440fdc opens whole."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from webapp_support import Server

import cprtrack
from cprtrack.labels.files import read_labels
from cprtrack.tracking.recipe import make_recipe

STORED = Path(__file__).with_name("7440fdc")
POINTS = ["snout", "leftear", "rightear", "tailbase"]


@pytest.fixture
def lab(tmp_path):
    return shutil.copytree(STORED, tmp_path / "lab")


@pytest.mark.parametrize("model", sorted(STORED.glob("models/*.npz")), ids=lambda path: path.stem)
def test_a_model_gives_the_poses_that_it_gave(model, tmp_path):
    then = pd.read_csv(model.with_suffix(".csv"))
    cprtrack.predict([STORED / then["image"].item()], model, tmp_path / "now.csv")
    now = pd.read_csv(tmp_path / "now.csv")
    numbers = then.select_dtypes(float).columns
    np.testing.assert_allclose(now[numbers], then[numbers], atol=1.5)  # processors round differently


def test_a_result_has_its_edits_its_video_its_scale_and_its_zones(lab):
    results = cprtrack.load(lab / "mice/pair.poses.csv")
    expected = pd.read_csv(lab / "mice-edited.csv")
    pd.testing.assert_frame_equal(results.table[expected.columns], expected)
    assert len(results.edits) == 2 and results.video == lab / "mice/pair.mp4"
    trial = cprtrack.report(results.path, lab / "r.html")["by-video"].iloc[0]
    assert (trial["px_per_cm"], trial["zones"], trial["note"]) == (7.2, "left=rectangle:0,0,200,300", "")


def test_a_recipe_means_what_it_meant(lab):
    recipe = make_recipe(lab / "recipe.toml")
    assert recipe.zones == ("left=rectangle:0,0,200,300", "a=b=circle:100;100;60")
    again = cprtrack.track(
        lab / "mice/one.mp4", lab / "runs/recipe.csv", pipeline=lab / "recipe.toml", resume=True
    )
    assert again.skipped and again.frames == 15


def test_live_and_stopped_runs(lab):
    live = cprtrack.load(lab / "runs/live.csv")
    assert len(live.frames) == 30 and live.video == lab / "runs/live.mkv"
    stopped = cprtrack.load(lab / "runs/stopped.partial.csv")
    assert len(stopped.frames) == 13 and stopped.record["finished"] is False
    settings = {"model": lab / "models/keypoints.npz", "causal": True, "resume": True}
    with pytest.raises(cprtrack.InputError, match="version of cprtrack changed"):
        cprtrack.track(lab / "mice/one.mp4", lab / "runs/stopped.csv", **settings)
    assert (
        cprtrack.track(lab / "mice/one.mp4", lab / "runs/stopped.csv", overwrite=True, **settings).frames
        == 30
    )


def test_a_batch_is_reported_skipped_and_corrected(lab):
    def counted():
        return cprtrack.report(lab / "batch", lab / "r.html", overwrite=True)["by-video"]["counted"].tolist()

    settings = {"model": lab / "models/keypoints.npz", "workers": 1}
    assert counted() == [True, True, False]
    outcomes = cprtrack.batch(lab / "sheet.csv", lab / "batch", **settings)
    assert [outcome.outcome for outcome in outcomes] == ["skipped", "skipped", "failed"]
    shutil.rmtree(lab / "batch")
    shutil.copytree(STORED / "batch", lab / "batch")
    (lab / "sheet.csv").write_text("video,end_s\nmice/one.mp4,0.4\n")
    cprtrack.batch(lab / "sheet.csv", lab / "batch", **settings)
    assert counted() == [True, False, False]


def test_a_record_that_was_replaced_without_its_rows_is_not_trusted(lab):
    shutil.copy(lab / "runs/recipe.csv", lab / "runs/recipe.partial.csv")
    with pytest.raises(cprtrack.InputError, match="no record of its run"):
        cprtrack.track(
            lab / "mice/one.mp4", lab / "runs/recipe.csv", pipeline=lab / "recipe.toml", resume=True
        )


def test_labels():
    mice = read_labels(STORED / "mice/cprtrack-project")
    assert list(mice.names) == POINTS and [len(still.points) for still in mice.stills] == [1, 2]
    assert np.isnan(mice.stills[0].points[0, :, 0]).tolist() == [False, True, False, False]
    fish = read_labels(STORED / "fish/cprtrack-project/labeled-data/shoal/poses.csv")
    assert fish.body.name == "three-part" and fish.stills[0].poses.shape == (2, 7)


@pytest.mark.parametrize(
    ("name", "video", "frame", "plan", "results"),
    [
        ("mice", "pair.mp4", 20, ["keypoints", POINTS, ["snout", "tailbase"]], ["pair.poses.csv"]),
        ("fish", "shoal.mp4", 2, ["three-part", [], None], []),
    ],
)
def test_an_app_project_is_migrated_with_all_that_it_held(lab, name, video, frame, plan, results):
    config = lab / name / "cprtrack-project/config.yaml"
    before = yaml.safe_load(config.read_text())
    server = Server(lab / name)
    try:
        labels = server.call("labels", video=video)
        assert [labels["plan"][key] for key in ("kind", "points", "axis")] == plan
        assert labels["frames"] == [frame]
        assert len(server.call("labels/frame", video=video, frame=frame)["saved"]) == 2
        assert server.standings()[video]["results"] == results
        del before["cprtrack"]  # DeepLabCut refuses a key that it does not know
        assert yaml.safe_load(config.read_text()) == before
        server.set_plan(**labels["plan"])
        assert yaml.safe_load(config.read_text()).keys() == before.keys()
    finally:
        server.close()
