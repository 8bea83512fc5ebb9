"""The project's labels on disk: keypoints as a DeepLabCut project, and poses as our own CSV.

Each video has a folder in `labeled-data`, with its labelled frames as images and one label file.
"""

import re
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from cprtrack._util.files import digest, write_whole
from cprtrack._util.tables import read_table
from cprtrack.errors import InputError
from cprtrack.imaging.drawing import png
from cprtrack.labels import deeplabcut, poses
from cprtrack.pose.skeleton import Skeleton
from cprtrack.webapp import handles
from cprtrack.webapp.plan import Plan, read_config, read_plan, write_config, write_plan
from cprtrack.webapp.project import APP_FOLDER, Project

SCORER = "cprtrack"  # DeepLabCut's word for who made the labels
TRAINING_FRACTION = 0.95  # a setting for DeepLabCut, which cprtrack does not read
LABELS_FOLDER = "labeled-data"
# Two files in each video's folder say which video it belongs to.
NAME_FILE = ".video"  # holds the video's name in the project
FINGERPRINT_FILE = ".fingerprint"  # holds the fingerprint of its content
SUFFIX_LENGTH = 8  # the characters of a digest that tell apart folders of the same name

# By the image's name: (animals, points or handles, 2), NaN where hidden.
PointsByImage = dict[str, np.ndarray]


class LabelStore:
    """Each change rewrites one video's label file whole, so a crash leaves the old file or the new one."""

    def __init__(self, project: Project):
        self.project = project
        self.plan = read_plan(project)
        self._config = read_config(project)

    def require_plan(self) -> Plan:
        if self.plan is None:
            raise InputError("first choose what to label")
        return self.plan

    def files(self) -> list[Path]:
        """The label files of all videos."""
        found = self.project.app_path(LABELS_FOLDER).glob(f"*/{self._file_name}")
        return [self.project.require_inside(file) for file in sorted(found)]

    def labelled_frames(self, video: str) -> list[int]:
        """Their numbers, in order. Images that the app did not name are left out."""
        if self.plan is None:
            return []
        frames = [_frame_of(name) for name in self._read(self._file_of(video))]
        return sorted(frame for frame in frames if frame is not None)

    def get(self, video: str, frame: int) -> np.ndarray | None:
        """One frame's labels (animals, points or handles, 2), or None if it has none."""
        return self._read(self._file_of(video)).get(_image_name(frame))

    def put(self, video: str, frame: int, points: np.ndarray | None) -> None:
        """Replace one frame's labels, or with None remove them."""
        file = self._file_of(video)
        name = _image_name(frame)
        points_by_image = self._read(file)
        if points is None:
            points_by_image.pop(name, None)
        else:
            points_by_image[name] = points
            image = self.project.reader(video).image(frame)
            self._save_image(video, image, file.parent / name)
            height, width = image.shape
            video_entry = {str(self.project.video_path(video)): {"crop": f"0, {width}, 0, {height}"}}
            self._update_config(min_animals=len(points), new_videos=video_entry)
        self._write(file, points_by_image)

    def set_plan(self, plan: Plan) -> None:
        """Points may be added or reordered at any time, and removed while no frame has them."""
        if plan.body is None:
            _check_skeleton(plan)
        self._check_no_label_is_lost(plan)
        self.plan = plan
        write_plan(self.project, plan)
        self._update_config()
        self._rewrite_all()

    def _check_no_label_is_lost(self, new_plan: Plan) -> None:
        labelled: list[np.ndarray] = []
        for file in self.files():
            labelled += self._read(file).values()
        if not labelled or self.plan is None:
            return
        is_used = np.isfinite(np.concatenate(labelled)).any(axis=(0, 2))
        used_names = [name for name, used in zip(self.plan.names, is_used, strict=True) if used]
        lost_names = [name for name in used_names if name not in new_plan.names]
        if lost_names or new_plan.kind != self.plan.kind:
            raise InputError(f"that would lose the labels of {', '.join(lost_names or self.plan.names)}")

    # A video's folder

    @property
    def _file_name(self) -> str:
        if self.plan is None or self.plan.body is None:
            return f"CollectedData_{SCORER}.csv"
        return "poses.csv"

    def _file_of(self, video: str) -> Path:
        return self.project.app_path(LABELS_FOLDER, self._folder_name(video), self._file_name)

    def _folder_name(self, video: str) -> str:
        """DeepLabCut wants the video's stem. If another video has taken that name, a suffix is added.

        The first suffix tells apart videos of one stem. The second tells apart videos that have had the
        very same name, one after another.
        """
        stem = self.project.video_path(video).stem
        fingerprint = self.project.fingerprint(video)
        name_digest = digest(video.encode(errors="surrogateescape"))
        with_suffix = f"{stem}~{name_digest[:SUFFIX_LENGTH]}"
        for name in (stem, with_suffix):
            folder = self.project.app_path(LABELS_FOLDER, name)
            name_fits = _is_missing_or_holds(folder / NAME_FILE, video)
            if name_fits and _is_missing_or_holds(folder / FINGERPRINT_FILE, fingerprint):
                return name
        return f"{with_suffix}~{fingerprint[:SUFFIX_LENGTH]}"

    def _save_image(self, video: str, image: np.ndarray, path: Path) -> None:
        """Save a frame, unless it is there already, and mark its folder as this video's."""
        if path.exists():
            return
        write_whole(path.parent / NAME_FILE, video.encode(errors="surrogateescape"))
        write_whole(path.parent / FINGERPRINT_FILE, self.project.fingerprint(video).encode())
        write_whole(path, png(image))

    # Label files

    def _read(self, file: Path) -> PointsByImage:
        if not file.exists():
            return {}
        plan = self.require_plan()
        if plan.body is None:
            return _read_keypoints(file, plan.names)
        body, images = poses.parse(read_table(file, *poses.HEADINGS))
        return {image.path.name: handles.handles_of(body, image.poses) for image in images}

    def _write(self, file: Path, points_by_image: PointsByImage) -> None:
        plan = self.require_plan()
        names = sorted(points_by_image)
        if plan.body is None:
            by_path = {(LABELS_FOLDER, file.parent.name, name): points_by_image[name] for name in names}
            text = deeplabcut.as_text(SCORER, self._individuals, plan.names, by_path)
        else:
            poses_by_image = {name: handles.poses_of(plan.body, points_by_image[name]) for name in names}
            text = poses.as_text(plan.body, poses_by_image)
        write_whole(file, text.encode(errors="surrogateescape"))

    def _rewrite_all(self) -> None:
        """DeepLabCut wants the same columns in every label file."""
        for file in self.files():
            self._write(file, self._read(file))

    # DeepLabCut's config.yaml

    @property
    def _individuals(self) -> list[str]:
        """The animals' names. A project of one animal has none."""
        return self._config.get("individuals", [])

    def _update_config(self, min_animals: int = 1, new_videos: dict[str, Any] | None = None) -> None:
        """Set DeepLabCut's keys, as far as labelling needs them. Other keys in the file are kept."""
        old_count = max(1, len(self._individuals))
        new_count = max(min_animals, old_count)
        config = _default_config() | self._config
        config["project_path"] = str(self.project.root / APP_FOLDER)
        config["video_sets"] = self._config.get("video_sets", {}) | (new_videos or {})
        config |= _animal_config(new_count, self.require_plan().names)
        if config == self._config:
            return
        self._config = config
        write_config(self.project, config)
        if new_count > old_count:
            self._rewrite_all()


