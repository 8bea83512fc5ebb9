"""The set-up screen's requests: the recipe, its shapes, and what the detector sees."""

from functools import lru_cache
from typing import Any, Literal

import cv2
import msgspec
import numpy as np
from msgspec import Struct

from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.scene import Scene
from cprtrack.imaging.arenas import Arenas, Shape, named_shapes
from cprtrack.records import Frame
from cprtrack.sources.seeking import FrameReader
from cprtrack.tracking.job import Job
from cprtrack.tracking.recipe import Recipe
from cprtrack.tracking.settings import Settings
from cprtrack.webapp.project import Project

Listed = Literal["arena", "holes", "regions", "zones"]


class At(Struct):
    video: str
    frame: int = 0


class Change(Struct, forbid_unknown_fields=True):
    """Only what differs, so that two tabs do not undo each other. None removes a setting."""

    set: dict[Literal["species", "animals", "fps", "px_per_cm", "wells"], str | float | int | None] = {}
    add: tuple[Listed, str] | None = None
    remove: tuple[Listed, str] | None = None


def change(project: Project, wanted: Change) -> dict[str, Any]:
    def apply(document: dict[str, Any]) -> None:
        recipe, values = project.recipe, dict[str, Any](wanted.set.items())
        if wanted.add:
            values[wanted.add[0]] = [*getattr(recipe, wanted.add[0]), wanted.add[1]]
        if wanted.remove:
            values[wanted.remove[0]] = [t for t in getattr(recipe, wanted.remove[0]) if t != wanted.remove[1]]
        for key, value in values.items():
            written = next((own for own in document if own.lower() == key), key)
            if value in (None, []):
                document.pop(written, None)
            else:
                document[written] = value

    project.change_recipe(apply)
    return settings(project)


def settings(project: Project) -> dict[str, Any]:
    """The recipe, and each of its shapes with the outlines to draw."""
    recipe, shapes = project.recipe, []
    for key in ("arena", "holes", "regions", "zones"):
        for text in getattr(recipe, key):
            named = named_shapes([text]) if key in ("regions", "zones") else {"": Shape.parse(text)}
            shapes.append({"key": key, "text": text, "outlines": {n: s.outline() for n, s in named.items()}})
    if plate := Arenas.parse((), (), (), recipe.wells):
        outlines = {name: shape.outline() for name, shape in zip(plate.names, plate.shapes, strict=True)}
        shapes.append({"key": "wells", "text": recipe.wells, "outlines": outlines})
    return {"recipe": recipe, "shapes": shapes}


def detections(project: Project, at: At) -> dict[str, Any]:
    """The outlines of the blobs in a frame; None if nothing in the video moves."""
    recipe = msgspec.structs.replace(project.recipe, zones=(), px_per_cm=None)
    scene, arenas = _scene(project.reader(at.video), at.video, msgspec.json.encode(recipe))
    if scene is None:
        return {"outlines": None}
    frame = Frame(at.frame, 0.0, project.reader(at.video).image(at.frame))
    found = BackgroundDetector(scene, arenas).detect(frame)
    assert found.foreground is not None
    mask, step = (found.foreground.labels > 0).astype(np.uint8), found.foreground.step
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return {"outlines": [(outline[:, 0] + 0.5) * step - 0.5 for outline in outlines]}


@lru_cache(2)
def _scene(reader: FrameReader, video: str, recipe: bytes) -> tuple[Scene | None, Arenas | None]:
    job = Job(video, reader.source, Settings(msgspec.json.decode(recipe, type=Recipe)))
    return job.moving_scene, job.arenas
