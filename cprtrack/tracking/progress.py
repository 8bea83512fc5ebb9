"""Show that a run is alive: in a terminal, or to a function of the caller's."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from tqdm import tqdm

from cprtrack._util.handoff import start
from cprtrack.records import Frame

type Progress = Callable[[str, float | None], object]

TICK_S = 0.5
PHASE_FORMAT = "{desc}{postfix} [{elapsed}]"
COMPILING = "compiling for this processor, which only the first run does"


class Display:
    """A line with the phase and a running clock. It becomes a bar when the frames begin."""

    def __init__(self, progress: bool | Progress):
        self._callback = progress if callable(progress) else None
        self._bar = tqdm(
            desc="Starting",
            bar_format=PHASE_FORMAT,
            unit=" frames",
            leave=False,
            disable=None if progress is True else True,  # None hides it unless the output is a terminal
        )

    def announce(self, phase: str, share: float | None = None) -> None:
        self._bar.set_description_str(phase, refresh=False)
        if self._callback is not None:
            self._callback(phase, share)

    def counting(self, frames: Iterator[Frame], done: int, total: int | None) -> Iterator[Frame]:
        """The same frames, which follow those that an earlier run has `done`."""
        bar = self._bar
        bar.bar_format = None
        bar.reset(total)
        bar.n = bar.initial = done
        for count, frame in enumerate(frames, done):
            self.announce("Tracking", min(count / total, 1) if total else None)
            yield frame
            bar.update()
        bar.bar_format = PHASE_FORMAT
        self.announce("Finishing")

    @contextmanager
    def ticking(self) -> Iterator[Display]:
        """Keep the clock running, also while the work is in one long step."""
        has_ended = threading.Event()

        def tick() -> None:
            while not has_ended.wait(TICK_S):
                self._bar.set_postfix_str(COMPILING if compiling.depth else "")

        compiling = _CompilingWatch()
        with self._bar, event.install_listener("numba:compile", compiling):
            clock = start(tick)
            try:
                yield self
            finally:
                has_ended.set()
                clock.join()


class _CompilingWatch(event.Listener):
    depth = 0  # how many functions are being compiled, one within another

    def on_start(self, _: Any) -> None:
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
