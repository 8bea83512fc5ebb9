"""The writer that keeps a result: its rows, its events and its record, published together at the end."""

from contextlib import ExitStack

from cprtrack._util.files import write_whole
from cprtrack.models.model import Model
from cprtrack.models.storage import save_model
from cprtrack.records import Poses
from cprtrack.results.concerns import Circumstances, concerns_of, identity_concerns
from cprtrack.results.coverage import Coverage
from cprtrack.results.files import Record, partial_path
from cprtrack.results.pending import PendingResult
from cprtrack.stages import State
from cprtrack.writers.events import EventWriter
from cprtrack.writers.table import CsvWriter


class ResultWriter:
    """It closes after all other writers, and so also publishes what those wrote, such as an overlay.

    `table` and `events` write to the result's partial files. Nothing is touched before the first row.
    With a `coverage`, the record also tells what went badly in the rows.
    """

    def __init__(
        self,
        result: PendingResult,
        table: CsvWriter,
        record: Record,
        events: EventWriter | None = None,
        coverage: Coverage | None = None,
    ):
        self.result = result
        self.table = table
        self.record = record
        self.learned_model: Model | None = None  # to be saved with the result
        self.check_png: bytes | None = None  # likewise
        self.circumstances = Circumstances()
        self._coverage = coverage
        self._writers: list[CsvWriter | EventWriter] = [table, events] if events else [table]
        self._begun = False

    @property
    def concerns(self) -> list[str]:
        """Those that the record had before the first row, and those of the rows so far."""
        concerns = list(self.record.get("concerns", []))
        if self._coverage is not None:
            concerns += concerns_of(self._coverage, self.circumstances, self.record.get("dropped_frames", 0))
        return concerns + identity_concerns(self.table.identity_accuracy)

    def begin(self) -> None:
        if not self._begun:
            self.result.begin(self.record)
        self._begun = True

    def write(self, poses: Poses) -> None:
        self.begin()
        for writer in self._writers:
            writer.write(poses)
        if self._coverage is not None:
            self._coverage.add(poses)

    def close(self, finished: bool) -> None:
        with ExitStack() as closing:
            closing.callback(self.result.release)
            if finished:
                self.begin()
            with ExitStack() as rows:
                for writer in self._writers:
                    rows.callback(writer.close, finished)
            record = self.record | self.table.totals()
            if self._coverage is not None:
                record["concerns"] = self.concerns
            if finished:
                self._publish(record)
            elif self._begun:
                self.result.note_unfinished(record)

    def _publish(self, record: Record) -> None:
        files = self.result.files
        if self.learned_model is not None:
            save_model(self.learned_model, partial_path(files.model))
        if self.check_png is not None:
            write_whole(partial_path(files.check_picture), self.check_png)
            record["check_picture"] = files.check_picture.name
        self.result.publish(record)

    def start_over(self) -> None:
        """The rows are written again. The result has begun already, in this run or the one it resumes."""
        self.result.claim()
        for writer in self._writers:
            writer.start_over()
        if self._coverage is not None:
            self._coverage.start_over()
        self._begun = True

    def state(self) -> State:
        """This also puts the rows so far on disk."""
        self.begin()
        state = {} if self._coverage is None else self._coverage.state()
        for writer in self._writers:
            state |= writer.state()
        return state

    def restore(self, state: State) -> None:
        self.result.claim()
        for writer in self._writers:
            writer.restore(state)
        if self._coverage is not None:
            self._coverage.restore(state)
        self._begun = True
