"""What a sheet says of each trial. It is read again, so that a corrected group counts at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from cprtrack.analysis.reporting.trials import Listing, Trial
from cprtrack.errors import InputError
from cprtrack.study.sheet import SHEET_FILE, Sheet
from cprtrack.study.tasks import Task, list_tasks


@dataclass(frozen=True)
class SheetRow:
    sheet: str = ""  # its name; empty for a trial that no sheet lists
    number: int = 0
    columns: dict[str, str] = field(default_factory=dict)  # the lab's own
    settings: dict[str, Any] | None = None  # of a row that was found by its video, and not by a batch

    @property
    def where(self) -> str:
        return f"{self.sheet}, row {self.number}" if self.sheet else ""


def sheet_rows(trials: Sequence[Trial], sheet: Path | None) -> tuple[dict[Path, SheetRow], list[str]]:
    """Each trial's row by its path, and warnings.

    The given sheet, or else that of a trial's set-up, adds to what its batch says of it.
    """
    rows, warnings = _rows_of_batches(trials)
    tasks_in = cache(_tasks_by_video)
    for trial in trials:
        own_sheet = sheet or _sheet_of_set_up(trial)
        if own_sheet is None or trial.video is None or (task := tasks_in(own_sheet).get(trial.video)) is None:
            continue
        columns = dict.fromkeys(task.columns, "") | rows[trial.path].columns
        columns |= {heading: text for heading, text in task.columns.items() if text}
        rows[trial.path] = SheetRow(own_sheet.name, task.row, columns, task.settings)
    return rows, warnings


def _sheet_of_set_up(trial: Trial) -> Path | None:
    if trial.set_up is None:
        return None
    sheet = trial.set_up.with_name(SHEET_FILE)
    return sheet.resolve() if sheet.is_file() else None


def _tasks_by_video(sheet: Path) -> dict[Path, Task]:
    if not sheet.is_file():
        raise InputError(f"{sheet}: no such sheet")
    return {task.video.resolve(): task for task in Sheet(sheet, sheet.parent).tasks().values()}


def _rows_of_batches(trials: Sequence[Trial]) -> tuple[dict[Path, SheetRow], list[str]]:
    """Where a sheet is gone, the batch's copy of it serves."""
    rows = {trial.path: SheetRow() for trial in trials}
    listings_by_sheet: dict[tuple[Path, Path], dict[Path, Listing]] = {}  # by sheet and batch
    for trial in trials:
        if trial.listing is not None and trial.should_count and trial.listing.entry.row:
            sheet = (trial.listing.batch / trial.listing.entry.listed_in).resolve()
            listings_by_sheet.setdefault((sheet, trial.listing.batch), {})[trial.path] = trial.listing

    warnings = []
    for (sheet, batch), listings in listings_by_sheet.items():
        tasks = _tasks_now(sheet, batch)
        changed = []
        for path, (_, name, entry) in listings.items():
            now = tasks.get(name)
            latest = now or entry
            rows[path] = SheetRow(sheet.name, latest.row, latest.columns)
            if tasks and (now is None or now.cells != entry.cells):
                changed.append(name)
        if changed:
            warnings.append(
                f"{sheet.name} has new settings for {', '.join(changed)}, or no longer lists them. "
                "This report has the old ones; run the batch again."
            )
    return rows, warnings


def _tasks_now(sheet: Path, batch: Path) -> dict[str, Task]:
    return {task.name: task for task in list_tasks(sheet, batch)} if sheet.is_file() else {}
