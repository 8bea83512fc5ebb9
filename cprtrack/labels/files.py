"""Read and merge label files and project folders."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cprtrack._util.tables import read_table
from cprtrack.errors import InputError
from cprtrack.labels import coco, deeplabcut, poses, sleap
from cprtrack.labels.model import Labels, Still

LabelInput = Labels | str | Path | Iterable[str | Path]

# Where DeepLabCut's files lie below a video's folder, below `labeled-data`, and below a whole project.
_PROJECT_PATTERNS = ("*", "*/*", "labeled-data/*/*")


def read_labels(given: LabelInput) -> Labels:
    """The labels of all the given files and DeepLabCut projects, with the points in the first one's order."""
    if isinstance(given, Labels):
        return given
    paths = [given] if isinstance(given, str | Path) else given
    files = _distinct_label_files(paths)
    labels_by_file = {}
    for file in files:
        labels = _read_file(file)
        if labels.stills:
            labels_by_file[file] = labels
    if not labels_by_file:
        listed = ", ".join(map(str, files)) or "no label file"
        raise InputError(f"{listed}: holds no labelled animal")
    return _merge(labels_by_file)


def _distinct_label_files(paths: Iterable[str | Path]) -> list[Path]:
    """A file counts once, even if it is given both by itself and as part of its project."""
    by_real_path = {}
    for path in paths:
        for file in _label_files(Path(path)):
            by_real_path[file.resolve()] = file
    return list(by_real_path.values())


def _label_files(path: Path) -> list[Path]:
    """The file itself, or the label files of a DeepLabCut project, given by its folder or config.yaml."""
    if not path.exists():
        raise InputError(f"{path}: no such label file or folder")
    folder = path.parent if path.name == "config.yaml" else path
    if not folder.is_dir():
        return [path]
    files: list[Path] = []
    for pattern in _PROJECT_PATTERNS:
        files += filter(_is_collected_data, sorted(folder.glob(pattern)))
    if not files:
        raise InputError(
            f"{path}: holds no CollectedData_*.csv; give a DeepLabCut project, or the label file itself"
        )
    return files


def _is_collected_data(file: Path) -> bool:
    return file.name.lower().startswith("collecteddata") and file.suffix.lower() == ".csv"


def _read_file(path: Path) -> Labels:
    suffix = path.suffix.lower()
    if suffix == ".slp":
        return sleap.read(path)
    if suffix == ".json":
        return coco.read(path)
    if suffix == ".h5":
        raise InputError(f"{path}: HDF5 labels are not read; give the .csv that DeepLabCut saves beside it")
    rows = read_table(path, *deeplabcut.HEADINGS, *poses.HEADINGS)
    if any(heading.casefold() in poses.HEADINGS for heading in rows[0].cells):
        return poses.read(rows)
    return deeplabcut.read(rows)


def _merge(labels_by_file: dict[Path, Labels]) -> Labels:
    """Points are matched by name, whatever their order and case."""
    first_file, first = next(iter(labels_by_file.items()))
    wanted_names = [name.casefold() for name in first.names]
    stills: list[Still] = []
    for labels in labels_by_file.values():
        names = [name.casefold() for name in labels.names]
        if sorted(names) != sorted(wanted_names) or labels.body != first.body:
            raise InputError(
                f"{labels.stills[0].where}: labels {_describe(labels)}, "
                f"but {first_file} labels {_describe(first)}; give files of one skeleton"
            )
        if names == wanted_names:
            stills += labels.stills
        else:
            order = [names.index(name) for name in wanted_names]
            stills += [_with_points_in_order(still, order) for still in labels.stills]
    return replace(first, stills=tuple(stills))


def _with_points_in_order(still: Still, order: list[int]) -> Still:
    if still.points is None:
        return still
    return replace(still, points=still.points[:, order])


def _describe(labels: Labels) -> str:
    return ", ".join(labels.names) or f"{labels.body.name} poses"
