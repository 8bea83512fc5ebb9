"""A detector of your own, as a plain object: `python custom_stage.py VIDEO MODEL OUT.csv`."""

import sys

import cv2
import numpy as np

import cprtrack
from cprtrack.records import Detections, Frame


class DarkestSpot:
    def __init__(self, blur_px: int = 25):
        self.blur_px = blur_px

    def detect(self, frame: Frame) -> Detections:
        blurred = cv2.blur(frame.image, (self.blur_px, self.blur_px))
        _, _, darkest, _ = cv2.minMaxLoc(blurred)
        return Detections(np.array([darkest]))


if __name__ == "__main__":
    video, model, output = sys.argv[1:]
    print(cprtrack.track(video, output, model=model, detector=DarkestSpot()))
