"""SLEAP's .slp, through sleap-io."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cprtrack.errors import InputError
from cprtrack.labels.model import Labels, Still
from cprtrack.sources.images import as_grey


def read(path: Path) -> Labels:
    """People's labels only: a model's predictions stored in the file are left out."""
    import sleap_io

    try:
        frames = sleap_io.load_slp(str(path)).labeled_frames
    except Exception as error:  # sleap-io raises whatever its parsers do
        raise InputError(f"{path}: not readable as SLEAP labels ({error}); export it again") from None
    names = _point_names(path, frames)
    stills = []
    for frame in frames:
        animals = [instance.numpy() for instance in frame.user_instances]
        labelled = [points for points in animals if np.isfinite(points).any()]
        if labelled:
            stills.append(_still(path, frame, np.array(labelled, float)))
    return Labels(tuple(stills), names)


def _point_names(path: Path, frames: list[Any]) -> tuple[str, ...]:
    """Of the one skeleton that the labels use. The file may list others that no label uses."""
    skeletons = set()
    for frame in frames:
        for instance in frame.user_instances:
            skeletons.add(tuple(instance.skeleton.node_names))
    if len(skeletons) > 1:
        raise InputError(f"{path}: holds labels of {len(skeletons)} skeletons; export those of one")
    return skeletons.pop() if skeletons else ()


def _still(path: Path, frame: Any, points: np.ndarray) -> Still:
    source = frame.video.filename  # a video's path, or a list of images' paths
    if isinstance(source, str):
        file = source
        recording = source
    else:
        file = source[frame.frame_idx]
        recording = str(Path(source[0]).parent)
    where = f"{path}, frame {frame.frame_idx} of {Path(file).name}"
    return Still(partial(_read_image, frame, where), where, recording, points=points)


def _read_image(frame: Any, where: str) -> np.ndarray:
    try:
        return as_grey(frame.image[..., ::-1])  # sleap-io gives red first, and OpenCV takes blue first
    except Exception as error:
        raise InputError(f"{where}: cannot read the image ({error}); put it beside the label file") from None
