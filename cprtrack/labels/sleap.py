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
        stored = sleap_io.load_slp(str(path))
    except Exception as error:  # sleap-io raises whatever its parsers do
        raise InputError(f"{path}: not readable as SLEAP labels ({error}); export it again") from None
    labelled = (instance for frame in stored.labeled_frames for instance in frame.user_instances)
    skeletons = {tuple(instance.skeleton.node_names) for instance in labelled}  # the file may list more
    if len(skeletons) > 1:
        raise InputError(f"{path}: holds labels of {len(skeletons)} skeletons; export those of one")
    stills = []
    for frame in stored.labeled_frames:
        points = np.array(
            [p for instance in frame.user_instances if np.isfinite(p := instance.numpy()).any()], float
        )
        if len(points):
            source = frame.video.filename
            name, folder = (
                (source, source)
                if isinstance(source, str)
                else (source[frame.frame_idx], Path(source[0]).parent)
            )
            where = f"{path}, frame {frame.frame_idx} of {Path(name).name}"
            stills.append(Still(partial(_image, frame, where), where, str(folder), points=points))
    return Labels(tuple(stills), next(iter(skeletons), ()))


def _image(frame: Any, where: str) -> np.ndarray:
    try:
        return as_grey(frame.image[..., ::-1])
    except Exception as error:
        raise InputError(f"{where}: cannot read the image ({error}); put it beside the label file") from None
