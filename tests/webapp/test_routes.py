import mimetypes
import re
import shutil
from pathlib import Path

from starlette.responses import FileResponse
from support import SAMPLES

from cprtrack.webapp import routes
from cprtrack.webapp.project import Project
from cprtrack.webapp.routes import make_app
from cprtrack.webapp.tasks import Tasks


def test_nothing_outside_the_folder_is_served(serve, tmp_path):
    server, folder = serve("mouse.mp4")
    outside = tmp_path / "outside.mp4"
    shutil.copy(SAMPLES / "mouse.mp4", outside)
    page = tmp_path / "outside.report.html"
    page.write_text("private")
    (folder / "link.mp4").symlink_to(outside)
    (folder / "link.report.html").symlink_to(page)
    (folder / "notes.txt").write_text("private")
    assert list(server.standings()) == ["mouse.mp4"]
    assert server.status(f"/{server.token}/frame?video=mouse.mp4&frame=3") == 200
    paths = [
        f"frame?video={name}"
        for name in ("../outside.mp4", outside, "link.mp4", "cprtrack-project/labeled-data/..")
    ]
    paths += [f"files/{name}" for name in ("../outside.report.html", page, "link.report.html", "notes.txt")]
    for path in (*paths, "../routes.py", "%2e%2e/routes.py"):
        assert server.status(f"/{server.token}/{path}") in (400, 404)
    assert "leads out" in server.refusal("review", result="../outside.csv")
    assert "model" in server.refusal("setup/settings", video="mouse.mp4", values={"model": str(outside)})


def test_scripts_keep_their_type_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")  # as the registry of some Windows machines does
    make_app(project := Project(SAMPLES), Tasks(project))
    assert FileResponse("main.js").media_type == "text/javascript"


def test_the_page_has_a_type_for_the_answer_to_each_call():
    types = (Path(routes.__file__).parent / "static/calls.d.ts").read_text()
    answers = types.partition("interface Answers {")[2].partition("\n}")[0]
    assert set(re.findall(r'^  "?([\w/-]+)"?:', answers, re.MULTILINE)) == set(
        routes._calls(Tasks(Project(SAMPLES)))
    )
