"""Run the programs that cprtrack is compared with. Each has a Python of its own."""

import json
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import HERE, Options

DLIB_CROP_PX = 200
ONLY_FOR_TRAINING = -1  # the fold of a crop that dlib is never tested on


class DlibResult(NamedTuple):
    error_px: float
    train_s: float
    call_s: float  # for one crop


def run_dlib(
    options: Options, crops: list[np.ndarray], points: np.ndarray, folds: np.ndarray, settings: dict
) -> DlibResult:
    """Cross-validate dlib's shape predictor on square crops, their points (crops, N, 2) and their folds."""
    crops_file = options.out / "crops.npz"
    np.savez(crops_file, crops=crops, points=points, folds=folds)
    printed = _output_of(options.dlib, HERE / "dlib_peer.py", crops_file, json.dumps(settings))
    return DlibResult(**json.loads(printed))


def time_sleap(options: Options, labels_folder: Path, video: Path) -> float:
    """The seconds that sleap-nn takes for a video."""
    printed = _output_of(options.sleap, HERE / "sleap_peer.py", labels_folder, options.out / "sleap", video)
    return float(printed.split()[-1])


def _output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout
