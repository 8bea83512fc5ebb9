"""The events file: each doubt about an identity or a heading, each knock to the camera, and each hand."""

from pathlib import Path

import numpy as np

from cprtrack.records import Poses
from cprtrack.stages import State
from cprtrack.writers.rows import RowFile

COLUMNS = ("start_s", "end_s", "kind", "animals", "margin", "frame", "at_stake_s", "knock")


class EventWriter:
    def __init__(self, path: Path):
        self._rows = RowFile(path, COLUMNS)

    def write(self, poses: Poses) -> None:
        for event in poses.events:
            animals = " ".join(map(str, event.animals))
            episode = f"{event.start_s:.6f},{event.end_s:.6f},{event.kind},{animals},{event.margin:.2f}"
            frame = "" if event.frame is None else event.frame
            at_stake = "" if event.at_stake_s is None else f"{event.at_stake_s:.2f}"
            knock = "" if event.knock is None else "({} {} {} {})".format(*event.knock)
            self._rows.write(f"{episode},{frame},{at_stake},{knock}\n")

    def close(self, finished: bool) -> None:
        self._rows.close(finished)

    def start_over(self) -> None:
        self._rows.start_over()

    def state(self) -> State:
        return {"events_size": np.array(self._rows.sync())}

    def restore(self, state: State) -> None:
        self._rows.resume_at(int(state["events_size"]))
