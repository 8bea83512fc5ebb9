"""The window's process: views come in on standard input, and commands go out on standard output.

It must never import av. Both av and OpenCV bundle libxcb, and with av's loaded, `imshow` hangs.
"""

import os
import pickle
import sys
from contextlib import suppress

import cv2

from cprtrack._util.handoff import Newest, start
from cprtrack.preview.view import Painter, View

KEY_WAIT_MS = 10
KEY_MASK = 0xFF  # OpenCV's key code has the character in its lowest byte
ESCAPE = "\x1b"
COMMANDS = {"f": "flip", "b": "relearn", "q": "quit", ESCAPE: "quit"}  # keys that the tracker acts on

# Keys that change only what is shown.
PAUSE_KEY = " "
RESTARTS_KEY = "r"
NEXT_ANIMAL_KEY = "\t"


class Window:
    def __init__(self, title: str, painter: Painter):
        self._title = title
        self._painter = painter
        self._view: View | None = None
        self._paused = False
        cv2.namedWindow(title, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)

    def run(self, views: Newest[View]) -> None:
        """Show the newest view and obey the keys, until the views end or the user closes the window."""
        while not views.closed:
            key = chr(cv2.waitKey(KEY_WAIT_MS) & KEY_MASK).lower()
            new_view = views.take(timeout_s=0)
            if self._view is not None and was_closed(self._title):
                return
            if key in COMMANDS:
                _send(COMMANDS[key], self._painter.chosen_animal)
            needs_painting = self._change_display(key)
            if new_view is not None and not self._paused:
                self._view = new_view
                self._painter.extend_trails(new_view)
                needs_painting = True
            if needs_painting and self._view is not None:
                cv2.imshow(self._title, self._painter.paint(self._view, self._paused))

    def _change_display(self, key: str) -> bool:
        """Obey a key that changes what is shown, and tell whether it was one."""
        if key == PAUSE_KEY:
            self._paused = not self._paused
        elif key == RESTARTS_KEY:
            self._painter.shows_restarts = not self._painter.shows_restarts
        elif key == NEXT_ANIMAL_KEY:
            self._painter.chosen_animal += 1
        else:
            return False
        return True


def was_closed(title: str) -> bool:
    try:
        visible = cv2.getWindowProperty(title, cv2.WND_PROP_VISIBLE) >= 1
    except cv2.error:  # there is no such window any more
        return True
    # On macOS, a window that is only minimised or hidden is not visible either.
    return not visible and sys.platform != "darwin"


def _send(command: str, animal: int = 0) -> None:
    print(command, animal, flush=True)


def _receive(views: Newest[View]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            views.put(pickle.load(sys.stdin.buffer))
    views.close()


def main() -> None:
    title, zones = pickle.load(sys.stdin.buffer)
    window = Window(title, Painter(zones))
    _send("ready")
    views = Newest[View]()
    start(lambda: _receive(views))
    window.run(views)
    _send("quit")
    os._exit(0)  # an ordinary exit could trip over the receiving thread, which may still hold standard input


if __name__ == "__main__":
    main()
