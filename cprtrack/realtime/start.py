"""What a live run starts with, before it has seen a frame."""

from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from cprtrack.errors import NoAnimalError
from cprtrack.pipeline import Pipeline, point_names_of
from cprtrack.pose.bodies import BODIES, Body
from cprtrack.realtime.warm_up import warm_up, warm_up_selector
from cprtrack.simulate import Scenario, Simulation
from cprtrack.tracking.assembly import assemble
from cprtrack.tracking.job import Job
from cprtrack.tracking.recipe import Recipe
from cprtrack.tracking.survey import Survey

WARM_UP_S = 0.2  # of simulated video


class Columns(NamedTuple):
    """What decides the columns of the CSV."""

    body: Body
    point_names: tuple[str, ...]


def first_pipeline(job: Job) -> Pipeline | None:
    """None if a stage needs a model or a background that is still to be learned."""
    # With its survey given, the job looks at no frames and learns nothing, whatever it is asked.
    job.survey = Survey(frames=[], doubt="no frame has come yet")

    recipe = job.recipe
    if job.model_is_given:
        job.settings = replace(job.settings, model=job.model)  # so that its file is read only once
        if not recipe.detector:
            # Until the background is learned, the model's own detector finds the animals.
            recipe = structs.replace(recipe, detector={"use": "learned"})
        # The simulated frames are not of the size that the arenas were drawn for.
        anywhere = structs.replace(recipe, arena=(), holes=(), regions=(), wells=None)
        warm_up(_with_recipe(job, anywhere), Simulation(Scenario(seconds=WARM_UP_S)).frames())
    elif not job.uses_model and recipe.stage_name("selector") == "kalman":
        warm_up_selector(job.animals)

    first = _with_recipe(job, recipe)
    try:
        return assemble(first)
    except NoAnimalError:
        return None
    finally:
        job.estimator_body = first.estimator_body
        job.model_was_asked_for = first.model_was_asked_for


def _with_recipe(job: Job, recipe: Recipe) -> Job:
    changed = replace(job, settings=replace(job.settings, recipe=recipe))
    changed.survey = job.survey
    return changed


def columns_of(job: Job, pipeline: Pipeline | None) -> Columns:
    """With no pipeline yet, they are those that it will have, as far as the settings tell."""
    if pipeline is not None:
        return Columns(job.body, pipeline.point_names)
    estimator = job.settings.objects.get("estimator")
    refiner = job.settings.objects.get("refiner")
    body = getattr(estimator, "body", BODIES[job.species.body_name])
    names = point_names_of(refiner) or point_names_of(estimator)
    if not names and job.learns_model and job.recipe.stage_name("refiner") == "keypoints":
        names = job.species.point_names
    return Columns(body, names)
