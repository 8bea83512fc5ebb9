"""Train and time dlib's shape predictor, in dlib's own environment: `python dlib_peer.py CROPS SETTINGS`.

CROPS is an .npz file from peers.py, and SETTINGS are dlib's training options as JSON.
"""

import json
import sys
import time

import dlib
import numpy as np

THREADS = 2
BOX_FIFTHS = 5  # dlib's box leaves out a fifth of the crop on each side
TIMED_CROPS = 100
TIMED_REPEATS = 20


def training_options(settings: dict) -> dlib.shape_predictor_training_options:
    options = dlib.shape_predictor_training_options()
    options.num_threads = THREADS
    for name, value in settings.items():
        setattr(options, name, value)
    return options


def central_box(side_px: int) -> dlib.rectangle:
    low = side_px // BOX_FIFTHS
    high = side_px * (BOX_FIFTHS - 1) // BOX_FIFTHS
    return dlib.rectangle(low, low, high, high)


def as_detection(box: dlib.rectangle, points: np.ndarray) -> dlib.full_object_detection:
    parts = [dlib.point(round(x), round(y)) for x, y in points]
    return dlib.full_object_detection(box, parts)


def predict(predictor: dlib.shape_predictor, crop: np.ndarray, box: dlib.rectangle) -> list[tuple[int, int]]:
    return [(part.x, part.y) for part in predictor(crop, box).parts()]


def time_one_call(predictor: dlib.shape_predictor, crops: np.ndarray, box: dlib.rectangle) -> float:
    timed_crops = list(crops[:TIMED_CROPS]) * TIMED_REPEATS
    began = time.perf_counter()
    for crop in timed_crops:
        predictor(crop, box)
    return (time.perf_counter() - began) / len(timed_crops)


def cross_validate(crops: np.ndarray, points: np.ndarray, folds: np.ndarray, settings: dict) -> dict:
    """Take crops (G, side, side), points (G, N, 2) and folds (G,). A negative fold is only trained on."""
    options = training_options(settings)
    box = central_box(crops.shape[1])
    errors_px = []
    train_times_s = []
    for fold in np.unique(folds[folds >= 0]):
        held_out = folds == fold
        detections = [[as_detection(box, crop_points)] for crop_points in points[~held_out]]
        began = time.perf_counter()
        predictor = dlib.train_shape_predictor(list(crops[~held_out]), detections, options)
        train_times_s.append(time.perf_counter() - began)
        found = [predict(predictor, crop, box) for crop in crops[held_out]]
        errors_px.append(np.linalg.norm(found - points[held_out], axis=-1))
    return {
        "error_px": np.concatenate(errors_px).mean(),
        "train_s": np.mean(train_times_s),
        "call_s": time_one_call(predictor, crops, box),
    }


if __name__ == "__main__":
    crops_file, settings_json = sys.argv[1:]
    print(json.dumps(cross_validate(**np.load(crops_file), settings=json.loads(settings_json))))
