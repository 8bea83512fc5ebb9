"""Two ways to hand work to another thread: only the newest item, or every item."""

import threading
from collections.abc import Callable
from queue import Queue


class Newest[Item]:
    """A slot for one item. A new item replaces one that has not been taken."""

    def __init__(self) -> None:
        self.closed = False
        self._item: Item | None = None
        self._changed = threading.Condition()

    def put(self, item: Item) -> None:
        with self._changed:
            self._item = item
            self._changed.notify()

    def take(self, timeout_s: float | None = None) -> Item | None:
        """Wait for an item. The result is None if the time runs out, or if the slot is closed and empty."""
        with self._changed:
            self._changed.wait_for(lambda: self._item is not None or self.closed, timeout_s)
            item = self._item
            self._item = None
            return item

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify()


class Worker[Item]:
    """A thread that calls a function on each item, in order.

    If the function fails, `error` holds the cause, and later items are discarded.
    `put` waits while `backlog` items are queued; a backlog of 0 has no limit.
    """

    def __init__(self, function: Callable[[Item], object], backlog: int = 0):
        self.error: Exception | None = None
        self._function = function
        self._queue = Queue[Item | None](backlog)  # None marks the end
        self._thread = start(self._work)

    def put(self, item: Item) -> None:
        self._queue.put(item)

    def close(self, timeout_s: float | None = None) -> None:
        """Wait until the queued items are done, or until the time runs out."""
        self._queue.put(None)
        self._thread.join(timeout_s)

    def _work(self) -> None:
        # The queue is emptied even after a failure, or `put` could wait for ever.
        while (item := self._queue.get()) is not None:
            if self.error is not None:
                continue
            try:
                self._function(item)
            except Exception as error:
                self.error = error


def start(function: Callable[[], object]) -> threading.Thread:
    """Call `function` on a new thread, which does not keep the program from ending."""
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread
