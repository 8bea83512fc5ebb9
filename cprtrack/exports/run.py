"""Convert a result, with optional cleaning. The pose CSV itself is never changed."""

from functools import partial
from pathlib import Path

from cprtrack.errors import InputError
from cprtrack.exports import formats
from cprtrack.exports.cleaning import fill_gaps, smooth
from cprtrack.outputs import claim, partial_path
from cprtrack.results.table import load

FORMATS = {
    "dlc-csv": (".csv", formats.dlc_csv),
    "dlc-h5": (".h5", formats.dlc_h5),
    "sleap": (".slp", formats.slp),
    "nwb": (".nwb", formats.nwb),
    "mot": (".txt", formats.mot),
    "parquet": (".parquet", formats.parquet),
    "overlay": (".mp4", formats.overlay),
}


def export(
    poses: str | Path,
    to: str,
    output: str | Path,
    *,
    animal: int | None = None,
    smooth_s: float = 0,
    fill_s: float = 0,
    video: str | Path | None = None,
    overwrite: bool = False,
) -> None:
    """`fill_s` is the longest gap to interpolate, and `smooth_s` the time over which jitter is averaged."""
    if to not in FORMATS:
        raise InputError(f"no format is called {to!r}; use {', '.join(FORMATS)}")
    (suffix, write), path, results = FORMATS[to], Path(output), load(poses)
    claim(path, suffix, overwrite)
    film = str(video or results.video or results.record.get("input", "unknown video"))
    if {path.resolve(), partial_path(path).resolve()} & {results.path.resolve(), Path(film).resolve()}:
        raise InputError(f"{path}: it is an input; choose another name")
    if animal is not None:
        if not 0 <= animal < results.animals:
            raise InputError(f"{poses}: has the animals 0 to {results.animals - 1}, not {animal}")
        results = results.of_animal(animal)
    if fill_s:
        results = results.with_measures(partial(fill_gaps, longest_s=fill_s))
    if smooth_s:
        results = results.with_measures(partial(smooth, over_s=smooth_s))
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        write(results, partial_path(path), film)
        partial_path(path).replace(path)
    finally:
        partial_path(path).unlink(missing_ok=True)
