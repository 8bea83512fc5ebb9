from itertools import pairwise

import numpy as np
import pytest
from support import result_of

import cprtrack
from cprtrack.pose.algebra import as_complex
from cprtrack.realtime.zones import Zones
from cprtrack.simulate import Scenario, Simulation


def walk(x, y=0.0, heading=0.0):
    """Poses (frames, 1, 5) of an animal 60 px long."""
    return np.stack(np.broadcast_arrays(x, y, heading, np.log(60), -1.0), axis=-1)[:, None].astype(float)


def with_times(results, times_s):
    results.table.assign(time_s=times_s).to_csv(results.path, index=False)
    return results


def table_of(title, results, **settings):
    return cprtrack.report(results.path, **{"bin_s": 1e6} | settings)[title]


def zone_totals(results, zones):
    return table_of("by-zone", results, zones=zones).groupby("zone")[["entries", "time_s"]].sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario",
    [Scenario(seconds=120, seed=51), Scenario("fish", 5, 30, size=(640, 480), length_px=44, seed=52)],
    ids=["mouse", "fish"],
)
def test_measures_of_tracked_video_agree_with_the_truth(scenario, request, tmp_path):
    simulation = Simulation(scenario)
    model = request.getfixturevalue(f"{scenario.species}_model")
    video = simulation.save(tmp_path / "v.mp4")
    cprtrack.track(video, tmp_path / "v.csv", model=model, animals=scenario.animals)
    ours = cprtrack.load(tmp_path / "v.csv")
    true = result_of(simulation.poses, tmp_path)
    our_totals = table_of("by-trial", ours)
    true_totals = table_of("by-trial", true)

    columns = our_totals.filter(
        ["distance", "mean_speed", "nearest_neighbour", "mean_distance", "polarisation"]
    ).columns
    assert np.allclose(our_totals[columns].sum(), true_totals[columns].sum(), 0.02)
    true_path = as_complex(simulation.poses)
    if scenario.species == "fish":
        true_path = as_complex(simulation.body.midline(simulation.poses)[:, :, 1])  # of the neck
    sum_of_true_steps = np.abs(np.diff(true_path, axis=0)).sum()
    assert our_totals["distance"].sum() == pytest.approx(sum_of_true_steps, 0.02)
    assert our_totals["immobile_s"].mean() == pytest.approx(
        true_totals["immobile_s"].mean(), abs=0.02 * scenario.seconds
    )

    # A path that only grazes a zone has no right answer, so take zones that two pixels do not change.
    growths_px = [0, -2, -1.5, -1, -0.5, 0.5, 1, 1.5, 2]
    checked = 0
    for radius in range(50, 120, 3):
        zones = [f"{grown}=circle:200,150,{radius + grown}" for grown in growths_px]
        expected = zone_totals(true, zones)
        if expected["entries"].nunique() == 1:
            checked += 1
            found = zone_totals(ours, zones[:1])
            assert found["entries"]["0"] == expected["entries"]["0"]
            assert found["time_s"]["0"] == pytest.approx(expected["time_s"]["0"], 0.02, abs=0.2)
    assert checked >= 3


def test_jitter_adds_no_distance_to_a_still_animal(tmp_path):
    x, y = np.random.default_rng(0).normal(100, 0.4, (2, 9000))
    table = table_of("by-animal", result_of(walk(x, y), tmp_path))
    assert table["distance"].item() == 0
    assert table["immobile_s"].item() == pytest.approx(300)


def test_bins_are_in_the_unit_and_empty_while_the_animal_is_absent(tmp_path):
    poses = walk(np.arange(150) * 4.0)
    poses[60:90] = np.nan
    table = table_of("by-animal", result_of(poses, tmp_path), px_per_cm=10, bin_s=1)
    assert table["start_s"].tolist() == [0, 1, 2, 3, 4]
    assert set(table["unit"]) == {"cm"}
    assert np.allclose(table["tracked_s"], [1, 1, 0, 1, 1], atol=1e-4)
    assert np.allclose(table["distance"], [12, 11.6, np.nan, 12, 11.6], equal_nan=True)
    assert table["mean_speed"][0] == pytest.approx(12, 1e-4)


