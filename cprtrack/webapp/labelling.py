"""The label screen's requests: a frame's labels or the model's guess, changes, and frames to label."""

from typing import Annotated, Any, Literal

import cv2
import numpy as np
from msgspec import Meta, Struct

from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import BODIES, Body
from cprtrack.records import Frame, Poses, Status
from cprtrack.sources.common import spread
from cprtrack.tracking.recipe import MAX_ANIMALS
from cprtrack.tracking.stills import find_poses
from cprtrack.webapp import handles
from cprtrack.webapp.label_store import LabelStore, frame_of, image_name
from cprtrack.webapp.plan import Plan
from cprtrack.webapp.project import Project
from cprtrack.webapp.setup import At

Coordinate = Annotated[float, Meta(ge=-1e5, le=1e5)]
Point = tuple[Coordinate, Coordinate] | None
Animals = Annotated[list[list[Point]], Meta(max_length=MAX_ANIMALS)]
SAMPLED, THUMBNAIL = 120, (48, 36)
SAME_PX = 0.02  # as the sheets round


class Look(At):
    guess: bool = True


class Update(At):
    """`before` is what the tab last saw saved. None stands for a frame with no labels."""

    before: Animals | None = None
    after: Animals | None = None
    touched: tuple[tuple[int, int], ...] = ()  # the animals and points that the user placed


class Wanted(Struct):
    video: str
    kind: Literal["varied", "doubtful"]
    count: Annotated[int, Meta(ge=1, le=50)] = 10


def overview(project: Project, at: At) -> dict[str, Any]:
    store, model = LabelStore(project), project.model
    frames = [frame_of(name) for name in store.read(at.video)] if store.plan else []
    return {
        "plan": store.plan,
        "names": store.plan.names if store.plan else (),
        "frames": sorted(frame for frame in frames if frame is not None),
        "model": model and {"animals": model.notes["animals"], "held_out": model.notes.get("held_out")},
    }


def set_plan(project: Project, plan: Plan) -> None:
    with project.locked():
        LabelStore(project).set_plan(plan)


def of_frame(project: Project, at: Look) -> dict[str, Any]:
    store = LabelStore(project)
    if (saved := store.read(at.video).get(image_name(at.frame))) is not None:
        return {"saved": _listed(saved), "guess": None}
    found = _posed(project, project.reader(at.video).image(at.frame)) if at.guess else None
    return {"saved": None, "guess": found and _listed(_as_labels(project, store, found))}


def update(project: Project, wanted: Update) -> dict[str, Any]:
    """Apply what this tab changed to what is saved now, so that another tab's changes stay."""
    with project.locked():
        store = LabelStore(project)
        name, count = image_name(wanted.frame), len(store.names)
        now = store.read(wanted.video).get(name)
        before, after = _array(wanted.before, count), _array(wanted.after, count)
        assert store.plan is not None
        if body := BODIES.get(store.plan.kind):
            before, after = _as_stored(body, before), _as_stored(body, after)
        if now is not None and wanted.touched and not body:
            after = _placed(now, after, wanted.touched)
        elif now is not None and _changed(before, now).any():
            after = _merged(now, before, after)
        after = after[np.isfinite(after).all(axis=(1, 2))] if body else after
        store.put(wanted.video, wanted.frame, after if np.isfinite(after).any() else None)
        saved = store.read(wanted.video).get(name)
    return {"saved": None if saved is None else _listed(saved)}


def _as_stored(body: Body, points: np.ndarray) -> np.ndarray:
    """A pose keeps its parts equal and its side square, so its handles move a little."""
    with np.errstate(all="ignore"):
        poses = handles.poses_of(body, points)
    if not (np.isfinite(poses).all() and (poses[:, LOG_LENGTH] > 0).all()):
        raise InputError("a pose needs all its handles, and head and tail apart")
    return handles.handles_of(body, poses)


def _placed(now: np.ndarray, after: np.ndarray, touched: tuple[tuple[int, int], ...]) -> np.ndarray:
    """Only the points that the user placed: the tab's others may be stale, or the model's guess."""
    now = _padded(now, max(len(now), len(after)))
    for animal, point in touched:
        if 0 <= animal < len(after) and 0 <= point < after.shape[1]:
            now[animal, point] = after[animal, point]
    return now


