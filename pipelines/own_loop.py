"""Own the loop and push frames from anywhere: `python own_loop.py VIDEO MODEL`."""

import sys

import cv2

import cprtrack

job, pipeline = cprtrack.prepare(sys.argv[1], model=sys.argv[2], causal=True)  # for the background
capture, index = cv2.VideoCapture(sys.argv[1]), 0
with pipeline:
    while (image := capture.read()[1]) is not None:
        frame = cprtrack.Frame(
            index, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        )
        for poses in pipeline.push(frame):
            x, y, heading = poses.poses[0, :3]
            print(f"{poses.time_s:.3f} s: ({x:.1f}, {y:.1f}), heading {heading:.2f} rad")
        index += 1
