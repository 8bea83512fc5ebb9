import numpy as np
import pytest

from cprtrack.records import Event, Poses, Status
from cprtrack.results.concerns import Circumstances, concerns_of
from cprtrack.results.coverage import Coverage

FPS = 10


def frames_of(confidences, events=None):
    """Confidences (frames, animals) are 0 where an animal is absent. `events` has one for some frames."""
    for frame, confidence in enumerate(confidences):
        status = np.where(confidence > 0, Status.TRACKED, Status.ABSENT)
        own_events = (events[frame],) if frame in (events or {}) else ()
        yield Poses(frame, frame / FPS, np.zeros((len(status), 5)), status, confidence, events=own_events)


def told(confidences, events=None, dropped_frames=0, **circumstances):
    coverage = Coverage(confidences.shape[1])
    for poses in frames_of(confidences, events):
        coverage.add(poses)
    return concerns_of(coverage, Circumstances(**circumstances), dropped_frames)


def test_short_gaps_and_a_few_doubts_are_no_concern():
    confidences = np.ones((200, 2))
    confidences[10:30, 0] = 0
    confidences[31:50, 0] = 0
    confidences[100:150, 1] = 0.3
    assert told(confidences) == []


def test_an_empty_result_says_so_once():
    (concern,) = told(np.zeros((200, 3)))
    assert concern.startswith("Nothing was tracked") and "--clicks" in concern


def test_an_animal_that_is_not_there_is_named():
    (concern,) = told(np.ones((200, 2)) * [1, 0])
    assert concern.startswith("Animal 1 was never found") and "--animals" in concern


def test_an_animal_that_is_hardly_found_gets_its_count():
    confidences = np.zeros((200, 1))
    confidences[::10] = 1
    (concern,) = told(confidences)
    assert "found in only 20 of 200 frames" in concern


@pytest.mark.parametrize(("first", "last"), [(0, 60), (100, 160), (139, 199)])
def test_the_longest_loss_is_given_with_its_times(first, last):
    confidences = np.ones((200, 3))
    confidences[20:55, 0] = 0
    confidences[first : last + 1, 2] = 0
    (concern,) = told(confidences)
    assert concern.startswith("Animals 0 and 2 were lost")
    assert f"animal 2, from {first / FPS} s to {last / FPS} s" in concern


@pytest.mark.parametrize("model_is_given", [False, True])
def test_low_confidence_blames_a_model_only_if_one_was_given(model_is_given):
    (concern,) = told(np.full((50, 1), 0.4), model_is_given=model_is_given)
    assert "confidence under" in concern
    assert ("another rig" in concern) == model_is_given


def test_a_plate_gets_a_few_short_sentences():
    confidences = np.ones((200, 96))
    confidences[:, :20] = 0
    confidences[50:100, 20:50] = 0
    confidences[:, 50:90] = 0.2
    concerns = told(confidences, arena_names=[f"W{well}" for well in range(96)])
    assert len(concerns) == 3 and max(map(len, concerns)) < 300
    assert concerns[0].startswith("Animals 0 in W0, 1 in W1, 2 in W2 and 17 more were never found")


def test_a_live_run_has_lost_nothing_while_it_learned_or_dropped_frames():
    confidences = np.zeros((200, 1))
    confidences[100::3] = 1
    (concern,) = told(confidences, {100: Event(0, 9.9, "learning", (), 0)}, dropped_frames=66)
    assert concern.startswith("Most frames were dropped")


def test_the_count_continues_from_its_state_in_the_middle_of_a_loss():
    confidences = np.full((200, 2), 0.5)
    confidences[80:130, 1] = 0
    events = {5: Event(0.5, 0.5, "camera", (), 1)}
    coverage = Coverage(2)
    for poses in frames_of(confidences, events):
        if poses.frame == 100:
            state = coverage.state()
            coverage = Coverage(2)
            coverage.restore(state)
        coverage.add(poses)
    concerns = concerns_of(coverage, Circumstances())
    assert len(concerns) == 3 and concerns == told(confidences, events)
