import numpy as np
import pytest

from cprtrack.pose.algebra import X
from cprtrack.pose.species import SPECIES, Build
from cprtrack.simulate import Scenario, Simulation
from cprtrack.simulate.animals import KINDS

SMALL = {"seconds": 2, "size": (160, 120), "length_px": 30}


def test_every_build_can_be_simulated():
    assert set(KINDS) == set(Build)


def test_a_scenario_gives_the_same_frames_in_any_order():
    scenario = Scenario(animals=2, droppings=True, tether=True, light="drifting", **SMALL)
    in_order = [frame.image for frame in Simulation(scenario).frames()]
    again = Simulation(scenario)
    for index in (59, 3, 30):
        np.testing.assert_array_equal(again.image(index), in_order[index])


@pytest.mark.parametrize("light_animals", [False, True])
@pytest.mark.parametrize("species", SPECIES)
def test_the_animal_is_painted_where_the_truth_says(species, light_animals):
    simulation = Simulation(Scenario(species, light_animals=light_animals, **SMALL))
    assert simulation.points.shape == (60, 1, len(SPECIES[species].label_names), 2)
    for frame in simulation.sample(6):
        x, y = np.rint(simulation.poses[frame.index, 0, :2]).astype(int)
        contrast = frame.image[y, x] - np.median(frame.image)
        assert contrast > 50 if light_animals else contrast < -50


@pytest.mark.parametrize(
    "option",
    [
        {"floor": "bedding"},
        {"floor": "grid"},
        {"light": "drifting"},
        {"light": "switched"},
        {"reflections": True},
        {"droppings": True},
        {"tether": True},
        {"arm": True},
        {"shelter": True},
    ],
    ids=str,
)
def test_each_option_shows_in_the_frames(option):
    plain = [frame.image for frame in Simulation(Scenario(**SMALL)).frames()]
    changed = [frame.image for frame in Simulation(Scenario(**SMALL, **option)).frames()]
    assert not np.array_equal(plain, changed)


def test_an_empty_arena_has_no_truth_and_no_labels():
    simulation = Simulation(Scenario(empty=0.25, **SMALL))
    expected = np.repeat([False, True, False], [15, 30, 15])
    np.testing.assert_array_equal(np.isfinite(simulation.poses[:, 0, X]), expected)
    np.testing.assert_array_equal(simulation.visible[:, 0], expected)
    assert len(simulation.labels(60).stills) == 30


def test_a_saved_recording_is_the_same_file_each_time(tmp_path):
    simulation = Simulation(Scenario(seconds=1, seed=2))
    assert len({simulation.save(tmp_path / "video.mp4").read_bytes() for _ in range(5)}) == 1
