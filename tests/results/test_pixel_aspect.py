"""Video whose pixels are not square, as DV and HDV have."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import cprtrack
from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, wrap
from cprtrack.pose.bodies import THREE_PART
from cprtrack.pose.columns import stretched
from cprtrack.records import Frame
from cprtrack.simulate import Scenario, Simulation
from cprtrack.sources import open_source
from cprtrack.writers.encoder import encode

SIMULATION = Simulation(Scenario(seconds=20, seed=5))
TRUTH = SIMULATION.poses[:, 0]


@pytest.fixture(scope="module")
def squeezed(tmp_path_factory):
    """The simulation's 400 x 300 picture, stored as 300 x 300 pixels that are 4/3 as wide as high."""
    frames = (
        Frame(f.index, f.time_s, cv2.resize(f.image, (300, 300), interpolation=cv2.INTER_AREA), False, 4 / 3)
        for f in SIMULATION.frames()
    )
    return encode(tmp_path_factory.mktemp("squeezed") / "hdv.mp4", frames)


def test_distance_heading_and_length_are_the_animals_own(squeezed, mouse_model, tmp_path):
    out = tmp_path / "out.csv"
    cprtrack.track(squeezed, out, model=mouse_model, px_per_cm=10, writers=[{"use": "overlay"}])
    results = cprtrack.load(out)
    table = results.table
    assert np.median(np.abs(table["x"] - 0.75 * TRUTH[:, 0])) < 1
    assert np.median(np.abs(table["x_cm"] - TRUTH[:, 0] / 10)) < 0.1
    assert np.median(np.abs(wrap(np.radians(table["heading_deg"]) - TRUTH[:, ANGLE]))) < np.radians(2)
    assert np.median(np.abs(table["length"] - np.exp(TRUTH[:, LOG_LENGTH]))) < 2
    distance_cm = cprtrack.report(out, tmp_path / "r.html")["by-animal"]["distance"].item()
    true_distance_px = np.linalg.norm(np.diff(TRUTH[:, :2], axis=0), axis=1).sum()
    assert distance_cm == pytest.approx(true_distance_px / 10, 0.03)
    drawn_snouts = results.body.midline(results.poses())[:, 0, 0]
    np.testing.assert_allclose(drawn_snouts, table[["snout_x", "snout_y"]], atol=0.05)
    assert open_source(tmp_path / "out.overlay.mp4").pixel_aspect == pytest.approx(4 / 3)


def test_a_live_run_and_its_recording_know_it_too(squeezed, mouse_model, tmp_path):
    short = encode(tmp_path / "short.mp4", open_source(squeezed, span=(0, 2)).frames())
    cprtrack.live(short, tmp_path / "out.csv", model=mouse_model, record=True, px_per_cm=10)
    results = cprtrack.load(tmp_path / "out.csv")
    assert results.pixel_aspect == open_source(results.video).pixel_aspect == pytest.approx(4 / 3)
    assert np.nanmedian(np.abs(results.table["x_cm"] - TRUTH[:60, 0] / 10)) < 0.1


def test_a_turned_picture_turns_its_pixels(tmp_path):
    with av.open(tmp_path / "a.mov", "w") as container:
        stream = container.add_stream("libx264", 30, width=64, height=48)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(90)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64), np.uint8), "gray")))
        container.mux(stream.encode())
    assert open_source(tmp_path / "a.mov").pixel_aspect == pytest.approx(3 / 4)


def test_a_fishs_parts_point_as_in_the_stretched_picture_and_it_can_be_undone():
    poses = Simulation(Scenario("fish", seconds=3, seed=1)).poses[:, 0]
    expected = np.diff(THREE_PART.midline(poses), axis=1) @ [1.5, 1j]
    found = np.diff(THREE_PART.midline(stretched(poses, 1.5)), axis=1) @ [1, 1j]
    np.testing.assert_allclose(np.angle(found / expected), 0, atol=1e-9)
    np.testing.assert_allclose(stretched(stretched(poses, 1.5), 1 / 1.5), poses, atol=1e-9)
