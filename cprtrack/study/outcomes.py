"""What came of each video of a batch, and the files that say so."""

import json
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path, PurePath

import numpy as np
from msgspec import structs

from cprtrack._util.claims import locked
from cprtrack._util.files import digest, relative_path, write_whole
from cprtrack._util.text import cell
from cprtrack.errors import InputError
from cprtrack.models.model import Model
from cprtrack.results import roster
from cprtrack.study.tasks import Task
from cprtrack.tracking.stage_objects import describe_object

MIN_SAVE_INTERVAL_S = 5.0  # so that a large batch does not spend its time on saving


@dataclass(frozen=True)
class Outcome:
    video: str
    outcome: str  # "done", "skipped" (finished earlier), "empty" or "failed"; in the table also "waiting"
    frames: int | None = None
    found_percent: float | None = None
    mean_confidence: float | None = None  # of the rows that were found
    message: str = ""  # why it failed, or that it needs a look
    concerns: str = ""  # what went badly, and what to do
    learned: str = ""  # what its own model took the animals to be
    check_picture: str = ""  # it shows that; the path is from the batch's folder
    identity_accuracy: float | None = None  # an estimate, for a group


class Ledger:
    """Keeps the batch's table and roster true from its start, however it ends."""

    def __init__(self, folder: Path, source: Path, tasks: Sequence[Task], overwrite: bool):
        self._folder = folder
        self._table = folder / roster.TABLE
        if self._table.exists() and not roster.is_our_table(self._table) and not overwrite:
            raise InputError(f"{self._table}: is not a batch's table; move it, or give --overwrite")
        listed_in = relative_path(source, folder)
        self._entries = {
            task.name: roster.Entry(
                "waiting",
                video=relative_path(task.video, folder),
                listed_in=listed_in,
                settings=_digest_of_settings(task),
                row=task.row,
                columns=task.columns,
                cells=task.cells,
            )
            for task in tasks
        }
        self._outcomes = {task.name: Outcome(task.name, "waiting") for task in tasks}
        self._unsaved: dict[str, roster.Entry] = {}
        folder.mkdir(parents=True, exist_ok=True)
        roster.enrol(folder, self._entries, from_sheet=source.is_file())
        self.save()

    @property
    def outcomes(self) -> list[Outcome]:
        """In the order of the tasks."""
        return list(self._outcomes.values())

    def add(self, outcome: Outcome) -> None:
        name = outcome.video
        self._outcomes[name] = outcome
        if outcome.outcome == "failed":
            self._unsaved[name] = structs.replace(
                self._entries[name], state="failed", message=outcome.message
            )
        else:
            self._unsaved[name] = structs.replace(self._entries[name], state="done")
        if time.monotonic() - self._saved_at > MIN_SAVE_INTERVAL_S:
            self.save()

    def save(self) -> None:
        if self._unsaved:
            roster.note_outcomes(self._folder, self._unsaved)
        self._unsaved = {}
        self._saved_at = time.monotonic()
        header = [field.name for field in fields(Outcome)]
        rows = [header, *map(astuple, self.outcomes)]
        text = "".join(",".join(map(_cell, row)) + "\n" for row in rows)
        with locked(self._table, roster.LOCK_WAIT_S):
            write_whole(self._table, text.encode(errors="surrogateescape"))


def _cell(value: object) -> str:
    return "" if value in (None, "") else cell(str(value))


def _digest_of_settings(task: Task) -> str:
    def as_text(value: object) -> str:
        if isinstance(value, Model):
            return "a model"
        return str(value) if isinstance(value, PurePath | np.generic) else str(describe_object(value))

    settings = {key: value for key, value in task.settings.items() if key != "overwrite"}
    return digest(json.dumps(settings, sort_keys=True, default=as_text).encode())
