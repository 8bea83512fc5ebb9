"""One picture that shows, before a long run, what tracking will see."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cprtrack._util.claims import claimed
from cprtrack._util.files import write_whole
from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.cells import GREY
from cprtrack.detectors.scene import Scene
from cprtrack.errors import InputError
from cprtrack.imaging.drawing import draw_poses, draw_text, in_colour, png, sheet
from cprtrack.records import Detections, Frame
from cprtrack.sources import Video
from cprtrack.sources.common import spread
from cprtrack.stages import Stateful
from cprtrack.tracking.assembly import assemble
from cprtrack.tracking.job import Job, open_job
from cprtrack.tracking.settings import lists_settings

FRAMES_SHOWN = 8
TILES_PER_ROW = 3
TILE_PX = 640
MARKER_PX = 7
# Colours are blue, green and red.
MARKER_COLOUR = (255, 200, 0)
FOREGROUND_COLOUR = (255, 140, 0)
FOREGROUND_OPACITY = 0.3
OUTSIDE_COLOUR = (0, 0, 200)
OUTSIDE_OPACITY = 0.4


@lists_settings
def check(video: Video, output: str | Path, **settings: Any) -> None:
    """Draw the background, the arena, and the detections and poses of a few frames, into a PNG file.

    If no model can be learned, the picture is still written, without poses, before the error is raised.
    Passes and writers are not run.
    """
    path = Path(output)
    failure = None
    with claimed(path, ".png", settings.get("overwrite", False), inputs=[video]) as staged:
        job = open_job(video, **settings)
        frames = _frames_to_show(job)
        try:
            pictures = _with_poses(job, frames)
        except InputError as error:
            if not job.learns_model:
                raise
            failure = error
            picture = _overview(job, job.survey.best_guess, frames, _with_blobs(job, frames))
        else:
            picture = _overview(job, job.scene, frames, pictures)
        write_whole(staged(path), png(picture))
    if failure is not None:
        raise InputError(f"{failure} (the picture is in {output})")


def check_picture(job: Job) -> np.ndarray:
    """The picture of `check`, for a job that is about to be tracked."""
    frames = _frames_to_show(job)
    # A stage of the user's that remembered these frames would then track differently.
    draw = _with_blobs if job.settings.objects else _with_poses
    return _overview(job, job.scene, frames, draw(job, frames))


def _frames_to_show(job: Job) -> list[Frame]:
    return [job.frames[number] for number in spread(len(job.frames), FRAMES_SHOWN, 1)]


def _with_poses(job: Job, frames: list[Frame]) -> list[np.ndarray]:
    """The frames lie far apart, so each gets new stages, and the user's objects are put back as they were."""
    objects = [stage for stage in job.settings.objects.values() if isinstance(stage, Stateful)]
    first_states = [stage.state() for stage in objects]
    pictures = []
    for frame in frames:
        pipeline = assemble(job)
        picture = in_colour(frame.grey())
        _draw_detections(picture, pipeline.detector.detect(frame))
        for poses in pipeline.track([frame]):
            draw_poses(picture, job.body, poses)
        pictures.append(picture)
        for stage, state in zip(objects, first_states, strict=True):
            stage.restore(deepcopy(state))
    return pictures


def _with_blobs(job: Job, frames: list[Frame]) -> list[np.ndarray]:
    """What can be shown without a model."""
    pictures = [in_colour(frame.grey()) for frame in frames]
    if job.survey.best_guess is not None:
        detector = BackgroundDetector(job.survey.best_guess, job.arenas, memory_s=np.inf)
        for frame, picture in zip(frames, pictures, strict=True):
            _draw_detections(picture, detector.detect(frame))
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


def _overview(job: Job, scene: Scene | None, frames: list[Frame], pictures: list[np.ndarray]) -> np.ndarray:
    """The background and the frames' pictures, side by side."""
    if scene is None:
        tiles = [_tile(job, in_colour(frames[0].grey()), "nothing stands out")]
    else:
        height, width = frames[0].image.shape
        background = cv2.resize(cv2.convertScaleAbs(scene.matte.background[GREY]), (width, height))
        tiles = [_tile(job, in_colour(background), "background")]
    for frame, picture in zip(frames, pictures, strict=True):
        tiles.append(_tile(job, picture, f"{frame.time_s:.1f} s"))
    return sheet(tiles, TILES_PER_ROW)


def _tile(job: Job, picture: np.ndarray, title: str) -> np.ndarray:
    scale = TILE_PX / max(picture.shape)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    tile = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=interpolation)
    if job.arenas is not None:
        outside = job.arenas.grid(tile.shape[:2], 1 / scale) == 0
        _tint(tile, outside, OUTSIDE_COLOUR, OUTSIDE_OPACITY)
    draw_text(tile, title)
    return tile


def _tint(picture: np.ndarray, mask: np.ndarray, colour: tuple[int, int, int], opacity: float) -> None:
    """`mask` may be smaller than the picture, and starts at its top left."""
    pixels = np.nonzero(mask)
    picture[pixels] = (1 - opacity) * picture[pixels] + opacity * np.array(colour)
