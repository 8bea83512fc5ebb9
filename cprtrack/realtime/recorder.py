"""Keep a live run on disk, off the tracking thread, so that a power cut costs about a second."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

from cprtrack._util.handoff import Worker
from cprtrack._util.text import cell
from cprtrack.realtime.zones import ZoneEvent
from cprtrack.records import Frame, Poses
from cprtrack.results.files import Record, partial_path
from cprtrack.sources.fingerprint import fingerprint_of
from cprtrack.tracking.result import started_now
from cprtrack.writers.encoder import Encoder
from cprtrack.writers.result import ResultWriter
from cprtrack.writers.rows import RowFile

SYNC_S = 1.0  # how often the files are forced onto the disk
# Beyond this backlog, capture waits. Dropping frames would make the video's numbers disagree with the rows'.
MAX_VIDEO_BACKLOG_FRAMES = 120
VIDEO_CRF = 17  # H.264's quality; a lower number keeps more detail
ZONE_COLUMNS = ("time_s", "zone", "animal", "kind")


class Recorder:
    """Writes a live run's rows and, if asked, its video and its zone events.

    The rows and zone events have one thread, and the video has another.
    """

    def __init__(self, writer: ResultWriter, video: bool, zones: bool):
        self.writer = writer
        self._files = writer.result.files
        self._records_video = video
        self._video_file: _VideoFile | None = None  # opened at the first frame
        self._zone_file = RowFile(partial_path(self._files.zones), ZONE_COLUMNS) if zones else None
        self._row_worker = Worker[Poses | ZoneEvent](self._write)
        self._video_worker = Worker[Frame](self._encode, MAX_VIDEO_BACKLOG_FRAMES)
        self._rows_synced_at = time.perf_counter()
        self._first_frame_facts: Record = {}  # the part of the record that only the run itself can tell

    @property
    def error(self) -> Exception | None:
        """Why writing failed, if it has."""
        return self._row_worker.error or self._video_worker.error

    def begin(self, first: Frame) -> None:
        """Start the result. Call this before `add` and `film`."""
        self._first_frame_facts = started_now() | {"pixel_aspect": first.pixel_aspect}
        self.writer.table.pixel_aspect = first.pixel_aspect
        self.writer.record |= self._first_frame_facts
        if self._records_video:
            # The rows then belong to the recording, and not to a file that is replayed.
            self.writer.record.pop("fingerprint", None)
        self.writer.begin()

    def add(self, item: Poses | ZoneEvent) -> None:
        self._row_worker.put(item)

    def film(self, frame: Frame) -> None:
        """Add a frame to the video, if one is recorded."""
        if self._records_video:
            self._video_worker.put(frame)

    def close(self, finished: bool, record: Record) -> None:
        """Write what is still queued, and close every file, even if closing one of them fails."""
        self._row_worker.close()
        self._video_worker.close()
        finished = finished and self.error is None and self.writer.table.frames > 0
        self.writer.record = record | self._first_frame_facts

        def close_result(error_type: type[BaseException] | None, *_: object) -> None:
            self.writer.close(finished and error_type is None)

        with ExitStack() as closing:
            # The result closes last, and is finished only if the other files closed well.
            closing.push(close_result)
            if self._zone_file is not None:
                closing.callback(self._zone_file.close, finished)
            if self._video_file is not None:
                self._video_file.close()
                self._name_recording_as_input()

    def _name_recording_as_input(self) -> None:
        recording = self._files.recording
        self.writer.record["input_from_here"] = recording.name
        self.writer.record["fingerprint"] = {"input": fingerprint_of(partial_path(recording))}

    def _write(self, item: Poses | ZoneEvent) -> None:
        if isinstance(item, Poses):
            self.writer.write(item)
        elif self._zone_file is not None:
            self._zone_file.write(f"{item.time_s:.6f},{cell(item.zone)},{item.animal},{item.kind}\n")
        if time.perf_counter() - self._rows_synced_at > SYNC_S:
            self._sync_rows()

    def _sync_rows(self) -> None:
        self._rows_synced_at = time.perf_counter()
        self.writer.state()  # taking the writer's state forces its files onto the disk
        if self._zone_file is not None:
            self._zone_file.sync()

    def _encode(self, frame: Frame) -> None:
        if self._video_file is None:
            self._video_file = _VideoFile(partial_path(self._files.recording))
        self._video_file.add(frame)


class _VideoFile:
    """A video that is forced onto the disk as it grows."""

    def __init__(self, path: Path):
        self._file = path.open("wb", buffering=0)
        self._encoder = Encoder(self._file, VIDEO_CRF, live=True)
        self._synced_at = time.perf_counter()

    def add(self, frame: Frame) -> None:
        self._encoder.add(frame.grey(), frame)
        if time.perf_counter() - self._synced_at > SYNC_S:
            self._synced_at = time.perf_counter()
            os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._file:
            self._encoder.close()
