"""Stages as a user would write them, from docs/stages.md alone."""

from dataclasses import replace

import cv2
import numpy as np

from cprtrack.records import NO_CANDIDATE, Candidates, Detections, Prediction


class DarkestSpot:
    def __init__(self, blur_px=25):
        self.blur_px = blur_px

    def detect(self, frame):
        _, _, darkest, _ = cv2.minMaxLoc(cv2.blur(frame.image, (self.blur_px, self.blur_px)))
        return Detections(np.array([darkest]))


class Silhouette:
    """It stands in for a network: it reads colour, and gives a score and keypoints."""

    point_names = ("nose", "tail_base")

    def __init__(self, channel=0):
        self.channel = channel

    def detect(self, frame):
        picture = cv2.blur(frame.colour()[..., self.channel], (9, 9))
        is_dark = picture < 0.45 * np.median(picture)
        if not is_dark.any():
            return Detections(np.empty((0, 2)))
        places = np.argwhere(is_dark)[:, ::-1]
        centre = places.mean(axis=0)
        _, _, (long_axis, _) = np.linalg.svd(places - centre, full_matrices=False)
        points = np.array([[[*centre + 30 * long_axis, 0.9], [*centre - 30 * long_axis, 0.8]]])
        return Detections(centre[None], scores=np.array([0.6]), points=points)


class OnTheSpot:
    """An estimator that needs no model: one pose of a fixed shape, on the first detection."""

    def estimate(self, frame, detections, prediction):
        x, y = detections.positions[0]
        poses = np.array([[[x, y, 0, np.log(60), np.log(0.4)]]], np.float32)
        return Candidates(frame.index, frame.time_s, poses, np.full((1, 1), 3, np.float32))


class BestScore:
    """A selector for one mouse."""

    MIN_SCORE = -3

    def predict(self, time_s):
        return Prediction(np.full((1, 5), np.nan), np.full(1, np.inf))

    def select(self, candidates):
        is_there = candidates.scores.max(axis=1) > self.MIN_SCORE
        return [candidates.choose(np.where(is_there, candidates.scores.argmax(axis=1), NO_CANDIDATE))]

    def flush(self):
        return []


class Centre:
    """A refiner with a point of its own."""

    point_names = ("centre",)

    def refine(self, poses):
        points = np.column_stack([poses.poses[:, :2], poses.confidence])
        return poses.with_points(poses.poses, points[:, None])


class MedianLength:
    """A pass that gives each animal its median length."""

    def revise(self, video):
        log_lengths = np.ma.median(np.ma.masked_invalid([poses.poses[:, 3] for poses in video]), axis=0)
        for poses in video:
            revised = poses.poses.copy()
            revised[:, 3] = np.where(np.isnan(revised[:, 3]), np.nan, log_lengths)
            yield replace(poses, poses=revised)


class Collector:
    def __init__(self):
        self.frames = []
        self.finished = None

    def write(self, poses):
        self.frames.append(poses.frame)

    def close(self, finished):
        self.finished = finished
