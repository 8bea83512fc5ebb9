from dataclasses import replace

import numpy as np
import pytest
from support import measured, tracked

import cprtrack
from cprtrack.pose.algebra import wrap
from cprtrack.pose.bodies import ELLIPSE, turned_round
from cprtrack.records import Candidates, Status
from cprtrack.selectors.kalman import KalmanSelector
from cprtrack.selectors.single_frame import Clustering, Oracle
from cprtrack.simulate import Scenario, Simulation
from cprtrack.testing import are_same_results

TIMES = np.arange(150) / 30


def walk(speed, turn=0.0):
    """A 60 px mouse; body lengths and radians per second."""
    heading = wrap(3 + np.cumsum(np.broadcast_to(turn, TIMES.shape)) / 30)
    place = np.cumsum(speed * 2 * np.exp(1j * heading))
    return np.stack(np.broadcast_arrays(place.real, place.imag, heading, np.log(60), -1.0), axis=-1)


def select(truth, lead, times=TIMES, **options):
    """Offer each pose and its reverse; `lead` is how much better the right one looks; NaN is no animal."""
    selector = KalmanSelector(ELLIPSE, 1, 60, **options)
    results = []
    for frame, (pose, margin) in enumerate(zip(truth, np.broadcast_to(lead, len(truth)), strict=True)):
        scores = [-12, -12] if np.isnan(margin) else [3 + min(margin, 0), 3 - max(margin, 0)]
        poses = np.array([[pose, turned_round(pose)]])
        points = np.arange(2.0)[None, :, None, None] + np.zeros((1, 2, 1, 3))  # the candidate's index
        selector.predict(times[frame])
        results += selector.select(Candidates(frame, times[frame], poses, np.array([scores]), points=points))
    return results + selector.flush()


def right(results, truth):
    return np.abs(wrap(measured(results)[:, 0, 2] - truth[:, 2])) < 0.1


def test_a_wrong_start_is_mended():
    truth, lead = walk(1), np.where(TIMES < 0.1, -7, 5)
    assert right(results := select(truth, lead), truth).all()
    assert [event.kind for poses in results for event in poses.events] == ["heading"]
    causal = right(select(truth, lead, look_ahead_s=0), truth)
    assert not causal[0] and causal[15:].all()


@pytest.mark.parametrize("look_ahead_s", [0, 1.5])
@pytest.mark.parametrize(
    ("speed", "turn", "lead"),
    [(0, 0, -4), (-0.7, 0, 0), (0, 25, 0)],
    ids=["frozen and misleading", "backing up", "spinning"],
)
def test_the_heading_holds(speed, turn, lead, look_ahead_s):
    during = (TIMES > 2) & (TIMES < 3.5)
    truth = walk(np.where(during, speed, 1), np.where(during, turn, 0))
    assert right(select(truth, np.where(during, lead, 6), look_ahead_s=look_ahead_s), truth).all()


def test_travel_alone_tells_head_from_tail():
    assert right(select(truth := walk(1.5), -0.1), truth).all()


def test_the_prediction_uses_the_real_time_step():
    def predicted_after(step_s):
        selector = KalmanSelector(ELLIPSE, 1, 60)
        for frame, pose in enumerate(walk(2)):
            selector.predict(TIMES[frame])
            selector.select(Candidates(frame, TIMES[frame], pose[None, None], np.array([[5.0]])))
        prediction = selector.predict(TIMES[-1] + step_s)
        return np.linalg.norm(prediction.poses[0, :2] - walk(2)[-1, :2]), prediction.spread_px[0]

    (near, tight), (far, wide) = predicted_after(1 / 30), predicted_after(3 / 30)
    assert 2 * near < far < 3.3 * near and wide > 1.5 * tight


