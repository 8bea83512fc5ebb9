import cv2
import numpy as np
import pytest

import cprtrack
from cprtrack.imaging.moves import CameraMove
from cprtrack.pose.algebra import as_complex
from cprtrack.results.edits import Edit, write_edits
from cprtrack.simulate import Scenario, Simulation
from cprtrack.sources import open_source
from cprtrack.tracking.fitting import fit_to

SCENE = Simulation(Scenario(seconds=4, seed=2))  # that of the clip


def frames_after(move, size=(400, 300), frames=range(0, 120, 15)):
    return [
        cv2.warpAffine(SCENE.image(n), move.matrix, size, borderMode=cv2.BORDER_REPLICATE) for n in frames
    ]


@pytest.mark.parametrize(
    ("move", "size"),
    [
        (CameraMove(), (400, 300)),
        (CameraMove(30, -20, 6, 0.95), (400, 300)),
        (CameraMove(10, 5, -2, 2), (800, 600)),
    ],
)
def test_the_move_is_found_at_any_resolution(move, size, clip):
    fit = fit_to(clip, open_source(frames_after(move, size), fps=2), "b")
    assert fit.move.distance_px(move, (300, 400)) < 1.5


@pytest.mark.parametrize("size", [(400, 300), (400, 200)], ids=["blank", "another shape"])
def test_a_picture_that_proves_nothing_is_refused(size, clip):
    with pytest.raises(cprtrack.InputError, match="does not match"):
        fit_to(clip, open_source(np.full((3, *size[::-1]), 99, np.uint8), fps=2), "b")


def test_the_arena_and_the_zones_follow_a_knock(mouse_model, tmp_path):
    knock = CameraMove(35, 25, 1)
    frames = frames_after(CameraMove(), frames=range(50)) + frames_after(knock, frames=range(50, 120))
    path = as_complex(SCENE.poses[:, 0])
    box = path.real.min() - 25, path.imag.min() - 25, path.real.max() + 25, path.imag.max() + 25
    zone = f"end=circle:{path[-1].real},{path[-1].imag},20"
    settings = {"model": mouse_model, "arena": "rectangle:{},{},{},{}".format(*box), "zones": [zone]}
    assert cprtrack.track(frames, tmp_path / "a.csv", fps=30, **settings).found_rows > 115
    row = cprtrack.report(tmp_path / "a.csv")["by-trial"].iloc[0]
    assert row["end_time_s"] == pytest.approx((np.abs(path - path[-1]) < 20).sum() / 30, abs=0.15)
    assert row["distance"] == pytest.approx(np.abs(np.diff(path)).sum(), rel=0.1)


def test_a_new_scale_gives_the_columns_of_a_new_run_and_keeps_the_edits(clip, mouse_model, tmp_path):
    fresh = cprtrack.track(clip, tmp_path / "fresh.csv", model=mouse_model, px_per_cm=5).output
    plain = cprtrack.track(clip, tmp_path / "a.csv", model=mouse_model).output
    unscaled = plain.read_bytes()
    write_edits(plain, [Edit("flip", 3, 9, (0,))])
    assert cprtrack.track(clip, plain, model=mouse_model, px_per_cm=5, resume=True).skipped
    expected = cprtrack.load(fresh).table
    rescaled = cprtrack.load(plain, edits=False).table
    assert list(rescaled) == list(expected) and len(cprtrack.load(plain).edits) == 1
    assert np.allclose(rescaled.filter(like="_cm"), expected.filter(like="_cm"), atol=0.002)
    cprtrack.track(clip, plain, model=mouse_model, resume=True)
    assert plain.read_bytes() == unscaled
