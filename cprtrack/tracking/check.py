"""One picture that shows, before a long run, what tracking will see."""

import logging
from copy import deepcopy
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cprtrack._util.claims import claimed
from cprtrack._util.files import write_whole
from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.cells import GREY
from cprtrack.errors import NoAnimalError, NoPoseError
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.drawing import MIN_TEXT_SIZE, TEXT_COLOUR, draw_poses, draw_text, in_colour, png, sheet
from cprtrack.records import Detections, Frame
from cprtrack.sources import Video
from cprtrack.sources.common import spread
from cprtrack.tracking.assembly import assemble
from cprtrack.tracking.job import Job, open_job
from cprtrack.tracking.result import learned_by
from cprtrack.tracking.settings import lists_settings

FRAMES_SHOWN = 8
TILES_PER_ROW = 3
TILE_PX = 640
MARKER_PX = 7
NAME_MARGIN_PX = 4
CAPTION_PX = 26  # the height of its strip
LEGEND = "Blue: taken for an animal. Arrow or ring: its pose or position. Red: outside the arena."
REFUSAL_CAPTION = "The animal could not be learned. Blue: the best guess. Red: outside the arena."
# Colours are blue, green and red.
MARKER_COLOUR = (255, 200, 0)
FOREGROUND_COLOUR = (255, 140, 0)
FOREGROUND_OPACITY = 0.3
OUTSIDE_COLOUR = (0, 0, 200)
OUTSIDE_OPACITY = 0.4

log = logging.getLogger(__name__)


@lists_settings
def check(video: Video, output: str | Path, **settings: Any) -> None:
    """Draw the background, the arena, and the detections and poses of a few frames, into a PNG file.

    If the animal cannot be learned, the picture shows the best guess, and then the error is raised.
    Passes and writers are not run.
    """
    path = Path(output)
    job = open_job(video, **settings)
    inputs = [video, job.recipe.clicks, job.recipe.empty_arena]
    refusal = None
    with claimed(path, ".png", job.settings.overwrite, inputs=inputs) as staged:
        frames = _frames_to_show(job)
        try:
            picture = _overview(job, frames, _with_poses(job, frames), _caption(job))
        except (NoAnimalError, NoPoseError) as error:
            refusal = error
            picture = _overview(job, frames, _with_blobs(job, frames), REFUSAL_CAPTION)
        write_whole(staged(path), png(picture))
    if refusal is not None:
        raise type(refusal)(f"{refusal} (the picture is in {output})")
    if learned := learned_by(job):
        log.info(f"Learned: {learned}.")
    for concern in job.concerns:
        log.warning(f"Warning: {concern}")


def check_picture(job: Job) -> np.ndarray:
    """The picture of `check`, for a job that is about to be tracked."""
    frames = _frames_to_show(job)
    # A stage of the user's that remembered these frames would then track differently.
    draw = _with_blobs if job.settings.objects else _with_poses
    return _overview(job, frames, draw(job, frames), _caption(job))


def _caption(job: Job) -> str:
    learned = learned_by(job)
    return f"Learned: {learned}. {LEGEND}" if learned else LEGEND


def _frames_to_show(job: Job) -> list[Frame]:
    return [job.frames[number] for number in spread(len(job.frames), FRAMES_SHOWN, 1)]


def _with_poses(job: Job, frames: list[Frame]) -> list[np.ndarray]:
    """The frames lie far apart, so after each the stages are put back as they were."""
    pipeline = assemble(job)
    first_state = deepcopy(pipeline.state())
    pictures = []
    for frame in frames:
        picture = in_colour(frame.grey())
        _draw_detections(picture, pipeline.detector.detect(frame))
        for poses in pipeline.push(frame) + pipeline.flush():
            draw_poses(picture, job.body, poses)
        pictures.append(picture)
        pipeline.restore(deepcopy(first_state))
    return pictures


def _with_blobs(job: Job, frames: list[Frame]) -> list[np.ndarray]:
    """What can be shown without a model."""
    pictures = [in_colour(frame.grey()) for frame in frames]
    scene = job.scene or job.survey.best_guess
    if scene is not None:
        for frame, picture in zip(frames, pictures, strict=True):
            # A new detector looks whether the camera has moved.
            _draw_detections(picture, BackgroundDetector(scene, job.arenas).detect(frame))
    return pictures


def _draw_detections(picture: np.ndarray, found: Detections) -> None:
    if found.foreground is not None:
        step = found.foreground.step
        on_animals = (found.foreground.labels > 0).repeat(step, axis=0).repeat(step, axis=1)
        height, width = picture.shape[:2]
        _tint(picture, on_animals[:height, :width], FOREGROUND_COLOUR, FOREGROUND_OPACITY)
    for position in np.reshape(found.positions, (-1, 2)):
        pixel = np.rint(position).astype(int).tolist()
        cv2.drawMarker(picture, pixel, MARKER_COLOUR, cv2.MARKER_CROSS, MARKER_PX)


def _overview(job: Job, frames: list[Frame], pictures: list[np.ndarray], caption: str) -> np.ndarray:
    """The background and the frames' pictures, side by side under the caption."""
    scene = job.scene or job.survey.best_guess
    if scene is None:
        tiles = [_tile(job, in_colour(frames[0].grey()), "no background was learned")]
    else:
        height, width = frames[0].image.shape
        background = cv2.resize(cv2.convertScaleAbs(scene.matte.background[GREY]), (width, height))
        tiles = [_tile(job, in_colour(background), "background (no animal should be in it)")]
    if job.arenas is not None and job.arenas.names:
        _name_arenas(tiles[0], job.arenas, scale=TILE_PX / max(frames[0].image.shape))
    for frame, picture in zip(frames, pictures, strict=True):
        tiles.append(_tile(job, picture, f"frame {frame.index}, {frame.time_s:.1f} s"))
    picture = cv2.copyMakeBorder(sheet(tiles, TILES_PER_ROW), CAPTION_PX, 0, 0, 0, cv2.BORDER_CONSTANT)
    draw_text(picture, caption)
    return picture


def _tile(job: Job, picture: np.ndarray, title: str) -> np.ndarray:
    scale = TILE_PX / max(picture.shape)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    tile = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=interpolation)
    if job.arenas is not None:
        outside = job.arenas.grid(tile.shape[:2], 1 / scale) == 0
        _tint(tile, outside, OUTSIDE_COLOUR, OUTSIDE_OPACITY)
    draw_text(tile, title)
    return tile


def _name_arenas(tile: np.ndarray, arenas: Arenas, scale: float) -> None:
    """Outline each well or region, and write the name that it has in the result and in warnings."""
    for name, shape in zip(arenas.names, arenas.shapes, strict=True):
        outline = scale * shape.outline()
        cv2.polylines(tile, [np.rint(outline).astype(np.int32)], isClosed=True, color=TEXT_COLOUR)
        bottom_left = (outline[:, 0].min() + NAME_MARGIN_PX, outline[:, 1].max() - NAME_MARGIN_PX)
        draw_text(tile, name, bottom_left, size=MIN_TEXT_SIZE)


def _tint(picture: np.ndarray, mask: np.ndarray, colour: tuple[int, int, int], opacity: float) -> None:
    """`mask` may be smaller than the picture, and starts at its top left."""
    pixels = np.nonzero(mask)
    picture[pixels] = (1 - opacity) * picture[pixels] + opacity * np.array(colour)
