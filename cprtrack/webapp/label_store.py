"""The labels on the disk: keypoints as a DeepLabCut project, and poses as our own CSV."""

import re
from functools import cached_property
from pathlib import Path

import numpy as np

from cprtrack._util.files import write_whole
from cprtrack._util.tables import read_table
from cprtrack.errors import InputError
from cprtrack.imaging.drawing import png
from cprtrack.labels import poses
from cprtrack.labels.deeplabcut_table import LabelTable, can_write_hdf5
from cprtrack.pose.skeleton import Skeleton
from cprtrack.webapp import handles
from cprtrack.webapp.frames import picture_at, pictures_of
from cprtrack.webapp.label_config import LabelConfig
from cprtrack.webapp.label_folder import label_folder_of
from cprtrack.webapp.plan import Plan, read_plan, write_plan
from cprtrack.webapp.project import Project

POSES_FILE = "poses.csv"
KEYPOINTS_PREFIX = "CollectedData_"


class LabelStore:
    """A frame's labels are (animals, points or handles, 2), NaN where hidden.

    Each change rewrites one label file whole, so a crash leaves the old file or the new one.
    """

    def __init__(self, project: Project):
        self.project = project
        self.folder = label_folder_of(project)
        self._config = LabelConfig(self.folder)
        self.plan = read_plan(self.folder)
        if not self.folder.is_ours:
            self.plan = self._plan_of_others()

    def _plan_of_others(self) -> Plan | None:
        """The project's own files say which points it has, as DeepLabCut may have changed them."""
        points = self._config.points or self._first_table().point_names
        axis = self.plan.axis if self.plan and set(self.plan.axis or ()) <= set(points) else None
        return Plan("keypoints", tuple(points), axis) if points else None

    def require_plan(self) -> Plan:
        if self.plan is None:
            raise InputError("first choose what to label")
        return self.plan

    def files(self) -> list[Path]:
        """The label files of all videos."""
        return [file for folder in self.folder.sets() if (file := self._file_in(folder)).exists()]

    @property
    def needs_converting(self) -> bool:
        """Whether DeepLabCut has to make its HDF5 files again, as this Python cannot."""
        return not self.folder.is_ours and not can_write_hdf5()

    @cached_property
    def max_animals(self) -> int | None:
        """In a frame. Only someone else's project has a limit, which is for DeepLabCut to raise."""
        if self.folder.is_ours:
            return None
        return len(self._config.individuals) or len(self._first_table().animals) or 1

    # One video, or one set of pictures

    def animal_names(self, video: str) -> list[str]:
        """Those that someone else's project has given its animals, in the order of this video's labels."""
        if self.folder.is_ours:
            return []
        named = self._table(self._file_in(self._image_path(video, 0).parent)).animals
        return [name for name in dict.fromkeys([*named, *self._config.individuals]) if name]

    def labelled_frames(self, video: str) -> list[int]:
        """Their numbers, in order."""
        if self.plan is None:
            return []
        if pictures := pictures_of(self.project, video):
            labelled = set(self._labelled_images(self._file_in(pictures[0].parent)))
            return [frame for frame, path in enumerate(pictures) if path.name in labelled]
        frames = map(_frame_of, self._labelled_images(self._file_in(self.folder.set_of(video))))
        return sorted(frame for frame in frames if frame is not None)

    def get(self, video: str, frame: int) -> np.ndarray | None:
        """None if the frame has no labels."""
        if self.plan is None:
            return None
        image = self._image_path(video, frame)
        file = self._file_in(image.parent)
        if self.plan.body is None:
            return self._table(file).points_of(image.name, self.plan.names)
        found = _read_poses(file).get(image.name)
        return None if found is None else handles.handles_of(self.plan.body, found)

    def put(self, video: str, frame: int, points: np.ndarray) -> None:
        """Replace one frame's labels. If it is left with none, its picture still stays."""
        plan = self.require_plan()
        image = self._image_path(video, frame)
        file = self._file_in(image.parent)
        if not file.exists() and any(image.parent.glob(f"{KEYPOINTS_PREFIX}*.h5")):
            raise InputError(f"{image.parent}: has its labels only as HDF5. Save them again in DeepLabCut")
        while len(points) and np.isnan(points[-1]).all():
            points = points[:-1]
        table = self._table(file) if plan.body is None else None
        if table is not None and len(points) > len(table.animals):
            self._make_room_for(len(points))
        if not image.exists():
            self._save_image(video, frame, image)
        if table is not None:
            self._arrange(table)
            table.put(image.name, plan.names, points)
            table.save(with_hdf5=not self.folder.is_ours)
        elif plan.body is not None:
            poses_by_image = _read_poses(file) | {image.name: handles.poses_of(plan.body, points)}
            text = poses.as_text(plan.body, dict(sorted(poses_by_image.items())))
            write_whole(file, text.encode(errors="surrogateescape"))

    def _image_path(self, video: str, frame: int) -> Path:
        if pictures := pictures_of(self.project, video):
            return picture_at(pictures, frame)
        return self.folder.set_of(video) / f"img{frame:07d}.png"

    def _save_image(self, video: str, frame: int, path: Path) -> None:
        image = self.project.reader(video).image(frame)
        self.folder.mark(path.parent, video)
        write_whole(path, png(image))
        height, width = image.shape
        self._config.add_video(self.project.video_path(video).with_stem(path.parent.name), width, height)

    # The points and the animals of all files

    def set_plan(self, plan: Plan, new_names: dict[str, str]) -> None:
        """Points may be added, reordered or given `new_names` at any time, and removed while unused."""
        if plan.body is None:
            _check_skeleton(plan)
        old = self.plan
        is_labelled = any(map(self._labelled_images, self.files()))
        if old is not None and plan.kind != old.kind and (is_labelled or not self.folder.is_ours):
            raise InputError(f"that would lose the labels of {', '.join(old.names)}")
        tables = [self._table(file) for file in self._keypoint_files()] if plan.body is None else []
        _check_no_point_is_lost(tables, old.names if old else (), plan.names, new_names)

        self.plan = plan
        for table in tables:
            table.rename_points(new_names)
        self._rewrite(tables)
        self._config.set_points(plan.names, new_names)
        write_plan(self.folder, plan)

    def _make_room_for(self, animal_count: int) -> None:
        limit = self.max_animals
        if limit is not None and animal_count > limit:
            raise InputError(f"this DeepLabCut project has room for {limit} animal(s) in a frame")
        if limit is None and animal_count > max(1, len(self._config.individuals)):
            self._config.set_animal_count(animal_count)
            self._rewrite([self._table(file) for file in self._keypoint_files()])

    def _rewrite(self, tables: list[LabelTable]) -> None:
        """DeepLabCut wants the same columns in every label file."""
        for table in tables:
            self._arrange(table)
            table.save(with_hdf5=not self.folder.is_ours)

    def _arrange(self, table: LabelTable) -> None:
        table.arrange(self._config.individuals or table.animals or [""], self.require_plan().names)

    # Label files

    def _file_in(self, folder: Path) -> Path:
        if self.plan is not None and self.plan.body is not None:
            return self.project.require_inside(folder / POSES_FILE)
        return self._keypoint_file_in(folder)

    def _keypoint_file_in(self, folder: Path) -> Path:
        """That of the project's scorer, or else anyone's."""
        usual = folder / f"{KEYPOINTS_PREFIX}{self._config.scorer}.csv"
        others = [] if usual.exists() else sorted(folder.glob(f"{KEYPOINTS_PREFIX}*.csv"))
        return self.project.require_inside(others[0] if others else usual)

    def _keypoint_files(self) -> list[Path]:
        return list(filter(Path.exists, map(self._keypoint_file_in, self.folder.sets())))

    def _first_table(self) -> LabelTable:
        """It is empty if there is no label file."""
        files = self._keypoint_files()
        return self._table(files[0]) if files else LabelTable(self.folder.path, self._config.scorer)

    def _table(self, file: Path) -> LabelTable:
        return LabelTable.read(file, scorer=file.stem.removeprefix(KEYPOINTS_PREFIX))

    def _labelled_images(self, file: Path) -> list[str]:
        return list(_read_poses(file)) if file.name == POSES_FILE else self._table(file).labelled_images()


