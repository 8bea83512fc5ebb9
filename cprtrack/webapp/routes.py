"""The app's addresses.

A call is a POST of JSON to api/NAME. Its function gets those of `project`, `tasks` and `request` that it
has as parameters. The JSON is checked against the type of `request`.
"""

import mimetypes
import os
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

from cprtrack.errors import InputError
from cprtrack.webapp import (
    cohort,
    corrections,
    frames,
    labelling,
    models,
    outputs,
    review,
    setup,
    sights,
    steps,
    suggestions,
)
from cprtrack.webapp.project import Project
from cprtrack.webapp.tasks import Tasks
from cprtrack.webapp.wording import message_of

# Windows takes these from its registry, where other programs change them. A browser then runs no script.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}
_FILE_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"
_ERRORS_FOR_THE_USER = (InputError, OSError, msgspec.MsgspecError)  # the page shows their messages


def make_app(project: Project, tasks: Tasks) -> Starlette:
    for ending, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, ending)
    routes: list[BaseRoute] = []
    for name, function in _calls(tasks).items():
        routes.append(Route(f"/api/{name}", _json_endpoint(function, project, tasks), methods=["POST"]))
    routes += [
        Route("/frame", partial(_serve_picture, frames.frame_as_jpeg, project)),
        Route("/thumbnail", partial(_serve_picture, frames.thumbnail, project)),
        Route("/files/{name:path}", partial(_serve_file, project)),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    handlers: dict[Any, Any] = dict.fromkeys(_ERRORS_FOR_THE_USER, partial(_refuse, project))
    return Starlette(routes=routes, exception_handlers=handlers | {Exception: _own_fault})


def _calls(tasks: Tasks) -> dict[str, Callable[..., Any]]:
    """The types of their answers are in static/calls.d.ts."""
    return {
        "cohort": cohort.overview,
        "cohort/cells": cohort.set_cells,
        "cohort/import": cohort.import_sheet,
        "cohort/model": models.choose,
        "cohort/track": cohort.track,
        "reverse": steps.reverse,
        "video": frames.describe_video,
        "setup": setup.overview,
        "setup/settings": setup.change_settings,
        "setup/shape": setup.change_shape,
        "setup/assay": setup.choose_assay,
        "setup/template": setup.lay_template,
        "setup/alone": setup.set_alone,
        "setup/follow": setup.set_following,
        "setup/clicks": setup.set_clicks,
        "setup/table": setup.set_table,
        "setup/detections": sights.detections,
        "labels": labelling.overview,
        "labels/folder": labelling.choose_folder,
        "labels/plan": labelling.set_plan,
        "labels/frame": labelling.labels_of_frame,
        "labels/update": labelling.update,
        "labels/suggest": suggestions.suggest,
        "labels/train": labelling.train,
        "review": review.overview,
        "review/frame": review.poses_of_frame,
        "review/behaviour": review.behaviour,
        "review/add": corrections.add,
        "review/place": corrections.place,
        "review/remove": corrections.remove,
        "review/restore": corrections.restore,
        "review/label": corrections.keep_as_label,
        "outputs": outputs.overview,
        "outputs/report": outputs.report,
        "outputs/table": outputs.table,
        "outputs/export": outputs.export,
        "activity": tasks.status,
        "activity/stop-task": tasks.stop_task,
        "activity/stop-tracking": tasks.stop_tracking,
    }


def _json_endpoint(
    function: Callable[..., Any], project: Project, tasks: Tasks
) -> Callable[[Request], Awaitable[Response]]:
    types = get_type_hints(function)
    arguments = {name: value for name, value in (("project", project), ("tasks", tasks)) if name in types}

    async def respond(request: Request) -> Response:
        body = await request.body()
        checked = {"request": msgspec.json.decode(body, type=types["request"])} if "request" in types else {}
        answer = await run_in_threadpool(function, **arguments, **checked)
        content = msgspec.json.encode(answer, enc_hook=lambda array: array.tolist())
        return Response(content, media_type="application/json")

    return respond


def _serve_picture(
    function: Callable[[Project, frames.FrameRequest], Response], project: Project, request: Request
) -> Response:
    # A query holds only text, from which the frame's number has to be converted.
    return function(project, msgspec.convert(dict(request.query_params), frames.FrameRequest, strict=False))


def _serve_file(project: Project, request: Request) -> Response:
    path = outputs.served_path(project, request.path_params["name"])
    return FileResponse(path, headers={"content-security-policy": _FILE_POLICY})


def _refuse(project: Project, request: Request, error: Exception) -> Response:
    message = message_of(error).replace(f"{project.root}{os.sep}", "")
    return PlainTextResponse(message.encode(errors="replace"), HTTPStatus.BAD_REQUEST)


def _own_fault(request: Request, error: Exception) -> Response:
    """The server still prints the traceback."""
    message = "cprtrack has met a fault of its own. The window in which it was started says more"
    return PlainTextResponse(message, HTTPStatus.INTERNAL_SERVER_ERROR)
