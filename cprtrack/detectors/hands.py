"""Notice a hand: something large and stout that has come into an arena, and is no animal."""

import cv2
import numpy as np

from cprtrack.imaging.arenas import OUTSIDE
from cprtrack.records import HAND_IN_VIEW, Event
from cprtrack.stages import State

INTERVAL_S = 0.095  # between two looks
MAX_PAUSE_S = 0.5  # a hand that comes back within this has not left
MIN_DURATION_S = 0.35  # what is gone sooner is a passing shadow
MIN_CHANGE_GREYS = 20.0
STOUT_CELLS = np.ones((3, 3), np.uint8)  # this does not fit in a cable, or in speckles of moved bedding
# Sizes are areas, counted in animals.
MIN_SIZE = 2.0  # an animal's shadow and reflection together are smaller
MIN_EXCESS_SIZE = 1.2  # over all the animals of an arena, of what passes for them
MIN_SIZE_IN_ARENA = 0.5
MIN_SHARE_OF_PICTURE = 0.005  # beside a larva, even a bubble is large


class HandWatch:
    """Reports each arena's episodes, once they are over. `arena_of_animal` (A,) numbers them from 1."""

    def __init__(self, arena_of_animal: np.ndarray, animal_cells: float):
        self._arena_of_animal = arena_of_animal
        self._animal_cells = animal_cells
        self._animals_per_arena = np.bincount(arena_of_animal).max()
        self._looked_s = -np.inf
        # By the arena's number, when the hand was first and last seen; NaN where there is none.
        self._first_s = np.full(arena_of_animal.max() + 1, np.nan)
        self._last_s = self._first_s.copy()

    def look(
        self, time_s: float, has_changed: np.ndarray, labels: np.ndarray, arena_of_cell: np.ndarray
    ) -> tuple[Event, ...]:
        """The arrays are (rows, columns): the changes of `MIN_CHANGE_GREYS`, the blobs and the arenas."""
        if abs(time_s - self._looked_s) < INTERVAL_S:
            return ()
        self._looked_s = time_s
        for arena in self._reached_arenas(has_changed, labels, arena_of_cell):
            self._first_s[arena] = np.fmin(self._first_s[arena], time_s)
            self._last_s[arena] = time_s

        events = []
        for arena in np.flatnonzero(self._last_s < time_s - MAX_PAUSE_S).tolist():
            animals = tuple(np.flatnonzero(self._arena_of_animal == arena).tolist())
            end_s = self._last_s.item(arena) + INTERVAL_S
            if end_s - self._first_s[arena] >= MIN_DURATION_S:
                events.append(Event(self._first_s.item(arena), end_s, HAND_IN_VIEW, animals, margin=0.0))
            self._first_s[arena] = self._last_s[arena] = np.nan
        return tuple(events)

    def _reached_arenas(
        self, has_changed: np.ndarray, labels: np.ndarray, arena_of_cell: np.ndarray
    ) -> list[int]:
        min_cells = max(MIN_SIZE * self._animal_cells, MIN_SHARE_OF_PICTURE * has_changed.size)
        if np.count_nonzero(has_changed) < min_cells:
            return []
        # A glove may pass for an animal, but is then larger than all those of an arena.
        min_animal_cells = max(min_cells, (self._animals_per_arena + MIN_EXCESS_SIZE) * self._animal_cells)
        is_animal = has_changed & (labels > 0)
        is_no_animal = has_changed & ~is_animal
        if np.count_nonzero(is_no_animal) < min_cells and np.count_nonzero(is_animal) < min_animal_cells:
            return []  # as in most frames

        stout = cv2.morphologyEx(has_changed.view(np.uint8), cv2.MORPH_OPEN, STOUT_CELLS)
        count, numbered = cv2.connectedComponents(stout)
        things = numbered.astype(int)
        is_hand = np.bincount(things[is_no_animal], minlength=count) >= min_cells
        is_hand |= np.bincount(things[is_animal], minlength=count) >= min_animal_cells
        is_hand[0] = False  # the floor
        cells_by_arena = np.bincount(arena_of_cell[is_hand[things]], minlength=len(self._first_s))
        cells_by_arena[OUTSIDE] = 0
        return np.flatnonzero(cells_by_arena >= MIN_SIZE_IN_ARENA * self._animal_cells).tolist()

    def state(self) -> State:
        return {"hand_looked_s": np.array(self._looked_s), "hands_s": np.stack([self._first_s, self._last_s])}

    def restore(self, state: State) -> None:
        self._looked_s = float(state["hand_looked_s"])
        self._first_s, self._last_s = state["hands_s"].copy()
