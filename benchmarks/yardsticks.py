"""What tracking is timed against, as whole processes: `python yardsticks.py decode|centroid VIDEO`."""

import sys
from collections import deque


def decode(path: str) -> None:
    import av

    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        deque(container.decode(video=0), maxlen=0)


def centroid(path: str) -> None:
    import cv2

    video = cv2.VideoCapture(path)
    while video.grab():
        mask = cv2.inRange(cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2GRAY), 0, 50)
        if outlines := cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            cv2.moments(max(outlines, key=cv2.contourArea))


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
