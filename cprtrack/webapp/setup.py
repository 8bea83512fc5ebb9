"""The set-up screen's requests: the recipe, its shapes, and what the detector sees."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import cv2
import msgspec
import numpy as np
from msgspec import Struct

from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.scene import Scene
from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas, Shape, named_shapes
from cprtrack.imaging.grids import to_pixels
from cprtrack.imaging.zones import in_pixels, place_zones
from cprtrack.pose.species import SPECIES
from cprtrack.records import Foreground, Frame
from cprtrack.sources.common import pick, with_own_memory
from cprtrack.sources.seeking import FrameReader
from cprtrack.tracking.job import Job
from cprtrack.tracking.layout import Layout
from cprtrack.tracking.recipe import Recipe
from cprtrack.tracking.settings import read_settings
from cprtrack.webapp.frames import FrameRequest
from cprtrack.webapp.project import MAX_OPEN_VIDEOS, Project

# The recipe's keys that the page may change: those that hold one value, and those that list shapes.
ValueKey = Literal["species", "animals", "fps", "px_per_cm", "wells"]
ShapeKey = Literal["arena", "holes", "regions", "zones"]


class ChangeRequest(Struct, forbid_unknown_fields=True):
    """It holds only what changes, so that two tabs do not undo each other's changes."""

    set: dict[ValueKey, str | float | int | None] = {}  # None removes a setting
    add: tuple[ShapeKey, str] | None = None  # a key, and a shape as the recipe writes it
    remove: tuple[ShapeKey, str] | None = None


def overview(project: Project) -> dict[str, Any]:
    """The recipe, each of its shapes with the outlines to draw, and the species to choose from."""
    recipe = project.recipe
    shapes = []
    for key in get_args(ShapeKey):
        for text in getattr(recipe, key):
            shapes.append(_describe_shapes(key, text, _shapes_of(key, text, recipe)))
    if recipe.wells:
        # Wells with no coordinates are found in each video, and come with its detections.
        plate = Arenas.parse(arena=(), holes=(), regions=(), wells=recipe.wells) or Arenas()
        wells = dict(zip(plate.names, plate.shapes, strict=True))
        shapes.append(_describe_shapes("wells", recipe.wells, wells))
    return {"recipe": recipe, "shapes": shapes, "species": list(SPECIES)}


def _shapes_of(key: str, text: str, recipe: Recipe) -> dict[str, Shape]:
    """A zone in percent is shown in the first arena, if there is one."""
    if key != "zones":
        return named_shapes([text]) if key == "regions" else {"": Shape.parse(text)}
    floor = next(iter(Layout(recipe).floors.values()), None)
    zones = place_zones([text] if floor else in_pixels([text]), floor)
    return {name: zone.borders[-1] for name, zone in zones.items()}


def _describe_shapes(key: str, text: str | None, by_name: Mapping[str, Shape]) -> dict[str, Any]:
    return {"key": key, "text": text, "outlines": _outlines_by_name(by_name)}


def _outlines_by_name(by_name: Mapping[str, Shape]) -> dict[str, np.ndarray]:
    return {name: shape.outline() for name, shape in by_name.items()}


def change(project: Project, request: ChangeRequest) -> dict[str, Any]:
    """Change the recipe's file, and return the new overview."""

    def apply(document: dict[str, Any]) -> None:
        for key, value in _new_values(project.recipe, request).items():
            _set_or_remove(document, key, value)

    project.change_recipe(apply)
    return overview(project)


def _new_values(recipe: Recipe, request: ChangeRequest) -> dict[str, Any]:
    values = dict[str, Any](request.set.items())
    if request.add:
        key, added = request.add
        values[key] = [*getattr(recipe, key), added]
    if request.remove:
        key, removed = request.remove
        values[key] = [text for text in getattr(recipe, key) if text != removed]
    return values


def _set_or_remove(document: dict[str, Any], key: str, value: Any) -> None:
    """The file may have the key in another case, which is then kept."""
    key_in_file = next((written for written in document if written.lower() == key), key)
    if value is None or value == []:
        document.pop(key_in_file, None)
    else:
        document[key_in_file] = value


class _Sight(NamedTuple):
    """What was learned of a video."""

    scene: Scene | None
    arenas: Arenas | None
    found_wells: dict[str, Shape]
    doubt: str  # why there is no scene


def detections(project: Project, request: FrameRequest) -> dict[str, Any]:
    """The outlines of a frame's blobs and of the wells that were found.

    If the video does not tell what the animal is, the blobs' outlines are None, and `doubt` says why.
    """
    # Zones and the scale do not affect the scene, so a change to them must not cost a new survey.
    recipe = msgspec.structs.replace(project.recipe, zones=(), px_per_cm=None)
    reader = project.reader(request.video)
    sight = _cached_sight(reader, request.video, project.recipe_path, msgspec.json.encode(recipe))
    outlines = None
    if sight.scene is not None:
        frame = _frame_for(sight.scene, reader, request.frame)
        foreground = BackgroundDetector(sight.scene, sight.arenas).detect(frame).foreground
        assert foreground is not None
        outlines = _outlines(foreground)
    return {"outlines": outlines, "wells": _outlines_by_name(sight.found_wells), "doubt": sight.doubt}


@lru_cache(MAX_OPEN_VIDEOS)
def _cached_sight(reader: FrameReader, video: str, recipe_path: Path | None, recipe_json: bytes) -> _Sight:
    """The recipe comes as JSON because it holds dictionaries, which a cache's key may not."""
    recipe = msgspec.json.decode(recipe_json, type=Recipe)
    settings = read_settings(pipeline=recipe_path)  # with the clicks and the empty arena that it names
    job = Job(name=video, source=reader.source, settings=replace(settings, recipe=recipe))
    try:
        found_wells = job.found_wells
    except InputError:
        return _Sight(None, None, {}, f"{recipe.wells} wells are not found in this video, so draw them")
    return _Sight(job.scene, job.arenas, found_wells, job.survey.doubt)


def _frame_for(scene: Scene, reader: FrameReader, index: int) -> Frame:
    """The reader has the latest frames at hand, but only in grey."""
    grey = Frame(index, time_s=0.0, image=reader.image(index))
    if not scene.in_colour:
        return grey
    frames = reader.source.frames_from(index, float(reader.times_s[index]))
    return with_own_memory(next(pick(frames, [index])))


def _outlines(foreground: Foreground) -> list[np.ndarray]:
    """Each blob's corners (corners, 2), in the frame's pixels."""
    mask = (foreground.labels > 0).astype(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [to_pixels(contour.reshape(-1, 2), foreground.step) for contour in contours]
