import numpy as np
import pytest
from support import measured

import cprtrack
from cprtrack.errors import InputError
from cprtrack.estimators.as_detected import AsDetected
from cprtrack.evaluation.tracks import score_tracks
from cprtrack.imaging.arenas import Arenas
from cprtrack.pose.bodies import ELLIPSE
from cprtrack.records import Detections, Frame, Prediction, Status
from cprtrack.selectors.kalman import KalmanSelector
from cprtrack.selectors.single_frame import FirstRestart
from cprtrack.simulate import Scenario, Simulation

IMAGE = np.zeros((300, 400), np.uint8)
ENDS = ("snout", "tailbase")


class NoisyNetwork:
    """The true points in any order, with noise. It misses a tenth, and confuses the ends of a few."""

    def __init__(self, simulation, reversed_share=0.0):
        self.ends = simulation.points[:, :, [0, -1]]
        self.reversed_share = reversed_share
        self.rng = np.random.default_rng(0)

    def detect(self, frame):
        points = self.rng.permutation(self.ends[frame.index])
        points = points[self.rng.random(len(points)) > 0.1]
        points += self.rng.normal(0, 1.5, points.shape)
        is_reversed = self.rng.random(len(points)) < self.reversed_share
        points[is_reversed] = points[is_reversed, ::-1]
        return Detections(
            points.mean(axis=1),
            scores=self.rng.uniform(0.8, 1, len(points)),
            points=np.dstack([points, np.ones(points.shape[:2])]),
        )


@pytest.fixture(scope="module")
def mice():
    return Simulation(Scenario(animals=3, sociability=0.5, seconds=15, seed=3))


def track(detector, selector):
    pipeline = cprtrack.Pipeline(detector, AsDetected(ENDS, width_to_length=0.4), selector)
    return list(pipeline.track(Frame(index, index / 30, IMAGE) for index in range(len(detector.ends))))


def test_with_the_kalman_selector_identities_and_headings_are_right(mice):
    results = track(NoisyNetwork(mice, reversed_share=0.03), KalmanSelector(ELLIPSE, 3, 60))
    score = score_tracks(mice.poses, measured(results), 18)
    assert score.found > 0.87
    assert score.switches == []
    assert score.flips == 0
    status = np.array([result.status for result in results])
    assert np.mean(status == Status.ABSENT) < 0.01  # the misses are bridged

    points = np.array([result.points for result in results])
    has_points = np.isfinite(points).all(axis=(2, 3))
    assert not has_points[status >= Status.PREDICTED].any()
    assert has_points.mean() > 0.8
    true_snouts = mice.points[:, score.matches.max(axis=0).argsort(), 0]
    assert np.linalg.norm(points[:, :, 0, :2] - true_snouts, axis=-1)[has_points].max() < 10


def test_with_no_memory_every_detection_is_a_pose(mice):
    results = track(NoisyNetwork(mice), FirstRestart(ELLIPSE, 3))
    score = score_tracks(mice.poses, measured(results), 18)
    assert score.found > 0.87
    assert score.flips <= 0.01 * score.matches.size  # the scorer may pair the wrong two in a contact
    assert all(np.isfinite(result.points[result.status == Status.TRACKED]).all() for result in results)


def detections_at(*xs, **fields):
    count = len(xs)
    fields = {
        "headings": np.ones(count),
        "lengths": np.full(count, 40),
        "widths": np.full(count, 10),
    } | fields
    return Detections(np.array([[x, 50] for x in xs]), **fields)


def estimate(detections, predicted_xs=(np.nan,), spread_px=2.0, **options):
    poses = np.array([[x, 50, 0, np.log(40), -1] for x in predicted_xs])
    prediction = Prediction(poses, np.full(len(poses), spread_px))
    return AsDetected(**options).estimate(Frame(0, 0.0, IMAGE), detections, prediction)


def test_a_pose_is_made_from_a_heading_and_sizes():
    candidates = estimate(detections_at(20, scores=np.array([0.9])))
    np.testing.assert_allclose(candidates.poses, [[[20, 50, 1, np.log(40), np.log(0.25)]]], rtol=1e-6)
    assert candidates.choose([0]).confidence == pytest.approx([0.9])
    assert candidates.points is None


def test_new_animals_take_the_best_of_what_tracked_ones_leave():
    detections = detections_at(20, 200, 300, scores=np.array([1.0, 0.3, 0.8]))
    assert estimate(detections, [np.nan, 25]).poses[:, 0, 0].tolist() == [300, 20]


def test_only_a_lost_animal_takes_a_far_detection():
    assert estimate(detections_at(300), [20]).scores[0, 0] == -np.inf
    assert estimate(detections_at(300), [20], spread_px=40).poses[0, 0, 0] == 300


@pytest.mark.parametrize("predicted_x", [95, np.nan])
def test_an_animal_takes_nothing_from_another_arena(predicted_x):
    arenas = Arenas.parse([], [], ["a=rectangle:0,0,100,100", "b=rectangle:100,0,200,100"], None)
    candidates = estimate(detections_at(105), [predicted_x, np.nan], arenas=arenas)
    assert np.isfinite(candidates.scores[:, 0]).tolist() == [False, True]


def test_a_pose_that_is_not_finite_is_skipped():
    detections = detections_at(10, 20, 30, lengths=np.array([0, np.nan, 40]))
    assert estimate(detections).poses[0, 0, 0] == 30
    assert estimate(detections_at(10, lengths=np.zeros(1)), [10, np.nan]).scores.max() == -np.inf


def test_an_empty_frame_needs_no_fields():
    candidates = estimate(Detections(np.empty((0, 2))), point_names=ENDS)
    assert candidates.scores.tolist() == [[-np.inf]]
    assert candidates.points.shape == (1, 1, 2, 3)


@pytest.mark.parametrize(
    ("fields", "options", "named"),
    [
        ({"widths": None}, {}, "width_to_length"),
        ({"lengths": None}, {}, "Detections.lengths"),
        ({"headings": None}, {}, "Detections.headings"),
        ({"scores": np.ones(2)}, {}, "Detections.scores"),
        ({"points": np.ones((1, 2, 3))}, {}, "point_names"),
        ({"points": np.ones((1, 3, 3))}, {"point_names": ENDS}, "Detections.points"),
        ({}, {"width_to_length": 0}, "width_to_length"),
    ],
)
def test_what_is_missing_or_wrong_is_named(fields, options, named):
    with pytest.raises(InputError, match=named):
        estimate(detections_at(20, **fields), **options)
