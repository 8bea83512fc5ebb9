"""Keep a live run on disk, off the tracking thread, so that a power cut costs about a second."""

import os
import time
from contextlib import ExitStack
from typing import BinaryIO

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

SYNC_S = 1.0
VIDEO_BACKLOG = 120  # frames; beyond it, capture waits, so that frame numbers never disagree
VIDEO_CRF = 17
ZONE_COLUMNS = ("time_s", "zone", "animal", "kind")


class Recorder:
    def __init__(self, writer: ResultWriter, video: bool, zones: bool):
        self.writer = writer
        self._files = writer.result.files
        self._films = video
        self._zones = RowFile(partial_path(self._files.zones), ZONE_COLUMNS) if zones else None
        self._rows = Worker[Poses | ZoneEvent](self._write)
        self._frames = Worker[Frame](self._encode, VIDEO_BACKLOG)
        self._video: tuple[BinaryIO, Encoder] | None = None
        self._rows_synced = self._video_synced = time.perf_counter()
        self._facts: Record = {}  # for the record: those that only the run itself can tell

    @property
    def error(self) -> Exception | None:
        return self._rows.error or self._frames.error

    def begin(self, first: Frame) -> None:
        """Call this before `add` and `film`."""
        self._facts = started_now() | {"pixel_aspect": first.pixel_aspect}
        self.writer.table.pixel_aspect = first.pixel_aspect
        self.writer.record |= self._facts
        if self._films:  # the rows then go with the recording, and not with a file that is replayed
            self.writer.record.pop("fingerprint", None)
        self.writer.begin()

    def add(self, item: Poses | ZoneEvent) -> None:
        self._rows.put(item)

    def film(self, frame: Frame) -> None:
        if self._films:
            self._frames.put(frame)

    def close(self, finished: bool, record: Record) -> None:
        self._rows.close()
        self._frames.close()
        finished = finished and self.error is None and self.writer.table.frames > 0
        self.writer.record = record | self._facts
        with ExitStack() as closing:
            # The result closes last, and is finished only if the other files closed well.
            closing.push(lambda failure, *_: self.writer.close(finished and not failure))
            if self._zones is not None:
                closing.callback(self._zones.close, finished)
            if self._video is not None:
                self._close_video(*self._video)

    def _close_video(self, file: BinaryIO, encoder: Encoder) -> None:
        with file:
            encoder.close()
        recording = self._files.recording
        self.writer.record["input_from_here"] = recording.name
        self.writer.record["fingerprint"] = {"input": fingerprint_of(partial_path(recording))}

    def _write(self, item: Poses | ZoneEvent) -> None:
        if isinstance(item, Poses):
            self.writer.write(item)
        elif self._zones is not None:
            self._zones.write(f"{item.time_s:.6f},{cell(item.zone)},{item.animal},{item.kind}\n")
        if time.perf_counter() - self._rows_synced > SYNC_S:
            self._rows_synced = time.perf_counter()
            self.writer.state()
            if self._zones is not None:
                self._zones.sync()

    def _encode(self, frame: Frame) -> None:
        if self._video is None:
            opened = partial_path(self._files.recording).open("wb", buffering=0)
            self._video = opened, Encoder(opened, VIDEO_CRF, live=True)
        file, encoder = self._video
        encoder.add(frame.grey(), frame)
        if time.perf_counter() - self._video_synced > SYNC_S:
            self._video_synced = time.perf_counter()
            os.fsync(file.fileno())
