"""The pictures that every screen shows: a video's frames, or the labelled pictures of a folder."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from msgspec import Struct
from starlette.responses import Response

from cprtrack.errors import InputError
from cprtrack.sources.images import images_in, read_image
from cprtrack.sources.seeking import open_for_pictures
from cprtrack.tracking.fitting import first_image
from cprtrack.webapp.label_folder import label_folder_of
from cprtrack.webapp.project import Project

JPEG_QUALITY = 92  # out of 100
THUMBNAIL_HEIGHT_PX = 96


class VideoRequest(Struct):
    video: str  # its path below the opened folder, or that of a folder of labelled pictures


class FrameRequest(VideoRequest):
    frame: int = 0


def pictures_of(project: Project, name: str) -> list[Path] | None:
    """None unless the name is that of a folder of labelled pictures."""
    folder = label_folder_of(project).picture_set(name) if name not in project.videos else None
    return None if folder is None else images_in(folder)


def picture_at(pictures: list[Path], frame: int) -> Path:
    if not 0 <= frame < len(pictures):
        raise InputError(f"there is no picture {frame}; the last is {len(pictures) - 1}")
    return pictures[frame]


def image_of(project: Project, request: FrameRequest) -> np.ndarray:
    if pictures := pictures_of(project, request.video):
        return read_image(picture_at(pictures, request.frame))
    return project.reader(request.video).image(request.frame)


def describe_video(project: Project, request: VideoRequest) -> dict[str, Any]:
    """`fps` is the mean rate, or None for input that records no times."""
    if pictures := pictures_of(project, request.video):
        return {"frames": len(pictures), "fps": None, "picture_names": [path.name for path in pictures]}
    reader = project.reader(request.video)
    frame_count = len(reader.times_s)
    last_time_s = reader.times_s[-1]
    has_rate = reader.timed and last_time_s > 0
    fps = (frame_count - 1) / last_time_s if has_rate else None
    return {"frames": frame_count, "fps": fps, "picture_names": None}


def frame_as_jpeg(project: Project, request: FrameRequest) -> Response:
    """The frame's time goes in a header, if the video records it."""
    response = _as_jpeg(image_of(project, request))
    if request.video in project.videos and (reader := project.reader(request.video)).timed:
        response.headers["x-time-s"] = f"{reader.times_s[request.frame]:.6f}"
    return response


def thumbnail(project: Project, request: VideoRequest) -> Response:
    """Only the video's start is read."""
    image = first_image(open_for_pictures(project.video_path(request.video)))
    factor = THUMBNAIL_HEIGHT_PX / len(image)
    return _as_jpeg(cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA))


def _as_jpeg(image: np.ndarray) -> Response:
    _, jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))
    return Response(jpeg.tobytes(), media_type="image/jpeg")
