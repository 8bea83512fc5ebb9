"""One picture that shows, before a long run, what tracking will see."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cprtrack._util.claims import claimed
from cprtrack._util.files import write_whole
from cprtrack.detectors.background import BackgroundDetector
from cprtrack.errors import InputError
from cprtrack.imaging.drawing import draw_poses, in_colour, png, sheet, write
from cprtrack.records import Detections
from cprtrack.sources import Video
from cprtrack.sources.common import spread
from cprtrack.tracking.job import Job
from cprtrack.tracking.run import assemble, open_job

SHOWN = 8
TILE_PX = 640


def check(video: Video, output: str | Path, *, overwrite: bool = False, **settings: Any) -> None:
    """Draw the background, the arena, detections and poses. `settings` are those of `prepare`.

    If no model can be learned, the picture is still written, without poses, before the error is raised.
    """
    path = Path(output)
    with claimed(path, ".png", overwrite, inputs=[video]) as staged:
        picture, failure = _draw(open_job(video, **settings))
        write_whole(staged(path), png(picture))
    if failure:
        raise InputError(f"{failure} (the picture is in {output})")


def _draw(job: Job) -> tuple[np.ndarray, InputError | None]:
    """The picture, and why no model could be learned, if none could."""
    frames = [job.frames[index] for index in spread(len(job.frames), SHOWN, 1)]
    pictures, scene, failure = [in_colour(frame.image) for frame in frames], job.moving_scene, None
    try:
        for frame, picture in zip(frames, pictures, strict=True):
            pipeline = assemble(job)
            _draw_detections(picture, pipeline.detector.detect(frame))
            for poses in pipeline.track([frame]):
                draw_poses(picture, job.model.body, poses)
        scene = job.scene
    except InputError as error:
        if not job.self_trained:
            raise
        failure = error
        for frame, picture in zip(frames, pictures, strict=True) if scene else ():
            _draw_detections(picture, BackgroundDetector(scene, job.arenas).detect(frame))  # type: ignore[arg-type]
    background = (
        frames[0].image
        if scene is None
        else cv2.resize(cv2.convertScaleAbs(scene.background), frames[0].image.shape[::-1])
    )
    titles = ["background" if scene else "nothing moves", *(f"{frame.time_s:.1f} s" for frame in frames)]
    tiles = [
        _tile(job, picture, title)
        for picture, title in zip([in_colour(background), *pictures], titles, strict=True)
    ]
    return sheet(tiles, 3), failure


def _draw_detections(picture: np.ndarray, found: Detections) -> None:
    if found.foreground is not None:
        step = found.foreground.step
        rows, columns = np.nonzero(np.kron(found.foreground.labels > 0, np.ones((step, step), bool)))
        picture[rows, columns] = 0.7 * picture[rows, columns] + 0.3 * np.array([255, 140, 0])
    for position in found.positions:
        cv2.drawMarker(picture, np.rint(position).astype(int).tolist(), (255, 200, 0), cv2.MARKER_CROSS, 7)


def _tile(job: Job, picture: np.ndarray, title: str) -> np.ndarray:
    scale = TILE_PX / max(picture.shape)
    tile = cv2.resize(
        picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    )
    if job.arenas is not None:
        outside = job.arenas.grid(tile.shape[:2], 1 / scale) == 0
        tile[outside] = 0.6 * tile[outside] + 0.4 * np.array([0, 0, 200])
    write(tile, title)
    return tile
