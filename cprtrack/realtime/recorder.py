"""Keep a live run on disk, off the tracking thread, so that a power cut costs about a second."""

import os
import time
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from cprtrack.outputs import partial_path
from cprtrack.realtime.zones import ZoneEvent
from cprtrack.records import Frame, Poses
from cprtrack.text import cell
from cprtrack.threads import Worker
from cprtrack.writers.encoder import Encoder
from cprtrack.writers.events import EventWriter
from cprtrack.writers.rows import RowFile
from cprtrack.writers.table import CsvWriter

SYNC_S = 1.0
VIDEO_BACKLOG = 120  # frames; beyond it, capture waits, so that frame numbers never disagree
VIDEO_CRF = 17


class Recorder:
    def __init__(self, table: CsvWriter, video: Path | None, zones: bool):
        self.table, self._video_path = table, video
        self._events = EventWriter(table.path.with_suffix(".events.csv"))
        self._zones = (
            RowFile(table.path.with_suffix(".zones.csv"), ("time_s", "zone", "animal", "kind"))
            if zones
            else None
        )
        self._rows, self._frames = (
            Worker[Poses | ZoneEvent](self._write),
            Worker[Frame](self._encode, VIDEO_BACKLOG),
        )
        self._video: tuple[BinaryIO, Encoder] | None = None
        self._rows_synced = self._video_synced = time.perf_counter()

    @property
    def error(self) -> Exception | None:
        return self._rows.error or self._frames.error

    def add(self, item: Poses | ZoneEvent) -> None:
        self._rows.put(item)

    def film(self, frame: Frame) -> None:
        if self._video_path is not None:
            self._frames.put(frame)

    def close(self, finished: bool) -> None:
        self._rows.close()
        self._frames.close()
        finished = finished and self.error is None and self.table.frames > 0
        with ExitStack() as closing:
            for output in filter(None, (self.table, self._events, self._zones)):
                closing.push(lambda failure, *_, output=output: output.close(finished and not failure))
            if self._video is not None and self._video_path is not None:
                with self._video[0]:
                    self._video[1].close()
                if finished:
                    partial_path(self._video_path).replace(self._video_path)

    def _write(self, item: Poses | ZoneEvent) -> None:
        if isinstance(item, Poses):
            self.table.write(item)
            self._events.write(item)
        elif self._zones is not None:
            self._zones.write(f"{item.time_s:.6f},{cell(item.zone)},{item.animal},{item.kind}\n")
        if time.perf_counter() - self._rows_synced > SYNC_S:
            self._rows_synced = time.perf_counter()
            self.table.state()
            self._events.state()
            if self._zones is not None:
                self._zones.sync()

    def _encode(self, frame: Frame) -> None:
        assert self._video_path is not None
        if self._video is None:
            self._video_path.parent.mkdir(parents=True, exist_ok=True)
            file = partial_path(self._video_path).open("wb", buffering=0)
            self._video = file, Encoder(file, VIDEO_CRF, live=True)
        self._video[1].add(frame.grey(), frame)
        if time.perf_counter() - self._video_synced > SYNC_S:
            self._video_synced = time.perf_counter()
            os.fsync(self._video[0].fileno())
