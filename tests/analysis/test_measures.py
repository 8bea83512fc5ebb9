from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import result_of

import cprtrack
from cprtrack.analysis.measures import Measures
from cprtrack.imaging.arenas import Shape
from cprtrack.simulate import Scenario, Simulation


def walk(x, y=0.0, heading=0.0):
    """Poses (frames, 1, 5) of an animal 60 px long."""
    return np.stack(np.broadcast_arrays(x, y, heading, np.log(60), -1.0), axis=-1)[:, None].astype(float)


@pytest.mark.parametrize(
    "scenario",
    [Scenario(seconds=120, seed=51), Scenario("fish", 5, 30, size=(640, 480), length_px=44, seed=52)],
    ids=["mouse", "fish"],
)
def test_measures_of_tracked_video_agree_with_the_truth(scenario, request, tmp_path):
    simulation, model = Simulation(scenario), request.getfixturevalue(f"{scenario.species}_model")
    cprtrack.track(
        simulation.save(tmp_path / "v.mp4"), tmp_path / "v.csv", model=model, animals=scenario.animals
    )
    ours, true = (
        Measures(r, 1000) for r in (cprtrack.load(tmp_path / "v.csv"), result_of(simulation.poses, tmp_path))
    )
    columns = ["distance", "mean_speed", "nearest_neighbour"]
    assert np.allclose(ours.by_animal()[columns].sum(), true.by_animal()[columns].sum(), 0.02)
    assert ours.by_animal()["distance"].sum() == pytest.approx(
        np.abs(np.diff(true.places, axis=0)).sum(), 0.02
    )
    assert ours.immobile.mean() == pytest.approx(true.immobile.mean(), abs=0.02)
    group = ["mean_distance", "polarisation"]
    assert np.allclose(ours.by_group()[group], true.by_group()[group], 0.02)
    # A path that only grazes a zone has no right answer, so take zones that two pixels do not change.
    checked = 0
    for radius in range(50, 120, 3):
        zones = {grown: Shape.parse(f"circle:200,150,{radius + grown}") for grown in (-2, 0, 2)}
        expected, found = (
            m.by_zone(zones).groupby("zone")[["entries", "time_s"]].sum() for m in (true, ours)
        )
        if expected["entries"].nunique() == 1:
            checked += 1
            assert found["entries"][0] == expected["entries"][0]
            assert found["time_s"][0] == pytest.approx(expected["time_s"][0], 0.02, abs=0.2)
    assert checked >= 3


def test_jitter_adds_no_distance_to_a_still_animal(tmp_path):
    jitter = np.random.default_rng(0).normal(100, 0.4, (2, 9000))
    table = Measures(result_of(walk(*jitter), tmp_path), 1000).by_animal()
    assert table["distance"].item() == 0 and table["immobile_s"].item() == pytest.approx(300)


def test_bins_units_and_gaps(tmp_path):
    poses = walk(np.arange(150) * 4.0)
    poses[60:90] = np.nan
    table = Measures(result_of(poses, tmp_path), 1, px_per_cm=10).by_animal()
    assert table["start_s"].tolist() == [0, 1, 2, 3, 4] and set(table["unit"]) == {"cm"}
    assert np.allclose(table["tracked_s"], [1, 1, 0, 1, 1], atol=1e-4)
    assert np.allclose(table["distance"], [12, 11.6, np.nan, 12, 11.6], equal_nan=True)
    assert table["mean_speed"][0] == pytest.approx(12, 1e-4)


def test_a_gap_in_the_recording_is_neither_time_nor_distance(tmp_path):
    results = result_of(walk(np.repeat([0.0, 500], 30)), tmp_path)
    late = replace(results, table=results.table.assign(time_s=results.times_s + np.repeat([0, 100], 30)))
    table = Measures(late, 1000).by_animal()
    assert table["distance"].item() == 0 and table["tracked_s"].item() == pytest.approx(2, 1e-3)


def test_hovering_on_a_border_is_one_entry_and_a_point_can_stand_for_the_centre(tmp_path):
    x = np.concatenate([[0] * 5, [98, 102] * 20, [0] * 5, [150] * 5, [np.nan] * 5, [150] * 5])
    measures, zones = Measures(result_of(walk(x), tmp_path)), {"a": Shape.parse("rectangle:100,-50,170,50")}
    assert measures.by_zone(zones)[["entries", "time_s"]].iloc[0].tolist() == pytest.approx([2, 1], 1e-3)
    assert measures.by_zone(zones, "HEAD")["time_s"].item() == pytest.approx(40 / 30, 1e-3)
    with pytest.raises(cprtrack.InputError, match="no point 'paw'"):
        measures.by_zone(zones, "paw")


def test_spacing_and_polarisation_stay_within_an_arena(tmp_path):
    still = np.zeros(10)
    poses = np.hstack([walk(still), walk(still + 30, 40), walk(still + 5), walk(still + 105, 0, np.pi)])
    measures = Measures(result_of(poses, tmp_path, arenas=["NA", "NA", "B", "B"]))
    expected = pd.DataFrame({"arena": ["NA", "B"], "mean_distance": [50.0, 100], "polarisation": [1.0, 0]})
    pd.testing.assert_frame_equal(measures.by_group()[list(expected)], expected, atol=1e-6)
    assert np.allclose(measures.by_animal()["nearest_neighbour"], [50, 50, 100, 100])
