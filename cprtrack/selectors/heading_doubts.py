"""Find the episodes in which a track's heading was in doubt, so that the user can review them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from cprtrack.records import Event
from cprtrack.stages import State

MIN_SURE_MARGIN = 2.0  # log odds for the heading that was written, over its reverse


@dataclass(slots=True)
class _Episode:
    start_s: float
    end_s: float
    least_margin: float

    def as_event(self, animal: int) -> Event:
        return Event(self.start_s, self.end_s, "heading", (animal,), max(0.0, self.least_margin))


class HeadingDoubts:
    """Joins a track's doubtful frames into episodes, which may span several blocks of frames."""

    def __init__(self) -> None:
        self._open: dict[int, _Episode] = {}  # by track

    def add(self, times_s: Sequence[float], margins: np.ndarray, identities: np.ndarray) -> list[Event]:
        """Take a block of frames, and return the episodes that ended in it.

        margins (frames, A) are the log odds for each track's heading, and identities (frames, A) its animal.
        """
        has_doubt = (margins < MIN_SURE_MARGIN).any(axis=0)
        events = []
        for track in sorted({*np.flatnonzero(has_doubt).tolist(), *self._open}):
            for frame, margin in enumerate(margins[:, track].tolist()):
                if margin < MIN_SURE_MARGIN:
                    self._extend(track, float(times_s[frame]), margin)
                elif track in self._open:
                    episode = self._open.pop(track)
                    events.append(episode.as_event(int(identities[frame, track])))
        return events

    def close(self, identities: np.ndarray) -> list[Event]:
        """End the episodes that are still open. identities (A,) gives each track's animal."""
        events = [episode.as_event(int(identities[track])) for track, episode in self._open.items()]
        self._open = {}
        return events

    def _extend(self, track: int, time_s: float, margin: float) -> None:
        episode = self._open.setdefault(track, _Episode(time_s, time_s, margin))
        episode.end_s = time_s
        episode.least_margin = min(episode.least_margin, margin)

    def state(self) -> State:
        rows = [(track, *astuple(episode)) for track, episode in sorted(self._open.items())]
        return {"open_heading_doubts": np.array(rows)}

    def restore(self, state: State) -> None:
        rows = state["open_heading_doubts"].tolist()
        self._open = {int(track): _Episode(*fields) for track, *fields in rows}
