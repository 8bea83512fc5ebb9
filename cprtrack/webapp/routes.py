"""The app's addresses.

A call is a POST of JSON to api/NAME. Its function gets the `Project`. If the function has a parameter
called `request`, the JSON is checked against that parameter's type and passed as it.
"""

import mimetypes
from collections.abc import Awaitable, Callable
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from cprtrack.analysis.reporting.run import ENDINGS
from cprtrack.errors import InputError
from cprtrack.webapp import frames, labelling, review, setup, suggestions
from cprtrack.webapp.project import Project
from cprtrack.webapp.tasks import Tasks

# Windows takes these from its registry, where other programs change them. A browser then runs no script.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
_REPORT_ENDINGS = (".report.html", *(f".report.{ending}" for ending in ENDINGS))
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"
_ERRORS_FOR_THE_USER = (InputError, OSError, msgspec.MsgspecError)  # the page shows their messages


def make_app(project: Project, tasks: Tasks) -> Starlette:
    for ending, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, ending)
    routes: list[BaseRoute] = []
    for name, function in _calls(tasks).items():
        routes.append(Route(f"/api/{name}", _json_endpoint(project, function), methods=["POST"]))
    routes += [
        Route("/frame", partial(_serve_frame, project)),
        Route("/reports/{name:path}", partial(_serve_report, project)),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(_ERRORS_FOR_THE_USER, _refuse))


def _calls(tasks: Tasks) -> dict[str, Callable[..., Any]]:
    return {
        "folder": frames.describe_folder,
        "video": frames.describe_video,
        "setup": setup.overview,
        "setup/change": setup.change,
        "setup/detections": setup.detections,
        "labels": labelling.overview,
        "labels/plan": labelling.set_plan,
        "labels/frame": labelling.labels_of_frame,
        "labels/update": labelling.update,
        "labels/suggest": suggestions.suggest,
        "results": review.list_results,
        "review": review.overview,
        "review/frame": review.poses_of_frame,
        "review/correct": review.correct,
        "task": tasks.status,
        "task/stop": tasks.stop,
        "task/train": tasks.train,
        "task/track": tasks.track,
        "task/report": tasks.report,
    }


def _json_endpoint(
    project: Project, function: Callable[..., Any]
) -> Callable[[Request], Awaitable[Response]]:
    request_type = get_type_hints(function).get("request")

    async def respond(request: Request) -> Response:
        body = await request.body()
        arguments = [project]
        if request_type is not None:
            arguments.append(msgspec.json.decode(body, type=request_type))
        answer = await run_in_threadpool(function, *arguments)
        content = msgspec.json.encode(answer, enc_hook=lambda array: array.tolist())
        return Response(content, media_type="application/json")

    return respond


def _serve_frame(project: Project, request: Request) -> Response:
    # A query holds only text, from which the frame's number has to be converted.
    query = msgspec.convert(dict(request.query_params), frames.FrameRequest, strict=False)
    return frames.frame_as_jpeg(project, query)


def _serve_report(project: Project, request: Request) -> Response:
    name = request.path_params["name"]
    if not name.endswith(_REPORT_ENDINGS) or not project.has_file(name):
        raise InputError("no such report")
    return FileResponse(project.root / name, headers={"content-security-policy": _REPORT_POLICY})


def _refuse(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error).encode(errors="replace"), HTTPStatus.BAD_REQUEST)