def test_a_gap_in_the_recording_is_neither_time_nor_distance(tmp_path):
    results = result_of(walk(np.repeat([0.0, 500], 30)), tmp_path)
    table = table_of("by-animal", with_times(results, results.times_s + np.repeat([0, 100], 30)))
    assert table["distance"].item() == 0
    assert table["tracked_s"].item() == pytest.approx(2, 1e-3)


def test_a_time_lapse_has_no_gaps(tmp_path):
    results = result_of(walk(np.arange(10) * 20.0), tmp_path)
    table = table_of("by-animal", with_times(results, np.arange(10) * 5.0))
    assert table[["tracked_s", "distance"]].iloc[0].tolist() == [50, 180]


def test_hovering_on_a_border_is_one_entry_and_a_point_can_stand_for_the_centre(tmp_path):
    x = np.concatenate([[0] * 5, [98, 102] * 20, [0] * 5, [150] * 5, [np.nan] * 5, [150] * 5])
    results = result_of(walk(x), tmp_path)
    zones = ["a=rectangle:100,-50,170,50"]
    of_centre = table_of("by-zone", results, zones=zones)
    assert of_centre[["entries", "time_s"]].iloc[0].tolist() == pytest.approx([2, 1], 1e-3)
    of_head = table_of("by-zone", results, zones=zones, point="HEAD")
    assert of_head["time_s"].item() == pytest.approx(40 / 30, 1e-3)
    with pytest.raises(cprtrack.InputError, match="no point 'paw'"):
        table_of("by-zone", results, zones=zones, point="paw")


def random_walk(seed, frames=3000, animals=3):
    """Poses that wander around the origin, stretch and shrink, and vanish for up to a second."""
    rng = np.random.default_rng(seed)
    poses = np.zeros((frames, animals, 5))
    for frame in range(1, frames):
        poses[frame, :, :2] = 0.98 * poses[frame - 1, :, :2] + rng.normal(0, 6, (animals, 2))
    poses[..., :2] = poses[..., :2].round(2)  # as the file holds them
    poses[..., 3] = np.log(rng.uniform(30, 90, (frames, animals)).round(2))
    for animal in range(animals):
        for start in rng.integers(frames, size=40):
            poses[start : start + rng.integers(1, 30), animal] = np.nan
    return poses


@pytest.mark.parametrize("seed", range(3))
def test_the_report_counts_the_entries_of_a_live_run(seed, tmp_path):
    poses = random_walk(seed)
    zones = ["round=circle:0,0,30", "box=rectangle:-10,-60,50,20", "box=circle:50,0,25"]
    live = Zones(zones)
    events = []
    for frame, of_frame in enumerate(poses):
        events += live.update(frame / 30, of_frame)
    table = table_of("by-zone", result_of(poses, tmp_path), zones=zones)

    steps = set()
    for row in table.itertuples():
        kinds = [event.kind for event in events if (event.zone, event.animal) == (row.zone, row.animal)]
        successions = list(pairwise(["exit", *kinds]))
        assert row.entries == successions.count(("exit", "enter")) > 20
        steps.update(successions)
    assert steps == {
        ("exit", "enter"),
        ("enter", "exit"),
        ("enter", "lost"),
        ("lost", "enter"),
        ("lost", "exit"),
    }


def test_spacing_and_polarisation_stay_within_an_arena(tmp_path):
    still = np.zeros(10)
    poses = np.hstack([walk(still), walk(still + 30, 40), walk(still + 5), walk(still + 105, 0, np.pi)])
    results = result_of(poses, tmp_path, arenas=["NA", "NA", "B", "B"])
    groups = table_of("by-group", results)
    assert groups["arena"].tolist() == ["NA", "B"]
    assert np.allclose(groups[["mean_distance", "polarisation"]], [[50, 1], [100, 0]], atol=1e-6)
    assert np.allclose(table_of("by-animal", results)["nearest_neighbour"], [50, 50, 100, 100])
