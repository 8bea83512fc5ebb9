from dataclasses import replace

import numpy as np
import pytest
from support import measured, rows, tracked

import cprtrack
from cprtrack.evaluation.tracks import score_tracks
from cprtrack.pose.algebra import X, as_complex
from cprtrack.pose.reach import reach_lengths
from cprtrack.records import Frame, Status
from cprtrack.simulate import Plate, Scenario, Simulation
from cprtrack.testing import are_same_results
from cprtrack.writers.encoder import encode

MICE = Scenario(animals=2, sociability=1.5, seconds=30, seed=41)
FISH = Scenario("fish", 10, seconds=15, length_px=44, sociability=0.1, seed=42)


def identity_events(results):
    return [event for poses in results for event in poses.events if event.kind == "identity"]


def is_listed(events, time_s, a, b):
    """Whether an event about either animal comes within half a second of the time."""
    return any(e.start_s - 0.5 < time_s < e.end_s + 0.5 and {a, b} & set(e.animals) for e in events)


@pytest.mark.slow
@pytest.mark.parametrize("scenario", [MICE, FISH], ids=["mice", "fish"])
def test_identities_last_through_contact(scenario, request, tmp_path):
    simulation = Simulation(scenario)
    model = request.getfixturevalue(f"{scenario.species}_model")
    results = tracked(simulation.save(tmp_path / "video.mp4"), model=model, animals="auto")
    score = score_tracks(simulation.poses, measured(results), 0.3 * scenario.length_px)
    assert len(results[0].poses) == scenario.animals and score.idf1 > 0.95
    assert np.mean([(poses.status == Status.CONTACT).any() for poses in results]) > 0.1
    events = identity_events(results)
    assert events
    if score.switches:  # there may be none here; a test below forces some
        assert np.mean([is_listed(events, frame / 30, a, b) for frame, a, b in score.switches]) >= 0.9


def track_through_blackout(model, causal):
    """Two mice exchange places in two seconds that have no frames. Returns the results and their score."""
    simulation = Simulation(replace(MICE, sociability=0))
    poses = simulation.poses
    gaps = np.linalg.norm(poses[300, :, None, :2] - poses[400:, None, :, :2], axis=-1)
    how_far_exchanged = gaps[:, 0, 0] + gaps[:, 1, 1] - gaps[:, 0, 1] - gaps[:, 1, 0]
    resume = 400 + np.argmax(how_far_exchanged[:400])
    shown = [*range(301), *range(resume, resume + 90)]
    frames = (Frame(n, n / 30 + 2 * (n > 300), simulation.image(index)) for n, index in enumerate(shown))
    _, pipeline = cprtrack.prepare(simulation, model=model, animals=2, causal=causal)
    results = list(pipeline.track(frames))
    return results, score_tracks(poses[shown], measured(results), 18)


def test_appearance_restores_identities_after_a_blackout(mouse_model):
    results, score = track_through_blackout(mouse_model, causal=False)
    assert score.idf1 > 0.97
    assert identity_events(results)


def test_switches_that_were_written_before_they_were_mended_are_listed(mouse_model):
    results, score = track_through_blackout(mouse_model, causal=True)
    assert score.switches
    for frame, a, b in score.switches:
        assert is_listed(identity_events(results), results[frame].time_s, a, b)


def test_a_causal_correction_makes_no_track_jump(mouse_model):
    results, _ = track_through_blackout(mouse_model, causal=True)
    times_s = np.array([poses.time_s for poses in results])
    for path in measured(results).swapaxes(0, 1):
        seen = np.isfinite(path[:, X])
        steps_lengths = np.abs(np.diff(as_complex(path[seen]))) / MICE.length_px
        assert (steps_lengths < 1.2 * reach_lengths(np.diff(times_s[seen]))).all()  # poses vary in length


@pytest.mark.slow
def test_wells_keep_their_animals_and_an_empty_one_is_absent(tmp_path):
    plate = Plate(Scenario("fish", seconds=6, size=(110, 110), length_px=32, seed=43), 2, 3, empty=(4,))
    cprtrack.track(
        encode(tmp_path / "plate.mp4", plate.frames()),
        out := tmp_path / "out.csv",
        species="fish",
        wells=plate.wells_option,
    )
    table = rows(out)
    assert [row["arena"] for row in table[:6]] == ["A1", "A2", "A3", "B1", "B2", "B3"]
    assert {row["status"] for row in table if row["arena"] == "B2"} == {"absent"}
    found = np.array([[float(row[axis] or "nan") for axis in "xy"] for row in table]).reshape(-1, 6, 2)
    assert np.mean(np.linalg.norm(found - plate.poses()[..., :2], axis=-1)[:, [0, 1, 2, 3, 5]] < 8) > 0.99


def test_the_number_of_cores_changes_nothing(fish_model, monkeypatch):
    simulation, runs = Simulation(Scenario("fish", 30, seconds=1, size=(800, 600), length_px=44)), []
    for count in (1, 2):
        monkeypatch.setattr("cprtrack._util.threads.cores", lambda count=count: count)
        runs.append(tracked(simulation, model=fish_model, animals=30))
    assert are_same_results(*runs)
