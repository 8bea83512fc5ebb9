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

NUMBERS_PER_POINT = 3  # x, y and visibility, which is 0 for an unlabelled point
_ONLY_PREDICTIONS = "holds a model's predictions, which have scores; give labels that people made"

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
    keypoints: list[float] | None = None  # the numbers of all points, one point after another
    score: float | None = None  # only predictions have one


class _Dataset(Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read(path: Path) -> Labels:
    """People's labels only: a model's predictions stored in the file are left out."""
    dataset = _decode(path)
    with_points = [annotation for annotation in dataset.annotations if annotation.keypoints]
    labelled = [annotation for annotation in with_points if annotation.score is None]
    if with_points and not labelled:
        raise InputError(f"{path}: {_ONLY_PREDICTIONS}")
    names = _point_names(path, dataset.categories, labelled)
    animals_by_image = defaultdict(list)
    for annotation in labelled:
        points = _points(path, annotation, len(names))
        if np.isfinite(points).any():
            animals_by_image[annotation.image_id].append(points)
    return Labels(_stills(path, dataset.images, animals_by_image), names)


def _decode(path: Path) -> _Dataset:
    try:
        dataset = msgspec.json.decode(read_text(path), type=_Dataset | list[_Annotation])
    except msgspec.MsgspecError as error:
        raise InputError(f"{path}: not readable as COCO labels ({error}); export it again") from None
    if isinstance(dataset, list):  # COCO's format for results
        raise InputError(f"{path}: {_ONLY_PREDICTIONS}")
    return dataset


def _point_names(path: Path, categories: list[_Category], labelled: list[_Annotation]) -> tuple[str, ...]:
    """Of the one skeleton that the labels use. The file may list others that no label uses."""
    used_ids = {annotation.category_id for annotation in labelled}
    skeletons = {category.keypoints for category in categories if category.id in used_ids}
    if len(skeletons) > 1:
        raise InputError(f"{path}: holds {len(skeletons)} skeletons; export the labels of one")
    return skeletons.pop() if skeletons else ()


def _points(path: Path, annotation: _Annotation, point_count: int) -> np.ndarray:
    """One animal's points (N, 2), NaN where unlabelled."""
    numbers = np.array(annotation.keypoints)
    if len(numbers) != NUMBERS_PER_POINT * point_count:
        raise InputError(
            f"{path}: an animal of image {annotation.image_id} has {len(numbers)} numbers for "
            f"{point_count} points; export it again"
        )
    x, y, visibility = numbers.reshape(point_count, NUMBERS_PER_POINT).T
    is_labelled = visibility > 0
    return np.where(is_labelled[:, None], np.stack([x, y], axis=-1), np.nan)


def _stills(
    path: Path, images: list[_Image], animals_by_image: dict[int | str, list[np.ndarray]]
) -> tuple[Still, ...]:
    """The images that have labels. Those that are not on the disk are left out, with a warning."""
    finder = _ImageFinder(path)
    stills = []
    missing = []
    for image in images:
        if image.id not in animals_by_image:
            continue
        file = finder.find(image.file_name)
        if file is None:
            missing.append(image.file_name)
            continue
        where = f"{path}, image {image.file_name}"
        points = np.array(animals_by_image[image.id])
        stills.append(Still(partial(read_image, file), where, str(file.parent), points=points))
    if missing and not stills:
        raise InputError(f"{path}: cannot find the image {missing[0]!r}; put it in {finder.root / 'images'}")
    if missing:
        log.warning(f"{path}: {len(missing)} images, such as {missing[0]!r}, are missing and left out.")
    return tuple(stills)


class _ImageFinder:
    """Images lie beside the label file or, as in COCO itself, beside its folder `annotations`."""

    def __init__(self, label_file: Path):
        self._label_file = label_file
        self._folder = label_file.resolve().parent
        self.root = self._folder.parent if self._folder.name.lower() == "annotations" else self._folder

    def find(self, name: str) -> Path | None:
        """Look in the usual folders first, and then anywhere below `root`."""
        parts = PureWindowsPath(name).parts  # this splits at either slash
        for folder in (self._folder, self.root, self.root / "images"):
            file = folder.joinpath(*parts)
            if file.is_file():
                return file
        if not parts:
            return None
        candidates = self._files_by_name.get(parts[-1], [])
        if len(candidates) > 1:
            return self._choose_by_folder(name, candidates)
        return candidates[0] if candidates else None

    def _choose_by_folder(self, name: str, candidates: list[Path]) -> Path:
        """The same name may recur in each part of a data set, such as train2017 and val2017.

        The right folder is the one in the image's own path, or the one that ends the label file's name,
        as in keypoints_train2017.json.
        """
        hints = (PureWindowsPath(name).parent.name, self._label_file.stem)
        matching = []
        for file in candidates:
            if any(hint.endswith(file.parent.name) for hint in hints):
                matching.append(file)
        if len(matching) != 1:
            raise InputError(f"{self._label_file}: several images are called {name!r}; give their folders")
        return matching[0]

    @cached_property
    def _files_by_name(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for file in self.root.rglob("*.*"):
            files[file.name].append(file)
        return files
