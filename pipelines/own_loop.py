"""Own the loop and push frames from anywhere: `python own_loop.py VIDEO MODEL`."""

import sys
from itertools import count

import cv2

import cprtrack

MS_PER_S = 1000

video, model = sys.argv[1:]
job, pipeline = cprtrack.prepare(video, model=model, causal=True)  # it reads the video for the background
capture = cv2.VideoCapture(video)
with pipeline:
    for index in count():
        has_frame, picture = capture.read()
        if not has_frame:
            break
        time_s = capture.get(cv2.CAP_PROP_POS_MSEC) / MS_PER_S
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        for poses in pipeline.push(cprtrack.Frame(index, time_s, grey)):
            x, y, heading = poses.poses[0, :3]
            print(f"{poses.time_s:.3f} s: ({x:.1f}, {y:.1f}), heading {heading:.2f} rad")
