"""The review screen's changes. Each says which edits the page has seen, and gets the new overview."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cprtrack._util.text import unguarded
from cprtrack.errors import InputError
from cprtrack.results.edits import Edit, without_edit, write_edits
from cprtrack.results.table import Results
from cprtrack.webapp import guesses, placing, review
from cprtrack.webapp.label_store import LabelStore
from cprtrack.webapp.labelling import Point, as_lists
from cprtrack.webapp.plan import Plan
from cprtrack.webapp.project import Project
from cprtrack.webapp.review import ResultRequest, load_results
from cprtrack.webapp.shapes import Coordinate


class ChangeRequest(ResultRequest, kw_only=True):
    version: str  # of the result
    seen: list[Edit]


class AddRequest(ChangeRequest):
    edit: Edit


class PlaceRequest(ChangeRequest):
    frame: int
    animal: int
    handles: list[tuple[Coordinate, Coordinate]]  # of the pose; a single one is a position alone
    points: list[Point] | None = None  # None if the keypoints are to follow the pose


class RemoveRequest(ChangeRequest):
    index: int


class RestoreRequest(ChangeRequest):
    edits: list[Edit]


class LabelRequest(ResultRequest):
    video: str
    frame: int


def add(project: Project, request: AddRequest) -> dict[str, Any]:
    return _change(project, request, lambda results: [*results.edits, request.edit])


def place(project: Project, request: PlaceRequest) -> dict[str, Any]:
    """It takes the place of the latest edit, if that is a pose of the same animal and frame."""

    def with_pose(results: Results) -> list[Edit]:
        edit = _pose_edit(results, request)
        edits = list(results.edits)
        if edits and (edits[-1].kind, edits[-1].first, edits[-1].animals) == (
            "pose",
            edit.first,
            edit.animals,
        ):
            edits.pop()
        return [*edits, edit]

    return _change(project, request, with_pose)


def remove(project: Project, request: RemoveRequest) -> dict[str, Any]:
    if not 0 <= request.index < len(request.seen):
        raise InputError("there is no such edit")
    return _change(project, request, lambda results: without_edit(results.edits, request.index))


def restore(project: Project, request: RestoreRequest) -> dict[str, Any]:
    return _change(project, request, lambda results: request.edits)


def _change(
    project: Project, request: ChangeRequest, changed: Callable[[Results], list[Edit]]
) -> dict[str, Any]:
    with project.locked():
        results = load_results(project, request.result)
        if request.version != review.version_of(results.path):
            raise InputError("this video has been tracked again since. Look at its new poses first")
        if tuple(request.seen) != results.edits:
            raise InputError("another tab has corrected this video since. Look at it again first")
        edits = changed(results)
        for edit in set(edits) - set(results.edits):
            _check(edit, results)
        write_edits(results.path, edits)
        review.forget_edits()
    return review.overview(project, request)


def _check_range(results: Results, first: int, last: int, animals: tuple[int, ...] = ()) -> None:
    if first < results.frames[0] or last > results.frames[-1]:
        raise InputError(f"only the frames {results.frames[0]} to {results.frames[-1]} were tracked")
    for animal in animals:
        if not 0 <= animal < results.animals:
            raise InputError(f"there is no animal {animal}")


def _check(edit: Edit, results: Results) -> None:
    _check_range(results, edit.first, edit.last, edit.animals)
    if edit.kind == "swap" and len({results.arenas[animal] for animal in edit.animals}) > 1:
        raise InputError("animals of different arenas cannot be swapped")
    if edit.kind == "pose" and len(edit.points) != len(results.point_names):
        raise InputError("the pose does not have this result's points")


def _pose_edit(results: Results, request: PlaceRequest) -> Edit:
    _check_range(results, request.frame, request.frame, (request.animal,))
    points = None
    if request.points is not None:
        points = np.array([point or (np.nan, np.nan) for point in request.points]).reshape(-1, 2)
    return placing.pose_edit(results, request.frame, request.animal, np.array(request.handles), points)


def keep_as_label(project: Project, request: LabelRequest) -> dict[str, Any]:
    """Save a frame's poses as its labels, and return what they were and are. The first makes the plan."""
    results = load_results(project, request.result)
    _check_range(results, request.frame, request.frame)
    names = [unguarded(name) for name in results.point_names]
    with project.locked():
        store = LabelStore(project)
        plan = store.plan or _plan_for(results, names)
        labels = guesses.as_labels(results.at(request.frame), results.body, names, plan)
        labels = labels[np.isfinite(labels).any(axis=(1, 2))]
        if not len(labels) or (plan.body is not None and not np.isfinite(labels).all()):
            raise InputError(f"this frame has no {', '.join(plan.names)} to keep. Place them under Label")
        if store.plan is None:
            store.set_plan(plan, {})
        before = store.get(request.video, request.frame)
        store.put(request.video, request.frame, labels)
        after = store.get(request.video, request.frame)
    assert after is not None
    return {
        "names": plan.names,
        "before": None if before is None else as_lists(before),
        "after": as_lists(after),
    }


def _plan_for(results: Results, names: list[str]) -> Plan:
    if results.body.bends:
        return Plan("three-part")
    if not names or not results.axis:
        return Plan("ellipse")
    head, tail = ("+".join(names[index] for index in end) for end in results.axis)
    return Plan("keypoints", tuple(names), (head, tail))
