"""The label screen's requests: the plan, a frame's labels or the model's guess, and changes to them.

The page knows a frame's labels as a list of animals. Each is a list of points, or of a pose's handles.
"""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from cprtrack.errors import InputError
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import Body
from cprtrack.pose.species import DEFAULT_SPECIES
from cprtrack.tracking.recipe import MAX_ANIMALS
from cprtrack.webapp import guesses, handles, merging, models
from cprtrack.webapp.frames import FrameRequest, VideoRequest, image_of
from cprtrack.webapp.label_folder import label_folders_in
from cprtrack.webapp.label_store import LabelStore
from cprtrack.webapp.plan import Plan, choices_of_kind
from cprtrack.webapp.project import Project
from cprtrack.webapp.shapes import Coordinate
from cprtrack.webapp.tasks import Tasks

DECIMALS = 2  # of the coordinates that the page gets, as in DeepLabCut's label files

Point = tuple[Coordinate, Coordinate] | None  # None where hidden
Animals = Annotated[list[list[Point]], Meta(max_length=MAX_ANIMALS)]


class LabelsRequest(FrameRequest):
    guess: bool = True  # whether to ask the model, if the frame has no labels


class UpdateRequest(FrameRequest):
    """None stands for a frame with no labels."""

    before: Animals | None = None  # the saved labels, as this tab last saw them
    after: Animals | None = None
    touched: tuple[tuple[int, int], ...] = ()  # the (animal, point) pairs that the user placed


class PlanRequest(Struct):
    plan: Plan
    new_names: dict[str, str] = {}  # of the points that are renamed, by their old names


class FolderRequest(Struct):
    folder: str


def overview(project: Project, request: VideoRequest) -> dict[str, Any]:
    """The plan and what a new one may choose, the video's labelled frames, and how good the model is."""
    store = LabelStore(project)
    model = models.chosen_model(project)
    model_summary = None
    if model is not None:  # one that was learned from a video has neither note
        model_summary = {"animals": model.notes.get("animals"), "held_out": model.notes.get("held_out")}
    return {
        "plan": store.plan,
        "kinds": choices_of_kind(),
        "default_points": DEFAULT_SPECIES.label_names,
        "names": store.plan.names if store.plan else (),
        "frames": store.labelled_frames(request.video),
        "model": model_summary,
        "expected_animals": store.max_animals or guesses.expected_animals(project.recipe),
        "animal_names": store.animal_names(request.video),
        "max_animals": store.max_animals,
        "folders": [project.name_of(folder.path) for folder in label_folders_in(project)],
        "folder": project.name_of(store.folder.path),
        "needs_converting": store.needs_converting,
    }


def choose_folder(project: Project, request: FolderRequest) -> None:
    project.choose(labels=request.folder)


def set_plan(project: Project, request: PlanRequest) -> None:
    with project.locked():
        LabelStore(project).set_plan(request.plan, request.new_names)


def train(project: Project, tasks: Tasks) -> None:
    """The new model then serves the cohort."""
    store = LabelStore(project)
    if store.plan is None or not store.files():
        raise InputError("label some frames first")
    output = project.app_path(models.TRAINED_FILE)
    tasks.begin(
        "Training",
        "train",
        then=lambda: project.choose(model=project.name_of(output)),
        labels=store.files(),
        output=output,
        axis=store.plan.axis,
    )


def labels_of_frame(project: Project, request: LabelsRequest) -> dict[str, Any]:
    """The saved labels, or else the model's guess. Either is None if there is none."""
    store = LabelStore(project)
    saved = store.get(request.video, request.frame)
    if saved is not None:
        return {"saved": as_lists(saved), "guess": None}
    return {"saved": None, "guess": _guess(project, store, request) if request.guess else None}


def _guess(project: Project, store: LabelStore, request: FrameRequest) -> Animals | None:
    model = models.chosen_model(project)
    if model is None or store.plan is None:
        return None
    found = guesses.Guesser(project, request.video, model).guess(
        image_of(project, request), store.max_animals
    )
    return as_lists(guesses.as_labels(found, model.body, model.point_names, store.plan))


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
        if saved is not None or np.isfinite(points).any():
            store.put(request.video, request.frame, points)
        saved = store.get(request.video, request.frame)
    return {"saved": None if saved is None else as_lists(saved)}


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
        raise InputError("the points have been changed meanwhile; reload this page")
    array = np.full((len(animals), point_count, 2), np.nan)
    for animal, points in enumerate(animals):
        for index, point in enumerate(points):
            if point is not None:
                array[animal, index] = point
    return array


def as_lists(array: np.ndarray) -> Animals:
    """The inverse of `_as_array`, without any animals at the end that have no point."""
    animals: Animals = []
    for points in array.round(DECIMALS).tolist():
        animals.append([None if np.isnan(x) else (x, y) for x, y in points])
    while animals and not any(animals[-1]):
        animals.pop()
    return animals
