"""The results screen's requests: the report, its tables, and exports."""

import csv
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from cprtrack._util.text import unguarded
from cprtrack.analysis.exports.run import FORMATS
from cprtrack.analysis.plate_maps import read_plate_map
from cprtrack.analysis.reporting.run import ENDINGS
from cprtrack.errors import InputError
from cprtrack.results.files import ResultFiles, read_record
from cprtrack.study.sheet import SHEET_FILE
from cprtrack.webapp.project import RECIPE_FILE, Project
from cprtrack.webapp.review import result_path
from cprtrack.webapp.tasks import Tasks

STUDY_PAGE = ("report", "study.report.html")  # in the app's folder
REPORT_ENDINGS = (".report.html", *(f".report.{ending}" for ending in ENDINGS))
EXPORTS_FOLDER = "exports"
PREVIEW_ROWS = 200
MAX_SPAN_S = 3600  # of smoothing, and of a gap that is filled

Seconds = Annotated[float, Meta(ge=0, le=MAX_SPAN_S)]


class OutputsRequest(Struct):
    results: list[str]  # those that the report covers
    is_study: bool = True  # or else it covers one result


class ReportRequest(OutputsRequest):
    by: str | None = None


class TableRequest(Struct):
    file: str


class ExportRequest(Struct):
    results: list[str]
    to: str
    smooth_s: Seconds = 0
    fill_s: Seconds = 0
    session: dict[str, str] = {}  # for NWB: session_start, subject, species, age and sex


def study_page(project: Project) -> Path:
    return project.app_path(*STUDY_PAGE)


def plate_map_headings(project: Project) -> list[str]:
    path = project.recipe.plate_map
    return list(read_plate_map(Path(path)).columns) if path and Path(path).exists() else []


def is_current(project: Project, page: Path, results: list[Path]) -> bool:
    """Whether the page exists, and nothing that it was made from has changed since."""
    recipe = project.recipe
    sources = [project.app_path(RECIPE_FILE), project.app_path(SHEET_FILE)]
    sources += [Path(table) for table in (recipe.epochs, recipe.plate_map) if table]
    sources += [*results, *(ResultFiles(result).edits for result in results)]
    changed_ns = max((path.stat().st_mtime_ns for path in sources if path.exists()), default=0)
    return page.exists() and page.stat().st_mtime_ns >= changed_ns


def overview(project: Project, request: OutputsRequest) -> dict[str, Any]:
    """The report's files, and the exports that have been made."""
    page = _page_of(project, request)
    files = {ending: page.with_suffix(f".{ending}") for ending in ENDINGS}
    exports = project.app_path(EXPORTS_FOLDER).rglob("[!.]*")
    return {
        "page": project.name_of(page) if page.exists() else None,
        "made_ns": str(page.stat().st_mtime_ns) if page.exists() else "",
        "is_current": is_current(project, page, [project.root / name for name in request.results]),
        "files": {ending: project.name_of(path) for ending, path in files.items() if path.exists()},
        "exports": sorted(project.name_of(path) for path in exports if path.is_file()),
    }


def report(project: Project, tasks: Tasks, request: ReportRequest) -> None:
    """The same as `cprtrack report FOLDER --pipeline RECIPE --sheet SHEET --by COLUMN`."""
    page = _page_of(project, request)
    sheet = project.app_path(SHEET_FILE)
    tasks.begin(
        "Making the report",
        "report",
        poses=project.root if request.is_study else result_path(project, request.results[0]),
        output=page,
        by=request.by,
        pipeline=project.recipe_path,
        sheet=sheet if sheet.exists() else None,
    )


def _page_of(project: Project, request: OutputsRequest) -> Path:
    if request.is_study:
        return study_page(project)
    if len(request.results) != 1:
        raise InputError("choose one video that has been tracked")
    return project.require_inside(result_path(project, request.results[0]).with_suffix(".report.html"))


def served_path(project: Project, name: str) -> Path:
    """That of a report's file, an export, or a pose CSV. No other file is sent to the browser."""
    if not project.has_file(name):
        raise InputError(f"{name}: no such file")
    path = (project.root / name).resolve()
    if path.name.endswith(REPORT_ENDINGS) or path.is_relative_to(project.app_path(EXPORTS_FOLDER)):
        return path
    if path.suffix == ".csv" and read_record(result_path(project, name)).get("finished"):
        return path
    raise InputError(f"{name}: not a report, an export or a result")


def table(project: Project, request: TableRequest) -> dict[str, Any]:
    """The first rows of a report's table, with its headings."""
    with served_path(project, request.file).open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = csv.reader(file)
        rows = [list(map(unguarded, row)) for row in islice(lines, PREVIEW_ROWS + 1)]
        return {"rows": rows, "has_more": next(lines, None) is not None}


def export(project: Project, tasks: Tasks, request: ExportRequest) -> None:
    if request.to not in FORMATS:
        raise InputError(f"no format is called {request.to!r}")
    exports = []
    for name in request.results:
        poses = result_path(project, name)
        settings = {"poses": poses, "to": request.to, "smooth_s": request.smooth_s, "fill_s": request.fill_s}
        stem = f"{project.name_of(poses).removesuffix('.csv')}.{request.to}"
        for mark, own in _files_of(request, read_record(poses).get("animals", 1)).items():
            output = project.app_path(EXPORTS_FOLDER, f"{stem}{mark}{FORMATS[request.to].ending}")
            exports.append(settings | own | {"output": output})
    tasks.begin("Exporting", "export", exports=exports)


def _files_of(request: ExportRequest, animals: int) -> dict[str, dict[str, Any]]:
    """The settings of each file of one result, by the mark in its name. An NWB file holds one animal."""
    if request.to != "nwb":
        return {"": {}}
    if len(request.results) > 1:
        raise InputError(
            "an NWB file says when its video began and of which animal. Export one video at a time"
        )
    session = {key: request.session.get(key, "") for key in ("session_start", "subject", "species", "age")}
    session["sex"] = request.session.get("sex", "U")
    if animals == 1:
        return {"": session}
    return {
        f".{animal}": session | {"animal": animal, "subject": f"{session['subject']}-{animal}"}
        for animal in range(animals)
    }
