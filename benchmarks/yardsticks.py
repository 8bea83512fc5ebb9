"""What cprtrack is timed against, as whole processes: `python yardsticks.py KIND PATH...`.

Each imports only what it needs, since importing is part of its time.
"""

import sys
from pathlib import Path

TRANSCODE_FPS = 30
MAX_ANIMAL_GREY = 50  # for the centroid loop


def decode(*paths: str) -> None:
    """Decode videos on one thread, and do nothing with their frames."""
    import av

    for path in paths:
        with av.open(path) as container:
            container.streams.video[0].codec_context.thread_count = 1
            for _ in container.decode(video=0):
                pass


def transcode(path: str, output: str) -> None:
    """Decode a video and encode it again, at the overlay's settings."""
    import av

    with av.open(path) as source, av.open(output, "w") as copy:
        stream = copy.add_stream("libx264", TRANSCODE_FPS, options={"crf": "23", "preset": "veryfast"})
        decoder = source.streams.video[0].codec_context
        stream.codec_context.width = decoder.width
        stream.codec_context.height = decoder.height
        for frame in source.decode(video=0):
            frame.pict_type = av.video.frame.PictureType.NONE  # the encoder chooses its own key frames
            copy.mux(stream.encode(frame))
        copy.mux(stream.encode())


def images(folder: str) -> None:
    """Read a folder's images."""
    import cv2

    for path in Path(folder).glob("*.jpg"):
        cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def table(path: str, output: str = "") -> None:
    """Read a CSV with pandas, and write it again if there is an output."""
    import pandas as pd

    rows = pd.read_csv(path)
    if output.endswith("parquet"):
        rows.to_parquet(output)
    elif output:
        rows.to_csv(output)


def imports() -> None:
    """Import the libraries that tracking needs."""
    import av  # noqa: F401
    import cv2  # noqa: F401
    import filterpy.kalman  # noqa: F401
    import numba  # noqa: F401


def centroid(path: str) -> None:
    """The simplest tracker: the centre of each frame's largest dark blob."""
    import cv2

    video = cv2.VideoCapture(path)
    while video.grab():
        _, frame = video.retrieve()
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        mask = cv2.inRange(grey, 0, MAX_ANIMAL_GREY)
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if outlines:
            cv2.moments(max(outlines, key=cv2.contourArea))


YARDSTICKS = {each.__name__: each for each in (decode, transcode, images, table, imports, centroid)}

if __name__ == "__main__":
    kind, *paths = sys.argv[1:]
    YARDSTICKS[kind](*paths)
