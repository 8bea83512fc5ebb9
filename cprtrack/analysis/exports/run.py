"""Convert a result, with optional cleaning. The pose CSV itself is never changed."""

import logging
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cprtrack._util.claims import claimed
from cprtrack.analysis.exports import formats
from cprtrack.analysis.exports.cleaning import cleaned
from cprtrack.analysis.exports.nwb import Session, write_nwb
from cprtrack.errors import InputError
from cprtrack.results.files import ResultFiles
from cprtrack.results.table import Results, load
from cprtrack.results.videos import is_video_of, video_was_replaced


class Format(NamedTuple):
    ending: str
    write: Callable[..., None]  # takes the results, the path to write, and the video's name
    shows_video: bool = False  # whether the export is wrong if another video has taken the name


FORMATS = {
    "dlc-csv": Format(".csv", formats.dlc_csv),
    "dlc-h5": Format(".h5", formats.dlc_h5),
    "sleap": Format(".slp", formats.slp, shows_video=True),
    "nwb": Format(".nwb", write_nwb),
    "mot": Format(".txt", formats.mot),
    "parquet": Format(".parquet", formats.parquet),
    "overlay": Format(".mp4", formats.overlay, shows_video=True),
}

log = logging.getLogger(__name__)


def export(
    poses: str | Path,
    to: str,
    output: str | Path,
    *,
    animal: int | None = None,
    smooth_s: float = 0,
    fill_s: float = 0,
    video: str | Path | None = None,
    session_start: str | datetime | None = None,
    subject: str | None = None,
    species: str | None = None,
    age: str | None = None,
    sex: str = "U",
    overwrite: bool = False,
) -> None:
    """Write the pose CSV `poses`, with its edits, to `output` in the format `to`.

    `fill_s` is the longest gap to interpolate, and `smooth_s` the time over which jitter is averaged.
    NWB needs `session_start`, `subject`, `species` and `age`, and takes `sex`: see docs/results.md.
    """
    if to not in FORMATS:
        raise InputError(f"no format is called {to!r}; use {', '.join(FORMATS)}")
    ending, write, shows_video = FORMATS[to]
    if to == "nwb":
        session = Session(start=session_start, subject=subject, species=species, age=age, sex=sex)
        write = partial(write, session=session)

    results = load(poses)
    if shows_video:
        _check_video(results, video)
    video_name = _video_name(results, video)

    path = Path(output)
    files = ResultFiles.of(results.path)
    with claimed(
        path, ending, overwrite, inputs=[results.path, files.events, files.zones, video_name]
    ) as staged:
        if animal is not None:
            if not 0 <= animal < results.animals:
                raise InputError(f"{poses}: has the animals 0 to {results.animals - 1}, not {animal}")
            results = results.of_animals(np.array([animal]))
        results = cleaned(results, fill_s=fill_s, smooth_s=smooth_s)
        write(results, staged(path), video_name)


def _check_video(results: Results, given: str | Path | None) -> None:
    if given is None and video_was_replaced(results.path, results.record):
        raise InputError(
            f"{results.path}: another video has taken its video's name; give the right one with --video"
        )
    if given is not None and not is_video_of(results.record, Path(given)):
        log.warning(f"{given} is not the file that was tracked. It must have the same frames.")


def _video_name(results: Results, given: str | Path | None) -> str:
    """An absolute path, which holds wherever the export is opened from."""
    video = given or results.video
    if video:
        return str(Path(video).resolve())
    return results.record.get("input_path") or results.record.get("input", "unknown video")
