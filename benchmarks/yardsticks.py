"""What cprtrack is timed against, as whole processes: `python yardsticks.py KIND PATH...`."""

import sys
from collections import deque
from pathlib import Path


def decode(*paths: str) -> None:
    import av

    for path in paths:
        with av.open(path) as container:
            container.streams.video[0].thread_count = 1
            deque(container.decode(video=0), maxlen=0)


def transcode(path: str, output: str) -> None:
    """At the overlay's settings."""
    import av

    with av.open(path) as source, av.open(output, "w") as copy:
        stream = copy.add_stream("libx264", 30, options={"crf": "23", "preset": "veryfast"})
        decoder, encoder = source.streams.video[0].codec_context, stream.codec_context
        encoder.width, encoder.height = decoder.width, decoder.height
        for frame in source.decode(video=0):
            frame.pict_type = 0
            copy.mux(stream.encode(frame))
        copy.mux(stream.encode())


def images(folder: str) -> None:
    import cv2

    for path in Path(folder).glob("*.jpg"):
        cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def table(path: str, output: str = "") -> None:
    import pandas as pd

    read = pd.read_csv(path)
    if output:
        (read.to_parquet if output.endswith("parquet") else read.to_csv)(output)


def imports() -> None:
    import av  # noqa: F401
    import cv2  # noqa: F401
    import filterpy.kalman  # noqa: F401
    import numba  # noqa: F401


def centroid(path: str) -> None:
    import cv2

    video = cv2.VideoCapture(path)
    while video.grab():
        mask = cv2.inRange(cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2GRAY), 0, 50)
        if outlines := cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            cv2.moments(max(outlines, key=cv2.contourArea))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
