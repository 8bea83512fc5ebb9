"""Pose the animals of unordered stills."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import numpy as np
from tqdm import tqdm

from cprtrack.errors import InputError
from cprtrack.models.model import Model
from cprtrack.models.storage import load_model
from cprtrack.outputs import claim
from cprtrack.recipe import MAX_ANIMALS
from cprtrack.records import Frame, Poses
from cprtrack.sources.images import as_grey, images_in, read_image
from cprtrack.stills import find_poses
from cprtrack.writers.table import CsvWriter

Image = str | Path | np.ndarray
THREADS = 4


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
    if output is not None:
        claim(Path(output), ".csv", overwrite)
    loaded, stills = model if isinstance(model, Model) else load_model(model), list[Image]()
    for image in [images] if isinstance(images, str | Path) else images:
        stills += (
            images_in(Path(image)) if not isinstance(image, np.ndarray) and Path(image).is_dir() else [image]
        )

    def pose(index: int, image: Image) -> Poses:
        grey = as_grey(image) if isinstance(image, np.ndarray) else read_image(Path(image))
        return find_poses(loaded, Frame(index, np.nan, grey), animals)

    results: list[Poses] = []
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            posed = pool.map(pose, range(len(stills)), stills)
            results.extend(
                tqdm(
                    posed, total=len(stills), unit=" images", leave=False, disable=None if progress else True
                )
            )
    finally:
        if output is not None:
            names = [
                str(index if isinstance(image, np.ndarray) else image) for index, image in enumerate(stills)
            ]
            record = {
                "cprtrack": version("cprtrack"),
                "model": {"path": None if model is loaded else str(model)},
                "settings": {"animals": animals},
            }
            writer = CsvWriter(output, loaded.body, loaded.point_names, record, images=names)
            for poses in results:
                writer.write(poses)
            writer.close(len(results) == len(stills))
    return results
