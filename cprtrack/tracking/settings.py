"""The keywords that `track`, `prepare`, `check`, `batch` and `live` share."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from cprtrack.errors import InputError
from cprtrack.models.model import Model
from cprtrack.sources.images import check_layout, decode_image
from cprtrack.tracking.clicks import Click, clicks_from_rows, load_clicks
from cprtrack.tracking.recipe import DEFAULT_STAGES, Recipe, StageTable, make_recipe
from cprtrack.tracking.stage_objects import describe_object, require_methods

HELP = """\
Settings (docs/recipes.md):
    model: a model or its file. Without one, a model is learned from the video.
    species: what to learn without a model: "mouse" (the default) or "fish".
    animals: how many there are in each arena (1 by default), or "auto" to count them.
    fps: the frame rate, for input that has none, or a wrong one.
    start_s, end_s: the part of the video to track, in seconds. With start_s="auto", all is tracked, and
        the report begins each trial when the animal is in and the hand is gone.
    arena: the shapes to track inside, such as "rectangle:20,20,380,280" or "circle:200,150,90".
    holes: shapes to leave out.
    regions: several arenas, each as "NAME=SHAPE".
    wells: a plate, as "ROWSxCOLUMNS" to find it, or "ROWSxCOLUMNS:X,Y,X,Y" with its first and last centres.
    zones: for the report and for live triggers, each as "NAME=SHAPE".
    px_per_cm: the scale, for measures in centimetres.
    drawn_on: the video or picture on which the shapes and the scale were drawn. They follow the camera.
    hidden_zones, object_zones: zones in which the animal cannot be seen, and objects that it investigates.
    point, zone_points: what must be in every zone, or in single ones: "centre", "body" or a keypoint.
    duration_s, until_zone: a trial ends after this time, or on reaching this zone.
    bin_s, epochs, plate_map, alternation, indices, thresholds: what a report measures (docs/studies.md).
    own_keys: the settings that are this video's own, and so do not follow `drawn_on`.
    causal: decide each frame from it and earlier ones only.
    whole_video: settle who is who after the last frame. `track` and `batch` do so by default, for groups.
    seed: for learning without a model.
    clicks: a place on each animal of a few frames: a CSV file, or rows of (frame, x, y). Not for live.
    empty_arena: a picture of the arena with no animal, at the video's size: a file, or a grey or BGR array.
    pipeline: a recipe file of these settings. Keywords override it.
    overwrite: replace an existing result, once this run succeeds.
    source, detector, estimator, selector, refiner: an object of your own (docs/stages.md), or a
        table such as {"use": "kalman", "look_ahead_s": 3}.
    passes: a list of such stages, which revise the poses when the whole video is known.
    writers: a list of such stages, in addition to the CSV and to the recipe's writers.
"""
SINGLE_STAGES = ("source", *DEFAULT_STAGES)


def lists_settings[Function: Callable[..., object]](function: Function) -> Function:
    """Add the settings to what `help` shows of a function."""
    function.__doc__ = f"{inspect.getdoc(function)}\n\n{HELP}"
    return function


@dataclass(frozen=True)
class Settings:
    """The keywords, sorted into a recipe and the things that a recipe cannot hold.

    Where a stage is given as an object, the recipe has a table that describes it.
    """

    recipe: Recipe
    recipe_folder: Path | None = None  # where the modules of the recipe's own stages may lie
    model: Model | None = None  # if it was given as an object; a file's name is in the recipe
    overwrite: bool = False
    objects: dict[str, Any] = field(default_factory=dict)  # by role, for the single stages
    passes: tuple[Any, ...] = ()  # tables and objects
    writers: tuple[Any, ...] = ()  # likewise
    clicks: tuple[Click, ...] = ()  # from their file or rows; `hints` matches them to the video
    empty_arena: np.ndarray | None = None  # grey or BGR, from its file or array


def read_settings(
    *,
    model: Model | str | Path | None = None,
    pipeline: str | Path | None = None,
    overwrite: bool = False,
    passes: list[Any] | None = None,
    writers: list[Any] | None = None,
    clicks: str | Path | Sequence[Sequence[float]] | np.ndarray | None = None,
    empty_arena: str | Path | np.ndarray | None = None,
    **keys: Any,
) -> Settings:
    """Raises InputError for a setting that is wrong whatever the video."""
    for key, stages in (("passes", passes), ("writers", writers)):
        if not isinstance(stages, list | tuple | None):
            raise InputError(f"{key} must be a list, even of one: {key}=[...]")
    objects = {}
    for role in SINGLE_STAGES:
        if not isinstance(keys.get(role), dict | None):
            objects[role] = keys[role]
            keys[role] = _as_table(role, keys[role])
    if passes is not None:
        keys["passes"] = [_as_table("pass", stage) for stage in passes]
    for writer in writers or ():
        if not isinstance(writer, dict):
            require_methods("writer", writer, repr(writer))
    if not isinstance(model, Model):
        keys["model"] = model
    recipe = _with_files(make_recipe(pipeline, **keys), clicks=clicks, empty_arena=empty_arena)
    return Settings(
        recipe=recipe,
        recipe_folder=Path(pipeline).resolve().parent if pipeline else None,
        model=model if isinstance(model, Model) else None,
        overwrite=overwrite,
        objects=objects,
        passes=recipe.passes if passes is None else tuple(passes),
        writers=(*recipe.writers, *(writers or ())),
        clicks=_clicks(recipe.clicks, clicks),
        empty_arena=_empty_arena(recipe.empty_arena, empty_arena),
    )


def _with_files(recipe: Recipe, **given: object) -> Recipe:
    """Each of `given` overrides the recipe's file: with its own path, or with none if it is the content."""
    paths = {
        key: str(value) if isinstance(value, str | PathLike) else None
        for key, value in given.items()
        if value is not None
    }
    return structs.replace(recipe, **paths)


def _clicks(path: str | None, rows: object) -> tuple[Click, ...]:
    if path is not None:
        return load_clicks(Path(path))
    return () if rows is None else clicks_from_rows(rows)


def _empty_arena(path: str | None, array: object) -> np.ndarray | None:
    if path is not None:
        return decode_image(Path(path), keep_colour=True)
    if array is None:
        return None
    picture = np.array(array)
    try:
        check_layout(picture)
    except InputError as error:
        raise InputError(f"the empty arena: {error}") from None
    return picture


def _as_table(role: str, stage: object) -> StageTable:
    if isinstance(stage, dict):
        return stage
    require_methods(role, stage, repr(stage))
    return describe_object(stage)
