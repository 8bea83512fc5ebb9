"""The requests that every screen makes: the folder's videos, a video's size, and its frames."""

from typing import Any

import cv2
from msgspec import Struct
from starlette.responses import Response

from cprtrack.webapp.project import Project

JPEG_QUALITY = 92  # out of 100


class VideoRequest(Struct):
    video: str  # its path below the opened folder


class FrameRequest(VideoRequest):
    frame: int = 0


def describe_folder(project: Project) -> dict[str, Any]:
    return {"name": project.root.name, "videos": project.list_videos(), "first": project.first_video}


def describe_video(project: Project, request: VideoRequest) -> dict[str, Any]:
    """`fps` is the mean rate, or None for input that records no times."""
    reader = project.reader(request.video)
    frame_count = len(reader.times_s)
    last_time_s = reader.times_s[-1]
    height, width = reader.image(0).shape
    fps = None
    if reader.timed and last_time_s > 0:
        fps = (frame_count - 1) / last_time_s
    return {
        "frames": frame_count,
        "width": width,
        "height": height,
        "fps": fps,
        "pixel_aspect": reader.pixel_aspect,
    }


def frame_as_jpeg(project: Project, request: FrameRequest) -> Response:
    """The frame's time goes in a header, if the video records it."""
    reader = project.reader(request.video)
    image = reader.image(request.frame)
    _, jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))
    headers = {}
    if reader.timed:
        headers["x-time-s"] = f"{reader.times_s[request.frame]:.6f}"
    return Response(jpeg.tobytes(), media_type="image/jpeg", headers=headers)
