"""The app's addresses. A call is a POST of JSON, which is checked against its function's second parameter."""

import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, get_type_hints

import cv2
import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from cprtrack.analysis.reporting.run import TABLES
from cprtrack.errors import InputError
from cprtrack.webapp import labelling, review, setup
from cprtrack.webapp.project import Project
from cprtrack.webapp.setup import At
from cprtrack.webapp.tasks import Tasks

JPEG_QUALITY = 92
# Windows takes these from its registry, where other programs change them. A browser then runs no script.
_FILE_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
_REPORT_FILES = (".report.html", *(f".report.{name}.csv" for name in TABLES))
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"


def folder(project: Project) -> dict[str, Any]:
    return {"name": project.root.name, "videos": project.list_videos(), "first": project.first}


def video(project: Project, at: At) -> dict[str, Any]:
    reader = project.reader(at.video)
    times_s, (height, width) = reader.times_s, reader.image(0).shape
    fps = (len(times_s) - 1) / times_s[-1] if reader.timed and times_s[-1] > 0 else None
    return {
        "frames": len(times_s),
        "width": width,
        "height": height,
        "fps": fps,
        "pixel_aspect": reader.pixel_aspect,
    }


def make_app(project: Project, tasks: Tasks) -> Starlette:
    for ending, kind in _FILE_TYPES.items():
        mimetypes.add_type(kind, ending)
    calls: dict[str, Callable[..., Any]] = {
        "folder": folder,
        "video": video,
        "setup": setup.settings,
        "setup/change": setup.change,
        "setup/detections": setup.detections,
        "labels": labelling.overview,
        "labels/plan": labelling.set_plan,
        "labels/frame": labelling.of_frame,
        "labels/update": labelling.update,
        "labels/suggest": labelling.suggest,
        "results": review.results_of,
        "review": review.overview,
        "review/frame": review.of_frame,
        "review/correct": review.correct,
        "task": tasks.status,
        "task/stop": tasks.stop,
        "task/train": tasks.train,
        "task/track": tasks.track,
        "task/report": tasks.report,
    }

    def frame(request: Request) -> Response:
        at = msgspec.convert(dict(request.query_params), At, strict=False)
        reader = project.reader(at.video)
        content = cv2.imencode(".jpg", reader.image(at.frame), (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1]
        headers = {"x-time-s": f"{reader.times_s[at.frame]:.6f}"} if reader.timed else {}
        return Response(content.tobytes(), media_type="image/jpeg", headers=headers)

    def report(request: Request) -> Response:
        path = project.root / (name := request.path_params["name"])
        if not name.endswith(_REPORT_FILES) or "\0" in name or not project.inside(path).is_file():
            raise InputError("no such report")
        return FileResponse(path, headers={"content-security-policy": _REPORT_POLICY})

    def refuse(request: Request, error: Exception) -> Response:
        return PlainTextResponse(str(error).encode(errors="replace"), 400)

    return Starlette(
        routes=[
            *(
                Route(f"/api/{name}", _endpoint(project, call), methods=["POST"])
                for name, call in calls.items()
            ),
            Route("/frame", frame),
            Route("/reports/{name:path}", report),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ],
        exception_handlers=dict.fromkeys((InputError, OSError, msgspec.MsgspecError), refuse),
    )


def _endpoint(project: Project, call: Callable[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    kinds = [kind for name, kind in get_type_hints(call).items() if name not in ("project", "return")]

    async def respond(request: Request) -> Response:
        body = await request.body()
        outcome = await run_in_threadpool(
            call, project, *(msgspec.json.decode(body, type=kind) for kind in kinds)
        )
        return Response(
            msgspec.json.encode(outcome, enc_hook=lambda array: array.tolist()), media_type="application/json"
        )

    return respond
