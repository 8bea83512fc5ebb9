"""A result while it is being made. Every command that writes a pose CSV goes through this."""

import logging
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from cprtrack._util.claims import Claim, require_ending
from cprtrack.errors import InputError
from cprtrack.results.edits import set_aside_stale_edits
from cprtrack.results.files import (
    Record,
    ResultFiles,
    has_own_check_picture,
    is_live,
    is_partial,
    partial_path,
    record_if_ours,
    write_record,
)

log = logging.getLogger(__name__)


class PendingResult:
    """The steps are `claim`, `begin` before the first row, and `publish` or `note_unfinished`.

    `beside` are the files that the run makes besides the CSV and the record, and `inputs` what it reads.
    `origin` is the part of the record that says where the frames come from.
    """

    def __init__(
        self,
        files: ResultFiles,
        origin: Record,
        *,
        beside: Sequence[Path] = (),
        inputs: Iterable[object] = (),
        overwrite: bool = False,
        resume: bool = False,
    ):
        require_ending(files.poses, ".csv")
        if is_partial(files.poses):
            raise InputError(f"{files.poses}: that name is kept for unfinished rows; choose another")
        self.files = files
        self._origin = origin
        self._claim = Claim(files.poses, [files.record, *beside], inputs, partial_path)
        self._overwrite = overwrite
        self._resume = resume

    def __enter__(self) -> PendingResult:
        """Lock the files, without yet asking whether they may be replaced."""
        self._claim.acquire()
        return self

    def __exit__(self, *error: object) -> None:
        self.release()

    def release(self) -> None:
        self._claim.release()

    def claim(self) -> None:
        """Lock the files, and refuse to go on if that would cost the user any."""
        self._claim.acquire()
        own = self._without_rows()
        if has_own_check_picture(self.files):
            own.append(self.files.check_picture)
        self._claim.check(self._overwrite, own)
        left = self._left_by_another_run()
        if left and not (self._overwrite or self._resume):
            raise InputError(
                f"{left[0]}: holds an earlier run that did not finish; choose another name, "
                "or give --overwrite, which keeps that run under a new name"
            )

    def begin(self, record: Record) -> None:
        """Clear the way for new rows. The record comes first, so that even a killed run has one."""
        self.claim()
        if left := self._left_by_another_run():
            self._set_aside(left)
        for path in (*map(partial_path, self._claim.paths), *self.files.for_resuming):
            path.unlink(missing_ok=True)
        self.note_unfinished(record)

    def note_unfinished(self, record: Record) -> None:
        """The record takes the name OUT.json only where that harms nothing."""
        files = self.files
        path = partial_path(files.record)
        if not files.poses.exists() and (not files.record.exists() or files.record_is_unfinished()):
            path.unlink(missing_ok=True)
            path = files.record
        write_record(path, record | {"finished": False})

    def publish(self, record: Record) -> None:
        write_record(partial_path(self.files.record), record | {"finished": True})
        try:
            self._claim.publish(outdated=self.files.for_resuming)
        except OSError:
            self.note_unfinished(record)
            raise
        set_aside_stale_edits(self.files.poses)

    def _without_rows(self) -> list[Path]:
        """Our own files that describe no finished rows. People delete a CSV to have it tracked again."""
        files = self.files
        record = record_if_ours(files.record)
        if files.record_is_unfinished():
            return [files.record]
        if not record or is_live(record) or files.poses.exists():
            return []
        return list(self._claim.beside) if self._resume else [files.record, files.events]

    def _left_by_another_run(self) -> list[Path]:
        """Unfinished files that this run would not make again. A live run can never be made again."""
        earlier = self.files.unfinished_record()
        same_input = _input_of(earlier) == _input_of(self._origin)
        if earlier and same_input and not is_live(earlier) and not is_live(self._origin):
            return []
        return [path for path in self.files.unfinished() if path.exists() and not self._claim.is_input(path)]

    def _set_aside(self, left: list[Path]) -> None:
        files = self.files
        for number in count(1):
            aside = ResultFiles(files.poses.with_stem(f"{files.poses.stem}.stopped-{number}"))
            if not any(map(Path.exists, aside.unfinished())):
                break
        if record := files.unfinished_record():
            write_record(partial_path(aside.record), record)
        for source, target in zip(files.unfinished(), aside.unfinished(), strict=True):
            if source in left:
                source.replace(target)
        log.warning(f"An earlier run did not finish. It is kept as {partial_path(aside.poses)}.")


def _input_of(record: Record) -> object:
    return record.get("input_path") or record.get("input")
