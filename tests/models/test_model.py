from itertools import islice

import numpy as np

import cprtrack


def test_refining_many_frames_at_once_changes_nothing(clip, mouse_model):
    job, pipeline = cprtrack.prepare(clip, model=mouse_model, animals=2, refiner={"use": "none"})
    frames = list(pipeline.track(islice(job.source.frames(), 21)))

    together = mouse_model.refine_many(frames)

    assert np.isfinite(together[-1].points).any()
    for poses, refined in zip(frames, together, strict=True):
        alone = mouse_model.refine(poses)
        assert refined.frame == alone.frame
        np.testing.assert_array_equal(refined.poses, alone.poses)
        np.testing.assert_array_equal(refined.points, alone.points)
        np.testing.assert_array_equal(refined.confidence, alone.confidence)
