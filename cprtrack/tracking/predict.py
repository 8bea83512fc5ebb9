"""Pose the animals of unordered stills."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from tqdm import tqdm

from cprtrack._util.threads import map_on_threads
from cprtrack.errors import InputError
from cprtrack.models.model import Model
from cprtrack.models.storage import load_model
from cprtrack.records import Frame, Poses
from cprtrack.results.files import ResultFiles, partial_path
from cprtrack.results.pending import PendingResult
from cprtrack.sources.images import as_grey, images_in, read_image
from cprtrack.tracking.recipe import MAX_ANIMALS
from cprtrack.tracking.stills import find_poses
from cprtrack.writers.result import ResultWriter
from cprtrack.writers.table import CsvWriter

Image = str | Path | np.ndarray
MAX_THREADS = 4  # each holds a whole image


def predict(
    images: Sequence[Image] | np.ndarray,
    model: Model | str | Path,
    output: str | Path | None = None,
    *,
    animals: int = 1,
    overwrite: bool = False,
    progress: bool = False,
) -> list[Poses]:
    """One result per image. An image is a file, a folder of files, or a grey or BGR array."""
    if not 1 <= animals <= MAX_ANIMALS:
        raise InputError(f"the number of animals must be 1 to {MAX_ANIMALS}, not {animals}")
    stills = _list_stills(images)
    model_path = None
    if not isinstance(model, Model):
        model_path = str(model)
        model = load_model(model)
    if output is None:
        return list(_pose_all(model, stills, animals, progress))

    files = ResultFiles(Path(output))
    record = {
        "cprtrack": version("cprtrack"),
        "model": {"path": model_path},
        "settings": {"animals": animals},
    }
    names = [str(index if isinstance(image, np.ndarray) else image) for index, image in enumerate(stills)]
    results: list[Poses] = []
    with PendingResult(files, record, overwrite=overwrite) as result:
        result.claim()
        table = CsvWriter(partial_path(files.poses), model.body, model.point_names, images=names)
        writer = ResultWriter(result, table, record)
        try:
            for poses in _pose_all(model, stills, animals, progress):
                writer.write(poses)
                results.append(poses)
        finally:
            writer.close(finished=len(results) == len(stills))
    return results


def _list_stills(images: Sequence[Image] | np.ndarray) -> list[Image]:
    """With each folder replaced by its images."""
    if isinstance(images, str | Path):
        images = [images]
    stills: list[Image] = []
    for image in images:
        if not isinstance(image, np.ndarray) and Path(image).is_dir():
            stills.extend(images_in(Path(image)))
        else:
            stills.append(image)
    return stills


def _pose_all(model: Model, stills: Sequence[Image], animals: int, progress: bool) -> Iterator[Poses]:
    def pose(index: int) -> Poses:
        image = stills[index]
        grey = as_grey(image) if isinstance(image, np.ndarray) else read_image(Path(image))
        return find_poses(model, Frame(index, np.nan, grey), animals)

    posed = map_on_threads(pose, range(len(stills)), MAX_THREADS)
    yield from tqdm(posed, total=len(stills), unit=" images", leave=False, disable=None if progress else True)
