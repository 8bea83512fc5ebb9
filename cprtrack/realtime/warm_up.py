"""Run the built-in stages before a camera's frames come, so that no kernel compiles while frames wait."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace

import numpy as np
from msgspec import structs

from cprtrack.detectors.background import BackgroundDetector
from cprtrack.pose.bodies import ELLIPSE
from cprtrack.records import Candidates, Frame
from cprtrack.selectors.kalman import KalmanSelector
from cprtrack.tracking.assembly import assemble
from cprtrack.tracking.job import Job
from cprtrack.tracking.recipe import StageTable

SURE_SCORE = 10.0
STEP_S = 0.03


def warm_up(job: Job, frames: Iterable[Frame]) -> None:
    """Track a few frames, and discard the result. The job must have a model, or need none.

    The user's own objects would remember those frames, so the default stages stand in for them.
    """
    stand_ins: dict[str, StageTable] = {role: {} for role in job.settings.objects}
    if job.recipe.stage_name("estimator") == "as-detected":  # it works only with the user's detector
        stand_ins["estimator"] = {}
    trial = copy(job)  # which keeps what the job has learned
    trial.settings = replace(job.settings, recipe=structs.replace(job.recipe, **stand_ins), objects={})
    assemble(trial).run(frames)


def warm_up_detector(job: Job) -> None:
    """The background detector alone, for a job whose estimator is the user's."""
    BackgroundDetector(job.required_scene, job.arenas).detect(job.frames[0])


def warm_up_selector(animals: int) -> None:
    """The Kalman selector alone, which needs no model. Its animals all sit in one place."""
    selector = KalmanSelector(ELLIPSE, animals, length_px=None, look_ahead_s=0)
    poses = np.zeros((animals, 1, ELLIPSE.columns), np.float32)
    scores = np.full((animals, 1), SURE_SCORE, np.float32)
    for index in range(3):
        selector.predict(index * STEP_S)
        selector.select(Candidates(index, index * STEP_S, poses, scores))
