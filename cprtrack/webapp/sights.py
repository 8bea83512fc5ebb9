"""What tracking would see in a video with the set-up as it is: where its shapes lie, and its animals."""

import threading
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import msgspec
import numpy as np
from msgspec import structs

from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.scene import Scene
from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas, Shape, plate_to_find
from cprtrack.imaging.grids import to_pixels
from cprtrack.imaging.moves import NO_MOVE, CameraMove
from cprtrack.records import Foreground, Frame
from cprtrack.sources.common import pick, with_own_memory
from cprtrack.sources.seeking import FrameReader
from cprtrack.tracking.fitting import fit_to
from cprtrack.tracking.job import Job
from cprtrack.tracking.layout import Layout, keys_that_follow, needs_camera_fit
from cprtrack.tracking.measuring import Measuring
from cprtrack.tracking.plates import wells_of
from cprtrack.tracking.recipe import Recipe
from cprtrack.tracking.settings import Settings, read_settings
from cprtrack.webapp.catalogue import FileVersion
from cprtrack.webapp.frames import FrameRequest
from cprtrack.webapp.project import MAX_OPEN_VIDEOS, Project
from cprtrack.webapp.states import settings_of
from cprtrack.webapp.wording import in_app_words

_one_survey_at_a_time = threading.Lock()


class CameraFit(NamedTuple):
    move: CameraMove = NO_MOVE
    problem: str = ""  # why it could not be found


def camera_fit(project: Project, video: str, recipe: Recipe) -> CameraFit:
    """From the video on which the shapes were drawn."""
    if not recipe.drawn_on:
        return CameraFit()
    drawn_on = Path(recipe.drawn_on)
    if not drawn_on.exists():
        return CameraFit(problem=f"The shapes were drawn on {drawn_on.name}, which is gone.")
    return _cached_fit(project.reader(video), drawn_on, FileVersion.of(drawn_on))


@lru_cache(MAX_OPEN_VIDEOS)
def _cached_fit(reader: FrameReader, drawn_on: Path, version: FileVersion) -> CameraFit:
    try:
        return CameraFit(fit_to(drawn_on, reader.source, "").move)
    except InputError:
        return CameraFit(problem="This video does not match the one on which the shapes were drawn.")


def layout_of(project: Project, video: str, recipe: Recipe) -> Layout:
    """It is refused if the shapes cannot be placed."""
    fit = camera_fit(project, video, recipe) if needs_camera_fit(recipe) else CameraFit()
    if fit.problem:
        raise InputError(fit.problem)
    return layout_after(fit.move, project, video, recipe)


def layout_after(move: CameraMove, project: Project, video: str, recipe: Recipe) -> Layout:
    moves = dict.fromkeys(keys_that_follow(recipe), move)
    return Layout(recipe, moves, _found_wells(project, video, recipe))


def _found_wells(project: Project, video: str, recipe: Recipe) -> dict[str, Shape]:
    """Empty unless the plate has no coordinates, and is found."""
    plate = plate_to_find(recipe.wells)
    return _cached_wells(project.reader(video), *plate) if plate else {}


@lru_cache(MAX_OPEN_VIDEOS)
def _cached_wells(reader: FrameReader, rows: int, columns: int) -> dict[str, Shape]:
    try:
        return wells_of(reader.source, "", rows, columns)
    except InputError:
        return {}


class _Sight(NamedTuple):
    """What was learned of a video."""

    scene: Scene | None
    arenas: Arenas | None
    doubt: str  # why there is no scene


def detections(project: Project, request: FrameRequest) -> dict[str, Any]:
    """The outlines of a frame's blobs. They are None if the video does not tell what the animal is."""
    reader = project.reader(request.video)
    try:
        settings = read_settings(**settings_of(project, request.video))
        layout = layout_of(project, request.video, settings.recipe)
        if plate_to_find(layout.recipe.wells) and not layout.found_wells:
            raise InputError(f"{layout.recipe.wells} wells are not found in this video, so draw them.")
        with _one_survey_at_a_time:
            sight = _cached_sight(_Survey(reader, settings, layout))
    except InputError as error:
        return {"outlines": None, "doubt": in_app_words(str(error))}
    if sight.scene is None:
        return {"outlines": None, "doubt": f"It is not clear what the animal is: {sight.doubt}."}
    frame = _frame_for(sight.scene, reader, request.frame)
    foreground = BackgroundDetector(sight.scene, sight.arenas).detect(frame).foreground
    assert foreground is not None
    doubt = "It is not sure that the blue is the animal." if sight.scene.is_doubtful else ""
    return {"outlines": _outlines(foreground), "doubt": doubt}


class _Survey:
    """A video with its settings. Two are equal if they give the same scene, whatever is measured."""

    def __init__(self, reader: FrameReader, settings: Settings, layout: Layout):
        recipe = structs.replace(settings.recipe, **structs.asdict(Measuring()), start_s=0)
        self.job = Job(name="", source=reader.source, settings=replace(settings, recipe=recipe))
        self.job.layout = layout
        model = FileVersion.of(Path(recipe.model)) if recipe.model and Path(recipe.model).exists() else None
        self._key = (reader, msgspec.json.encode(recipe), layout.arenas, settings.clicks, model)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Survey) and self._key == other._key


@lru_cache(MAX_OPEN_VIDEOS)
def _cached_sight(survey: _Survey) -> _Sight:
    return _Sight(survey.job.scene, survey.job.arenas, survey.job.survey.doubt)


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
