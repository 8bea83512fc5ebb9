"""Find the videos in a folder tree."""

from collections import Counter
from pathlib import Path

from natsort import natsorted

from cprtrack.sources.images import SUFFIXES as IMAGES

_ENDINGS = "mp4 m4v mov avi mkv webm wmv asf mpg mpeg ts mts m2ts h264 264 h265 hevc mjpeg flv tif tiff btf"
VIDEOS = {f".{ending}" for ending in _ENDINGS.split()}
LEAST_IMAGES = 10  # in a folder that is one video


def videos_in(root: Path) -> list[Path]:
    """Files, stacks and folders of images, in natural order. Overlays and labelled stills are none."""
    files = [
        file
        for file in root.rglob("*")
        if not any(part.startswith(".") or part == "labeled-data" for part in file.relative_to(root).parts)
        and ".overlay" not in file.suffixes
        and file.is_file()
    ]
    # A TIFF is a frame if its folder is full of small images, and otherwise a stack.
    frames = Counter(
        f.parent
        for f in files
        if f.suffix.lower() in IMAGES and not f.stem.endswith(".check") and not _is_stack(f)
    )
    labelled = {f.parent for f in files if f.name.lower().startswith("collecteddata")}
    folders = [folder for folder, count in frames.items() if count >= LEAST_IMAGES and folder not in labelled]
    videos = [
        f for f in files if f.suffix.lower() in VIDEOS and (f.suffix.lower() not in IMAGES or _is_stack(f))
    ]
    return natsorted(videos + folders)


def _is_stack(file: Path) -> bool:
    if file.suffix.lower() not in VIDEOS:
        return False
    import tifffile

    try:
        with tifffile.TiffFile(file) as tiff:
            return len(tiff.pages) > 1 or tiff.series[0].is_truncated
    except (ValueError, IndexError):
        return True  # tracking it reports the damage
