"""Serve the app on this machine's loopback address."""

import socket
import sys
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

import uvicorn

from cprtrack._util.handoff import start
from cprtrack.errors import InputError
from cprtrack.webapp.following import refresh
from cprtrack.webapp.guard import Guard
from cprtrack.webapp.label_folder import label_folders_in
from cprtrack.webapp.plan import migrate
from cprtrack.webapp.project import Project
from cprtrack.webapp.routes import make_app
from cprtrack.webapp.tasks import Tasks


def gui(folder: str | Path = ".", *, port: int = 0, browser: bool = True) -> None:
    """Serve the videos of a folder, or of a video's folder, until interrupted. Port 0 is any free one."""
    project = Project(Path(folder))
    if not project.videos and not any(labels.picture_sets() for labels in label_folders_in(project)):
        raise InputError(
            f"{folder}: holds no videos and no DeepLabCut project, links to others aside; "
            "for a folder of frames, open its parent"
        )
    migrate(project)
    tasks = Tasks(project)
    guard = Guard(make_app(project, tasks))
    with socket.create_server(("127.0.0.1", port)) as listener, closing(tasks), suppress(KeyboardInterrupt):
        # Without this option, each answer waits 40 ms before it is sent.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host, chosen_port = listener.getsockname()
        address = f"http://{host}:{chosen_port}"
        print(f"Open {address}/{guard.token}/ to work on {project.root}. Ctrl-C stops.", file=sys.stderr)
        if browser:
            # Other users can read a browser's command line, so it gets a token that works only once.
            start(lambda: webbrowser.open(f"{address}/{guard.one_time_token}"))
        _take_up_earlier_work(project, tasks)
        config = uvicorn.Config(guard, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
        uvicorn.Server(config).run([listener])


def _take_up_earlier_work(project: Project, tasks: Tasks) -> None:
    """The videos are looked at while the browser starts. The page will tell what is wrong with any file."""
    with suppress(InputError, OSError):
        refresh(project)
        tasks.queue.go_on()