def _default_config() -> dict[str, Any]:
    return {
        "Task": "cprtrack",
        "scorer": SCORER,
        "date": f"{date.today():%b%d}",
        "iteration": 0,
        "TrainingFraction": [TRAINING_FRACTION],
        "skeleton": [],
    }


def _animal_config(animal_count: int, point_names: tuple[str, ...]) -> dict[str, Any]:
    """DeepLabCut lists the points under one key for one animal, and under another for several."""
    if animal_count == 1:
        return {"multianimalproject": False, "bodyparts": list(point_names)}
    return {
        "multianimalproject": True,
        "bodyparts": "MULTI!",
        "individuals": [f"individual{index + 1}" for index in range(animal_count)],
        "multianimalbodyparts": list(point_names),
        "uniquebodyparts": [],
    }


def _check_skeleton(plan: Plan) -> None:
    distinct_names = {name.casefold() for name in plan.points}
    if len(plan.points) < 2 or len(distinct_names) < len(plan.points):
        raise InputError("give at least two points, each with a name of its own")
    Skeleton.named(plan.points, plan.axis)  # raises if the axis does not fit the points


def _read_keypoints(file: Path, plan_names: tuple[str, ...]) -> PointsByImage:
    """The points in the plan's order, which may have changed since the file was written."""
    file_names, images = deeplabcut.parse(read_table(file, *deeplabcut.HEADINGS))
    points_by_image = {}
    for image in images:
        points = np.full((len(image.points), len(plan_names), 2), np.nan)
        for index, name in enumerate(file_names):
            if name in plan_names:
                points[:, plan_names.index(name)] = image.points[:, index]
            elif np.isfinite(image.points[:, index]).any():
                raise InputError(f"{image.row.where}: {name} is not among the project's points")
        points_by_image[Path(image.path).name] = points
    return points_by_image


def _is_missing_or_holds(path: Path, text: str) -> bool:
    return not path.exists() or path.read_text(encoding="utf-8", errors="surrogateescape") == text


def _image_name(frame: int) -> str:
    return f"img{frame:07d}.png"


def _frame_of(image_name: str) -> int | None:
    """The inverse of `_image_name`; None for a name of another form."""
    match = re.fullmatch(r"img(\d{7,})\.png", image_name)
    return int(match[1]) if match else None
