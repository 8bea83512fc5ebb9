"""Read and merge label files and project folders."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cprtrack._util.tables import read_table
from cprtrack.errors import InputError
from cprtrack.labels import coco, deeplabcut, poses, sleap
from cprtrack.labels.model import Labels

LabelInput = Labels | str | Path | Iterable[str | Path]


def read_labels(given: LabelInput) -> Labels:
    if isinstance(given, Labels):
        return given
    paths = [given] if isinstance(given, str | Path) else given
    files = list({file.resolve(): file for path in paths for file in _label_files(Path(path))}.values())
    found = {file: labels for file in files if (labels := _read_file(file)).stills}
    if not found:
        raise InputError(f"{', '.join(map(str, files)) or 'no label file'}: holds no labelled animal")
    (first_file, first), stills = next(iter(found.items())), []
    wanted = [name.casefold() for name in first.names]
    for labels in found.values():
        names = [name.casefold() for name in labels.names]
        if sorted(names) != sorted(wanted) or labels.body != first.body:
            raise InputError(
                f"{labels.stills[0].where}: labels {_kind(labels)}, but {first_file} labels {_kind(first)}; "
                "give files of one skeleton"
            )
        order = slice(None) if names == wanted else [names.index(name) for name in wanted]
        stills += [s if s.points is None else replace(s, points=s.points[:, order]) for s in labels.stills]
    return replace(first, stills=tuple(stills))


def _kind(labels: Labels) -> str:
    return ", ".join(labels.names) or f"{labels.body.name} poses"


def _label_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such label file or folder")
    folder = path.parent if path.name == "config.yaml" else path
    if not folder.is_dir():
        return [path]
    nearby = [file for pattern in ("*", "*/*", "labeled-data/*/*") for file in sorted(folder.glob(pattern))]
    if files := [
        f for f in nearby if f.name.lower().startswith("collecteddata") and f.suffix.lower() == ".csv"
    ]:
        return files
    raise InputError(
        f"{path}: holds no CollectedData_*.csv; give a DeepLabCut project, or the label file itself"
    )


def _read_file(path: Path) -> Labels:
    if path.suffix.lower() == ".slp":
        return sleap.read(path)
    if path.suffix.lower() == ".json":
        return coco.read(path)
    if path.suffix.lower() == ".h5":
        raise InputError(f"{path}: HDF5 labels are not read; give the .csv that DeepLabCut saves beside it")
    rows = read_table(path, *deeplabcut.HEADINGS, *poses.HEADINGS)
    ours = any(cell.casefold() in poses.HEADINGS for cell in rows[0].cells)
    return poses.read(rows) if ours else deeplabcut.read(rows)
