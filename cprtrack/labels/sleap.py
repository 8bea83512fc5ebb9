"""SLEAP's .slp and COCO's .json, through sleap-io."""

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
        stored = (
            sleap_io.load_slp(str(path)) if path.suffix.lower() == ".slp" else sleap_io.load_coco(str(path))
        )
    except Exception as error:  # sleap-io raises whatever its parsers do
        raise InputError(f"{path}: not readable as SLEAP or COCO labels ({error}); export it again") from None
    skeletons = {tuple(skeleton.node_names) for skeleton in stored.skeletons}
    if len(skeletons) != 1:
        raise InputError(f"{path}: holds {len(skeletons)} skeletons; export the labels of one")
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
    return Labels(tuple(stills), skeletons.pop())


def _image(frame: Any, where: str) -> np.ndarray:
    try:
        return as_grey(frame.image[..., ::-1])
    except Exception as error:
        raise InputError(f"{where}: cannot read the image ({error}); put it beside the label file") from None
