"""DeepLabCut's config.yaml, as far as labelling needs it. Its other keys and its comments are kept."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path, PureWindowsPath
from typing import Any

from cprtrack.webapp.label_folder import LabelFolder

SCORER = "cprtrack"  # DeepLabCut's word for who made the labels
TRAINING_FRACTION = 0.95  # a setting for DeepLabCut, which cprtrack does not read


class LabelConfig:
    """Someone else's project may have no such file, and then gets none."""

    def __init__(self, folder: LabelFolder):
        self._folder = folder
        self._config = folder.read_config()

    @property
    def scorer(self) -> str:
        return str(self._config.get("scorer") or SCORER)

    @property
    def individuals(self) -> list[str]:
        """The animals' names. A project of one animal has none."""
        return self._names("individuals") if self._config.get("multianimalproject") else []

    @property
    def points(self) -> list[str]:
        return self._names(self._points_key)

    @property
    def _points_key(self) -> str:
        return "multianimalbodyparts" if self._config.get("multianimalproject") else "bodyparts"

    def _names(self, key: str) -> list[str]:
        names = self._config.get(key)
        return [str(name) for name in names] if isinstance(names, list) else []

    def set_points(self, names: Sequence[str], new_names: dict[str, str]) -> None:
        """The lines that DeepLabCut draws between points follow their `new_names`."""
        lines = [[new_names.get(name, name) for name in line] for line in self._config.get("skeleton") or []]
        removed = {new_names.get(name, name) for name in self.points} - set(names)
        self._set(
            {self._points_key: list(names), "skeleton": [line for line in lines if not removed & set(line)]}
        )

    def set_animal_count(self, count: int) -> None:
        """DeepLabCut lists the points under one key for one animal, and under another for several."""
        self._set(
            {
                "multianimalproject": True,
                "bodyparts": "MULTI!",
                "individuals": [f"individual{index + 1}" for index in range(count)],
                "multianimalbodyparts": self.points,
                "uniquebodyparts": [],
            }
        )

    def add_video(self, video: Path, width: int, height: int) -> None:
        """DeepLabCut trains on the folders that have the stems of these videos."""
        videos = self._config.get("video_sets") or {}
        if video.stem not in {PureWindowsPath(str(listed)).stem for listed in videos}:
            self._set({"video_sets": {**videos, str(video): {"crop": f"0, {width}, 0, {height}"}}})

    def _set(self, values: dict[str, Any]) -> None:
        if self._folder.is_ours:
            defaults = {key: value for key, value in _default_config().items() if key not in self._config}
            values = defaults | {"project_path": str(self._folder.path)} | values
        elif not self._config:
            return
        changes = {key: value for key, value in values.items() if self._config.get(key) != value}
        if changes:
            for key, value in changes.items():
                self._config[key] = _in_place_of(self._config.get(key), value)
            self._folder.write_config(self._config)


def _in_place_of(old: Any, new: Any) -> Any:
    """A list is changed from its start, since the comment that follows it belongs to its last item."""
    if not (isinstance(old, list) and isinstance(new, list) and old and new):
        return new
    while len(old) > len(new):
        del old[0]
    while len(old) < len(new):
        old.insert(0, None)
    for index, item in enumerate(new):
        old[index] = item
    return old


def _default_config() -> dict[str, Any]:
    return {
        "Task": "cprtrack",
        "scorer": SCORER,
        "date": f"{date.today():%b%d}",
        "iteration": 0,
        "TrainingFraction": [TRAINING_FRACTION],
        "video_sets": {},
        "multianimalproject": False,
    }
