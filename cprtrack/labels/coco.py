"""COCO's keypoint annotations."""

import logging
from collections import defaultdict
from functools import cached_property, partial
from pathlib import Path, PureWindowsPath

import msgspec
import numpy as np
from msgspec import Struct

from cprtrack._util.text import read_text
from cprtrack.errors import InputError
from cprtrack.labels.model import Labels, Still
from cprtrack.sources.images import read_image

PREDICTIONS = "holds a model's predictions, which have scores; give labels that people made"

log = logging.getLogger(__name__)


class _Image(Struct):
    id: int | str
    file_name: str


class _Category(Struct):
    id: int | str
    keypoints: tuple[str, ...] = ()


class _Annotation(Struct):
    image_id: int | str
    category_id: int | str
    keypoints: list[float] | None = None  # x, y and visibility of each point; visibility 0 is unlabelled
    score: float | None = None  # only predictions have one


class _Dataset(Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read(path: Path) -> Labels:
    """People's labels only: a model's predictions stored in the file are left out."""
    dataset = _decode(path)
    posed = [annotation for annotation in dataset.annotations if annotation.keypoints]
    labelled = [annotation for annotation in posed if annotation.score is None]
    if posed and not labelled:
        raise InputError(f"{path}: {PREDICTIONS}")
    used = {annotation.category_id for annotation in labelled}
    skeletons = {category.keypoints for category in dataset.categories if category.id in used}
    if len(skeletons) > 1:
        raise InputError(f"{path}: holds {len(skeletons)} skeletons; export the labels of one")
    names = next(iter(skeletons), ())
    animals_in = defaultdict(list)
    for annotation in labelled:
        if np.isfinite(points := _points(path, annotation, len(names))).any():
            animals_in[annotation.image_id].append(points)

    stills, missing, finder = [], [], _ImageFinder(path)
    for image in dataset.images:
        if image.id not in animals_in:
            continue
        if (file := finder.find(image.file_name)) is None:
            missing.append(image.file_name)
            continue
        where = f"{path}, image {image.file_name}"
        stills.append(
            Still(partial(read_image, file), where, str(file.parent), np.array(animals_in[image.id]))
        )
    if missing and not stills:
        raise InputError(f"{path}: cannot find the image {missing[0]!r}; put it in {finder.root / 'images'}")
    if missing:
        log.warning(f"{path}: {len(missing)} images, such as {missing[0]!r}, are missing and left out.")
    return Labels(tuple(stills), names)


def _decode(path: Path) -> _Dataset:
    try:
        dataset = msgspec.json.decode(read_text(path), type=_Dataset | list[_Annotation])
    except msgspec.MsgspecError as error:
        raise InputError(f"{path}: not readable as COCO labels ({error}); export it again") from None
    if isinstance(dataset, list):  # COCO's format for results
        raise InputError(f"{path}: {PREDICTIONS}")
    return dataset


def _points(path: Path, annotation: _Annotation, count: int) -> np.ndarray:
    """(N, 2), NaN where unlabelled."""
    numbers = np.array(annotation.keypoints)
    if len(numbers) != 3 * count:
        raise InputError(
            f"{path}: an animal of image {annotation.image_id} has {len(numbers)} numbers for "
            f"{count} points; export it again"
        )
    x, y, visibility = numbers.reshape(count, 3).T
    return np.where(visibility[:, None] > 0, np.stack([x, y], axis=-1), np.nan)


class _ImageFinder:
    """Images lie beside the label file or, as in COCO itself, beside its folder `annotations`."""

    def __init__(self, labels: Path):
        self._labels = labels
        self._folder = labels.resolve().parent
        self.root = self._folder.parent if self._folder.name.lower() == "annotations" else self._folder

    def find(self, name: str) -> Path | None:
        parts = PureWindowsPath(name).parts
        for folder in (self._folder, self.root, self.root / "images"):
            if (file := folder.joinpath(*parts)).is_file():
                return file
        found = self._by_name.get(parts[-1], []) if parts else []
        if len(found) > 1:
            # The same name may recur in each part of a data set: train2017 is for keypoints_train2017.json.
            told = (*parts[-2:-1], self._labels.stem)
            found = [file for file in found if any(word.endswith(file.parent.name) for word in told)]
            if len(found) != 1:
                raise InputError(f"{self._labels}: several images are called {name!r}; give their folders")
        return next(iter(found), None)

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for file in self.root.rglob("*.*"):
            files[file.name].append(file)
        return files