def test_only_a_short_gap_that_closes_is_bridged():
    lead = np.full(150, 6.0)
    lead[20:24] = lead[60:90] = lead[147:] = np.nan
    results = select(truth := walk(1), lead)
    status = np.array([poses.status[0] for poses in results])
    assert np.flatnonzero(status == Status.PREDICTED).tolist() == [20, 21, 22, 23]
    assert np.flatnonzero(status == Status.ABSENT).tolist() == [*range(60, 90), 147, 148, 149]
    assert np.linalg.norm(results[22].poses[0, :2] - truth[22, :2]) < 4 and np.isnan(results[70].poses).all()


def test_points_are_those_of_the_candidate_that_is_finally_chosen():
    lead = np.where(TIMES < 0.1, -0.5, 5.0)  # at first the reversed candidate looks better
    lead[20:24] = np.nan
    lead[60] = -20  # only the reverse is fit to choose, so the selector turns it round
    sources = np.array([poses.points[0, 0, 0] for poses in select(walk(1), lead)])
    assert np.flatnonzero(np.isnan(sources)).tolist() == [20, 21, 22, 23, 60]
    assert np.nanmax(sources) == 0


@pytest.mark.parametrize("saved_at", [0, 70])
@pytest.mark.parametrize("animals", [1, 2])
def test_a_restored_state_gives_the_same_rows_again(animals, saved_at):
    truth = np.stack([walk(1), walk(1, turn=0.3)], axis=1)[:, :animals, None]
    selector = KalmanSelector(ELLIPSE, animals, 60)

    def push(frames):
        results = []
        for frame in frames:
            selector.predict(TIMES[frame])
            points = truth[frame, :, :, None, :3] if frame % 7 else None
            scores = np.full((animals, 1), 5.0)
            results += selector.select(Candidates(frame, TIMES[frame], truth[frame], scores, points=points))
        return results

    push(range(saved_at))
    state = selector.state()
    first = push(range(saved_at, 150))
    selector.restore(state)
    second = push(range(saved_at, 150))
    assert len(first) > 40
    assert are_same_results(first, second)
    np.testing.assert_equal([poses.points for poses in first], [poses.points for poses in second])


def test_causal_rows_do_not_change_when_later_frames_do(mouse_model):
    simulation, other = (
        Simulation(Scenario(animals=2, sociability=1, seconds=4, seed=seed)) for seed in (5, 6)
    )
    runs = []
    for later in (simulation, other):
        pipeline = cprtrack.prepare(simulation, model=mouse_model, animals=2, causal=True)[1]
        frames = [replace(f, image=later.image(f.index)) if f.index >= 60 else f for f in simulation.frames()]
        runs.append([poses for frame in frames for poses in pipeline.push(frame)])
    assert (
        len(runs[0]) == 120 and are_same_results(runs[0][:60], runs[1][:60]) and not are_same_results(*runs)
    )


@pytest.mark.slow
@pytest.mark.parametrize(("species", "length_px"), [("mouse", 60), ("fish", 44)])
def test_it_does_the_job_of_the_oracle(species, length_px, tmp_path):
    model = cprtrack.train(
        Simulation(Scenario(species, seconds=60, seed=1, length_px=length_px)).labels(200, points=False)
    )
    simulation = Simulation(Scenario(species, seconds=60, seed=11, length_px=length_px))
    video, truth = simulation.save(tmp_path / "video.mp4"), simulation.poses
    selectors = Clustering(model.body, 1), Oracle(model.body, 1, truth.__getitem__), None
    poses = [measured(tracked(video, model=model, selector=s)) for s in selectors]
    clustering, oracle, kalman = (1 - np.mean(model.body.distance(truth, p) < 2.5) for p in poses)
    assert clustering >= 0.05 and clustering - kalman >= 0.9 * (clustering - oracle)
    for column in range(5, model.body.columns):
        bent = np.abs(truth[..., column]) > np.radians(20)
        assert np.median(np.abs(poses[2] - truth)[bent, column]) < np.radians(6)
