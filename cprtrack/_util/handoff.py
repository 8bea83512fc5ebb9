"""Two ways to hand work to another thread: only the newest item, or every item."""

import threading
from collections.abc import Callable
from queue import Queue
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Newest(Generic[Item]):
    """A slot in which a new item replaces one that was not taken."""

    def __init__(self) -> None:
        self._changed, self.closed, self.replaced = threading.Condition(), False, 0
        self._item: Item | None = None

    def put(self, item: Item) -> None:
        with self._changed:
            self._item, self.replaced = item, self.replaced + (self._item is not None)
            self._changed.notify()

    def take(self, timeout_s: float | None = None) -> Item | None:
        """None if the time runs out, or if the slot is closed and empty."""
        with self._changed:
            self._changed.wait_for(lambda: self._item is not None or self.closed, timeout_s)
            item, self._item = self._item, None
            return item

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify()


class Worker(Generic[Item]):
    """Calls a function on each item in order, until it fails. `put` waits once `backlog` items do."""

    def __init__(self, function: Callable[[Item], object], backlog: int = 0):
        self._function, self._queue = function, Queue[Item | None](backlog)
        self.error: Exception | None = None
        self._thread = start(self._work)

    def put(self, item: Item) -> None:
        self._queue.put(item)

    def close(self, timeout_s: float | None = None) -> None:
        self._queue.put(None)
        self._thread.join(timeout_s)

    def _work(self) -> None:
        while (item := self._queue.get()) is not None:
            try:
                if self.error is None:
                    self._function(item)
            except Exception as error:
                self.error = error


def start(function: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread
