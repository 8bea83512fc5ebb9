"""The project's labels on disk: keypoints as a DeepLabCut project, and poses as our own CSV."""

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
from cprtrack.pose.bodies import BODIES
from cprtrack.pose.skeleton import Skeleton
from cprtrack.webapp import handles
from cprtrack.webapp.plan import Plan, read_config, read_plan, write_config, write_plan
from cprtrack.webapp.project import OWN_FOLDER, Project

SCORER = "cprtrack"
# In each video's folder: the video's name in the project, and the fingerprint of its content.
NAME_FILE, FINGERPRINT_FILE = ".video", ".fingerprint"
Sheet = dict[str, np.ndarray]  # by image name: (animals, points or handles, 2), NaN where hidden


class LabelStore:
    """Each change rewrites one video's sheet whole, so a crash leaves the old one or the new."""

    def __init__(self, project: Project):
        self.project = project
        self.plan = read_plan(project)
        self._fields = read_config(project)

    @property
    def names(self) -> tuple[str, ...]:
        if self.plan is None:
            raise InputError("first choose what to label")
        return self.plan.names

    def files(self) -> list[Path]:
        return [
            self.project.inside(f)
            for f in sorted(self.project.own("labeled-data").glob(f"*/{self._file_name}"))
        ]

    def set_plan(self, plan: Plan) -> None:
        """Points may be added or reordered at any time, and removed while no frame has them."""
        if plan.kind == "keypoints":
            if len({name.casefold() for name in plan.points}) < max(2, len(plan.points)):
                raise InputError("give at least two points, each with a name of its own")
            Skeleton.named(plan.points, plan.axis)
        sheets = {file.parent: self._read(file) for file in self.files()}
        rows = [points for sheet in sheets.values() for points in sheet.values()]
        if rows and self.plan:
            used = np.isfinite(np.concatenate(rows)).any(axis=(0, 2))
            lost = [
                name for name, own in zip(self.names, used, strict=True) if own and name not in plan.names
            ]
            if lost or plan.kind != self.plan.kind:
                raise InputError(f"that would lose the labels of {', '.join(lost or self.names)}")
        self.plan = plan
        write_plan(self.project, plan)
        self._write_config()
        for file in self.files():
            self._write(file, self._read(file))

    def read(self, video: str) -> Sheet:
        return self._read(self._file(video))

    def put(self, video: str, frame: int, points: np.ndarray | None) -> None:
        """Replace one frame's labels, or with None remove them."""
        file, name = self._file(video), image_name(frame)
        sheet = self._read(file)
        if points is None:
            sheet.pop(name, None)
        else:
            sheet[name], image = points, self.project.reader(video).image(frame)
            if not (file.parent / name).exists():
                write_whole(file.parent / NAME_FILE, video.encode(errors="surrogateescape"))
                write_whole(file.parent / FINGERPRINT_FILE, self.project.fingerprint(video).encode())
                write_whole(file.parent / name, png(image))
            self._write_config(
                len(points),
                {str(self.project.video(video)): {"crop": f"0, {image.shape[1]}, 0, {image.shape[0]}"}},
            )
        self._write(file, sheet)

    @property
    def _file_name(self) -> str:
        return (
            f"CollectedData_{SCORER}.csv"
            if self.plan is None or self.plan.kind == "keypoints"
            else "poses.csv"
        )

    def _file(self, video: str) -> Path:
        """DeepLabCut wants a folder of the video's stem. If that is another video's, this one gets a mark."""
        stem = self.project.video(video).stem
        fingerprint = self.project.fingerprint(video)
        marked = f"{stem}~{digest(video.encode(errors='surrogateescape'))[:8]}"
        for name in (stem, marked):
            folder = self.project.own("labeled-data", name)
            if _is_unset_or(folder / NAME_FILE, video) and _is_unset_or(
                folder / FINGERPRINT_FILE, fingerprint
            ):
                return self.project.own("labeled-data", name, self._file_name)
        return self.project.own("labeled-data", f"{marked}~{fingerprint[:8]}", self._file_name)

    def _read(self, file: Path) -> Sheet:
        if not file.exists():
            return {}
        assert self.plan is not None
        if self.plan.kind != "keypoints":
            body, found = poses.parse(read_table(file, *poses.HEADINGS))
            return {path.name: handles.handles_of(body, own) for path, (_, own) in found.items()}
        names, rows = deeplabcut.parse(read_table(file, *deeplabcut.HEADINGS))
        sheet = {}
        for row, image, points in rows:
            own = sheet[Path(image).name] = np.full((len(points), len(self.names), 2), np.nan)
            for name, column in zip(names, points.swapaxes(0, 1), strict=True):
                if name in self.names:
                    own[:, self.names.index(name)] = column
                elif np.isfinite(column).any():
                    raise InputError(f"{row.where}: {name} is not among the project's points")
        return sheet

    def _write(self, file: Path, sheet: Sheet) -> None:
        assert self.plan is not None
        if self.plan.kind == "keypoints":
            rows: dict[tuple[str, ...], np.ndarray] = {
                ("labeled-data", file.parent.name, name): sheet[name] for name in sorted(sheet)
            }
            text = deeplabcut.as_text(SCORER, self._fields.get("individuals", ()), self.names, rows)
        else:
            body = BODIES[self.plan.kind]
            text = poses.as_text(body, {name: handles.poses_of(body, sheet[name]) for name in sorted(sheet)})
        write_whole(file, text.encode(errors="surrogateescape"))

    def _write_config(self, animals: int = 1, videos: dict[str, Any] | None = None) -> None:
        """DeepLabCut's own keys, as far as labelling needs them. Others that stand there are kept."""
        before, count = dict(self._fields), max(animals, len(self._fields.get("individuals", ())))
        start = {"Task": "cprtrack", "scorer": SCORER, "date": f"{date.today():%b%d}", "iteration": 0}
        self._fields = start | {"TrainingFraction": [0.95], "skeleton": []} | before
        self._fields |= {
            "project_path": str(self.project.root / OWN_FOLDER),
            "video_sets": before.get("video_sets", {}) | (videos or {}),
            "multianimalproject": count > 1,
            "bodyparts": list(self.names) if count == 1 else "MULTI!",
        }
        if count > 1:
            individuals = [f"individual{number + 1}" for number in range(count)]
            self._fields |= {
                "individuals": individuals,
                "multianimalbodyparts": list(self.names),
                "uniquebodyparts": [],
            }
        if self._fields != before:
            write_config(self.project, self._fields)
            if count > max(1, len(before.get("individuals", ()))):
                for file in self.files():  # DeepLabCut wants the same columns in every sheet
                    self._write(file, self._read(file))


def _is_unset_or(path: Path, text: str) -> bool:
    return not path.exists() or path.read_text(encoding="utf-8", errors="surrogateescape") == text


def image_name(frame: int) -> str:
    return f"img{frame:07d}.png"


def frame_of(name: str) -> int | None:
    return int(found[1]) if (found := re.fullmatch(r"img(\d{7,})\.png", name)) else None
