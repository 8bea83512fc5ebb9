"""Where the labels lie: in the app's own folder, or in a DeepLabCut project that the user has opened.

Its `labeled-data` has a folder of pictures for each video, with one label file. The app marks each folder
that it makes with its video. Any other is shown as a set of pictures, since they may have been cropped.
"""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

from natsort import natsorted
from ruamel.yaml import YAML, YAMLError

from cprtrack._util.files import write_whole
from cprtrack._util.text import read_text
from cprtrack.errors import InputError
from cprtrack.labels.deeplabcut_table import LABELS_FOLDER
from cprtrack.sources.images import IMAGE_SUFFIXES
from cprtrack.webapp.project import Project

CONFIG_FILE = "config.yaml"
PLAN_FILE = "labelling.json"
NAME_FILE = ".video"  # holds the video's name in the project
FINGERPRINT_FILE = ".fingerprint"  # holds the fingerprint of its content
SUFFIX_LENGTH = 8  # the characters of a digest that tell apart folders of the same name
DRAWINGS_ENDING = "_labeled"  # of the folders in which DeepLabCut draws labels on their pictures
MAX_CONFIG_WIDTH = 10_000  # so that no line is folded


@dataclass(frozen=True)
class LabelFolder:
    project: Project
    path: Path

    @property
    def is_ours(self) -> bool:
        return self.path == self.project.app_path()

    def inside(self, *parts: str) -> Path:
        return self.project.require_inside(self.path.joinpath(*parts))

    # DeepLabCut's config.yaml

    def read_config(self) -> dict[str, Any]:
        """Empty if there is no such file. It remembers its comments."""
        path = self.inside(CONFIG_FILE)
        try:
            config = YAML().load(read_text(path)) if path.exists() else {}
        except YAMLError:
            config = None
        if not isinstance(config, dict):
            raise InputError(f"{path}: not the config.yaml of a DeepLabCut project; mend it")
        return config

    def write_config(self, config: dict[str, Any]) -> None:
        content = BytesIO()
        writer = YAML()
        writer.width = MAX_CONFIG_WIDTH
        writer.dump(config, content)
        write_whole(self.inside(CONFIG_FILE), content.getvalue())

    # The folders of pictures

    def sets(self) -> list[Path]:
        folders = natsorted(self.inside(LABELS_FOLDER).glob("[!.]*/"))
        return [folder for folder in folders if self.project.require_inside(folder)]

    def picture_sets(self) -> list[str]:
        """The names of those that cannot be shown in a video of the opened folder."""
        return [
            self.project.name_of(folder)
            for folder in self.sets()
            if self._video_of(folder) is None and _has_own_pictures(folder)
        ]

    def picture_set(self, name: str) -> Path | None:
        folder = self.project.root / name
        is_one = "\0" not in name and folder.parent == self.path / LABELS_FOLDER and folder.name != ".."
        return folder if is_one and folder.is_dir() and self.project.contains(folder) else None

    def set_of(self, video: str) -> Path:
        """The video's folder, which may not exist yet. DeepLabCut wants it to have the video's stem."""
        for folder in self.sets():
            if _mark(folder, NAME_FILE) == video and self._video_of(folder) == video:
                return folder
        stem = self.project.video_path(video).stem
        mark = self.project.mark_of(video)[:SUFFIX_LENGTH]
        is_taken = any(self.inside(LABELS_FOLDER, stem).glob("*"))  # DeepLabCut makes empty ones in advance
        return self.inside(LABELS_FOLDER, f"{stem}~{mark}" if is_taken else stem)

    def mark(self, folder: Path, video: str) -> None:
        write_whole(folder / NAME_FILE, video.encode())
        write_whole(folder / FINGERPRINT_FILE, self.project.fingerprint(video).encode())

    def follow_moves(self) -> None:
        """The first release left no fingerprints, so they are added while the videos keep their names."""
        videos = {folder: self._video_of(folder) for folder in self.sets()}
        taken = {video for video in videos.values() if video}
        for folder, video in videos.items():
            fingerprint = _mark(folder, FINGERPRINT_FILE)
            if video is None and fingerprint:
                video = self.project.catalogue.find(_mark(folder, NAME_FILE), fingerprint, taken)
            elif fingerprint:
                continue
            if video is not None:
                self.mark(folder, video)
                taken.add(video)

    def _video_of(self, folder: Path) -> str | None:
        """None unless the video that it was made from is still there."""
        video = _mark(folder, NAME_FILE)
        if video not in self.project.videos or not self.project.videos[video].exists():
            return None
        return video if _mark(folder, FINGERPRINT_FILE) in ("", self.project.fingerprint(video)) else None


def label_folders_in(project: Project) -> list[LabelFolder]:
    """The app's own, and each DeepLabCut project that is the opened folder or lies directly in it."""
    found = [*project.root.glob(f"{LABELS_FOLDER}/"), *sorted(project.root.glob(f"*/{LABELS_FOLDER}/"))]
    paths = [project.app_path(), *(path.parent for path in found if project.contains(path))]
    return [LabelFolder(project, path) for path in dict.fromkeys(paths)]


def label_folder_of(project: Project) -> LabelFolder:
    """The one in use. Until the user chooses, a DeepLabCut project is used only if it is what was opened."""
    own, *others = label_folders_in(project)
    for folder in (own, *others):
        if project.name_of(folder.path) == project.choices.labels:
            return folder
    is_used = own.inside(PLAN_FILE).exists() or own.inside(CONFIG_FILE).exists()
    if others and not is_used and (others[0].path == project.root or not project.videos):
        return others[0]
    return own


def _mark(folder: Path, name: str) -> str:
    path = folder / name
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def _has_own_pictures(folder: Path) -> bool:
    is_drawn_on = folder.name.endswith(DRAWINGS_ENDING) and not any(folder.glob("*.csv"))
    return not is_drawn_on and any(path.suffix.lower() in IMAGE_SUFFIXES for path in folder.iterdir())
