"""What the project's model makes of a frame that has no labels yet."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod

import numpy as np

from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas, plate_to_find
from cprtrack.models.model import Model
from cprtrack.pose.bodies import Body
from cprtrack.records import Frame, Poses, Status
from cprtrack.tracking.recipe import MAX_ANIMALS, Recipe
from cprtrack.tracking.settings import read_settings
from cprtrack.tracking.stills import find_poses
from cprtrack.webapp import handles
from cprtrack.webapp.plan import Plan
from cprtrack.webapp.project import Project
from cprtrack.webapp.sights import layout_of
from cprtrack.webapp.states import settings_of


class Guesser:
    """Looks for the set-up's animals in a video's arenas. Labelled pictures have no arena."""

    def __init__(self, project: Project, video: str, model: Model):
        self._model = model
        self._recipe = project.recipe
        self._arenas = None
        if video in project.videos:
            with suppress(InputError):  # the screen "Set up" tells why the shapes do not fit
                layout = layout_of(project, video, read_settings(**settings_of(project, video)).recipe)
                self._recipe = layout.recipe
                self._arenas = layout.arenas

    def guess(self, image: np.ndarray, animals: int | None = None) -> Poses:
        frame = Frame(index=0, time_s=0, image=image)
        return find_poses(self._model, frame, animals or expected_animals(self._recipe), arenas=self._arenas)


def expected_animals(recipe: Recipe) -> int:
    """In all arenas together."""
    animals_per_arena = 1 if recipe.animals == "auto" else recipe.animals
    plate = plate_to_find(recipe.wells)
    arena_count = prod(plate) + len(recipe.regions) if plate else (recipe.arenas or Arenas()).count
    return min(arena_count * animals_per_arena, MAX_ANIMALS)


def as_labels(found: Poses, body: Body, point_names: Sequence[str], plan: Plan) -> np.ndarray:
    """Poses of this body and these keypoints, as labels (animals, points or handles, 2).

    They may be from a model that is older than the plan. What they do not have is NaN.
    """
    is_seen = found.status != Status.ABSENT
    if plan.body is not None and plan.body.columns == body.columns:
        return handles.handles_of(plan.body, found.poses[is_seen])
    points = np.full((is_seen.sum(), len(plan.names), 2), np.nan)
    if found.points is None:
        return points
    places = found.points[is_seen, :, :2]  # without the confidence
    for index, name in enumerate(plan.points):
        if name in point_names:
            points[:, index] = places[:, point_names.index(name)]
    return points
