"""The window's process: views come in on standard input, and commands go out on standard output.

It must never import av. Both that and OpenCV bundle libxcb, and with av's loaded, `imshow` hangs.
"""

import os
import pickle
import sys
from contextlib import suppress

import cv2

from cprtrack._util.handoff import Newest, start
from cprtrack.preview.view import Painter, View

COMMANDS = {"f": "flip", "b": "relearn", "q": "quit", "\x1b": "quit"}


def was_closed(title: str) -> bool:
    try:
        visible = cv2.getWindowProperty(title, cv2.WND_PROP_VISIBLE) >= 1
    except cv2.error:  # there is no such window any more
        return True
    # On macOS, a window that is only minimised or hidden is not visible either.
    return not visible and sys.platform != "darwin"


def main() -> None:
    title, zones = pickle.load(sys.stdin.buffer)
    painter, views, view, paused = Painter(zones), Newest[View](), None, False

    def receive() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                views.put(pickle.load(sys.stdin.buffer))
        views.close()

    cv2.namedWindow(title, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
    print("ready 0", flush=True)
    start(receive)
    while not views.closed:
        key, fresh = chr(cv2.waitKey(10) & 0xFF).lower(), views.take(0)
        if view is not None and was_closed(title):
            break
        if key in COMMANDS:
            print(COMMANDS[key], painter.animal, flush=True)
        paused, painter.restarts = paused ^ (key == " "), painter.restarts ^ (key == "r")
        painter.animal += key == "\t"
        if fresh is not None and not paused:
            view = fresh
            if view.poses is not None:
                painter.trail.append(view.poses.poses[:, :2])
        if view is not None and (view is fresh or key in " r\t"):
            cv2.imshow(title, painter.paint(view, paused))
    print("quit 0", flush=True)
    os._exit(0)  # the receiving thread may still hold standard input


if __name__ == "__main__":
    main()
