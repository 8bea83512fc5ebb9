"""One function per format. Each writes `path` from results, and from the video where it needs one."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from cprtrack._util.text import unguarded
from cprtrack.errors import InputError
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH, X
from cprtrack.results.table import POINT_CONFIDENCE, POINT_PLACE, Results
from cprtrack.sources import open_source
from cprtrack.writers.overlay import MissingFrameError, OverlayWriter

# Frame, identity, left, top, width, height, confidence, and a place in three dimensions that we lack.
MOT_ROW = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,-1,-1"


def dlc_csv(results: Results, path: Path, video: str) -> None:
    # A spreadsheet may open this file, so a name that looks like a formula keeps its guard.
    _deeplabcut_table(results).to_csv(path)


def dlc_h5(results: Results, path: Path, video: str) -> None:
    import_module("tables")  # if it is missing, pandas would raise an error that does not name it
    table = _deeplabcut_table(results).rename(columns=unguarded, level="bodyparts")
    table.to_hdf(path, key="df_with_missing", mode="w")


def slp(results: Results, path: Path, video: str) -> None:
    """SLEAP's predicted instances, on a track per animal."""
    import sleap_io

    names, points = results.points()
    confidences = results.column("confidence").tolist()
    skeleton = sleap_io.Skeleton([unguarded(name) for name in names])
    tracks = [sleap_io.Track(name) for name in _animal_names(results)]
    sleap_video = sleap_io.Video(video, open_backend=False)

    labelled_frames = []
    for index, frame in enumerate(results.frames.tolist()):
        instances = []
        for animal_points, confidence, track in zip(points[index], confidences[index], tracks, strict=True):
            if not np.isfinite(animal_points[:, POINT_PLACE]).any():
                continue
            instance = sleap_io.PredictedInstance.from_numpy(
                animal_points[:, POINT_PLACE],
                skeleton,
                point_scores=animal_points[:, POINT_CONFIDENCE],
                score=confidence,
                track=track,
            )
            instances.append(instance)
        if instances:
            labelled_frames.append(sleap_io.LabeledFrame(sleap_video, frame, instances))
    labels = sleap_io.Labels(labelled_frames, [sleap_video], [skeleton], tracks)
    sleap_io.save_slp(labels, str(path), verbose=False)


def mot(results: Results, path: Path, video: str) -> None:
    """MOTChallenge's boxes. Each holds the animal's midline, and its width around its centre.

    A position with no pose gets a square of the animal's usual length.
    """
    poses = results.poses()
    centres = poses[..., None, :2]
    half_widths = np.exp(poses[..., LOG_LENGTH] + poses[..., LOG_ASPECT])[..., None, None] / 2
    extremes = np.concatenate(
        [results.body.midline(poses), centres - half_widths, centres + half_widths], axis=-2
    )
    top_left = extremes.min(axis=-2)
    size = extremes.max(axis=-2) - top_left

    lacks_pose = results.lacks_pose[..., None]
    sides = results.usual_lengths_px[:, None]
    if (lacks_pose & np.isnan(sides)).any():
        raise InputError(f"{results.path}: has no lengths to make boxes from; put its JSON record beside it")
    top_left = np.where(lacks_pose, poses[..., :2] - sides / 2, top_left)
    size = np.where(lacks_pose, sides, size)

    # MOTChallenge counts frames, identities and pixels from 1.
    columns = [results.array("frame", "animal") + 1, top_left + 1, size, results.array("confidence")]
    rows = np.concatenate(columns, axis=-1)
    np.savetxt(path, rows[np.isfinite(poses[..., X])], MOT_ROW)


def parquet(results: Results, path: Path, video: str) -> None:
    results.table.to_parquet(path, index=False)


def overlay(results: Results, path: Path, video: str) -> None:
    source = open_source(video, results.settings.get("fps"))
    writer = OverlayWriter(path, source, results.body, decode_ahead=True)
    finished = False
    try:
        for poses in results.each_frame():
            writer.write(poses)
        finished = True
    except MissingFrameError:
        raise InputError(
            f"{video}: has fewer frames than {results.path}; give the right one with --video"
        ) from None
    finally:
        writer.close(finished)


def _deeplabcut_table(results: Results) -> pd.DataFrame:
    """It has every frame from 0 on, since its readers take a row's number for the frame's."""
    names, points = results.points()
    levels = {
        "scorer": ["cprtrack"],
        "individuals": _animal_names(results),
        "bodyparts": names,
        "coords": ["x", "y", "likelihood"],
    }
    if results.animals == 1:
        del levels["individuals"]
    columns = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
    frames = results.frames
    table = pd.DataFrame(points.reshape(len(frames), -1), index=frames, columns=columns)
    return table.reindex(range(frames[-1] + 1))


def _animal_names(results: Results) -> list[str]:
    return [f"animal{animal}" for animal in range(results.animals)]
