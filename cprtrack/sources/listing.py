"""Find the videos in a folder tree."""

from collections import Counter
from pathlib import Path

from natsort import natsorted

from cprtrack.sources.images import IMAGE_SUFFIXES, TIFF_SUFFIXES

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".h264", ".264", ".h265", ".hevc", ".mjpeg"),
    *TIFF_SUFFIXES,
}
MIN_IMAGES_PER_VIDEO = 10  # a folder with fewer images is not taken for a video

# DeepLabCut keeps labelled stills in folders of this name, beside a table whose name starts like this.
_LABELS_FOLDER = "labeled-data"
_LABELS_FILE_PREFIX = "collecteddata"


def videos_in(root: Path) -> list[Path]:
    """The video files, TIFF stacks and folders of images under `root`, in natural order.

    Our own overlays and pictures are left out, and so are labelled stills.
    """
    videos = []
    images_per_folder: Counter[Path] = Counter()
    labelled_folders = set()
    for file in root.rglob("*"):
        if _is_ignored(file.relative_to(root)) or not file.is_file():
            continue
        if file.name.lower().startswith(_LABELS_FILE_PREFIX):
            labelled_folders.add(file.parent)
        if _is_single_image(file):
            if not file.stem.endswith((".check", ".zones")):
                images_per_folder[file.parent] += 1
        elif file.suffix.lower() in VIDEO_SUFFIXES:
            videos.append(file)

    for folder, count in images_per_folder.items():
        if count >= MIN_IMAGES_PER_VIDEO and folder not in labelled_folders:
            videos.append(folder)
    return natsorted(videos)


def _is_ignored(relative_path: Path) -> bool:
    is_hidden = any(part.startswith(".") for part in relative_path.parts)
    return is_hidden or _LABELS_FOLDER in relative_path.parts or ".overlay" in relative_path.suffixes


def _is_single_image(file: Path) -> bool:
    suffix = file.suffix.lower()
    if suffix not in IMAGE_SUFFIXES:
        return False
    return suffix not in TIFF_SUFFIXES or not _is_stack(file)


def _is_stack(tiff_file: Path) -> bool:
    import tifffile

    try:
        with tifffile.TiffFile(tiff_file) as tiff:
            return len(tiff.pages) > 1 or tiff.series[0].is_truncated
    except ValueError, IndexError:
        return True  # it is listed, so that tracking it reports the damage
