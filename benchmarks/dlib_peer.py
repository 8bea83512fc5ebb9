"""Train and time dlib's shape predictor on aligned crops. It runs in dlib's own environment."""

import json
import sys
import time

import dlib
import numpy as np


def cross_validate(crops, points, folds, **settings):
    options = dlib.shape_predictor_training_options()
    options.num_threads = 2
    for name, value in settings.items():
        setattr(options, name, value)
    side = crops.shape[1]
    box, errors, train_s = dlib.rectangle(side // 5, side // 5, side * 4 // 5, side * 4 // 5), [], []
    for fold in np.unique(folds[folds >= 0]):  # crops of fold -1 are only trained on
        known = [
            [dlib.full_object_detection(box, [dlib.point(round(x), round(y)) for x, y in p])]
            for p in points[folds != fold]
        ]
        began = time.perf_counter()
        predictor = dlib.train_shape_predictor(list(crops[folds != fold]), known, options)
        train_s.append(time.perf_counter() - began)
        found = [[(p.x, p.y) for p in predictor(crop, box).parts()] for crop in crops[folds == fold]]
        errors.append(np.linalg.norm(found - points[folds == fold], axis=-1))
    began = time.perf_counter()
    for crop in list(crops[:100]) * 20:
        predictor(crop, box)
    call_s = (time.perf_counter() - began) / (20 * len(crops[:100]))
    return {"error_px": np.concatenate(errors).mean(), "train_s": np.mean(train_s), "call_s": call_s}


if __name__ == "__main__":
    print(json.dumps(cross_validate(**np.load(sys.argv[1]), **json.loads(sys.argv[2]))))
