"""The label screen's requests: the plan, a frame's labels or the model's guess, and changes to them.

The page knows a frame's labels as a list of animals. Each is a list of points, or of a pose's handles.
"""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from cprtrack.errors import InputError
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import Body
from cprtrack.pose.species import DEFAULT_SPECIES
from cprtrack.tracking.recipe import MAX_ANIMALS
from cprtrack.webapp import guesses, handles, merging
from cprtrack.webapp.frames import FrameRequest, VideoRequest
from cprtrack.webapp.label_store import LabelStore
from cprtrack.webapp.plan import Plan, choices_of_kind
from cprtrack.webapp.project import Project

MAX_COORDINATE_PX = 1e5  # far outside any frame
DECIMALS = 2  # of the coordinates that the page gets, as in DeepLabCut's label files

Coordinate = Annotated[float, Meta(ge=-MAX_COORDINATE_PX, le=MAX_COORDINATE_PX)]
Point = tuple[Coordinate, Coordinate] | None  # None where hidden
Animals = Annotated[list[list[Point]], Meta(max_length=MAX_ANIMALS)]


class LabelsRequest(FrameRequest):
    guess: bool = True  # whether to ask the model, if the frame has no labels


class UpdateRequest(FrameRequest):
    """None stands for a frame with no labels."""

    before: Animals | None = None  # the saved labels, as this tab last saw them
    after: Animals | None = None
    touched: tuple[tuple[int, int], ...] = ()  # the (animal, point) pairs that the user placed


def overview(project: Project, request: VideoRequest) -> dict[str, Any]:
    """The plan and what a new one may choose, the video's labelled frames, and how good the model is."""
    store = LabelStore(project)
    model = project.model
    model_summary = None
    if model is not None:
        model_summary = {"animals": model.notes["animals"], "held_out": model.notes.get("held_out")}
    return {
        "plan": store.plan,
        "kinds": choices_of_kind(),
        "default_points": DEFAULT_SPECIES.label_names,
        "names": store.plan.names if store.plan else (),
        "frames": store.labelled_frames(request.video),
        "model": model_summary,
    }


def set_plan(project: Project, request: Plan) -> None:
    with project.locked():
        LabelStore(project).set_plan(request)


def labels_of_frame(project: Project, request: LabelsRequest) -> dict[str, Any]:
    """The saved labels, or else the model's guess. Either is None if there is none."""
    store = LabelStore(project)
    saved = store.get(request.video, request.frame)
    if saved is not None:
        return {"saved": _as_lists(saved), "guess": None}
    return {"saved": None, "guess": _guess(project, store, request) if request.guess else None}


def _guess(project: Project, store: LabelStore, request: FrameRequest) -> Animals | None:
    image = project.reader(request.video).image(request.frame)
    model = project.model
    if model is None:
        return None
    found = guesses.guess_poses(model, project.recipe, image)
    return _as_lists(guesses.as_labels(found, model, store.require_plan()))


def update(project: Project, request: UpdateRequest) -> dict[str, Any]:
    """Apply what this tab changed to what is saved now, so that another tab's changes stay."""
    with project.locked():
        store = LabelStore(project)
        plan = store.require_plan()
        saved = store.get(request.video, request.frame)
        before = _as_array(request.before, len(plan.names))
        after = _as_array(request.after, len(plan.names))
        if plan.body is None:
            points = _updated_keypoints(saved, before, after, request.touched)
        else:
            points = _updated_handles(plan.body, saved, before, after)
        has_labels = np.isfinite(points).any()
        store.put(request.video, request.frame, points if has_labels else None)
        saved = store.get(request.video, request.frame)
    return {"saved": None if saved is None else _as_lists(saved)}


def _updated_keypoints(
    saved: np.ndarray | None, before: np.ndarray, after: np.ndarray, touched: tuple[tuple[int, int], ...]
) -> np.ndarray:
    if saved is None:
        return after
    if touched:
        return merging.copy_points(saved, after, touched)
    return merging.merge(saved, before, after)


def _updated_handles(
    body: Body, saved: np.ndarray | None, before: np.ndarray, after: np.ndarray
) -> np.ndarray:
    before = _snapped_to_pose(body, before)
    after = _snapped_to_pose(body, after)
    if saved is not None:
        after = merging.merge(saved, before, after)
    has_all_handles = np.isfinite(after).all(axis=(1, 2))
    return after[has_all_handles]


def _snapped_to_pose(body: Body, points: np.ndarray) -> np.ndarray:
    """The handles as they will be once they are stored as poses.

    They move a little, because a pose has parts of equal length and its side handle at a right angle.
    """
    with np.errstate(all="ignore"):
        poses = handles.poses_of(body, points)
    is_longer_than_a_pixel = poses[:, LOG_LENGTH] > 0
    if not np.isfinite(poses).all() or not is_longer_than_a_pixel.all():
        raise InputError("a pose needs all its handles, and head and tail apart")
    return handles.handles_of(body, poses)


def _as_array(animals: Animals | None, point_count: int) -> np.ndarray:
    """The page's lists as (animals, points, 2), NaN where hidden."""
    animals = animals or []
    if any(len(points) != point_count for points in animals):
        raise InputError("the points have changed in another tab; reload this page")
    array = np.full((len(animals), point_count, 2), np.nan)
    for animal, points in enumerate(animals):
        for index, point in enumerate(points):
            if point is not None:
                array[animal, index] = point
    return array


def _as_lists(array: np.ndarray) -> Animals:
    """The inverse of `_as_array`, without any animals at the end that have no point."""
    animals: Animals = []
    for points in array.round(DECIMALS).tolist():
        animals.append([None if np.isnan(x) else (x, y) for x, y in points])
    while animals and not any(animals[-1]):
        animals.pop()
    return animals
