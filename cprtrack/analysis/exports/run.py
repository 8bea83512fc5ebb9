"""Convert a result, with optional cleaning. The pose CSV itself is never changed."""

import logging
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from cprtrack._util.claims import claimed
from cprtrack.analysis.exports import formats
from cprtrack.analysis.exports.cleaning import fill_gaps, smooth
from cprtrack.analysis.exports.nwb import Session, write_nwb
from cprtrack.errors import InputError
from cprtrack.results.files import ResultFiles
from cprtrack.results.table import Results, load
from cprtrack.results.videos import is_video_of, video_was_replaced

FORMATS: dict[str, tuple[str, Callable[..., None]]] = {
    "dlc-csv": (".csv", formats.dlc_csv),
    "dlc-h5": (".h5", formats.dlc_h5),
    "sleap": (".slp", formats.slp),
    "nwb": (".nwb", write_nwb),
    "mot": (".txt", formats.mot),
    "parquet": (".parquet", formats.parquet),
    "overlay": (".mp4", formats.overlay),
}
SHOWING_THE_VIDEO = ("sleap", "overlay")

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
    """`fill_s` is the longest gap to interpolate, and `smooth_s` the time over which jitter is averaged.

    NWB needs `session_start`, `subject`, `species` and `age`, and takes `sex`: see docs/results.md.
    """
    if to not in FORMATS:
        raise InputError(f"no format is called {to!r}; use {', '.join(FORMATS)}")
    ending, write = FORMATS[to]
    if to == "nwb":
        write = partial(write, session=Session(session_start, subject, species, age, sex))
    path = Path(output)
    results = load(poses)
    if to in SHOWING_THE_VIDEO:
        _check_video(results, video)
    film = _video_name(results, video)
    files = ResultFiles.of(results.path)
    with claimed(path, ending, overwrite, inputs=[results.path, files.events, files.zones, film]) as staged:
        if animal is not None:
            if not 0 <= animal < results.animals:
                raise InputError(f"{poses}: has the animals 0 to {results.animals - 1}, not {animal}")
            results = results.of_animal(animal)
        if fill_s:
            results = results.with_measures(partial(fill_gaps, longest_s=fill_s))
        if smooth_s:
            results = results.with_measures(partial(smooth, over_s=smooth_s))
        write(results, staged(path), film)


def _check_video(results: Results, given: str | Path | None) -> None:
    if given is None and video_was_replaced(results.path, results.record):
        raise InputError(
            f"{results.path}: another video has taken its video's name; give the right one with --video"
        )
    if given is not None and not is_video_of(results.record, Path(given)):
        log.warning(f"{given} is not the file that was tracked. It must have the same frames.")


def _video_name(results: Results, given: str | Path | None) -> str:
    """An absolute path, which holds wherever the export is opened from."""
    if video := given or results.video:
        return str(Path(video).resolve())
    return results.record.get("input_path") or results.record.get("input", "unknown video")