def _read_poses(file: Path) -> dict[str, np.ndarray]:
    """By the image's name."""
    if not file.exists():
        return {}
    _, images = poses.parse(read_table(file, *poses.HEADINGS))
    return {image.path.name: image.poses for image in images}


def _check_skeleton(plan: Plan) -> None:
    distinct_names = {name.casefold() for name in plan.points}
    if len(plan.points) < 2 or len(distinct_names) < len(plan.points):
        raise InputError("give at least two points, each with a name of its own")
    Skeleton.named(plan.points, plan.axis)  # raises if the axis does not fit the points


def _check_no_point_is_lost(
    tables: list[LabelTable], old_names: tuple[str, ...], names: tuple[str, ...], new_names: dict[str, str]
) -> None:
    """Two points would also be lost in each other if they got one name."""
    used = {name for table in tables for name in table.labelled_points()}
    renamed = {name: new_names.get(name, name) for name in sorted(used)}
    lost = [name for name, new in renamed.items() if name in old_names and new not in names]
    lost += [name for name, new in renamed.items() if list(renamed.values()).count(new) > 1]
    if lost:
        raise InputError(f"that would lose the labels of {', '.join(lost)}")


def _frame_of(image_name: str) -> int | None:
    """None for a name that the app did not give."""
    match = re.fullmatch(r"img(\d{7,})\.png", image_name)
    return int(match[1]) if match else None
