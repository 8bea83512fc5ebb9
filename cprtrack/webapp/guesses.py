"""What the project's model makes of a frame that has no labels yet."""

from math import prod

import numpy as np

from cprtrack.imaging.arenas import Arenas, plate_to_find
from cprtrack.models.model import Model
from cprtrack.records import Frame, Poses, Status
from cprtrack.tracking.recipe import MAX_ANIMALS, Recipe
from cprtrack.tracking.stills import find_poses
from cprtrack.webapp import handles
from cprtrack.webapp.plan import Plan


def guess_poses(model: Model, recipe: Recipe, image: np.ndarray) -> Poses:
    """Look for as many animals as the recipe has in all its arenas."""
    animals_per_arena = 1 if recipe.animals == "auto" else recipe.animals
    plate = plate_to_find(recipe.wells)
    arena_count = prod(plate) + len(recipe.regions) if plate else (recipe.arenas or Arenas()).count
    animal_count = arena_count * animals_per_arena
    return find_poses(model, Frame(index=0, time_s=0, image=image), min(animal_count, MAX_ANIMALS))


def as_labels(found: Poses, model: Model, plan: Plan) -> np.ndarray:
    """The model's poses as labels (animals, points or handles, 2).

    The model may be older than the plan. Points that it does not know are NaN.
    """
    is_seen = found.status != Status.ABSENT
    if plan.kind == model.body.name and not model.point_names:
        return handles.handles_of(model.body, found.poses[is_seen])
    points = np.full((is_seen.sum(), len(plan.names), 2), np.nan)
    if found.points is None:
        return points
    places = found.points[is_seen, :, :2]  # without the confidence
    for index, name in enumerate(plan.points):
        if name in model.point_names:
            points[:, index] = places[:, model.point_names.index(name)]
    return points
