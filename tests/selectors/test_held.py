import numpy as np

from cprtrack.records import Event, Status
from cprtrack.selectors.heading import Hypotheses
from cprtrack.selectors.held import HeldFrame, HeldFrames


def held_frames(heading_margins):
    """Two tracks, a frame a second. Their poses and points hold the number of the track."""
    held = HeldFrames()
    tracks = np.arange(2.0)[:, None, None]
    for index, margin in enumerate(heading_margins):
        frame = HeldFrame(
            frame=index,
            time_s=float(index),
            hypotheses=Hypotheses(tracks + np.zeros((2, 2, 5)), np.zeros((2, 2)), np.int8([[0, 1], [0, 1]])),
            heading_costs=np.array([[0.0, margin], [0, 9]]),
            status=np.full(2, Status.TRACKED),
            identities=np.arange(2),
            calibration=(1.0, 0.0),
            support=np.zeros(2),
            points=tracks[..., None] + np.zeros((2, 2, 1, 3)),
        )
        held.frames.append(frame)
    return held


def test_frames_are_due_in_blocks_or_at_once_with_no_look_ahead():
    held = held_frames([9] * 6)
    assert [held.count_due(look_ahead_s) for look_ahead_s in (0, 2.5, 3)] == [6, 3, 0]


def test_an_exchange_reorders_poses_and_points_from_its_time_on():
    held = held_frames([9] * 3)
    held.exchange_identities(0, 1, since_s=1)
    results = held.settle(3, [])
    assert [result.poses[0, 0] for result in results] == [0, 1, 1]
    assert [result.points[0, 0, 0] for result in results] == [0, 1, 1]


def test_a_doubt_that_spans_two_blocks_and_a_restore_is_one_event():
    held = held_frames([9, 1, 0.5, 9, 1.5])
    assert held.settle(2, [])[-1].events == ()
    restored = HeldFrames()
    restored.restore(held.state())
    events = restored.settle(3, [], is_end=True)[-1].events
    assert events == (Event(1, 2, "heading", (0,), 0.5), Event(4, 4, "heading", (0,), 1.5))
