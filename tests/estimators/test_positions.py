"""The estimator and the selector of positions together, on discs whose places are known."""

import cv2
import numpy as np
import pytest
from support import measured, rows

import cprtrack
from cprtrack import testing
from cprtrack.estimators.positions import PositionEstimator
from cprtrack.imaging.arenas import Arenas
from cprtrack.pipeline import Pipeline
from cprtrack.pose.bodies import ELLIPSE
from cprtrack.records import Detections, Foreground, Frame, Status
from cprtrack.selectors.positions import PositionSelector
from cprtrack.simulate import Scenario
from cprtrack.simulate.plate import Plate

RADIUS_PX = 5
AREA_PX = 81


class Discs:
    """A detector whose score is a blob's brightness."""

    def detect(self, frame):
        _, labels, stats, centres = cv2.connectedComponentsWithStats(frame.image)
        scores = np.array([frame.image[labels == label].max() / 255 for label in range(1, len(centres))])
        sizes = stats[1:, cv2.CC_STAT_AREA] / AREA_PX
        return Detections(centres[1:], sizes=sizes, scores=scores, foreground=Foreground(labels, 1))


def disc(x, y, score=0.97, radius=RADIUS_PX):
    return (round(x), round(y)), radius, round(255 * score)


def follow(scenes, animals, step_s=1 / 30, arenas=None):
    frames = []
    for index, discs in enumerate(scenes):
        image = np.zeros((100, 200), np.uint8)
        for one in discs:
            cv2.circle(image, *one, thickness=cv2.FILLED)
        frames.append(Frame(index, index * step_s, image))
    length_px = 2 * RADIUS_PX
    selector = PositionSelector(ELLIPSE, animals, length_px)
    return list(Pipeline(Discs(), PositionEstimator(length_px, arenas), selector).track(frames))


def statuses(results):
    return np.array([result.status for result in results])


@pytest.mark.parametrize("offset_px", [0, 3, 7])
def test_two_that_cross_are_in_contact_and_keep_their_identities(offset_px):
    truth = np.array([[[40 + 2 * n, 50], [160 - 2 * n, 50 + offset_px]] for n in range(60)])
    results = follow([[disc(*place) for place in places] for places in truth], animals=2)
    assert np.abs(measured(results)[..., :2] - truth).max() < 1.5 * RADIUS_PX
    assert (statuses(results)[30] == Status.CONTACT).all()
    assert np.isnan(measured(results)[..., 2:]).all()
    (event,) = [event for result in results for event in result.events]
    assert event.animals == (0, 1) and event.start_s < 1 < event.end_s


def test_a_blob_of_one_animals_size_does_not_hold_two_for_long():
    results = follow([[disc(50, 50), disc(max(50, 80 - n), 50)] for n in range(90)], animals=2)
    assert (statuses(results)[35] == Status.CONTACT).all()
    assert (np.sort(statuses(results)[75:]) == [Status.TRACKED, Status.ABSENT]).all()


def test_a_second_animal_that_is_not_there_stays_absent():
    results = follow([[disc(50 + n, 50)] for n in range(30)], animals=2)
    assert (np.sort(statuses(results)) == [Status.TRACKED, Status.ABSENT]).all()


def test_a_large_blob_is_split_from_the_first_frame():
    (result,) = follow([[disc(50, 50), disc(60, 50), disc(70, 50)]], animals=3)
    assert np.sort(result.poses[:, 0]) == pytest.approx([50, 60, 70], abs=2)
    assert (result.status == Status.CONTACT).all()


def test_the_best_blob_wins_and_a_doubtful_one_does_not_keep_the_track():
    clutter = [disc(150, 20, score=0.6), disc(150, 80, radius=2), disc(100, 80, score=0.3)]
    scenes = [clutter + [disc(50, 50)] * (n >= 5) for n in range(10)]
    results = follow(scenes, animals=1)
    assert results[0].confidence[0] == pytest.approx(0.6, abs=0.02)
    assert (measured(results)[5:, 0, :2] == 50).all()


def test_an_unseen_animal_is_predicted_briefly_and_then_absent():
    unlikely = disc(150, 20, score=0.4)
    results = follow([[unlikely] + [disc(50 + n, 50)] * (n < 10) for n in range(30)], animals=1)
    expected = [Status.TRACKED] * 10 + [Status.PREDICTED] * 7 + [Status.ABSENT] * 13
    assert statuses(results).ravel().tolist() == expected
    assert results[11].poses[0, :2] == pytest.approx([61, 50], abs=1)
    assert results[11].confidence[0] == 0 and np.isnan(results[-1].poses).all()


def test_stills_that_are_seconds_apart_find_each_animal_in_its_own_arena():
    arenas = Arenas.parse([], [], [], "1x3:33,50,167,50")
    truth = np.random.default_rng(0).integers(-25, 25, (20, 2, 2)) + np.array([[33, 50], [167, 50]])
    results = follow([[disc(*place) for place in places] for places in truth], 3, step_s=5, arenas=arenas)
    assert (measured(results)[:, [0, 2], :2] == truth).all()
    assert (statuses(results)[:, 1] == Status.ABSENT).all()


@pytest.mark.slow
def test_it_keeps_the_contracts_with_no_model():
    testing.check_stage("estimator", {"use": "positions"}, animals=2)


@pytest.mark.slow
def test_larvae_that_are_too_small_for_a_pose_get_positions(tmp_path):
    plate = Plate(Scenario("fish", seconds=6, size=(60, 60), length_px=12, seed=4), 2, 3, empty=(4,))
    video = np.array([frame.image for frame in plate.frames()])
    summary = cprtrack.track(video, tmp_path / "out.csv", fps=30, species="fish", wells="2x3")
    table = rows(summary.output)
    assert summary.model is None
    results = cprtrack.load(summary.output)
    assert results.record["positions_only"] and 5 < results.record["length_px"] < 14
    assert results.found_wells["B3"].contains(150, 90)
    assert {row[name] for row in table for name in ("heading_deg", "length", "width")} == {""}
    assert {row["status"] for row in table if row["arena"] == "B2"} == {"absent"}
    found = results.array("x", "y")
    errors_px = np.linalg.norm(found - plate.poses()[..., :2], axis=-1)
    assert np.mean(np.delete(errors_px, 4, axis=1) < 6) > 0.97
