"""The one model that serves the cohort, and those that could."""

import filecmp
import zipfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from cprtrack._util.files import digest
from cprtrack.errors import InputError
from cprtrack.models.model import Model
from cprtrack.models.storage import load_model, to_bytes
from cprtrack.results.files import PARTIAL, Record, ResultFiles, default_output
from cprtrack.webapp.catalogue import FileVersion
from cprtrack.webapp.project import Project

TRAINED_FILE = "model.npz"  # from the labels
LEARNED_FILE = "learned.npz"  # from the first video that was tracked well


class ModelRequest(Struct):
    model: str
    learn_again: bool = False


def model_path(project: Project) -> Path:
    """That of the chosen model. If it is the learned one, the file may not exist yet."""
    if chosen := project.choices.model:
        return project.root / chosen
    trained = project.app_path(TRAINED_FILE)
    if trained.exists():
        return trained
    return Path(project.recipe.model or project.app_path(LEARNED_FILE))


def is_to_be_learned(project: Project) -> bool:
    learned = project.app_path(LEARNED_FILE)
    return model_path(project) == learned and not learned.exists()


def chosen_model(project: Project) -> Model | None:
    path = model_path(project)
    return _loaded(path, FileVersion.of(path)) if path.exists() else None


@lru_cache(2)
def _loaded(path: Path, version: FileVersion) -> Model:
    return load_model(path)


@lru_cache(8)
def _digest(path: Path, version: FileVersion) -> str:
    return digest(to_bytes(_loaded(path, version)))


def was_tracked_with(model: Path | None, poses: Path, record: Record) -> bool:
    """With no `model`, whether the result learned its own."""
    stored = record["fingerprint"].get("model")
    if model is None or not model.exists():
        return stored == "learned" or model is not None
    if stored == "learned":
        return _are_same(ResultFiles(poses).model, model)
    return stored == _digest(model, FileVersion.of(model))


def overview(project: Project) -> dict[str, Any]:
    """Each model that can be chosen, as its path and its title."""
    learned = project.app_path(LEARNED_FILE)
    trained = project.app_path(TRAINED_FILE)
    chosen = model_path(project)
    titles = {learned: "Learned from the videos" if learned.exists() else "Learn from the videos"}
    if trained.exists():
        titles[trained] = "Trained on my labels"
    for path in sorted(project.root.rglob("*.npz")):
        if path not in titles and project.contains(path) and _is_model(path):
            titles[path] = project.name_of(path)
    titles.setdefault(chosen, chosen.name if chosen.exists() else f"{chosen.name} (missing)")
    return {
        "options": [(project.name_or_path_of(path), title) for path, title in titles.items()],
        "chosen": project.name_or_path_of(chosen),
        "can_learn_again": chosen == learned and learned.exists(),
    }


def choose(project: Project, request: ModelRequest) -> None:
    if request.model not in dict(overview(project)["options"]):
        raise InputError(f"{request.model} is no longer in the opened folder")
    path = project.root / request.model
    if request.learn_again:
        forget_learned(project)
    if path.exists():
        _loaded(path, FileVersion.of(path))  # raises if it is damaged
    project.choose(model=request.model)


def was_learned_from(project: Project, video: str) -> bool:
    own = ResultFiles(default_output(project.video_path(video))).model
    return _are_same(own, project.app_path(LEARNED_FILE))


def _are_same(file: Path, other: Path) -> bool:
    return file.exists() and other.exists() and filecmp.cmp(file, other, shallow=False)


def forget_learned(project: Project) -> None:
    """Nothing is lost, as the file is a copy of one video's own model."""
    project.app_path(LEARNED_FILE).unlink(missing_ok=True)


def _is_model(path: Path) -> bool:
    if path.name.startswith(".") or PARTIAL in path.suffixes:
        return False
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "header.npy" in archive.namelist()
    return False
