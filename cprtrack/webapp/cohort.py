"""The home screen's requests: the videos with their states and groups, and tracking them."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from cprtrack.analysis.reporting.groups import names_subjects
from cprtrack.errors import InputError
from cprtrack.results.concerns import listed
from cprtrack.results.edits import has_edits
from cprtrack.results.files import ResultFiles, record_if_ours
from cprtrack.sources import open_source
from cprtrack.study.sheet import Cell
from cprtrack.study.tasks import OUR_COLUMNS
from cprtrack.webapp import models, outputs
from cprtrack.webapp.label_folder import label_folder_of
from cprtrack.webapp.project import Project
from cprtrack.webapp.states import Standing, outputs_of, standings
from cprtrack.webapp.steps import one_step
from cprtrack.webapp.tasks import Tasks
from cprtrack.webapp.uploads import Upload

MAX_CELL_CHARACTERS = 1000

Text = Annotated[str, Meta(max_length=MAX_CELL_CHARACTERS)]


class CellsRequest(Struct):
    cells: list[tuple[str, Text, Text]]  # each one's video, heading and new text


class TrackRequest(Struct):
    videos: list[str] | None = None  # None for all that need it
    confirmed: bool = False  # whether the user has accepted the warnings


def overview(project: Project, tasks: Tasks) -> dict[str, Any]:
    videos = _standings(project, tasks)
    sheet = project.sheet()
    headings = sheet.labs_headings
    subject_headings = list(filter(names_subjects, headings))
    group_headings = [heading for heading in headings if heading not in subject_headings]
    results = [project.root / result for standing in videos for result in standing.results]
    return {
        "name": project.root.name,
        "first": project.first_video,
        "videos": [
            vars(standing) | {"needs_tracking": standing.needs_tracking, "cells": sheet.row(standing.video)}
            for standing in videos
        ],
        "pictures": label_folder_of(project).picture_sets(),
        "headings": [*(subject_headings or ["animal"]), *(group_headings or ["group"])],
        "group_headings": group_headings + outputs.plate_map_headings(project),
        "reserved_headings": OUR_COLUMNS,
        "is_set_up": project.recipe_path is not None,
        "models": models.overview(project),
        "has_current_report": outputs.is_current(project, outputs.study_page(project), results),
    }


def set_cells(project: Project, request: CellsRequest) -> dict[str, Any]:
    with one_step(project) as step:
        sheet = project.sheet()
        for video, heading, text in request.cells:
            if heading.strip().casefold() in OUR_COLUMNS:
                raise InputError(f"{heading} is the name of a setting. Give the column another")
            sheet.set(Cell(video, heading), text)
        sheet.save()
    return {"step": step.name}


def import_sheet(project: Project, request: Upload) -> dict[str, Any]:
    """The answer lists the sheet's videos that the folder lacks."""
    if not project.videos:
        raise InputError("this folder has no videos to give groups to")
    with one_step(project) as step, request.as_file() as file:
        sheet = project.sheet()
        unknown = sheet.take_in(file, list(project.videos))
        sheet.save()
    return {"step": step.name, "unknown": unknown}


def track(project: Project, tasks: Tasks, request: TrackRequest) -> dict[str, str]:
    """Put videos in the queue, or return a question that the user has to confirm first."""
    videos = _standings(project, tasks)
    if request.videos is None:
        videos = [standing for standing in videos if standing.needs_tracking]
    else:
        videos = [standing for standing in videos if standing.video in request.videos]
    if not videos:
        raise InputError("there is no video to track")
    videos = _best_to_learn_from_first(project, videos)
    outputs_by_video = outputs_of(project, videos, tasks.queue.read().waiting)

    warnings = _warnings_before_tracking(project, outputs_by_video)
    if warnings and not request.confirmed:
        return {"question": " ".join(warnings)}
    with project.locked():
        project.sheet().save()  # so that `cprtrack batch` can be given both files
        if project.recipe_path is None:
            project.change_recipe({})
    tasks.queue.add({video: project.name_of(output) for video, output in outputs_by_video.items()})
    return {}


def _standings(project: Project, tasks: Tasks) -> list[Standing]:
    queue = tasks.queue.read()
    return standings(project, queue.stopped, queue.failures)


def _best_to_learn_from_first(project: Project, videos: list[Standing]) -> list[Standing]:
    """One that was stopped goes first, so that it resumes. Next come those in which the animal was shown."""
    sheet = project.sheet()
    return sorted(videos, key=lambda one: (one.state != "stopped", "clicks" not in sheet.row(one.video)))


def _warnings_before_tracking(project: Project, outputs_by_video: dict[str, Path]) -> list[str]:
    warnings = []
    if replaced := [video for video, output in outputs_by_video.items() if output.exists()]:
        warnings.append(f"This replaces the tracking of {listed(replaced)}.")
    if edited := [video for video in replaced if has_edits(outputs_by_video[video])]:
        warnings.append(f"Your corrections of {listed(edited)} will be set aside if the poses change.")
    others = [file.name for output in outputs_by_video.values() for file in _others_files(output)]
    if others:
        warnings.append(f"It replaces {listed(others)}, which cprtrack may not have made.")
    if project.recipe.fps and any(map(_records_times, map(project.video_path, outputs_by_video))):
        warnings.append("The set-up's frame rate will replace the videos' own times.")
    return warnings


def _others_files(output: Path) -> list[Path]:
    """Those that have the names of a result's files, where there is no record of a run."""
    files = ResultFiles(output)
    if record_if_ours(files.record):
        return []
    return list(
        filter(Path.exists, [files.record, files.events, files.model, files.check_picture, files.overlay])
    )


def _records_times(video: Path) -> bool:
    try:
        open_source(video)
    except InputError:
        return False
    return True