def _merged(now: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Both tabs' changes, unless they changed the same point."""
    now, old, new = (_padded(points, max(map(len, (now, before, after)))) for points in (now, before, after))
    if ((mine := _changed(old, new)) & _changed(old, now)).any():
        raise InputError("another tab has changed this frame, which now shows what is saved")
    return np.where(mine[..., None], new, now)


def _padded(points: np.ndarray, animals: int) -> np.ndarray:
    return np.pad(points, ((0, animals - len(points)), (0, 0), (0, 0)), constant_values=np.nan)


def _changed(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    size = max(len(a), len(b))
    return ~np.isclose(_padded(a, size), _padded(b, size), 0, SAME_PX, equal_nan=True).all(axis=-1)


def _array(animals: Animals | None, count: int) -> np.ndarray:
    if any(len(points) != count for points in animals or ()):
        raise InputError("the points have changed in another tab; reload this page")
    rows = [[point or (np.nan, np.nan) for point in points] for points in animals or ()]
    return np.array(rows, float).reshape(-1, count, 2)


def _listed(points: np.ndarray) -> list[list[Any]]:
    """Without the empty animals at the end."""
    count = max(np.flatnonzero(np.isfinite(points).any(axis=(1, 2))), default=-1) + 1
    return [[None if np.isnan(x) else (x, y) for x, y in own] for own in points[:count].round(2).tolist()]


def _posed(project: Project, image: np.ndarray) -> Poses | None:
    if (model := project.model) is None:
        return None
    recipe = project.recipe
    animals = len(
        (recipe.arenas or Arenas()).arena_of_animal(1 if recipe.animals == "auto" else recipe.animals)
    )
    return find_poses(model, Frame(0, 0, image), min(animals, MAX_ANIMALS))


def _as_labels(project: Project, store: LabelStore, found: Poses) -> np.ndarray:
    """The model may be older than the list of points."""
    model, seen = project.model, found.status != Status.ABSENT
    assert model is not None and store.plan is not None
    if store.plan.kind == model.body.name and not model.point_names:
        return handles.handles_of(model.body, found.poses[seen])
    points = np.full((seen.sum(), len(store.names), 2), np.nan)
    for index, name in enumerate(store.plan.points):
        if name in model.point_names and found.points is not None:
            points[:, index] = found.points[seen, model.point_names.index(name), :2]
    return points


def suggest(project: Project, wanted: Wanted) -> list[int]:
    """Frames unlike those labelled and each other, or those that the model is least sure of."""
    reader, done = project.reader(wanted.video), overview(project, At(wanted.video))["frames"]
    if wanted.kind == "doubtful" and project.model is None:
        raise InputError("train a model first; until then, label varied frames")
    frames, thumbnails, doubts = [], [], []
    for frame in reader.source.sample(SAMPLED + len(done) % 37):  # other places each round
        frames.append(reader.index_at(frame.time_s))
        image = frame.grey()
        thumbnails.append(_thumbnail(image))
        found = _posed(project, image) if wanted.kind == "doubtful" else None
        doubts.append(1.0 if found is None else _doubt(found))
    chosen, seen = list[int](), [_thumbnail(reader.image(done[index])) for index in spread(len(done), 20, 1)]
    pool = np.array(thumbnails)
    gaps = np.min([np.linalg.norm(pool - own, axis=1) for own in seen or [pool.mean(axis=0)]], axis=0) + 1e-3
    gaps[np.isin(frames, done)] = 0
    while len(chosen) < wanted.count and gaps.any():
        enough = np.inf if wanted.kind == "varied" else np.median(gaps) + 1e-3  # then doubt decides
        chosen.append(frames[pick := int(np.argmax(np.minimum(gaps, enough) * doubts))])
        gaps = np.minimum(gaps, np.linalg.norm(pool - pool[pick], axis=1))
    return chosen


def _thumbnail(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, THUMBNAIL, interpolation=cv2.INTER_AREA).ravel().astype(float)


def _doubt(found: Poses) -> float:
    points = np.ones((1, 1, 3)) if found.points is None else np.nan_to_num(found.points)
    return float(1.001 - min(found.confidence.min(), points[..., 2].min()))
