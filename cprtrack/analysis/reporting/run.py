"""Write the report of one result or many."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from os.path import commonpath
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from cprtrack._util.claims import claimed
from cprtrack._util.files import relative_path, write_whole
from cprtrack._util.threads import map_on_threads
from cprtrack.analysis.reporting.figures import figures_of
from cprtrack.analysis.reporting.groups import Groups
from cprtrack.analysis.reporting.page import render_page
from cprtrack.analysis.reporting.request import FitError, Request
from cprtrack.analysis.reporting.section import MEASURE_TABLES, section_of
from cprtrack.analysis.reporting.sheets import SheetRow, sheet_rows
from cprtrack.analysis.reporting.study import Study, StudyTrial, as_csv
from cprtrack.analysis.reporting.trials import Trial, trials_in, trials_named
from cprtrack.analysis.reporting.zone_sheet import zone_sheet
from cprtrack.analysis.tables import MAX_ROWS
from cprtrack.errors import InputError
from cprtrack.results.files import read_record
from cprtrack.results.table import load

DOUBTS_SHOWN_OF_ONE_RESULT = 8
DOUBTS_SHOWN_OF_EACH_OF_MANY = 4
MAX_DETAILED_TRIALS = 8
MAX_TRIALS_AT_ONCE = 2  # each holds its poses in memory
TABLES = (*MEASURE_TABLES, "by-video", "by-subject", "comparison")
FIGURES = ("comparison", "time-course", "occupancy")
ZONE_SHEET = "zones.jpg"
# The files that may lie beside REPORT.html, each as what follows "REPORT.".
ENDINGS = (*(f"{title}.csv" for title in TABLES), *(f"{title}.svg" for title in FIGURES), ZONE_SHEET)

log = logging.getLogger(__name__)


def report(
    poses: str | Path | Iterable[str | Path],
    output: str | Path | None = None,
    *,
    by: str | None = None,
    subject: str | None = None,
    pipeline: str | Path | None = None,
    sheet: str | Path | None = None,
    video: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **settings: Any,
) -> dict[str, pd.DataFrame]:
    """Return the tables of `poses`, which are CSVs or folders. With an `output`, write them and a page.

    Arguments (docs/studies.md):
        by: the column of the sheet or plate map whose groups are compared.
        subject: the column that names each animal, if it is not called animal, mouse or the like.
        settings: what to measure, such as zones, px_per_cm, point, bin_s, drawn_on, start_s or thresholds.
            They override those of the recipe `pipeline`, and those the tracking run's.
        sheet: it gives each video its columns, and any zones and scale of its own. A batch needs none.
    """
    trials = _trials(poses)
    counted = [trial.path for trial in trials if not trial.left_out]
    request = Request.of(pipeline, settings, video=_checked_video(video, len(counted)))

    with ExitStack() as closing:
        # Arrow's strings, which pandas prefers, cannot hold a file name that is not UTF-8.
        closing.enter_context(pd.option_context("mode.string_storage", "python"))
        if output is not None:
            page = Path(output)
            files = {ending: page.with_suffix(f".{ending}") for ending in ENDINGS}
            claim = claimed(page, ".html", overwrite, beside=list(files.values()), inputs=counted)
            staged = closing.enter_context(claim)

        study, warnings = _study(
            trials,
            request,
            Path(sheet) if sheet else None,
            with_details=output is not None,
            progress=progress,
        )
        groups = None
        if by is not None:
            groups = Groups(study, by, subject)
            study.tables |= groups.tables()
            warnings += groups.warnings

        if output is not None:
            contents = _files_of(study, groups)
            for ending, content in contents.items():
                write_whole(staged(files[ending]), content)
            names = {ending: files[ending].name for ending in contents}
            write_whole(staged(page), render_page(study, groups, warnings, contents, names))
    for warning in warnings:
        log.warning(warning)
    return study.tables


def _trials(poses: str | Path | Iterable[str | Path]) -> list[Trial]:
    """The trials of the given folders and CSVs. A CSV that is given by its name always counts."""
    if isinstance(poses, str | Path):
        poses = [poses]
    given = [Path(path) for path in poses]
    folders = [path for path in given if path.is_dir()]
    files = [path.parent.resolve() / path.name for path in given if not path.is_dir()]

    by_path: dict[Path, Trial] = {}
    for folder in folders:
        for trial in trials_in(folder.resolve()):
            by_path[trial.path] = trial
    for trial in trials_named(files):
        by_path[trial.path] = trial

    trials = list(by_path.values())
    if all(trial.left_out for trial in trials):
        cause = f" ({trials[0].path.name}: {trials[0].left_out})" if trials else ""
        raise InputError(f"{', '.join(map(str, given))}: holds no finished pose CSV that counts{cause}")
    return trials


def _checked_video(video: str | Path | None, result_count: int) -> Path | None:
    if not video:
        return None
    if result_count > 1:
        raise InputError("--video suits one result only")
    if not Path(video).exists():
        raise InputError(f"{video}: no such video")
    return Path(video)


def _study(
    trials: list[Trial], request: Request, sheet: Path | None, with_details: bool, progress: bool
) -> tuple[Study, list[str]]:
    """Measure each trial that counts. They come in the order of their sheet."""
    rows, warnings = sheet_rows(trials, sheet)

    def place(trial: Trial) -> tuple[bool, str, int, bool]:
        row = rows[trial.path]
        return not row.sheet, row.sheet, row.number, bool(trial.left_out)

    trials = sorted(trials, key=place)
    counted = [trial.path for trial in trials if not trial.left_out]
    root = Path(commonpath([path.parent for path in counted]))  # a trial's name is its path below this
    detailed = sorted(counted, key=_trust_in)[:MAX_DETAILED_TRIALS] if with_details else []
    doubts_shown = DOUBTS_SHOWN_OF_ONE_RESULT if len(counted) == 1 else DOUBTS_SHOWN_OF_EACH_OF_MANY

    def measure(trial: Trial) -> StudyTrial:
        if trial.left_out:
            name = relative_path(trial.path, root)
            return StudyTrial(name, rows[trial.path], left_out=trial.left_out, is_missed=trial.should_count)
        named = StudyTrial(_name_of(trial, root, rows[trial.path]), rows[trial.path])
        results = load(trial.path)
        own_doubts_shown = doubts_shown if trial.path in detailed else 0
        try:
            section = section_of(results, request.with_row(named.row), own_doubts_shown, with_details)
            return replace(named, section=section)
        except FitError as error:
            return replace(named, left_out=str(error), is_missed=True)
        except InputError as error:
            raise InputError(f"{named.label}: {error}") from None

    measured = []
    frame_rows = 0
    hide_bar = None if progress else True  # with None, tqdm shows the bar only on a terminal
    coming = map_on_threads(measure, trials, MAX_TRIALS_AT_ONCE)
    for trial in tqdm(coming, total=len(trials), unit=" videos", leave=False, disable=hide_bar):
        measured.append(trial)
        frame_rows += len(trial.section.tables.get("by-frame", ())) if trial.section else 0
        if frame_rows > MAX_ROWS and len(counted) > 1:
            _drop_table(measured, "by-frame")
    if frame_rows > MAX_ROWS and len(counted) > 1:
        warnings.append(
            f"The table by-frame would have over {MAX_ROWS:,} rows; to get it, report fewer trials."
        )
    if not any(trial.section for trial in measured):
        raise InputError(next(f"{trial.label}: {trial.left_out}" for trial in measured if trial.is_missed))
    return Study(measured), _warnings(measured) + warnings


def _name_of(trial: Trial, root: Path, row: SheetRow) -> str:
    """A result keeps its name when its video is renamed. If a sheet lists that video, both are given."""
    name = trial.path.relative_to(root).as_posix()
    if row.settings is None or trial.video is None or trial.path.name.startswith(f"{trial.video.stem}."):
        return name
    return f"{name} of {trial.video.name}"


def _trust_in(poses: Path) -> tuple[bool, float]:
    record = read_record(poses)
    return not record.get("concerns"), record.get("mean_confidence") or 0.0


def _drop_table(trials: list[StudyTrial], title: str) -> None:
    for trial in trials:
        if trial.section is not None:
            trial.section.tables.pop(title, None)


def _warnings(trials: list[StudyTrial]) -> list[str]:
    warnings = [f"Not counted: {trial.label}: {trial.left_out}." for trial in trials if trial.left_out]
    sections = []
    for trial in trials:
        if section := trial.section:
            sections.append(section)
            if section.concerns:
                warnings.append(f"{trial.label}: {' '.join(section.concerns)}")
            warnings += [f"{trial.label}: {warning}." for warning in section.warnings]

    warnings += dict.fromkeys(need for section in sections for need in section.unmet_needs)
    if len({section.recipe.px_per_cm for section in sections}) > 1:
        warnings.append("The trials have different scales. If they should have one, give --px-per-cm.")
    if len({frozenset(section.zones) for section in sections}) > 1:
        warnings.append("The trials have different zones. If they should have the same, give --zone.")
    return warnings


def _files_of(study: Study, groups: Groups | None) -> dict[str, bytes]:
    """What lies beside the page, by its ending. A small p must not be rounded to 0."""
    files = {f"{title}.csv": as_csv(table, title != "comparison") for title, table in study.tables.items()}
    if groups is not None:
        figures = figures_of(study, groups)
        files |= {f"{title}.svg": svg for title, svg in figures.items()}
    tiles = {name: section.tile for name, section in study.sections.items() if section.tile is not None}
    if tiles:
        files[ZONE_SHEET] = zone_sheet(tiles, {name for name in tiles if study.sections[name].is_doubtful})
    return files
