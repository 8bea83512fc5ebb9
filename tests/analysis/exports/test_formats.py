"""Each format is read back by the program that it is for."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import SAMPLES

import cprtrack
from cprtrack.sources import open_source

pytest.importorskip("pandas")
MOVEMENT = os.environ.get("MOVEMENT_PYTHON")  # it replaces OpenCV's wheel, so it lives apart
SESSION = ("--session-start", "2026-05-14T09:30+02:00", "--subject", "m12")
SESSION += ("--species", "Mus musculus", "--age", "P12W")


@pytest.fixture(scope="module")
def results(mouse_model, tmp_path_factory):
    """Two mice from frame 30 on, one of them at times outside the arena."""
    out = tmp_path_factory.mktemp("results") / "out.csv"
    cprtrack.track(
        SAMPLES / "two_mice.mp4", out, model=mouse_model, animals=2, start_s=1, holes="circle:200,150,70"
    )
    results = cprtrack.load(out)
    assert 0 < results.table["x"].isna().mean() < 0.9
    return results


@pytest.fixture
def export(cli, results, tmp_path):
    def run(to, name, *options):
        assert cli("export", results.path, "--to", to, "-o", tmp_path / name, *options).exit_code == 0
        return tmp_path / name

    return run


@pytest.mark.skipif(not MOVEMENT, reason="set MOVEMENT_PYTHON to a Python that has movement")
@pytest.mark.parametrize(
    ("to", "name", "animals"), [("dlc-csv", "a.csv", 2), ("dlc-h5", "a.h5", 2), ("dlc-csv", "a.csv", 1)]
)
def test_movement_reads_deeplabcut(results, export, tmp_path, to, name, animals):
    script = "import sys, numpy; from movement.io import load_poses as l; "
    script += "numpy.save(sys.argv[2], l.from_dlc_file(sys.argv[1]).position)"
    options = ["--animal", 0] if animals == 1 else []
    subprocess.run([MOVEMENT, "-c", script, export(to, name, *options), tmp_path / "read.npy"], check=True)
    read = np.load(tmp_path / "read.npy").transpose(0, 3, 2, 1)
    assert np.isnan(read[:30]).all()
    np.testing.assert_allclose(read[30:], results.points()[1][:, :animals, :, :2], atol=1e-3)


def test_sleap_io_reads_slp(results, export):
    labels = pytest.importorskip("sleap_io").load_slp(str(export("sleap", "a.slp")))
    assert labels.skeleton.node_names == results.point_names
    read = labels.numpy(return_confidence=True)[30:]
    np.testing.assert_allclose(read, results.points()[1][: len(read)], atol=1e-3)


def test_pynwb_reads_one_subject(cli, results, export, tmp_path):
    pynwb = pytest.importorskip("pynwb")
    assert "--animal" in cli("export", results.path, "--to", "nwb", "-o", tmp_path / "a.nwb").stderr
    with pynwb.NWBHDF5IO(str(export("nwb", "a.nwb", "--animal", 1, *SESSION)), load_namespaces=True) as file:
        read = file.read()
        assert read.session_start_time.isoformat() == "2026-05-14T09:30:00+02:00"
        assert (read.subject.subject_id, read.subject.age, read.subject.sex) == ("m12", "P12W", "U")
        snout = read.processing["behavior"]["PoseEstimation"].pose_estimation_series["snout"]
        np.testing.assert_allclose(snout.data[:], results.array("snout_x", "snout_y")[:, 1])
        np.testing.assert_allclose(snout.get_timestamps(), results.times_s, atol=2e-6)


def test_nwbinspector_finds_no_fault(export):
    inspector = pytest.importorskip("nwbinspector")
    path = export("nwb", "a.nwb", "--animal", 0, *SESSION)
    faults = inspector.inspect_nwbfile(
        path, config=inspector.load_config("dandi"), importance_threshold="BEST_PRACTICE_VIOLATION"
    )
    assert [fault.message for fault in faults] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "--session-start 2026-05-14T09:30 --subject"),
        ((*SESSION, "--age", "12 weeks"), "P12W"),
        ((*SESSION, "--species", "mouse"), "Latin"),
        ((*SESSION, "--session-start", "01/02/2026"), "must be written as"),
    ],
)
def test_nwb_asks_for_what_no_video_holds(cli, results, tmp_path, options, message):
    done = cli("export", results.path, "--to", "nwb", "--animal", 0, *options, "-o", tmp_path / "a.nwb")
    assert done.exit_code == 1 and message in done.stderr and not any(tmp_path.iterdir())


def test_sleap_finds_the_video_from_any_folder(mouse_model, clip, tmp_path, monkeypatch):
    sleap_io = pytest.importorskip("sleap_io")
    monkeypatch.chdir(tmp_path)
    cprtrack.track(shutil.copy(clip, "a.mp4"), "a.csv", model=mouse_model)
    cprtrack.export("a.csv", "sleap", "exports/a.slp")
    monkeypatch.chdir(tmp_path.parent)
    assert Path(sleap_io.load_slp(str(tmp_path / "exports/a.slp")).video.filename) == tmp_path / "a.mp4"


def test_motmetrics_reads_boxes(results, export):
    boxes = pytest.importorskip("motmetrics").io.loadtxt(export("mot", "a.txt"))
    seen = results.table.dropna(subset="x")
    assert list(boxes.index) == list(zip(seen["frame"] + 1, seen["animal"] + 1, strict=True))
    np.testing.assert_allclose(boxes["X"] + boxes["Width"] / 2, seen["x"], atol=0.02)


def test_parquet_holds_the_whole_table(results, export):
    assert pytest.importorskip("pandas").read_parquet(export("parquet", "a.parquet")).equals(results.table)


def test_the_overlay_has_the_frames_that_were_tracked(export):
    assert len(list(open_source(export("overlay", "a.mp4")).frames())) == 420


def test_an_overlay_on_too_short_a_video_is_refused(results, clip, tmp_path):
    with pytest.raises(cprtrack.InputError, match="has fewer frames than"):
        cprtrack.export(results.path, "overlay", tmp_path / "a.mp4", video=clip)
    assert not any(tmp_path.iterdir())


def test_cleaning_crosses_the_seam_and_marks_what_it_fills(results, export):
    cleaned = pytest.importorskip("pandas").read_parquet(
        export("parquet", "a.parquet", "--smooth", 0.03, "--fill", 15)
    )
    filled = cleaned["x"].notna() & results.table["x"].isna()
    assert set(cleaned["status"][filled]) == {"predicted"}
    turn_deg = (cleaned["heading_deg"] - results.table["heading_deg"] + 180) % 360 - 180
    assert 0 < turn_deg.abs().quantile(0.99) < 15
    assert cleaned["heading_deg"].abs().max() <= 180


def test_export_never_replaces_its_input(cli, results):
    before = results.path.read_bytes()
    assert cli("export", results.path, "--to", "dlc-csv", "--overwrite", "-o", results.path).exit_code == 1
    assert results.path.read_bytes() == before
