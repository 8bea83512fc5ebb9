"""What a batch's sheet says of each trial. It is read again, so that a corrected group counts at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cprtrack.analysis.reporting.trials import Listing, Trial
from cprtrack.study.tasks import Task, list_tasks


@dataclass(frozen=True)
class SheetRow:
    sheet: str = ""  # its name; empty for a trial that no sheet lists
    number: int = 0
    columns: dict[str, str] = field(default_factory=dict)  # the lab's own

    @property
    def where(self) -> str:
        return f"{self.sheet}, row {self.number}" if self.sheet else ""


def sheet_rows(trials: Sequence[Trial]) -> tuple[dict[Path, SheetRow], list[str]]:
    """Each trial's row by its path, and warnings. Where a sheet is gone, the batch's copy of it serves."""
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
