"""Build the stages that a job's settings ask for, in the order of the pipeline."""

from importlib import import_module
from typing import Any

from cprtrack._util.threads import run_both
from cprtrack.passes.whole_video.stage import WholeVideo
from cprtrack.pipeline import Pipeline
from cprtrack.pose.skeleton import Axis, opposite_points
from cprtrack.stages import Pass, Writer
from cprtrack.tracking.built_in import BUILT_IN
from cprtrack.tracking.factories import make_stage
from cprtrack.tracking.job import Job
from cprtrack.tracking.recipe import name_in


def assemble(job: Job) -> Pipeline:
    """The stages from the detector to the refiner. This learns from the video whatever they need."""
    # The Kalman filter's library is slow to import, so that is done while the video is looked at.
    pipeline, _ = run_both(lambda: _stages(job), lambda: import_module("filterpy.kalman"))
    return pipeline


def _stages(job: Job) -> Pipeline:
    if job.positions_only and not job.recipe.estimator:
        detector = _single_stage(job, "detector")
        estimator = _stage(job, "estimator", {"use": "positions"})
    elif job.recipe.stage_name("estimator") in BUILT_IN["estimator"]:
        detector = _single_stage(job, "detector")
        estimator = _single_stage(job, "estimator", detector=detector)
    else:
        # The user's estimator may ask for a model, and the default detector then makes use of it too.
        estimator = _single_stage(job, "estimator")
        detector = _single_stage(job, "detector")
    job.estimator_body = getattr(estimator, "body", None)
    selector = _single_stage(job, "selector")
    refiner = _single_stage(job, "refiner", estimator=estimator)
    return Pipeline(detector, estimator, selector, refiner)


def make_passes(job: Job, pipeline: Pipeline) -> list[Pass]:
    """The built-in pass comes first, so that the user's see the final identities."""
    passes = [_stage(job, "pass", given) for given in job.settings.passes]
    if not job.settles_whole_video:
        return passes
    opposites = opposite_points(pipeline.point_names, axis_of_points(job, pipeline))
    return [WholeVideo(job.arena_of_animal, opposites), *passes]


def axis_of_points(job: Job, pipeline: Pipeline) -> Axis | None:
    """Which points are head and tail. That is known only if the points are the model's."""
    skeleton = job.model.skeleton if job.uses_model else None
    if skeleton is None or pipeline.point_names not in (skeleton.names, ()):
        return None
    return skeleton.head, skeleton.tail


def make_writers(job: Job) -> list[Writer]:
    """The writers that were asked for, in addition to that of the result."""
    wanted: list[object] = []
    for given in job.settings.writers:
        # A recipe and an option may both ask for the overlay.
        if not (_is_overlay(given) and any(map(_is_overlay, wanted))):
            wanted.append(given)
    return [_stage(job, "writer", given) for given in wanted]


def has_overlay(job: Job) -> bool:
    return any(map(_is_overlay, job.settings.writers))


def _is_overlay(writer: object) -> bool:
    return isinstance(writer, dict) and name_in(writer, "writer") == "overlay"


def _single_stage(job: Job, role: str, **earlier_stages: object) -> Any:
    given = job.settings.objects.get(role, getattr(job.recipe, role))
    return _stage(job, role, given, **earlier_stages)


def _stage(job: Job, role: str, given: object, **earlier_stages: object) -> Any:
    """`given` is a table, or an object that `read_settings` has checked.

    Only built-in stages can ask for the earlier stages.
    """
    if not isinstance(given, dict):
        return given
    offered: dict[str, object] = {"job": job}
    if name_in(given, role) in BUILT_IN[role]:
        offered |= earlier_stages
    folder = job.settings.recipe_folder
    return make_stage(role, given, built_in=BUILT_IN[role], folder=folder, offered=offered)
